import type { Tolerance } from './cells.js';

/** Rows of numbers, one array for each column. */
export type Points = Float64Array[];

/** Negative if `a` is too far below `b`, positive if too far above, zero if they are equal within the tolerance. */
function apart(a: number, b: number, { absolute, relative }: Tolerance): number {
  return Math.abs(a - b) <= absolute + relative * Math.max(Math.abs(a), Math.abs(b)) ? 0 : a - b;
}

/** How many of `expected` are left over by the best pairing with `actual`. Both are sorted. */
export function unpairedValues(expected: Float64Array, actual: Float64Array, tolerance: Tolerance): number {
  let left = 0;
  let next = 0;
  for (const value of expected) {
    while (next < actual.length && apart(actual[next] as number, value, tolerance) < 0) next++;
    if (next < actual.length && apart(actual[next] as number, value, tolerance) === 0) next++;
    else left++;
  }
  return left;
}

/** A k-d tree from which points near a given one are taken, each once. */
class Pool {
  /** The middle of each range is the root of that range. */
  private readonly order: Int32Array;
  /** By root: how many points of its range were taken. */
  private readonly takenBelow: Int32Array;
  private readonly taken: Uint8Array;

  constructor(
    private readonly points: Points,
    private readonly tolerance: Tolerance,
  ) {
    const size = points[0]?.length ?? 0;
    this.order = Int32Array.from({ length: size }, (_, row) => row);
    this.takenBelow = new Int32Array(size);
    this.taken = new Uint8Array(size);
    this.split(0, size, 0);
  }

  private split(from: number, to: number, depth: number): void {
    if (to - from < 2) return;
    const values = this.points[depth % this.points.length] as Float64Array;
    this.order.subarray(from, to).sort((a, b) => (values[a] as number) - (values[b] as number));
    const root = (from + to) >> 1;
    this.split(from, root, depth + 1);
    this.split(root + 1, to, depth + 1);
  }

  refill(): void {
    this.taken.fill(0);
    this.takenBelow.fill(0);
  }

  /** The row of a point that is near `point` in every column, or -1. */
  take(point: number[], from = 0, to = this.order.length, depth = 0): number {
    const root = (from + to) >> 1;
    if (from === to || this.takenBelow[root] === to - from) return -1;
    const row = this.order[root] as number;
    const offset = (axis: number) => apart(point[axis] as number, this.points[axis]?.[row] as number, this.tolerance);
    const side = offset(depth % point.length);
    let found = side <= 0 ? this.take(point, from, root, depth + 1) : -1;
    if (found < 0 && side === 0 && !this.taken[root] && point.every((_, axis) => offset(axis) === 0)) {
      this.taken[root] = 1;
      found = row;
    }
    if (found < 0 && side >= 0) found = this.take(point, root + 1, to, depth + 1);
    if (found >= 0) (this.takenBelow[root] as number)++;
    return found;
  }
}

/**
 * How many rows of `expected` are left over by the best pairing with near rows of `actual`.
 * Nearness is not transitive, so neither sorting nor setting equal rows aside finds that pairing: it is a maximum
 * bipartite matching. Each pass grows disjoint alternating trees from the unpaired rows, and flips the paths that end well.
 */
export function unpairedRows(expected: Points, actual: Points, tolerance: Tolerance): number {
  const pool = new Pool(actual, tolerance);
  const partnerOfExpected = new Int32Array(expected[0]?.length ?? 0).fill(-1);
  const partnerOfActual = new Int32Array(actual[0]?.length ?? 0).fill(-1);
  const reachedFrom = new Int32Array(partnerOfActual.length);

  function pairUp(start: number): boolean {
    const queue = [start];
    for (const row of queue) {
      const point = expected.map((values) => values[row] as number);
      for (let near = pool.take(point); near >= 0; near = pool.take(point)) {
        reachedFrom[near] = row;
        const rival = partnerOfActual[near] as number;
        if (rival >= 0) {
          queue.push(rival);
          continue;
        }
        for (let end = near; end >= 0; ) {
          const from = reachedFrom[end] as number;
          partnerOfActual[end] = from;
          [partnerOfExpected[from], end] = [end, partnerOfExpected[from] as number];
        }
        return true;
      }
    }
    return false;
  }

  let unpaired = Array.from(partnerOfExpected.keys());
  for (let before = Infinity; unpaired.length < before; pool.refill()) {
    before = unpaired.length;
    unpaired = unpaired.filter((row) => !pairUp(row));
  }
  return unpaired.length;
}
