/** Two numbers are equal if they differ by at most `absolute` plus their size times `relative`. */
export interface Tolerance {
  absolute: number;
  relative: number;
}

/** Negative if `a` is too far below `b`, positive if too far above, zero if they are equal within the tolerance. */
export function apart(a: number, b: number, { absolute, relative }: Tolerance): number {
  return Math.abs(a - b) <= absolute + relative * Math.max(Math.abs(a), Math.abs(b)) ? 0 : a - b;
}

/** The same test in SQL. */
export function nearSql(a: string, b: string, { absolute, relative }: Tolerance): string {
  return `abs(${a} - ${b}) <= ${absolute} + ${relative} * greatest(abs(${a}), abs(${b}))`;
}
