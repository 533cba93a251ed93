import { type Claim, conjunctsOf, type Definition, typeOf, type Variable } from './language.js';
import { ExpressionParser } from './parse-expression.js';
import { BadClaims, Tokens } from './tokens.js';

const MAX_FILE_CHARACTERS = 32_000;
const MAX_CLAIMS = 30;
const MAX_VARIABLES = 12;

/** Turns a claims file into trees. Nothing in it is ever run as code. Throws `BadClaims` at the first mistake. */
export function parseClaims(source: string): Claim[] {
  if (source.length > MAX_FILE_CHARACTERS) {
    throw new BadClaims(`it has more than ${MAX_FILE_CHARACTERS} characters; keep the claims that matter.`);
  }
  const tokens = new Tokens(source);
  const definitions = new Map<string, Definition>();
  const claims: Claim[] = [];
  while (tokens.peek()) {
    const parser = new ExpressionParser(tokens, definitions);
    if (tokens.accept('let')) readDefinition(tokens, parser, definitions);
    else if (tokens.accept('claim')) claims.push(readClaim(tokens, parser, claims));
    else tokens.unexpected('"let" or "claim"');
  }
  return claims;
}

function readDefinition(tokens: Tokens, parser: ExpressionParser, definitions: Map<string, Definition>): void {
  const definition: Definition = { name: parser.newName(), parameters: [] };
  definitions.set(definition.name, definition);
  if (tokens.accept('(')) {
    do definition.parameters.push(parser.declare());
    while (tokens.accept(','));
    tokens.expect(')');
  }
  tokens.expect('=');
  definition.body = parser.expression();
  definition.type = typeOf(definition.body) ?? tokens.fail(`"${definition.name}" needs a base case`);
}

function readClaim(tokens: Tokens, parser: ExpressionParser, earlier: Claim[]): Claim {
  if (earlier.length === MAX_CLAIMS) tokens.fail(`A file has at most ${MAX_CLAIMS} claims; keep those that matter`);
  const name = readLabel(tokens);
  if (earlier.some((claim) => claim.name === name)) tokens.fail(`Two claims are named "${name}"`);
  const start = tokens.position;
  const variables = tokens.accept('for') ? readVariables(tokens, parser) : [];
  const hypotheses = [];
  if (variables.length > 0) {
    if (tokens.accept('where')) {
      do hypotheses.push(parser.expression('statement'));
      while (tokens.accept(','));
    }
    tokens.expect(':');
  }
  let conclusion = parser.expression('statement');
  // The search aims its points at the hypotheses, however they are written.
  for (; conclusion.kind === 'implies'; conclusion = conclusion.operands[1]) hypotheses.push(conclusion.operands[0]);
  return { name, text: tokens.since(start), variables, hypotheses: hypotheses.flatMap(conjunctsOf), conclusion };
}

function readLabel(tokens: Tokens): string {
  let label = '';
  while (!label || !tokens.accept(':')) {
    if (!/^[\p{L}\d_.-]/u.test(tokens.peek()) || tokens.peek() === 'for' || label.length > 60) {
      tokens.unexpected('a short name and ":", as in "claim step-2: ..."');
    }
    label += tokens.next();
  }
  return label;
}

/** `real a, b, integer n` */
function readVariables(tokens: Tokens, parser: ExpressionParser): Variable[] {
  const variables: Variable[] = [];
  do {
    const stated = (['integer', 'real'] as const).find((word) => tokens.accept(word));
    const sort = stated ?? variables.at(-1)?.sort ?? tokens.unexpected('"integer" or "real"');
    variables.push({ name: parser.declare(), sort });
    if (variables.length > MAX_VARIABLES) tokens.fail(`A claim has at most ${MAX_VARIABLES} variables`);
  } while (tokens.accept(','));
  return variables;
}
