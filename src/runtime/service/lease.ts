import { type ChildProcess, spawn } from 'node:child_process';
import { mkdir, open, readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { packagePath } from '../../paths.js';
import { storeLocation } from '../open-store.js';
import { outsideServer } from '../outside.js';
import type { Places } from '../places.js';
import { ALL_PROGRAMS, ensurePrograms, SANDBOX_PROGRAMS } from '../programs.js';
import { ask, type Grant, type Needs } from './protocol.js';
import { type Registration, Registry } from './registry.js';

const POLL_MS = 15;
const MAX_STARTS = 3;
const MAX_LOG_BYTES = 5 * 1024 * 1024;

export interface Lease extends Grant {
  /** Aborts if the service dies. */
  lost: AbortSignal;
  /** If nothing else needs the service, this resolves once it has ended. */
  release(): Promise<void>;
}

const NAMES_A_PATH = /^PAWL_(STORE|PROVIDERS|POLICY|LOCK_DIR)$|^TEMPORAL_\w+_(PATH|FILE)$/;

function withAbsolutePaths(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const absolute = ([name, value]: [string, string | undefined]) =>
    value && NAMES_A_PATH.test(name) && !value.includes('://') ? [name, resolve(value)] : [name, value];
  return Object.fromEntries(Object.entries(env).map(absolute));
}

async function startInBackground({ home, cache, env: given }: Places, logFile: string): Promise<ChildProcess> {
  const env = { ...withAbsolutePaths(given), PAWL_HOME: home };
  await ensurePrograms({ cache, env }, outsideServer(env) ? SANDBOX_PROGRAMS : ALL_PROGRAMS);
  await mkdir(dirname(logFile), { recursive: true, mode: 0o700 });
  const log = await open(logFile, 'a');
  if ((await log.stat()).size > MAX_LOG_BYTES) await log.truncate();
  const child = spawn(process.execPath, [packagePath('dist/runtime/service/background.js')], {
    // The folder of the command that starts it may be gone long before it ends.
    cwd: home,
    env,
    detached: true,
    stdio: ['ignore', log.fd, log.fd],
  });
  child.unref();
  await log.close();
  return child;
}

/** Undefined if the service was on its way out. */
export async function leaseFrom(service: Registration, needs: Needs, onAsked?: () => void): Promise<Lease | undefined> {
  const answer = await ask<Grant>(service, { kind: 'lease', ...needs }, onAsked);
  if (!answer) return undefined;
  const lost = new AbortController();
  const closed = new Promise<void>((done) => answer.socket.once('close', () => done(lost.abort())));
  const release = () => {
    answer.socket.end();
    return closed;
  };
  return { ...answer.value, lost: lost.signal, release };
}

/** Has the home's service do what `needs` says, starting one if none runs. */
export async function lease(places: Places, needs: Needs, onAsked?: () => void): Promise<Lease> {
  const registry = new Registry(places);
  let child: ChildProcess | undefined;
  for (let starts = 0; ; await sleep(POLL_MS)) {
    const service = await registry.find();
    const held = service && (await leaseFrom(service, { ...needs, store: storeLocation(places) }, onAsked));
    if (held) return held;
    if (service || (child && child.exitCode === null && child.signalCode === null)) continue;
    if (++starts > MAX_STARTS) {
      const log = await readFile(registry.log, 'utf8');
      throw new Error(`The background worker does not start. The end of ${registry.log}:\n${log.slice(-2000)}`);
    }
    child = await startInBackground(places, registry.log);
  }
}
