import { type Database, firstRow } from './database.js';

/**
 * A compared column of the tables `expected` and `actual`. `exact` names a column of hashes, and `near`, for numbers,
 * a column of values.
 */
export interface ComparedField {
  exact: string;
  near?: string;
}

export type TableSide = 'expected' | 'actual';
/** What to select some rows of a side from. */
export type Rows = (side: TableSide) => string;

export const everyRow: Rows = (side) => side;

export const partsOf = ({ exact, near }: ComparedField) => (near ? [exact, near] : [exact]);
export const hashOf = (columns: string[]) => `hash(${['0', ...columns]})`;
/** DuckDB mixes the last part of a hash in by XOR, so sums of such hashes could cancel. Hashing again prevents that. */
export const summandOf = (columns: string[]) => `hash(${hashOf(columns)})`;

/** For each set of columns: whether both tables hold the same rows in them, as often, in any order. */
export async function agree(db: Database, sets: string[][]): Promise<boolean[]> {
  if (sets.length === 0) return [];
  const sums = sets.map((columns) => `sum(${summandOf(columns)})`);
  const expected = await firstRow(db, `SELECT ${sums} FROM expected`);
  const actual = await firstRow(db, `SELECT ${sums} FROM actual`);
  return expected.map((sum, i) => sum === actual[i]);
}

/** `hash` as the `id` of each row of both sides, with a `sign` that is 1 for expected rows and -1 for the others. */
export function signed(hash: string, rows: Rows): string {
  return `(SELECT ${hash} AS id, 1 AS sign FROM ${rows('expected')} UNION ALL SELECT ${hash}, -1 FROM ${rows('actual')})`;
}
