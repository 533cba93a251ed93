import { Fraction } from 'fraction.js';
import { Evaluator } from './evaluate.js';
import { type Claim, type Expression, type Point, RANGES, typeOf } from './language.js';
import { NoValue } from './meter.js';

const MAX_STEPS = 3_000_000;
const MAX_TERM_CHARACTERS = 100_000;
const MAX_REPEATS = 64n;
const MAX_DEPTH = 200;
const RANGE_OPERATORS = { sum: '+ 0 0', prod: '* 1 1', all: 'and true', any: 'or false' };

/** A rational constant, or SMT-LIB text. */
type Term = Fraction | string;

interface Scope {
  names: ReadonlyMap<string, Term>;
  /** When this part of the claim is evaluated at all. Only then must it be defined. */
  guard: string;
  depth: number;
}

export const solverName = (index: number) => `v${index}`;

/**
 * An SMT-LIB problem whose solutions are counterexamples, or undefined for a claim that cannot be put as one (a sum
 * up to n, say). It holds no text of the claims file, only numbers and names made here. A mistake in it can hide a
 * counterexample but cannot make one, since each is checked again.
 */
export function counterexampleQuery(claim: Claim): string | undefined {
  const query = new Query();
  const names = new Map(claim.variables.map(({ name }, index) => [name, solverName(index)]));
  const lines = claim.variables.map(
    ({ sort }, index) => `(declare-const ${solverName(index)} ${sort === 'integer' ? 'Int' : 'Real'})`,
  );
  const goals = [...claim.hypotheses, { kind: 'not', operands: [claim.conclusion] } satisfies Expression];
  const asserted = query.evaluator.meter.attempt(MAX_STEPS, () =>
    goals.map((goal) => `(assert ${query.statement(goal, { names, guard: 'true', depth: 0 })})`),
  );
  return asserted instanceof NoValue ? undefined : [...lines, ...query.preamble, ...asserted].join('\n');
}

function text(term: Term): string {
  if (typeof term === 'string') return term;
  const size = term.d === 1n ? `${term.n}` : `(/ ${term.n}.0 ${term.d}.0)`;
  return term.s < 0n ? `(- ${size})` : size;
}

class Query {
  readonly evaluator = new Evaluator();
  readonly preamble: string[] = [];
  private readonly meter = this.evaluator.meter;
  private readonly roots = new Map<string, string>();

  statement(expression: Expression, scope: Scope): string {
    const term = this.term(expression, scope);
    return typeof term === 'string' ? term : String(term.n !== 0n);
  }

  private term(expression: Expression, outer: Scope): Term {
    if (outer.depth > MAX_DEPTH) this.meter.giveUp();
    const scope = { ...outer, depth: outer.depth + 1 };
    const constants: Point = new Map(
      [...scope.names].flatMap(([name, term]) => (term instanceof Fraction ? [[name, term]] : [])),
    );
    const term = this.evaluator.constant(expression, constants) ?? this.symbolic(expression, scope);
    if (text(term).length > MAX_TERM_CHARACTERS) this.meter.giveUp();
    this.meter.spend(20 + text(term).length);
    return term;
  }

