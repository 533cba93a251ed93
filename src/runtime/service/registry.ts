import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { FolderStore } from '../../platform/store/folder.js';
import { getJson, putJson } from '../../platform/store/store.js';
import { isAlive, type ProcessId } from '../../platform/system/process-id.js';
import { outsideServer } from '../client/outside.js';
import type { Places } from '../places.js';

/** How to reach the process that serves a home. Only its owner can read it. */
export interface Registration extends ProcessId {
  port: number;
  token: string;
}

/** A home has one service for its embedded server, and one for each outside server that lacks a worker. */
export class Registry {
  private readonly files: FolderStore;
  private readonly key: string;
  readonly log: string;

  constructor({ home, env }: Places) {
    const outside = outsideServer(env);
    const name = outside ? `${outside.connectionOptions.address}-${outside.namespace ?? 'default'}` : 'embedded';
    this.files = new FolderStore(join(home, 'service'));
    this.key = `${encodeURIComponent(name)}.json`;
    this.log = join(this.files.root, 'worker.log');
  }

  async find(): Promise<Registration | undefined> {
    const registration = await getJson<Registration>(this.files, this.key);
    return registration && isAlive(registration) ? registration : undefined;
  }

  /** Of several that claim at once, one succeeds. The claim lasts as long as its process. */
  async claim(registration: Registration): Promise<boolean> {
    const { lock } = await import('proper-lockfile');
    await mkdir(this.files.root, { recursive: true, mode: 0o700 });
    const retries = { retries: 1000, factor: 1, minTimeout: 20 };
    const release = await lock(join(this.files.root, this.key), { realpath: false, stale: 5000, retries });
    try {
      if (await this.find()) return false;
      await putJson(this.files, this.key, registration);
      return true;
    } finally {
      await release();
    }
  }
}
