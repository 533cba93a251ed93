import { type ChildProcess, spawn } from 'node:child_process';
import { mkdir, open } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { packagePath } from '../../paths.js';
import { outsideServer } from '../client/outside.js';
import type { Places } from '../places.js';
import { ALL_PROGRAMS, ensurePrograms, SANDBOX_PROGRAMS } from '../programs/programs.js';
import type { Owner } from './protocol.js';

const MAX_LOG_BYTES = 5 * 1024 * 1024;
const NAMES_A_PATH = /^PAWL_(STORE|PROVIDERS|POLICY|LOCK_DIR)$|^TEMPORAL_\w+_(PATH|FILE)$/;

/**
 * Left alone, V8 and glibc hold on to twice the memory that a worker uses, and a larger process is slower to start each
 * command. They read these only as a process starts, which is why even `pawl up` has the service in a child.
 */
const LEAN = {
  flags: ['--max-semi-space-size=2', '--heap-growing-percent=25'],
  env: { MALLOC_ARENA_MAX: '1', MALLOC_TRIM_THRESHOLD_: '131072' },
};

function withAbsolutePaths(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const absolute = ([name, value]: [string, string | undefined]) =>
    value && NAMES_A_PATH.test(name) && !value.includes('://') ? [name, resolve(value)] : [name, value];
  return Object.fromEntries(Object.entries(env).map(absolute));
}

/** Starts the service of a home. It ends at once if another has claimed that home meanwhile. */
export async function launch(
  { home, cache, env: given }: Places,
  logFile: string,
  owner?: Owner,
): Promise<ChildProcess> {
  const env = { ...LEAN.env, ...withAbsolutePaths(given), PAWL_HOME: home };
  await ensurePrograms({ cache, env }, outsideServer(env) ? SANDBOX_PROGRAMS : ALL_PROGRAMS);
  await mkdir(dirname(logFile), { recursive: true, mode: 0o700 });
  const log = await open(logFile, 'a');
  if ((await log.stat()).size > MAX_LOG_BYTES) await log.truncate();
  const args = [...LEAN.flags, packagePath('dist/runtime/service/main.js'), ...(owner ? [JSON.stringify(owner)] : [])];
  const child = spawn(process.execPath, args, {
    // The folder of the command that starts it may be gone long before it ends.
    cwd: home,
    env,
    detached: true,
    stdio: [owner ? 'pipe' : 'ignore', log.fd, log.fd],
  });
  child.unref();
  await log.close();
  return child;
}