  private symbolic(expression: Expression, scope: Scope): Term {
    const given = (condition: string) => ({ ...scope, guard: `(and ${scope.guard} ${condition})` });
    switch (expression.kind) {
      case 'number':
        return expression.value;
      case 'variable':
        return scope.names.get(expression.name) ?? this.meter.giveUp();
      case 'compare': {
        const sides = expression.operands.map((side) => text(this.term(side, scope)));
        return `(${expression.operator === '!=' ? 'distinct' : expression.operator} ${sides.join(' ')})`;
      }
      case 'not':
        return `(not ${this.statement(expression.operands[0], scope)})`;
      case 'and':
      case 'or':
      case 'implies':
      case 'iff': {
        const left = this.statement(expression.operands[0], scope);
        const reached = { and: left, implies: left, or: `(not ${left})`, iff: 'true' }[expression.kind];
        const operator = { and: 'and', implies: '=>', or: 'or', iff: '=' }[expression.kind];
        return `(${operator} ${left} ${this.statement(expression.operands[1], given(reached))})`;
      }
      case 'if': {
        const [test, consequent, alternative] = expression.operands;
        const condition = this.statement(test, scope);
        if (condition === 'true' || condition === 'false')
          return this.term(condition === 'true' ? consequent : alternative, scope);
        const branch = (part: Expression, when: string) =>
          typeOf(expression) === 'statement' ? this.statement(part, given(when)) : text(this.term(part, given(when)));
        return `(ite ${condition} ${branch(consequent, condition)} ${branch(alternative, `(not ${condition})`)})`;
      }
      case 'builtin': {
        const [a = '', b = ''] = expression.operands.map((operand) => this.term(operand, scope));
        return this.builtin(expression.name, a, b, scope);
      }
      case 'call': {
        const { parameters, body } = expression.definition;
        const operands = expression.operands.map((operand) => this.term(operand, scope));
        const names = new Map(parameters.map((name, index) => [name, operands[index] ?? '']));
        return this.term(body ?? this.meter.giveUp(), { ...scope, names });
      }
      default: {
        const { kind, index, operands } = expression;
        const [from, to] = [this.integer(this.term(operands[0], scope)), this.integer(this.term(operands[1], scope))];
        const terms = this.repeat(to - from + 1n, (offset) => {
          const inner = { ...scope, names: new Map(scope.names).set(index, new Fraction(from + offset)) };
          return RANGES[kind] === 'statement'
            ? this.statement(operands[2], inner)
            : text(this.term(operands[2], inner));
        });
        return `(${RANGE_OPERATORS[kind]} ${terms})`;
      }
    }
  }

  private builtin(name: string, first: Term, second: Term, scope: Scope): string {
    const [a, b] = [text(first), text(second)];
    switch (name) {
      case '+':
      case '-':
      case '*':
        return `(${name} ${a} ${b})`;
      case '/':
        return this.divide(a, b, scope);
      case '^': {
        if (typeof second === 'string') return this.meter.giveUp();
        if (second.d !== 1n) this.require(`(>= ${a} 0)`, scope);
        const base = this.root(a, second.d, scope);
        const power = `(* 1 1 ${this.repeat(second.n, () => base)})`;
        return second.s < 0n ? this.divide('1', power, scope) : power;
      }
      case 'sqrt':
        return this.root(a, 2n, scope);
      case 'root':
        return this.root(a, this.integer(second), scope);
      case 'abs':
        return `(abs ${a})`;
      case 'min':
      case 'max':
        return `(ite (${name === 'min' ? '<' : '>'} ${a} ${b}) ${a} ${b})`;
      case 'floor':
        return `(to_int ${a})`;
      case 'ceil':
        return `(- (to_int (- ${a})))`;
      case 'is_integer':
        return `(is_int ${a})`;
      case 'mod':
        this.require(`(> ${b} 0)`, scope);
        return `(mod ${a} ${b})`;
      case 'divides':
        return `(ite (= ${a} 0) (= ${b} 0) (= (mod ${b} ${a}) 0))`;
      default:
        return this.meter.giveUp();
    }
  }

  private divide(dividend: string, divisor: string, scope: Scope): string {
    this.require(`(distinct ${divisor} 0)`, scope);
    return `(/ ${dividend} ${divisor})`;
  }

  private root(radicand: string, degree: bigint, scope: Scope): string {
    if (degree === 1n) return radicand;
    const key = `${degree} ${radicand}`;
    const name = this.roots.get(key) ?? `r${this.roots.size}`;
    if (!this.roots.has(key)) this.preamble.push(`(declare-const ${name} Real)`);
    this.roots.set(key, name);
    this.require(`(= (* 1 1 ${this.repeat(degree, () => name)}) ${radicand})`, scope);
    if (degree % 2n === 0n) this.require(`(>= ${name} 0)`, scope);
    return name;
  }

  private require(condition: string, { guard }: Scope): void {
    this.meter.spend(guard.length + condition.length);
    this.preamble.push(`(assert (=> ${guard} ${condition}))`);
  }

  private integer(term: Term): bigint {
    return typeof term === 'string' ? this.meter.giveUp() : this.evaluator.exact.integer(term);
  }

  private repeat(count: bigint, make: (offset: bigint) => string): string {
    if (count > MAX_REPEATS) this.meter.giveUp();
    return Array.from({ length: Number(count) }, (_, offset) => make(BigInt(offset))).join(' ');
  }
}
