import type { Socket } from 'node:net';
import { readTable, socketKey, uidsIn } from './socket-table.js';

/** The kernel lists sockets a page at a time, and can skip a row if others open or close meanwhile. */
const SCANS = 3;

/** Finds the user at the other end of a loopback connection. */
export class Callers {
  readonly #tableFds: number[];
  #latest: Promise<unknown> = Promise.resolve();
  #next: { keys: Set<string>; uids: Promise<Map<string, number>> } | undefined;

  constructor(tableFds: number[]) {
    this.#tableFds = tableFds;
  }

  /** Undefined if the caller has closed its socket, or is not on this machine. */
  async uidOf({ remoteAddress, remotePort, localAddress, localPort }: Socket): Promise<number | undefined> {
    if (!remoteAddress || !remotePort || !localAddress || !localPort) return undefined;
    const key = socketKey({ address: remoteAddress, port: remotePort }, { address: localAddress, port: localPort });
    for (let scan = 0; scan < SCANS; scan++) {
      const uid = (await this.#joinNextScan(key)).get(key);
      if (uid !== undefined) return uid;
    }
    return undefined;
  }

  /** One scan runs at a time, for all who asked before it began. So no answer predates its connection. */
  #joinNextScan(key: string): Promise<Map<string, number>> {
    if (!this.#next) {
      const keys = new Set<string>();
      const uids = this.#latest.then(() => {
        this.#next = undefined;
        return this.#scan(keys);
      });
      this.#next = { keys, uids };
      this.#latest = uids.catch(() => {});
    }
    this.#next.keys.add(key);
    return this.#next.uids;
  }

  async #scan(keys: Set<string>): Promise<Map<string, number>> {
    const uids = new Map<string, number>();
    for (const fd of this.#tableFds) {
      for (const [key, uid] of uidsIn(await readTable(fd), keys)) uids.set(key, uid);
      if (uids.size === keys.size) break;
    }
    return uids;
  }
}
