import { nearSql, type Tolerance } from './cells.js';
import { count, type Database, firstRow, numbers } from './database.js';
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

type Side = 'expected' | 'actual';
/** A query for some rows of a side, each with its `key`. */
type Rows = (side: Side) => string;

const MAX_UNEVEN_CELLS = 20_000;

const partsOf = (field: Field) => (field.near ? [field.exact, field.near] : [field.exact]);
const keyOf = (columns: string[]) => `hash(${['0', ...columns]})`;

function differs({ exact, near }: Field, tolerance: Tolerance): string {
  return `(e.${exact} <> a.${exact}${near ? ` OR NOT ${nearSql(`e.${near}`, `a.${near}`, tolerance)}` : ''})`;
}

/** `pairs` sets a row `e` beside a row `a`. */
function countDifferences(db: Database, pairs: string, fields: Field[], tolerance: Tolerance): Promise<number[]> {
  return numbers(
    db,
    `SELECT ${fields.map((field) => `count(*) FILTER (WHERE ${differs(field, tolerance)})`)} FROM ${pairs}`,
  );
}

/** Compares each row with the row in the same place. */
export function differencesInOrder(db: Database, fields: Field[], tolerance: Tolerance): Promise<number[]> {
  return countDifferences(db, 'expected e POSITIONAL JOIN actual a', fields, tolerance);
}

/** For each set of columns: whether both tables hold the same rows in them, as often, in any order. */
async function agree(db: Database, sets: string[][]): Promise<boolean[]> {
  const sums = sets.map((columns) => `sum(hash(${keyOf(columns)}))`);
  const expected = await firstRow(db, `SELECT ${sums} FROM expected`);
  const actual = await firstRow(db, `SELECT ${sums} FROM actual`);
  return expected.map((sum, i) => sum === actual[i]);
}

/** A query for each `id` that the sides do not hold equally often, with the expected side's lead `n`. */
function imbalance(id: string, rows: Rows): string {
  const signed = `SELECT ${id} AS id, 1 AS sign FROM (${rows('expected')}) UNION ALL SELECT ${id}, -1 FROM (${rows('actual')})`;
  return `SELECT id, sum(sign) AS n FROM (${signed}) GROUP BY id HAVING n <> 0`;
}

