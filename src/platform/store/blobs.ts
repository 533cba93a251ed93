import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { LRUCache } from 'lru-cache';
import { BadInput } from '../../domain/common/errors.js';
import type { BlobHash } from '../../domain/common/hashes.js';
import { keys } from './keys.js';
import type { Store } from './store.js';

const CACHE_BYTES = 16 * 1024 * 1024;

export function hashOf(content: Uint8Array | string): BlobHash {
  return `sha256:${createHash('sha256').update(content).digest('hex')}`;
}

export async function hashOfFile(file: string): Promise<BlobHash> {
  const hash = createHash('sha256');
  await pipeline(createReadStream(file), hash);
  return `sha256:${hash.digest('hex')}`;
}

/** A retry would read the same bytes. `what` says what the blob holds, if the reader knows. */
export class DamagedBlob extends BadInput {
  constructor(hash: BlobHash, what = 'A stored file') {
    super(
      `${what} is damaged: ${keys.blob(hash)} in the store (PAWL_STORE, or else store/ in Pawl's home) does not match ` +
        'its hash. Copy the original or a backup over that file. Storing the same content again also mends it, as ' +
        '`pawl run` and `pawl pack` do with the files that a spec names.',
    );
  }
}

/**
 * Content by its hash. Every read is checked against the hash, and every write replaces what was there, which mends a
 * damaged blob. Parsed JSON is cached: treat what `getJson` returns as read-only.
 */
export class Blobs {
  private readonly parsed = new LRUCache<BlobHash, object>({ maxSize: CACHE_BYTES });

  constructor(private readonly store: Store) {}

  async put(content: Uint8Array | string): Promise<BlobHash> {
    const hash = hashOf(content);
    await this.store.put(keys.blob(hash), content);
    return hash;
  }

  async get(hash: BlobHash): Promise<Buffer> {
    const content = await this.store.get(keys.blob(hash));
    if (!content) throw missing(hash);
    if (hashOf(content) !== hash) throw new DamagedBlob(hash);
    return content;
  }

  async getText(hash: BlobHash): Promise<string> {
    return (await this.get(hash)).toString();
  }

  async putJson(value: object): Promise<BlobHash> {
    const text = JSON.stringify(value);
    const hash = await this.put(text);
    this.parsed.set(hash, JSON.parse(text), { size: text.length });
    return hash;
  }

  async getJson<T extends object>(hash: BlobHash): Promise<T> {
    const cached = this.parsed.get(hash);
    if (cached) return cached as T;
    const text = await this.getText(hash);
    const value = JSON.parse(text);
    this.parsed.set(hash, value, { size: text.length });
    return value;
  }

  async upload(file: string): Promise<BlobHash> {
    const hash = await hashOfFile(file);
    await this.store.upload(keys.blob(hash), file);
    return hash;
  }

  /** Leaves no file if the blob is damaged. */
  async download(hash: BlobHash, file: string, what?: string): Promise<void> {
    if (!(await this.store.download(keys.blob(hash), file))) throw missing(hash);
    if ((await hashOfFile(file)) === hash) return;
    await rm(file);
    throw new DamagedBlob(hash, what);
  }
}

function missing(hash: BlobHash): Error {
  return new Error(`The store has no blob ${hash}. Do all workers of this server share one PAWL_STORE?`);
}
