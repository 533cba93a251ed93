import { nearSql, type Tolerance } from './cells.js';
import { type Database, firstRow, numbers } from './database.js';
import { type Points, unpairedRows, unpairedValues } from './matching.js';

/**
 * A compared column of the tables `expected` and `actual`. `exact` names a column of hashes, and `near`, for numbers,
 * a column of values.
 */
export interface Field {
  exact: string;
  near?: string;
}

/** In how many rows each field differs. `mixed` counts rows that differ although each field's values are right. */
export interface Differences {
  byField: number[];
  mixed: number;
}

const SIDES = ['expected', 'actual'] as const;

const partsOf = (field: Field) => (field.near ? [field.exact, field.near] : [field.exact]);
const keyOf = (columns: string[]) => `hash(${['0', ...columns]})`;

function differs({ exact, near }: Field, tolerance: Tolerance): string {
  return `(e.${exact} <> a.${exact}${near ? ` OR NOT ${nearSql(`e.${near}`, `a.${near}`, tolerance)}` : ''})`;
}

/** Compares each row with the row in the same place. */
export function differencesInOrder(db: Database, fields: Field[], tolerance: Tolerance): Promise<number[]> {
  const counts = fields.map((field) => `count(*) FILTER (WHERE ${differs(field, tolerance)})`);
  return numbers(db, `SELECT ${counts} FROM expected e POSITIONAL JOIN actual a`);
}

/** For each set of columns: whether both tables hold the same rows in them, as often, in any order. */
async function agree(db: Database, sets: string[][]): Promise<boolean[]> {
  const sums = sets.map((columns) => `sum(hash(${keyOf(columns)}))`);
  const expected = await firstRow(db, `SELECT ${sums} FROM expected`);
  const actual = await firstRow(db, `SELECT ${sums} FROM actual`);
  return expected.map((sum, i) => sum === actual[i]);
}

/** How many rows of each table have no equal in the other, judged by these columns of hashes. */
export async function surplus(db: Database, columns: string[]): Promise<{ missing: number; unexpected: number }> {
  const key = keyOf(columns);
  const [missing = 0, unexpected = 0] = await numbers(
    db,
    `SELECT coalesce(sum(greatest(n, 0)), 0), coalesce(sum(greatest(-n, 0)), 0) FROM (
       SELECT sum(n) AS n FROM (SELECT ${key} AS key, 1 AS n FROM expected UNION ALL SELECT ${key}, -1 FROM actual)
       GROUP BY key)`,
  );
  return { missing, unexpected };
}

/** As many columns of hashes as agree together. Rows are paired by them, so the columns left out are at fault. */
async function agreeingKey(db: Database, fields: Field[]): Promise<string[]> {
  const all = fields.map(({ exact }) => exact);
  const alone = await agree(
    db,
    all.map((column) => [column]),
  );
  const hopeful = all.filter((_, i) => alone[i]);
  if ((await agree(db, [hopeful]))[0]) return hopeful;
  const key: string[] = [];
  for (const column of hopeful) if ((await agree(db, [[...key, column]]))[0]) key.push(column);
  return key;
}

/** Compares two tables of equal length as multisets of rows. Each step runs only on what the cheaper ones left open. */
export async function differencesInAnyOrder(db: Database, fields: Field[], tolerance: Tolerance): Promise<Differences> {
  const byField = fields.map(() => 0);
  if ((await agree(db, [fields.flatMap(partsOf)]))[0]) return { byField, mixed: 0 };

  const key = await agreeingKey(db, fields);
  const open = fields.filter((field) => field.near || !key.includes(field.exact));
  await pairBySorting(db, key, open, tolerance);
  const [alone, inGroups] = await Promise.all(
    ['size = 1', 'size > 1'].map((groups) => {
      const counts = open.map(({ exact }) => `coalesce(sum(${exact}) FILTER (WHERE ${groups}), 0)`);
      return numbers(db, `SELECT ${counts} FROM doubtful`);
    }),
  );
  // Where several rows share a key, sorting may have paired them badly, so its counts are only upper bounds.
  for (const [i, field] of open.entries()) {
    const rest = inGroups?.[i] ? await unpaired(db, key, [field], tolerance) : 0;
    byField[fields.indexOf(field)] = (alone?.[i] ?? 0) + rest;
  }
  const settled = byField.some(Boolean) || !inGroups?.some(Boolean);
  return { byField, mixed: settled ? 0 : await unpaired(db, key, open, tolerance) };
}

/** Makes the table `doubtful`: each key under which sorted rows differ, its number of rows, and differences by field. */
async function pairBySorting(db: Database, key: string[], open: Field[], tolerance: Tolerance): Promise<void> {
  const values = open.flatMap(({ near }) => near ?? []);
  // Sorting by coarse cells first keeps noise in one column from deciding the order. Round numbers avoid the cells' edges.
  const width = Math.max(tolerance.absolute, 1e-9) * Math.PI;
  const cells = values.length > 1 ? values.map((value) => `round(${value} / ${width})`) : [];
  const sorted = (side: string) =>
    `(SELECT ${keyOf(key)} AS key, ${open.flatMap(partsOf)} FROM ${side} ORDER BY ${['key', ...cells, ...values]})`;
  const flags = open.map((field) => `${differs(field, tolerance)} AS ${field.exact}`);
  await db.run(`
    CREATE OR REPLACE TABLE pairs AS SELECT e.key, ${flags} FROM ${sorted('expected')} e POSITIONAL JOIN ${sorted('actual')} a;
    CREATE OR REPLACE TABLE doubtful AS
      SELECT key, count(*) AS size, ${open.map(({ exact }) => `count_if(${exact}) AS ${exact}`)} FROM pairs
      WHERE key IN (SELECT key FROM pairs WHERE ${open.map(({ exact }) => exact).join(' OR ')}) GROUP BY key`);
}

/** Among doubtful rows that share their key: how many the best pairing by `fields` leaves over. */
async function unpaired(db: Database, key: string[], fields: Field[], tolerance: Tolerance): Promise<number> {
  const values = fields.flatMap(({ near }) => near ?? []);
  const group = keyOf([...key, ...fields.map(({ exact }) => exact)]);
  const [expected, actual] = await Promise.all(
    SIDES.map((side) =>
      readGroups(
        db,
        `SELECT (${group} >> 11)::DOUBLE, ${values.length > 0 ? values : '0::DOUBLE'} FROM ${side}
         WHERE ${keyOf(key)} IN (SELECT key FROM doubtful WHERE size > 1) ORDER BY ALL`,
      ),
    ),
  );
  let left = 0;
  for (const [id, points] of expected ?? []) {
    const [first = new Float64Array(), ...others] = points;
    const rivals = actual?.get(id);
    if (!rivals?.[0]) left += first.length;
    else if (others.length === 0) left += unpairedValues(first, rivals[0], tolerance);
    else left += unpairedRows(points, rivals, tolerance);
  }
  return left;
}

/** Splits sorted rows of numbers by their first column. */
async function readGroups(db: Database, sql: string): Promise<Map<number, Points>> {
  const read = (await db.runAndReadAll(sql)).getColumns() as number[][];
  const [ids = new Float64Array(), ...columns] = read.map((values) => Float64Array.from(values));
  const groups = new Map<number, Points>();
  for (let from = 0, to = 1; from < ids.length; to++) {
    if (ids[to] === ids[from]) continue;
    groups.set(
      ids[from] as number,
      columns.map((values) => values.subarray(from, to)),
    );
    from = to;
  }
  return groups;
}
