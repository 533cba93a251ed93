import type { Fraction } from 'fraction.js';

/** The reals from `low / 2^bits` to `high / 2^bits`. Every operation rounds outwards, so the truth stays inside. */
export type Interval = readonly [low: bigint, high: bigint];

/** Rounded up to a multiple of four, which is all that a bound needs. */
export function bitLength(value: bigint): number {
  return value.toString(16).length * 4;
}

export function floorDivide(dividend: bigint, divisor: bigint): bigint {
  const quotient = dividend / divisor;
  return dividend < 0n !== divisor < 0n && quotient * divisor !== dividend ? quotient - 1n : quotient;
}

/** The largest integer whose power is at most `value`, by Newton's method from above. */
export function floorRoot(value: bigint, degree: bigint): bigint {
  if (value < 2n) return value;
  const halfBits = BigInt(bitLength(value)) / (2n * degree);
  let root = halfBits < 4n ? 256n : (floorRoot(value >> (halfBits * degree), degree) + 1n) << halfBits;
  for (;;) {
    const next = ((degree - 1n) * root + value / root ** (degree - 1n)) / degree;
    if (next >= root) return root;
    root = next;
  }
}

function around(floors: bigint[]): Interval {
  const sorted = floors.toSorted((a, b) => (a < b ? -1 : 1));
  return [sorted[0] ?? 0n, (sorted.at(-1) ?? 0n) + 1n];
}

export function ofFraction({ s, n, d }: Fraction, bits: bigint): Interval {
  return around([floorDivide((s * n) << bits, d)]);
}

export function sum(a: Interval, b: Interval): Interval {
  return [a[0] + b[0], a[1] + b[1]];
}

export function difference(a: Interval, b: Interval): Interval {
  return [a[0] - b[1], a[1] - b[0]];
}

export function product(a: Interval, b: Interval, bits: bigint): Interval {
  return around(a.flatMap((x) => b.map((y) => (x * y) >> bits)));
}

/** Undefined while the divisor is not yet told apart from zero. */
export function quotient(a: Interval, b: Interval, bits: bigint): Interval | undefined {
  return signOf(b) && around(a.flatMap((x) => b.map((y) => floorDivide(x << bits, y))));
}

/** For a number that is known to be positive. */
export function root(a: Interval, degree: bigint, bits: bigint): Interval {
  return around(a.map((x) => floorRoot((x < 0n ? 0n : x) << (bits * (degree - 1n)), degree)));
}

export function signOf([low, high]: Interval): 1 | -1 | undefined {
  return low > 0n ? 1 : high < 0n ? -1 : undefined;
}
