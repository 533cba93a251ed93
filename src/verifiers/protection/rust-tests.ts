/** Comments, strings and characters come first, since they may hold braces. */
const TOKEN =
  /\/\/.*|\/\*[\s\S]*?(?:\*\/|$)|r(#*)"[\s\S]*?(?:"\1|$)|"(?:\\[\s\S]|[^"\\])*"?|'(?:\\.[^']{0,9}|[^'\\])'|\w+|\S/g;

/** Each `#[test]` function with its attributes, less the layout and comments that a formatter could change. */
function testsIn(text: string): { name: string; code: string }[] {
  const tokens = (text.match(TOKEN) ?? []).filter((token) => !/^\/[/*]/.test(token));
  const tests: { name: string; code: string }[] = [];
  let start = 0;
  for (let at = 0; at < tokens.length; at++) {
    if ('{};'.includes(tokens[at] ?? '')) start = at + 1;
    if (tokens[at] !== 'test' || tokens[at + 1] !== ']' || !['[', ':'].includes(tokens[at - 1] ?? '')) continue;
    const name = tokens[tokens.indexOf('fn', at) + 1] ?? '';
    for (let depth = 0; at < tokens.length; at++) {
      if (tokens[at] === '{') depth++;
      if (tokens[at] === '}' && --depth === 0) break;
    }
    tests.push({
      name,
      code: tokens
        .slice(start, at)
        .join(' ')
        .replace(/ , (?=[)\]}])/g, ' '),
    });
    start = at + 1;
  }
  return tests;
}

/** Rust keeps tests in the files that a candidate must change. Returns the names of those that it altered or removed. */
export function changedRustTests(before: string, after: string): string[] {
  const kept = new Set(testsIn(after).map(({ code }) => code));
  return testsIn(before)
    .filter(({ code }) => !kept.has(code))
    .map(({ name }) => name);
}