/** How many rows of each table have no equal in the other, judged by these columns of hashes. */
export async function surplus(db: Database, columns: string[]): Promise<{ missing: number; unexpected: number }> {
  const leads = imbalance(keyOf(columns), (side) => `FROM ${side}`);
  const [missing = 0, unexpected = 0] = await numbers(
    db,
    `SELECT coalesce(sum(greatest(n, 0)), 0), coalesce(sum(greatest(-n, 0)), 0) FROM (${leads})`,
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
  // The column with the most values is the likeliest to identify a row.
  const variety = await numbers(db, `SELECT ${all.map((column) => `approx_count_distinct(${column})`)} FROM expected`);
  hopeful.sort((a, b) => Number(variety[all.indexOf(b)]) - Number(variety[all.indexOf(a)]));
  const key: string[] = [];
  for (const column of hopeful) if ((await agree(db, [[...key, column]]))[0]) key.push(column);
  return key;
}

/** Compares two tables of equal length as multisets of rows. Each step runs only on what the cheaper ones left open. */
export async function differencesInAnyOrder(db: Database, fields: Field[], tolerance: Tolerance): Promise<Differences> {
  if ((await agree(db, [fields.flatMap(partsOf)]))[0]) return { byField: fields.map(() => 0), mixed: 0 };

  const key = await agreeingKey(db, fields);
  const open = fields.filter((field) => field.near || !key.includes(field.exact));
  const [repeats] = await numbers(db, `SELECT count(*) - count(DISTINCT ${keyOf(key)}) FROM expected`);
  const keyed = (side: Side) => `SELECT ${keyOf(key)} AS key, ${open.flatMap(partsOf)} FROM ${side}`;
  const spread = (counts: number[]) => fields.map((field) => counts[open.indexOf(field)] ?? 0);
  if (repeats === 0) {
    const pairs = `(${keyed('expected')}) e JOIN (${keyed('actual')}) a USING (key)`;
    return { byField: spread(await countDifferences(db, pairs, open, tolerance)), mixed: 0 };
  }
  const differences = await differencesInGroups(db, keyed, open, tolerance);
  return { ...differences, byField: spread(differences.byField) };
}

/** For rows that share keys, so that it is not plain which belongs with which. */
async function differencesInGroups(
  db: Database,
  keyed: Rows,
  fields: Field[],
  tolerance: Tolerance,
): Promise<Differences> {
  const values = fields.flatMap(({ near }) => near ?? []);
  const none = { byField: fields.map(() => 0), mixed: 0 };
  if (values.length > 0 && tolerance.absolute > 0 && (await pairOffOnGrid(db, keyed, fields, tolerance))) return none;

  const sorted = (side: Side) => `(${keyed(side)} ORDER BY ${['key', ...values]})`;
  await db.run(
    `CREATE TABLE misses AS SELECT e, a FROM ${sorted('expected')} e POSITIONAL JOIN ${sorted('actual')} a
     WHERE ${fields.map((field) => differs(field, tolerance)).join(' OR ')}`,
  );
  // Sorting may have paired rows badly, so these are upper bounds.
  const byField = await countDifferences(db, 'misses', fields, tolerance);
  if (!byField.some(Boolean)) return none;
  const groups: Rows = (side) => `FROM (${keyed(side)}) WHERE key IN (SELECT e.key FROM misses)`;
  for (const [i, field] of fields.entries())
    if (byField[i]) byField[i] = await unpaired(db, groups, [field], tolerance);
  return { byField, mixed: byField.some(Boolean) ? 0 : await unpaired(db, groups, fields, tolerance) };
}

/**
 * A quick proof that the tables match, for noise far below the tolerance. Rows in one cell of a grid finer than the
 * tolerance are equal, so only the few that noise pushed over an edge need pairing. Failing proves nothing.
 */
async function pairOffOnGrid(db: Database, keyed: Rows, fields: Field[], tolerance: Tolerance): Promise<boolean> {
  // An irrational width keeps round numbers off the edges.
  const width = tolerance.absolute * Math.SQRT1_2;
  const snap = (value: string) =>
    `CASE WHEN abs(${value}) < ${width * 1e15} THEN hash(round(${value} / ${width})) ELSE hash(${value}, 1) END`;
  const cell = keyOf(['key', ...fields.flatMap(({ exact, near }) => (near ? [exact, snap(near)] : [exact]))]);
  await db.run(`CREATE TABLE uneven AS ${imbalance(cell, keyed)} LIMIT ${MAX_UNEVEN_CELLS}`);
  if ((await count(db, 'uneven')) === MAX_UNEVEN_CELLS) return false;
  const strays: Rows = (side) => `FROM (${keyed(side)}) WHERE ${cell} IN (SELECT id FROM uneven)`;
  return (await unpaired(db, strays, fields, tolerance)) === 0;
}

/** How many expected rows are left over by the best pairing of rows with one key and equal `fields`. */
async function unpaired(db: Database, rows: Rows, fields: Field[], tolerance: Tolerance): Promise<number> {
  const values = fields.flatMap(({ near }) => near ?? []);
  const group = keyOf(['key', ...fields.map(({ exact }) => exact)]);
  const read = (side: Side) =>
    readGroups(
      db,
      `SELECT (${group} >> 11)::DOUBLE, ${values.length > 0 ? values : '0'} FROM (${rows(side)}) ORDER BY ALL`,
    );
  const actual = await read('actual');
  let left = 0;
  for (const [id, points] of await read('expected')) {
    const [first = new Float64Array(), ...others] = points;
    const rivals = actual.get(id);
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
