import { type Host, openHost } from '../episode/host.js';
import { openStore } from './open-store.js';
import type { Places } from './places.js';

export async function openLocalHost(places: Places): Promise<Host> {
  return openHost({ ...places, store: await openStore(places) });
}
