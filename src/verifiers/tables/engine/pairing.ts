import { type Database, exists, numberColumns, numbers } from './database.js';
import { type ComparedField, everyRow, hashOf, type Rows, signed, summandOf, type TableSide } from './fields.js';
import { unpairedInGroups } from './matching.js';
import { nearSql, type Tolerance } from './tolerance.js';

const BUCKETS = 65_536;
/** Past these shares of the rows, a step of the quick proof would not be quick. */
const MAX_SHARE_IN_BUCKETS = 0.5;
const MAX_SHARE_IN_CELLS = 0.05;

/** How many expected `rows` are left over by the best pairing of rows with one `key` and equal `fields`. */
export async function unpaired(
  db: Database,
  rows: Rows,
  key: string[],
  fields: ComparedField[],
  tolerance: Tolerance,
): Promise<number> {
  const group = `(${hashOf([...key, ...fields.map(({ exact }) => exact)])} >> 11)::DOUBLE`;
  const values = fields.flatMap(({ near }) => near ?? []);
  const read = async (side: TableSide) => {
    const [lowest = 0, highest] = await numbers(db, `SELECT min(${group}), max(${group}) FROM ${rows(side)}`);
    if (lowest !== highest) return numberColumns(db, `SELECT ${group}, ${values} FROM ${rows(side)} ORDER BY 1, 2`);
    // Sorting and reading the group would double the time.
    const columns = await numberColumns(db, `SELECT ${values} FROM ${rows(side)} ORDER BY 1`);
    return [new Float64Array(columns[0]?.length ?? 0).fill(lowest), ...columns];
  };
  return unpairedInGroups(await read('expected'), await read('actual'), tolerance);
}

/**
 * A quick proof that the tables match, for noise far below the tolerance. Rows in one cell of a grid finer than the
 * tolerance are equal, so only the few that noise pushed over an edge need pairing. Failing proves nothing.
 */
export async function pairOffOnGrid(db: Database, fields: ComparedField[], tolerance: Tolerance): Promise<boolean> {
  if (tolerance.absolute === 0 || !(await meansAreNear(db, fields, tolerance))) return false;
  // An irrational width keeps round numbers off the edges.
  const width = tolerance.absolute * Math.SQRT1_2;
  const snap = (value: string) =>
    `CASE WHEN abs(${value}) < ${width * 1e15} THEN hash(round(${value} / ${width})) ELSE hash(${value}, 1) END`;
  const cell = summandOf(fields.flatMap(({ exact, near }) => (near ? [exact, snap(near)] : [exact])));
  const [total = 0] = await numbers(db, 'SELECT 2 * count(*) FROM expected');

  /** The `rows` in those buckets of cells that the sides fill differently, unless they are more than `share` of all. */
  async function narrow(name: string, rows: Rows, bucketOf: (cell: string) => string, share: number) {
    await db.run(
      `CREATE TABLE ${name} AS SELECT ${bucketOf('id')} AS bucket, count(*) AS size FROM ${signed(cell, rows)}
       GROUP BY bucket HAVING sum(sign * (id >> 1)::BIGINT) <> 0`,
    );
    const [size = 0] = await numbers(db, `SELECT coalesce(sum(size), 0) FROM ${name}`);
    if (size > total * share) return undefined;
    const selected: Rows = (side) => `${name}_${side}`;
    for (const side of ['expected', 'actual'] as const) {
      await db.run(
        `CREATE TABLE ${selected(side)} AS FROM ${rows(side)} WHERE ${bucketOf(cell)} IN (SELECT bucket FROM ${name})`,
      );
    }
    return selected;
  }

  // Few buckets fit the processor's cache, which a bucket for each cell of a large table would not.
  const suspects = await narrow('suspects', everyRow, (id) => `${id} & ${BUCKETS - 1}::UBIGINT`, MAX_SHARE_IN_BUCKETS);
  const strays = suspects && (await narrow('strays', suspects, (id) => id, MAX_SHARE_IN_CELLS));
  return strays !== undefined && (await unpaired(db, strays, [], fields, tolerance)) === 0;
}

/** Most wrong numbers show in their column's mean, which costs next to nothing. */
function meansAreNear(db: Database, fields: ComparedField[], tolerance: Tolerance): Promise<boolean> {
  const values = fields.flatMap(({ near }) => near ?? []);
  const means = (side: TableSide) => `(SELECT ${values.map((value) => `avg(${value}) AS ${value}`)} FROM ${side})`;
  const near = values.map((value) => nearSql(`e.${value}`, `a.${value}`, tolerance)).join(' AND ');
  return exists(db, `${means('expected')} e, ${means('actual')} a WHERE ${near}`);
}
