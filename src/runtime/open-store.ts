import { randomUUID } from 'node:crypto';
import { join, resolve } from 'node:path';
import { BadInput, messageOf } from '../domain/common/errors.js';
import { FolderStore } from '../platform/store/folder.js';
import type { Store } from '../platform/store/store.js';
import type { Places } from './places.js';

const URL_SCHEME = /^([\w+.-]+):\/\//;

export function storeLocation({ home, env }: Places): string {
  if (!env.PAWL_STORE) return join(home, 'store');
  return URL_SCHEME.test(env.PAWL_STORE) ? env.PAWL_STORE.replace(/(?<=\w)\/+$/, '') : resolve(env.PAWL_STORE);
}

/** The store that `PAWL_STORE` names, which other hosts share, or else this home's own. */
export async function openStore(places: Places): Promise<Store> {
  const location = storeLocation(places);
  const scheme = URL_SCHEME.exec(location)?.[1];
  if (!scheme) return new FolderStore(location, Boolean(places.env.PAWL_STORE));
  if (scheme !== 's3') throw new BadInput(`PAWL_STORE is a ${scheme}:// URL. Give a folder or s3://BUCKET/PREFIX.`);
  const { S3Store } = await import('../platform/store/s3.js');
  return new S3Store(location, places.env);
}

/** A worker that cannot use its store would take calls from those that can, only to fail them. */
export async function checkStore(store: Store): Promise<void> {
  const key = `check-${randomUUID()}`;
  try {
    await store.put(key, '');
    await store.get(key);
    await store.remove(key);
  } catch (error) {
    throw new BadInput(`A worker must be able to write, read, list and remove in PAWL_STORE. ${messageOf(error)}`);
  }
}
