import { join, resolve } from 'node:path';
import { FolderStore } from '../store/folder.js';
import type { Store } from '../store/store.js';
import type { Places } from './places.js';

export function storeLocation({ home, env }: Places): string {
  return env.PAWL_STORE ? resolve(env.PAWL_STORE) : join(home, 'store');
}

/** The store that `PAWL_STORE` names, which other hosts share, or else this home's own. */
export async function openStore(places: Places): Promise<Store> {
  return new FolderStore(storeLocation(places), Boolean(places.env.PAWL_STORE));
}
