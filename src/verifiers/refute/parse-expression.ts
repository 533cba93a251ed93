import { Fraction } from 'fraction.js';
import { plural } from '../../domain/common/text.js';
import { ZERO } from './arithmetic.js';
import { BUILTINS, COMPARISONS, type Definition, type Expression, RANGES, type Type, typeOf } from './language.js';
import type { Tokens } from './tokens.js';

const MAX_NESTING = 60;
const MAX_STATEMENT_TOKENS = 1000;
const KEYWORDS = 'let claim for where integer real and or not implies iff if'.split(' ');
const AFTER_OPERAND = new Set(['', ...'+-*/),:', ...COMPARISONS, ...KEYWORDS]);

const isName = (text: string) => /^[\p{L}_]/u.test(text) && !KEYWORDS.includes(text);

/** Reads the expressions of one statement, checking names and types on the way. Loosest binding first. */
export class ExpressionParser {
  private readonly variables: string[] = [];
  private readonly start: number;
  private nesting = 0;

  constructor(
    private readonly tokens: Tokens,
    private readonly definitions: ReadonlyMap<string, Definition>,
  ) {
    this.start = tokens.position;
  }

  /** Reads a name that means nothing yet. */
  newName(): string {
    if (!isName(this.tokens.peek())) this.tokens.unexpected('a name');
    const name = this.tokens.next();
    if (
      this.variables.includes(name) ||
      this.definitions.has(name) ||
      BUILTINS.has(name) ||
      Object.hasOwn(RANGES, name)
    ) {
      this.tokens.fail(`"${name}" is already in use; choose another name`);
    }
    return name;
  }

  declare(): string {
    const name = this.newName();
    this.variables.push(name);
    return name;
  }

  expression(type?: Type): Expression {
    return this.typed(
      this.nested(() => this.chain('iff', () => this.implication())),
      type,
    );
  }

  private nested(read: () => Expression): Expression {
    if (++this.nesting > MAX_NESTING) this.tokens.fail(`Nested more than ${MAX_NESTING} deep; name parts with "let"`);
    const expression = read();
    this.nesting--;
    return expression;
  }

  private typed(expression: Expression, type: Type | undefined): Expression {
    const actual = typeOf(expression);
    if (type && actual && actual !== type) this.tokens.fail(`A ${actual} stands where a ${type} is needed`);
    return expression;
  }

  private connect(kind: 'and' | 'or' | 'implies' | 'iff', left: Expression, right: Expression): Expression {
    return { kind, operands: [this.typed(left, 'statement'), this.typed(right, 'statement')] };
  }

  private chain(kind: 'and' | 'or' | 'iff', read: () => Expression): Expression {
    let left = read();
    while (this.tokens.accept(kind)) left = this.connect(kind, left, read());
    return left;
  }

  private implication(): Expression {
    const left = this.chain('or', () => this.chain('and', () => this.negation()));
    if (!this.tokens.accept('implies')) return left;
    const right = this.nested(() => this.implication());
    return this.connect('implies', left, right);
  }

  private negation(): Expression {
    if (!this.tokens.accept('not')) return this.comparison();
    const operand = this.nested(() => this.negation());
    return { kind: 'not', operands: [this.typed(operand, 'statement')] };
  }

  /** `a < b <= c` means `a < b and b <= c`. */
  private comparison(): Expression {
    let left = this.sum();
    let result: Expression | undefined;
    for (;;) {
      const operator = COMPARISONS.find((sign) => this.tokens.accept(sign));
      if (!operator) return result ?? left;
      const right = this.sum();
      const link: Expression = {
        kind: 'compare',
        operator,
        operands: [this.typed(left, 'number'), this.typed(right, 'number')],
      };
      result = result ? this.connect('and', result, link) : link;
      left = right;
    }
  }

  private sum(): Expression {
    return this.infix(['+', '-'], () => this.infix(['*', '/'], () => this.signed()));
  }

  private infix(operators: string[], read: () => Expression): Expression {
    let left = read();
    while (operators.includes(this.tokens.peek())) left = this.builtin(this.tokens.next(), [left, read()]);
    return left;
  }

  private signed(): Expression {
    const rest = () => this.nested(() => this.signed());
    if (this.tokens.accept('-')) return this.builtin('-', [{ kind: 'number', value: ZERO }, rest()]);
    let base = this.atom();
    if (this.tokens.accept('!')) base = this.builtin('factorial', [base]);
    if (this.tokens.accept('^')) return this.builtin('^', [base, rest()]);
    if (!AFTER_OPERAND.has(this.tokens.peek()))
      this.tokens.unexpected('an operator (write 2*a*(b + c), not 2a(b + c))');
    return base;
  }

  private atom(): Expression {
    const { tokens } = this;
    if (tokens.position - this.start > MAX_STATEMENT_TOKENS) {
      tokens.fail(`A statement has at most ${MAX_STATEMENT_TOKENS} words and signs; split it`);
    }
    if (tokens.accept('(')) return this.closing(this.expression());
    if (/^\d/.test(tokens.peek())) return { kind: 'number', value: new Fraction(tokens.next()) };
    if (tokens.accept('if')) return this.conditional();
    if (!isName(tokens.peek())) tokens.unexpected('a number, a name or "("');
    const name = tokens.next();
    if (this.variables.includes(name)) return { kind: 'variable', name };
    if (Object.hasOwn(RANGES, name)) return this.range(name as keyof typeof RANGES);
    const definition = this.definitions.get(name);
    if (definition) {
      const operands = definition.parameters.length > 0 ? this.arguments() : [];
      this.checkCount(name, operands, definition.parameters.length);
      return { kind: 'call', definition, operands };
    }
    if (BUILTINS.has(name)) return this.builtin(name, this.arguments());
    return tokens.fail(`"${name}" is unknown; declare it after "for" or define it with "let" first`);
  }

  private closing<T>(inside: T): T {
    this.tokens.expect(')');
    return inside;
  }

  private after(separator: string, type?: Type): Expression {
    this.tokens.expect(separator);
    return this.expression(type);
  }

  private arguments(): Expression[] {
    const operands = [this.after('(', 'number')];
    while (this.tokens.peek() === ',') operands.push(this.after(',', 'number'));
    return this.closing(operands);
  }

  private checkCount(name: string, operands: Expression[], count: number): void {
    if (operands.length !== count) this.tokens.fail(`"${name}" takes ${plural(count, 'argument')}`);
  }

  private builtin(name: string, operands: Expression[]): Expression {
    const builtin = BUILTINS.get(name);
    if (!builtin) throw new Error(`There is no operator ${name}`);
    if (builtin.folds && operands.length > 2) {
      return operands.reduce((left, right) => this.builtin(name, [left, right]));
    }
    this.checkCount(name, operands, builtin.arity);
    return { kind: 'builtin', name, builtin, operands: operands.map((operand) => this.typed(operand, 'number')) };
  }

  private conditional(): Expression {
    const condition = this.after('(', 'statement');
    const consequent = this.after(',');
    return this.closing({ kind: 'if', operands: [condition, consequent, this.after(',', typeOf(consequent))] });
  }

  private range(kind: keyof typeof RANGES): Expression {
    this.tokens.expect('(');
    const index = this.newName();
    const [from, to] = [this.after(',', 'number'), this.after(',', 'number')];
    this.variables.push(index);
    const body = this.after(',', RANGES[kind]);
    this.variables.pop();
    return this.closing({ kind, index, operands: [from, to, body] });
  }
}
