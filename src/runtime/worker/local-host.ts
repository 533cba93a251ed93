import { hostname } from 'node:os';
import { type Host, openHost } from '../../activities/host.js';
import { TASK_QUEUE } from '../../domain/control/temporal.js';
import { hashOf } from '../../platform/store/blobs.js';
import { openStore } from '../open-store.js';
import type { Places } from '../places.js';

/** With a shared store there may be other hosts, so this home's working copies get a task queue that outlasts restarts. */
export async function openLocalHost(places: Places): Promise<Host> {
  const store = await openStore(places);
  const taskQueue = store.shared ? `${TASK_QUEUE}@${hostname()}-${hashOf(places.home).slice(-8)}` : TASK_QUEUE;
  return openHost({ ...places, store, taskQueue });
}
