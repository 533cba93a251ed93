import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { closeSync, constants, openSync, unlinkSync } from 'node:fs';
import { Socket } from 'node:net';
import { join } from 'node:path';

const BATCH = 32;

/**
 * Real pipes for a command's output. Node gives children sockets, on which `echo > /dev/stderr` fails, and it cannot
 * make a pipe itself; so FIFOs are made in batches, opened and unlinked.
 */
export class Pipes {
  readonly #mkfifo: string;
  readonly #folder: string;
  readonly #spare: { readFd: number; writeFd: number }[] = [];

  constructor(mkfifo: string, folder: string) {
    this.#mkfifo = mkfifo;
    this.#folder = folder;
  }

  /** The caller closes `writeFd` once the child has it. */
  take(): { reader: Socket; writeFd: number } {
    const pipe = this.#spare.pop();
    if (pipe) return { reader: new Socket({ fd: pipe.readFd, writable: false }), writeFd: pipe.writeFd };
    const paths = Array.from({ length: BATCH }, () => join(this.#folder, randomUUID()));
    execFileSync(this.#mkfifo, ['-m', '600', ...paths], { env: {}, stdio: 'pipe' });
    for (const path of paths) {
      const readFd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
      this.#spare.push({ readFd, writeFd: openSync(path, constants.O_WRONLY) });
      unlinkSync(path);
    }
    return this.take();
  }

  close(): void {
    for (const pipe of this.#spare.splice(0)) Object.values(pipe).forEach(closeSync);
  }
}
