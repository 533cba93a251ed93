import type { ChildProcess } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { signalProcess } from '../../system/processes.js';
import { storeLocation } from '../open-store.js';
import type { Places } from '../places.js';
import { launch, type Owner } from './launch.js';
import { ask, type Grant, type Needs } from './protocol.js';
import { type Registration, Registry } from './registry.js';

const POLL_MS = 15;
const MAX_STARTS = 3;

export interface Lease extends Grant {
  service: Registration;
  /** Aborts if the service dies. */
  lost: AbortSignal;
  /** If nothing else needs the service, or this process owns it, this resolves once it has ended. */
  release(): Promise<void>;
}

/** Undefined if the service was on its way out. */
async function leaseFrom(service: Registration, needs: Needs, onAsked?: () => void): Promise<Lease | undefined> {
  const answer = await ask<Grant>(service, { kind: 'lease', ...needs }, onAsked);
  if (!answer) return undefined;
  const lost = new AbortController();
  const closed = new Promise<void>((done) => answer.socket.once('close', () => done(lost.abort())));
  const release = () => {
    if (service.owner === process.pid && !lost.signal.aborted) signalProcess(service.pid, 'SIGTERM');
    else answer.socket.end();
    return closed;
  };
  return { ...answer.value, service, lost: lost.signal, release };
}

/** Has the home's service do what `needs` says, starting one if none runs. */
export async function lease(
  places: Places,
  needs: Needs,
  { owner, onAsked }: { owner?: Owner; onAsked?: () => void } = {},
): Promise<Lease> {
  const registry = new Registry(places);
  let child: ChildProcess | undefined;
  for (let starts = 0; ; await sleep(POLL_MS)) {
    const service = await registry.find();
    const held = service && (await leaseFrom(service, { ...needs, store: storeLocation(places) }, onAsked));
    if (held) return held;
    if (service || (child && child.exitCode === null && child.signalCode === null)) continue;
    if (++starts > MAX_STARTS) {
      const log = await readFile(registry.log, 'utf8');
      throw new Error(`The worker does not start. The end of ${registry.log}:\n${log.slice(-2000)}`);
    }
    child = await launch(places, registry.log, owner);
  }
}
