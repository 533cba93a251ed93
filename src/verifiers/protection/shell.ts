import { posix } from 'node:path';
import { type ParseEntry, parse } from 'shell-quote';

/** A program and its arguments, and the folder of the repository in which it starts. */
export interface Invocation {
  words: string[];
  cwd: string;
}

const REDIRECTIONS = new Set(['<', '>', '>>', '>&', '<&', '<<<']);

/** Words that only lead up to the real program, and the options and amounts that they take. */
const PRELUDE =
  /^(?:\w+=.*|-.*|[\d.,-]+[smhd]?|[!{]|if|then|else|elif|do|while|until|exec|command|env|time|timeout|nice|nohup|stdbuf|taskset|xvfb-run|cross-env|valgrind|npx|bunx|uvx|uv|poetry|pipenv|pdm|hatch|bundle|run)$/s;

function tokensOf(line: string): ParseEntry[] {
  try {
    return parse(line, (name) => (name === 'PWD' ? '.' : `$${name}`));
  } catch {
    // The parser knows only part of bash. A line that it cannot read names no script.
    return [];
  }
}

/** The simple commands of a script, as far as they can be told without running it. */
export function invocationsIn(script: string, startIn: string): Invocation[] {
  const invocations: Invocation[] = [];
  const outerFolders: string[] = [];
  let cwd = startIn;
  let words: string[] = [];
  const finish = () => {
    const start = words.findIndex((word) => !PRELUDE.test(word.replace(/^\/usr\/bin\//, '')));
    const [program, folder] = words.slice(start);
    if (program === 'cd' && folder && !folder.includes('$')) cwd = posix.join(cwd, folder);
    else if (start >= 0) invocations.push({ words: words.slice(start), cwd });
    words = [];
  };
  for (const line of script.replace(/\\\r?\n/g, ' ').split(/\r?\n/)) {
    for (const token of tokensOf(line)) {
      if (typeof token === 'string') words.push(token);
      else if ('pattern' in token) words.push(token.pattern);
      else if ('op' in token && !REDIRECTIONS.has(token.op)) {
        finish();
        if (token.op === '(') outerFolders.push(cwd);
        if (token.op === ')') cwd = outerFolders.pop() ?? cwd;
      }
    }
    finish();
  }
  return invocations;
}
