import { execa } from 'execa';
import { quote } from 'shell-quote';
import { onTestFinished } from 'vitest';
import which from 'which';
import { packagePath } from '../../src/paths.js';
import { until } from '../support/cli.js';

/** The `script` of util-linux makes the pseudo-terminal. That of macOS takes other options. */
export const hasTerminal = process.platform === 'linux' && which.sync('script', { nothrow: true }) !== null;

/** Runs `pawl` on a terminal, and types each `[question, answer]` once that question has been asked. */
export async function onTerminal({ env }, args, answers, { cwd }) {
  const command = `exec ${quote([process.execPath, packagePath('bin/pawl.js'), ...args])}`;
  const options = { cwd, env, extendEnv: false, reject: false, all: true };
  const child = execa('script', ['--quiet', '--return', '--command', command, '/dev/null'], options);
  onTestFinished(() => void child.kill());
  let unanswered = '';
  child.stdout.on('data', (chunk) => {
    unanswered += chunk;
  });
  for (const [question, answer] of answers) {
    await until(() => unanswered.includes(question) || child.exitCode !== null);
    if (child.exitCode !== null) throw new Error(`It never asked "${question}":\n${unanswered}`);
    unanswered = '';
    child.stdin.write(`${answer}\r`);
  }
  return child;
}
