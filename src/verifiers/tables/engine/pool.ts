import { apart, type Tolerance } from './tolerance.js';

/** Rows of numbers, one array for each column. */
export type Points = Float64Array[];

/** Quickselect: reorders a range of `rows` so that none before `place` has a greater value, and none after it a lesser. */
function select(rows: Int32Array, values: Float64Array, { from, to, place }: Record<'from' | 'to' | 'place', number>) {
  const at = (index: number) => values[rows[index] as number] as number;
  for (let low = from, high = to - 1; low < high; ) {
    // A random pivot leaves no order of the rows slow. The count that comes out does not depend on it.
    const pivot = at(low + Math.floor(Math.random() * (high - low + 1)));
    let [left, right] = [low, high];
    while (left <= right) {
      while (at(left) < pivot) left++;
      while (at(right) > pivot) right--;
      if (left > right) break;
      const row = rows[left] as number;
      rows[left++] = rows[right] as number;
      rows[right--] = row;
    }
    if (place <= right) high = right;
    else low = place >= left ? left : high;
  }
}

/** A k-d tree from which points near a given one are taken, each once. */
export class Pool {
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
    const root = (from + to) >> 1;
    select(this.order, this.points[depth % this.points.length] as Float64Array, { from, to, place: root });
    this.split(from, root, depth + 1);
    this.split(root + 1, to, depth + 1);
  }

  private offset(point: number[], row: number, axis: number): number {
    return apart(point[axis] as number, this.points[axis]?.[row] as number, this.tolerance);
  }

  private isNear(point: number[], row: number): boolean {
    for (let axis = 0; axis < point.length; axis++) if (this.offset(point, row, axis) !== 0) return false;
    return true;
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
    const side = this.offset(point, row, depth % point.length);
    let found = side <= 0 ? this.take(point, from, root, depth + 1) : -1;
    if (found < 0 && side === 0 && !this.taken[root] && this.isNear(point, row)) {
      this.taken[root] = 1;
      found = row;
    }
    if (found < 0 && side >= 0) found = this.take(point, root + 1, to, depth + 1);
    if (found >= 0) (this.takenBelow[root] as number)++;
    return found;
  }
}
