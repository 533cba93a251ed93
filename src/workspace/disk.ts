import {
  chmodSync,
  closeSync,
  constants,
  lstatSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  readSync,
  type Stats,
} from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { bytesOf, type Entry, filesOf, MODE, objectHash, oidOf, pathIn, raw } from '../git/tree.js';

/** What is in a copy cannot become a checkpoint. The message is for the agent who put it there. */
export class Refusal extends Error {
  override readonly name = 'Refusal';
}

export interface Found {
  name: string;
  /** From the top of the copy. */
  path: string;
  /** As in a tree. Undefined for what git cannot hold: FIFOs, sockets and devices. */
  mode: string | undefined;
  stats: Stats;
}

interface Hashed {
  ctimeMs: number;
  ino: number;
  size: number;
  oid: string;
}

const READ = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
const SLICE_MS = 20;
const chunk = Buffer.allocUnsafe(1024 * 1024);

function modeOf(stats: Stats): string | undefined {
  if (stats.isFile()) return stats.mode & 0o100 ? MODE.executable : MODE.file;
  return stats.isDirectory() ? MODE.folder : stats.isSymbolicLink() ? MODE.symlink : undefined;
}

/** Whether a later write would get a later `ctime`. The kernel's clock ticks coarsely, and some file systems' more so. */
function hasSettled({ ctimeMs }: Stats): boolean {
  return Date.now() - ctimeMs > (ctimeMs % 1000 === 0 ? 3000 : 30);
}

/**
 * The files of a folder that an agent controls, read while none of its processes run. Paths are raw (see `Entry`) and
 * must come from `list`, so that no symlink is ever followed. Calls are synchronous, which is several times faster,
 * and give way to the event loop between folders.
 */
export class Disk {
  private readonly root: string;
  /** As in git's index, a file is hashed again only if its metadata has changed. An agent cannot set `ctime`. */
  private readonly hashed = new Map<string, Hashed>();
  private sliceEndsMs = 0;

  constructor(readonly dir: string) {
    this.root = raw(dir);
  }

  /** `path` as the functions of `node:fs` take it. */
  at(path: string): string | Buffer {
    const full = `${this.root}/${path}`;
    return /[\x80-\xff]/.test(full) ? bytesOf(full) : full;
  }

  /** Gives the owner back all access to each folder that it finds, so that it can be read and put back. */
  async list(folder: string): Promise<Found[]> {
    if (performance.now() > this.sliceEndsMs) {
      await setImmediate();
      this.sliceEndsMs = performance.now() + SLICE_MS;
    }
    if (folder === '') this.unlock('', lstatSync(this.dir), 0o700);
    try {
      return readdirSync(this.at(folder), 'latin1').map((name) => {
        const path = pathIn(folder, name);
        const stats = lstatSync(this.at(path));
        const mode = modeOf(stats);
        if (mode === MODE.folder) this.unlock(path, stats, 0o700);
        return { name, path, mode, stats };
      });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ENAMETOOLONG') throw error;
      throw new Refusal('Folders are nested so deeply that their paths are too long.');
    }
  }

  /** The id that git would give this file or symlink. */
  oidOf(file: Found): string {
    const { ctimeMs, ino, size } = file.stats;
    const known = this.hashed.get(file.path);
    if (known?.ctimeMs === ctimeMs && known.ino === ino && known.size === size) return known.oid;
    const settled = hasSettled(file.stats);
    const oid = file.mode === MODE.symlink ? oidOf('blob', this.read(file)) : this.hash(file);
    if (settled) this.hashed.set(file.path, { ctimeMs, ino, size, oid });
    return oid;
  }

  holds(file: Found, entry: Entry): boolean {
    return file.mode === entry.mode && file.stats.size === entry.size && this.oidOf(file) === entry.oid;
  }

  read(file: Found): Buffer {
    if (file.mode === MODE.symlink) return readlinkSync(this.at(file.path), 'buffer');
    return this.opened(file, (descriptor) => readFileSync(descriptor));
  }

  /** Notes that `tree` has just been checked out here, which saves reading it all back. */
  assume(tree: Entry, except: ReadonlyMap<string, unknown>): void {
    for (const [path, { oid }] of filesOf(tree).filter(([path]) => !except.has(path))) {
      const stats = lstatSync(this.at(path));
      if (hasSettled(stats)) this.hashed.set(path, { ctimeMs: stats.ctimeMs, ino: stats.ino, size: stats.size, oid });
    }
  }

  unlock(path: string, stats: Stats, access: number): void {
    if ((stats.mode & access) !== access) chmodSync(this.at(path), (stats.mode & 0o777) | access);
  }

  private hash(file: Found): string {
    const hash = objectHash('blob', file.stats.size);
    this.opened(file, (descriptor) => {
      for (let bytes = readSync(descriptor, chunk); bytes > 0; bytes = readSync(descriptor, chunk)) {
        hash.update(chunk.subarray(0, bytes));
      }
    });
    return hash.digest('hex');
  }

  private opened<T>({ path, stats }: Found, use: (descriptor: number) => T): T {
    this.unlock(path, stats, 0o400);
    const descriptor = openSync(this.at(path), READ);
    try {
      return use(descriptor);
    } finally {
      closeSync(descriptor);
    }
  }
}
