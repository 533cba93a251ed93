import { Fraction } from 'fraction.js';
import * as intervals from './interval.js';
import { bitLength, type Interval } from './interval.js';
import type { StepMeter } from './meter.js';

export type Real = Fraction | Algebraic;
export type Operator = '+' | '-' | '*' | '/';

const PRECISIONS_BITS = [96n, 384n, 1536n, 6144n, 24576n];
/** Past this, a value that cannot be shown to be zero is given up. */
const LAST_HOPE_BITS = 1536n;
const MAX_SHOWN_DEPTH = 4;
const MAX_SHOWN_CHARACTERS = 70;

/**
 * A number is a quotient of two algebraic integers whose conjugates are at most 2^upper and 2^lower. These are the
 * separation bounds of Burnikel, Funke, Mehlhorn, Schirra and Schmitt.
 */
interface Height {
  upper: number;
  lower: number;
}

interface Recipe {
  operands: Real[];
  height: Height;
  /** Set on a root. Roots with one key are one number, so they enlarge the field once. */
  extension?: { key: unknown; degree: number };
  enclose(bits: bigint): Interval | undefined;
  text(): string;
}

const heightOf = (value: Real): Height =>
  value instanceof Fraction ? { upper: bitLength(value.n), lower: bitLength(value.d) } : value.recipe.height;

const enclose = (value: Real, bits: bigint) =>
  value instanceof Fraction ? intervals.ofFraction(value, bits) : value.enclose(bits);

const operandText = (value: Real) => (value instanceof Fraction ? value.toFraction() : value.recipe.text());

function polynomialText(coefficients: bigint[]): string {
  const terms = coefficients.flatMap((c, power) => (c === 0n ? [] : [power === 0 ? `${c}` : `${c}*t^${power}`]));
  return terms
    .reverse()
    .join(' + ')
    .replaceAll('+ -', '- ')
    .replace(/\b1\*|\^1\b/g, '');
}

/** A number that involves roots. It is kept as the way it was made, so that it can be known to any precision. */
export class Algebraic {
  readonly depth: number;
  private readonly enclosures = new Map<bigint, Interval | undefined>();

  private constructor(
    private readonly meter: StepMeter,
    readonly recipe: Recipe,
  ) {
    this.depth =
      1 + Math.max(0, ...recipe.operands.map((operand) => (operand instanceof Fraction ? 0 : operand.depth)));
    meter.admitDepth(this.depth);
  }

  /** A divisor must be known not to be zero. */
  static combine(meter: StepMeter, a: Real, operator: Operator, b: Real): Algebraic {
    const [x, y] = [heightOf(a), heightOf(b)];
    const additive = { upper: Math.max(x.upper + y.lower, x.lower + y.upper) + 1, lower: x.lower + y.lower };
    const { height, apply } = {
      '+': { height: additive, apply: intervals.sum },
      '-': { height: additive, apply: intervals.difference },
      '*': { height: { upper: x.upper + y.upper, lower: x.lower + y.lower }, apply: intervals.product },
      '/': { height: { upper: x.upper + y.lower, lower: x.lower + y.upper }, apply: intervals.quotient },
    }[operator];
    return new Algebraic(meter, {
      operands: [a, b],
      height,
      enclose(bits) {
        const [left, right] = [enclose(a, bits), enclose(b, bits)];
        return left && right && apply(left, right, bits);
      },
      text: () =>
        `(${operandText(a)} ${operator} ${operator === '/' && b instanceof Fraction ? `(${operandText(b)})` : operandText(b)})`,
    });
  }

  /** The radicand must be known to be positive. */
  static root(meter: StepMeter, radicand: Real, degree: number): Algebraic {
    const { upper, lower } = heightOf(radicand);
    const key = radicand instanceof Fraction ? `${degree} ${radicand.toFraction()}` : Symbol();
    return new Algebraic(meter, {
      operands: [radicand],
      height: { upper: Math.ceil((upper + (degree - 1) * lower) / degree), lower },
      extension: { key, degree },
      enclose(bits) {
        meter.spendOnProduct(Number(bits) * degree, 16);
        const inner = enclose(radicand, bits);
        return inner && intervals.root(inner, BigInt(degree), bits);
      },
      text: () => (degree === 2 ? `sqrt(${operandText(radicand)})` : `root(${operandText(radicand)}, ${degree})`),
    });
  }

