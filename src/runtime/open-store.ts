import { join, resolve } from 'node:path';
import { FolderStore } from '../store/folder.js';
import type { Store } from '../store/store.js';
import type { Places } from './places.js';

/** The store that `PAWL_STORE` names, which other hosts share, or else this home's own. */
export async function openStore({ home, env }: Places): Promise<Store> {
  return env.PAWL_STORE ? new FolderStore(resolve(env.PAWL_STORE), true) : new FolderStore(join(home, 'store'));
}
