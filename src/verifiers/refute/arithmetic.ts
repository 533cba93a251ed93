import { checkPrimeSync } from 'node:crypto';
import { Fraction } from 'fraction.js';
import { Algebraic, type Operator, type Real } from './algebraic.js';
import { bitLength, floorDivide, floorRoot } from './interval.js';
import { NoValue, StepMeter } from './meter.js';

export const ZERO = new Fraction(0);
export const ONE = new Fraction(1);
const MAX_ROOT_DEGREE = 64n;
const METHODS = { '+': 'add', '-': 'sub', '*': 'mul', '/': 'div' } as const;

function outsideDomain(): never {
  throw new NoValue('undefined');
}

/** Arithmetic with no rounding. Each operation gives the exact answer or throws `NoValue`. */
export class Arithmetic {
  readonly meter = new StepMeter();

  apply(a: Real, operator: Operator, b: Real): Real {
    if (operator === '/' && this.sign(b) === 0) outsideDomain();
    if (a instanceof Algebraic || b instanceof Algebraic) {
      this.meter.spend(12);
      return Algebraic.combine(this.meter, a, operator, b);
    }
    const bits = bitLength(a.n | a.d) + bitLength(b.n | b.d);
    this.meter.admitBits(bits);
    if (a.d === 1n && b.d === 1n && operator !== '/') this.meter.spend(3 + bits / 32);
    else this.meter.spendOnGcd(bits);
    return a[METHODS[operator]](b);
  }

  sign(a: Real): number {
    return a instanceof Algebraic ? a.sign() : a.n === 0n ? 0 : Number(a.s);
  }

  compare(a: Real, b: Real): number {
    if (a instanceof Algebraic || b instanceof Algebraic) return a === b ? 0 : this.sign(this.apply(a, '-', b));
    this.meter.spendOnProduct(bitLength(a.n | a.d | b.n | b.d));
    return a.compare(b);
  }

  negate(a: Real): Real {
    return this.apply(ZERO, '-', a);
  }

  floor(a: Real): bigint {
    if (a instanceof Fraction) return floorDivide(a.s * a.n, a.d);
    const above = this.floor(a.approximate());
    return this.compare(a, new Fraction(above)) < 0 ? above - 1n : above;
  }

  isInteger(a: Real): boolean {
    return a instanceof Fraction ? a.d === 1n : this.compare(a, new Fraction(this.floor(a))) === 0;
  }

  integer(a: Real): bigint {
    return this.isInteger(a) ? this.floor(a) : outsideDomain();
  }

  /** 0^0 is 1. A negative number has only integer powers. */
  power(base: Real, exponent: Real): Real {
    if (exponent instanceof Algebraic) {
      return this.isInteger(exponent) ? this.power(base, new Fraction(this.floor(exponent))) : this.meter.giveUp();
    }
    if (exponent.d !== 1n && this.sign(base) < 0) outsideDomain();
    let result: Real = ONE;
    const factor = this.root(base, exponent.d);
    for (const bit of exponent.n.toString(2)) {
      if (result !== ONE) result = this.apply(result, '*', result);
      if (bit === '1') result = result === ONE ? factor : this.apply(result, '*', factor);
      this.meter.spend(1);
    }
    return exponent.s < 0n ? this.apply(ONE, '/', result) : result;
  }

  root(radicand: Real, degree: bigint): Real {
    if (degree < 1n) outsideDomain();
    if (degree === 1n) return radicand;
    const sign = this.sign(radicand);
    if (sign === 0) return ZERO;
    if (sign < 0) return degree % 2n ? this.negate(this.root(this.negate(radicand), degree)) : outsideDomain();
    if (degree > MAX_ROOT_DEGREE) this.meter.giveUp();
    if (radicand instanceof Fraction) {
      this.meter.spendOnProduct(bitLength(radicand.n | radicand.d), 30);
      const [n, d] = [floorRoot(radicand.n, degree), floorRoot(radicand.d, degree)];
      if (n ** degree === radicand.n && d ** degree === radicand.d)
        return this.apply(new Fraction(n), '/', new Fraction(d));
    }
    return Algebraic.root(this.meter, radicand, Number(degree));
  }

  /** From 0 up to `modulus`, which must be positive. */
  mod(a: Real, modulus: Real): Real {
    if (this.sign(modulus) <= 0) outsideDomain();
    if (a instanceof Fraction && modulus instanceof Fraction && a.d === 1n && modulus.d === 1n) {
      this.meter.spendOnProduct(bitLength(a.n));
      return new Fraction((((a.s * a.n) % modulus.n) + modulus.n) % modulus.n);
    }
    const multiples = new Fraction(this.floor(this.apply(a, '/', modulus)));
    return this.apply(a, '-', this.apply(multiples, '*', modulus));
  }

  divides(a: Real, b: Real): boolean {
    const [divisor, multiple] = [this.integer(a), this.integer(b)];
    this.meter.spendOnProduct(bitLength(multiple));
    return divisor === 0n ? multiple === 0n : multiple % divisor === 0n;
  }

  gcd(a: Real, b: Real): Fraction {
    const [x, y] = [this.integer(a), this.integer(b)];
    this.meter.spendOnGcd(bitLength(x) + bitLength(y));
    return new Fraction(x).gcd(y);
  }

  lcm(a: Real, b: Real): Real {
    const gcd = this.gcd(a, b);
    return gcd.n === 0n ? ZERO : new Fraction(this.integer(this.apply(this.apply(a, '/', gcd), '*', b))).abs();
  }

  factorial(a: Real): Real {
    const n = this.integer(a);
    let result: Real = n < 0n ? outsideDomain() : ONE;
    for (let factor = 2n; factor <= n; factor++) result = this.apply(result, '*', new Fraction(factor));
    return result;
  }

  /** For a natural number on top. Zero when the lower number is out of range. */
  binomial(top: Real, bottom: Real): Real {
    const [n, k] = [this.integer(top), this.integer(bottom)];
    if (n < 0n) outsideDomain();
    if (k < 0n || k > n) return ZERO;
    let result = 1n;
    for (let i = 1n; i <= k && i <= n - k; i++) {
      result = this.integer(this.apply(new Fraction(result), '*', new Fraction(n - i + 1n))) / i;
    }
    return new Fraction(result);
  }

  isPrime(a: Real): boolean {
    const n = this.integer(a);
    this.meter.spend(4 * bitLength(n) ** 2);
    return n > 1n && checkPrimeSync(n);
  }
}