  /**
   * A root of the polynomial (constant term first) within 2^-64 of `near`, or undefined if its sign does not change
   * there. Bisection always closes in on the same root, so nothing that a solver says about it needs to be trusted.
   */
  static rootOfPolynomial(meter: StepMeter, coefficients: bigint[], near: Fraction): Algebraic | undefined {
    const degree = coefficients.length - 1;
    const isPositiveAt = (x: bigint, bits: bigint) => {
      meter.spendOnProduct(Number(bits) * degree, degree);
      return coefficients.reduceRight((total, c, power) => total * x + (c << (bits * BigInt(degree - power))), 0n) > 0n;
    };
    let [low] = intervals.ofFraction(near, 64n);
    if (isPositiveAt(low - 1n, 64n) === isPositiveAt(low + 1n, 64n) || !coefficients.at(-1)) return undefined;
    low -= 1n;
    const startsPositive = isPositiveAt(low, 64n);
    let knownBits = 64n;
    // The leading coefficient times any root is an algebraic integer, at most twice the largest coefficient.
    const size = Math.max(...coefficients.map(bitLength));
    return new Algebraic(meter, {
      operands: [],
      height: { upper: size + 1, lower: size },
      extension: { key: Symbol(), degree },
      enclose(bits) {
        // A root lies in [low, low + 2] / 2^knownBits.
        for (; knownBits < bits; knownBits++) {
          low = 2n * (isPositiveAt(low + 1n, knownBits) === startsPositive ? low + 1n : low);
        }
        return [low >> (knownBits - bits), ((low + 2n) >> (knownBits - bits)) + 1n];
      },
      text: () => `(a root of ${polynomialText(coefficients)})`,
    });
  }

  enclose(bits: bigint): Interval | undefined {
    if (!this.enclosures.has(bits)) {
      const interval = this.recipe.enclose(bits);
      const size = Math.max(Number(bits), ...(interval ?? []).map(bitLength));
      this.meter.admitBits(size);
      this.meter.spendOnProduct(size, 12);
      this.enclosures.set(bits, interval);
    }
    return this.enclosures.get(bits);
  }

  /** Exact: zero is reported only for a value closer to zero than any other number of its height and degree can be. */
  sign(): number {
    let gapBits: number | undefined;
    for (const bits of PRECISIONS_BITS) {
      const interval = this.enclose(bits);
      if (!interval) continue;
      const sign = intervals.signOf(interval);
      if (sign) return sign;
      gapBits ??= (this.degree() - 1) * this.recipe.height.upper + this.recipe.height.lower;
      if (Number(bits) - bitLength(interval[1] - interval[0]) > gapBits) return 0;
      if (bits >= LAST_HOPE_BITS && !(gapBits < Number(PRECISIONS_BITS.at(-1)))) break;
    }
    return this.meter.giveUp();
  }

  /** Less than 2^-48 above the value. */
  approximate(): Fraction {
    for (const bits of PRECISIONS_BITS) {
      const interval = this.enclose(bits);
      if (interval && interval[1] - interval[0] < 1n << (bits - 49n)) {
        return new Fraction((interval[1] >> (bits - 64n)) + 1n, 1n << 64n);
      }
    }
    return this.meter.giveUp();
  }

  toString(): string {
    const decimal = this.approximate().round(12).toString(12);
    const text = this.depth > MAX_SHOWN_DEPTH ? undefined : this.recipe.text().replace(/^\((.*)\)$/, '$1');
    return text && text.length <= MAX_SHOWN_CHARACTERS ? `${text} (about ${decimal})` : `about ${decimal}`;
  }

  /** An upper bound on the degree of the field that holds every part of this number. */
  private degree(): number {
    const parts = new Set<Algebraic>([this]);
    const degrees = new Map<unknown, number>();
    for (const { recipe } of parts) {
      if (recipe.extension) degrees.set(recipe.extension.key, recipe.extension.degree);
      for (const operand of recipe.operands) if (operand instanceof Algebraic) parts.add(operand);
    }
    this.meter.spend(parts.size);
    return [...degrees.values()].reduce((a, b) => a * b, 1);
  }
}
