import { type Points, Pool } from './pool.js';
import { apart, type Tolerance } from './tolerance.js';

/**
 * How many rows of `expected` are left over by the best pairing with near rows of `actual` in the same group. The first
 * column names each row's group. Both are sorted by that column and the next.
 */
export function unpairedInGroups(expected: Points, actual: Points, tolerance: Tolerance): number {
  const [groups, ...values] = expected as [Float64Array, ...Points];
  const [rivalGroups, ...rivalValues] = actual as [Float64Array, ...Points];
  let left = 0;
  for (let from = 0, rivalFrom = 0; from < groups.length; ) {
    const group = groups[from] as number;
    while (rivalFrom < rivalGroups.length && (rivalGroups[rivalFrom] as number) < group) rivalFrom++;
    const own = { points: values, from, to: endOf(groups, group, from) };
    const rivals = { points: rivalValues, from: rivalFrom, to: endOf(rivalGroups, group, rivalFrom) };
    left += unpairedInOrder(own, rivals, tolerance) ?? unpairedRows(pointsOf(own), pointsOf(rivals), tolerance);
    [from, rivalFrom] = [own.to, rivals.to];
  }
  return left;
}

interface RowGroup {
  points: Points;
  from: number;
  to: number;
}

const pointsOf = ({ points, from, to }: RowGroup) => points.map((values) => values.subarray(from, to));

function endOf(groups: Float64Array, group: number, from: number): number {
  let end = from;
  while (end < groups.length && groups[end] === group) end++;
  return end;
}

/** Pairing in sorted order is best for the first column, and so for all if it suits them too. If not, undefined. */
function unpairedInOrder(own: RowGroup, rivals: RowGroup, tolerance: Tolerance): number | undefined {
  const first = own.points[0] as Float64Array;
  const rivalFirst = rivals.points[0] as Float64Array;
  let paired = 0;
  for (let row = own.from, rival = rivals.from; row < own.to && rival < rivals.to; ) {
    const side = apart(first[row] as number, rivalFirst[rival] as number, tolerance);
    for (let axis = 1; side === 0 && axis < own.points.length; axis++) {
      if (apart(own.points[axis]?.[row] as number, rivals.points[axis]?.[rival] as number, tolerance)) return undefined;
    }
    if (side === 0) paired++;
    if (side <= 0) row++;
    if (side >= 0) rival++;
  }
  return own.to - own.from - paired;
}

/**
 * How many rows of `expected` are left over by the best pairing with near rows of `actual`.
 * Nearness is not transitive, so neither sorting nor setting equal rows aside finds that pairing: it is a maximum
 * bipartite matching. Each pass grows disjoint alternating trees from the unpaired rows, and flips the paths that end well.
 */
function unpairedRows(expected: Points, actual: Points, tolerance: Tolerance): number {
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
