import { Fraction } from 'fraction.js';
import { LRUCache } from 'lru-cache';
import type { Real } from './algebraic.js';
import { Arithmetic, ONE, ZERO } from './arithmetic.js';
import { type ComparisonOperator, type Definition, type Expression, type Point, truth } from './language.js';
import { NoValue } from './meter.js';

const CONSTANT_STEPS = 100_000;
const HOLDS: Record<ComparisonOperator, (order: number) => boolean> = {
  '=': (order) => order === 0,
  '!=': (order) => order !== 0,
  '<': (order) => order < 0,
  '<=': (order) => order <= 0,
  '>': (order) => order > 0,
  '>=': (order) => order >= 0,
};

/** Gives expressions their exact values. Every method but `constant` may throw `NoValue`. */
export class Evaluator {
  readonly exact = new Arithmetic();
  readonly meter = this.exact.meter;
  /** Makes a recurrence take linear time. */
  private readonly calls = new LRUCache<string, Fraction>({ max: 4096 });

  holds(statement: Expression, point: Point, depth = 0): boolean {
    return this.exact.sign(this.value(statement, point, depth)) !== 0;
  }

  /** The value of an expression that needs no variables but those of `point`, if it is rational and cheap. */
  constant(expression: Expression, point: Point = new Map()): Fraction | undefined {
    const value = this.meter.attempt(CONSTANT_STEPS, () => this.value(expression, point));
    return value instanceof Fraction ? value : undefined;
  }

  value(expression: Expression, point: Point, depth = 0): Real {
    this.meter.spend(1);
    this.meter.admitDepth(depth);
    const value = (operand: Expression) => this.value(operand, point, depth + 1);
    const holds = (operand: Expression) => this.holds(operand, point, depth + 1);
    switch (expression.kind) {
      case 'number':
        return expression.value;
      case 'variable':
        return point.get(expression.name) ?? unknown();
      case 'compare':
        return truth(
          HOLDS[expression.operator](this.exact.compare(value(expression.operands[0]), value(expression.operands[1]))),
        );
      case 'and':
        return truth(expression.operands.every(holds));
      case 'or':
        return truth(expression.operands.some(holds));
      case 'implies':
        return truth(!holds(expression.operands[0]) || holds(expression.operands[1]));
      case 'iff':
        return truth(holds(expression.operands[0]) === holds(expression.operands[1]));
      case 'not':
        return truth(!holds(expression.operands[0]));
      case 'if':
        return value(expression.operands[holds(expression.operands[0]) ? 1 : 2]);
      case 'builtin': {
        const [a = ZERO, b = ZERO] = expression.operands.map(value);
        return expression.builtin.apply(this.exact, a, b);
      }
      case 'call':
        return this.call(expression.definition, expression.operands.map(value), depth + 1);
      default:
        return this.range(expression, point, depth + 1);
    }
  }

  private call({ name, parameters, body }: Definition, operands: Real[], depth: number): Real {
    this.meter.spend(10);
    const isSmall = (operand: Real) => operand instanceof Fraction && operand.d === 1n && operand.n < 2n ** 53n;
    const key = operands.every(isSmall) ? `${name} ${operands.map(Number)}` : undefined;
    const known = key && this.calls.get(key);
    if (known) return known;
    const point = new Map(parameters.map((parameter, index) => [parameter, operands[index] ?? ZERO]));
    const result = this.value(body ?? unknown(), point, depth);
    if (key && result instanceof Fraction) this.calls.set(key, result);
    return result;
  }

  private range({ kind, index, operands }: Extract<Expression, { index: string }>, outer: Point, depth: number): Real {
    const [from, to, body] = operands;
    const bound = (end: Expression) => this.exact.integer(this.value(end, outer, depth));
    const point = new Map(outer);
    let result: Real = kind === 'sum' || kind === 'any' ? ZERO : ONE;
    for (let at = bound(from), last = bound(to); at <= last; at++) {
      this.meter.spend(2);
      const term = this.value(body, point.set(index, new Fraction(at)), depth);
      if (kind === 'sum' || kind === 'prod') result = this.exact.apply(result, kind === 'sum' ? '+' : '*', term);
      else if (this.exact.compare(term, result) !== 0) return term;
    }
    return result;
  }
}

function unknown(): never {
  throw new NoValue('undefined');
}
