import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';
import { compile } from '../../../scripts/build.js';

await compile();

/** Runs `commands` in order in another process, which ends with the test at the latest. */
export function startWorker(env, { home, commands, userId }) {
  const script = fileURLToPath(new URL('worker.js', import.meta.url));
  const options = { env, extendEnv: false, reject: false };
  const worker = execa(process.execPath, [script, JSON.stringify({ home, commands, userId })], options);
  onTestFinished(() => void worker.kill('SIGKILL'));
  return worker;
}

export async function resultsOf(worker) {
  const { exitCode, stdout, stderr } = await worker;
  if (exitCode !== 0) throw new Error(stderr);
  return stdout.split('\n').map((line) => JSON.parse(line));
}
