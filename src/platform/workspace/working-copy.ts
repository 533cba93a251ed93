import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import type { TreeHash } from '../../domain/common/hashes.js';
import type { Objects } from '../git/objects.js';
import type { GitEntry } from '../git/tree.js';
import { signalProcess } from '../system/processes.js';
import { discard } from '../system/temporary.js';
import { checkOut, layoutOf } from './checkout.js';
import type { CopyFiles, Leftovers } from './copy-files.js';
import { Disk, Refusal } from './disk.js';
import { Ignored } from './ignored.js';
import { restore } from './restore.js';
import { restoreSeed, type Seed } from './seed.js';
import { snapshot } from './snapshot.js';
import { writeThrowawayGit } from './throwaway-git.js';

/** How long another process of this home gets to notice that its attempt has timed out. */
const OTHER_WORKER_MS = 8000;

/** What is known of a slot. It is written before each change and after it, so a crash leaves `tree` out. */
interface SlotState {
  name: string;
  pid: number;
  /** Absent until the copy is whole. */
  made?: { base: string; start: TreeHash; leftovers: Leftovers };
  /** What it holds, if it is not in the middle of something. */
  tree?: TreeHash;
}

export interface Target {
  objects: Objects;
  tree: TreeHash;
  /** The tree at HEAD of its `.git`. Default: what it is now, or `tree` for a new copy. */
  start?: TreeHash;
  seedFor(tree: TreeHash): Promise<Seed | undefined>;
  signal: AbortSignal;
}

function readNote(slot: string): SlotState | undefined {
  try {
    return JSON.parse(readFileSync(join(slot, 'note.json'), 'utf8'));
  } catch (error) {
    // A note is not flushed, so a power cut may empty it. The copy is then made again.
    if (error instanceof SyntaxError || (error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw error;
  }
}

/** A named copy that lasts from step to step. It is only a cache of a tree. One caller at a time: see `CopyLocks`. */
export class WorkingCopy {
  private made?: SlotState['made'];
  /** What this process last saw in it. */
  private current?: { files: CopyFiles; tree: GitEntry };

  constructor(
    private readonly slot: string,
    private readonly name: string,
  ) {}

  /** Makes it hold `target.tree`. Resolves to whether that lost or undid anything. */
  async bringTo(target: Target): Promise<boolean> {
    const { objects, tree } = target;
    const { note, isFree } = await this.awaitOtherWorker(target.signal);
    const made = note?.made;
    const start = target.start ?? made?.start ?? tree;
    if (!isFree || made?.base !== objects.base.commit || !existsSync(layoutOf(this.slot).dir)) {
      await this.make(target, start);
      return made !== undefined || start !== tree;
    }
    const isAsLeft = note?.tree === tree;
    if (isAsLeft && start === made.start && this.current?.tree.oid === tree) return false;

    this.made = { ...made, start };
    this.write();
    try {
      const wanted = await objects.tree(tree);
      const files = this.current?.files ?? (await this.filesIn(objects, made.leftovers));
      // Its files were never flushed either, so after a restart the note alone is not believed.
      const isIntact = isAsLeft && (await snapshot(files, wanted)).oid === tree;
      if (!isIntact) await restore(files, wanted);
      if (!isIntact || start !== made.start) await writeThrowawayGit(objects, start, this.slot, made.leftovers.paths);
      this.settle(files, wanted);
      return !isIntact;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      await this.make(target, start);
      return true;
    }
  }

  /** From here to the end of `checkpoint`, a crash or an error has the next user roll it back. */
  beginChange(): void {
    this.write();
  }

  /** Throws `Refusal`, after which `bringTo` rolls it back. */
  async checkpoint(): Promise<TreeHash> {
    if (!this.current) throw new Error(`The copy ${this.name} is not in use.`);
    const { files, tree } = this.current;
    return this.settle(files, await snapshot(files, tree));
  }

  private async make({ objects, tree, seedFor }: Target, start: TreeHash): Promise<void> {
    this.made = this.current = undefined;
    await discard(this.slot);
    const [seed, first, wanted] = await Promise.all([seedFor(start), objects.tree(start), objects.tree(tree)]);
    const leftovers = seed?.leftovers ?? { paths: [], emptyFolders: [] };
    mkdirSync(this.slot, { recursive: true, mode: 0o700 });
    this.write();
    if (seed) await restoreSeed(seed, this.slot, objects.env);
    await checkOut(objects, start, this.slot);
    await writeThrowawayGit(objects, start, this.slot, leftovers.paths);
    const files = await this.filesIn(objects, leftovers);
    await files.disk.assume(first, files.base.fixed);
    if (start !== tree) await restore(files, wanted);
    this.made = { base: objects.base.commit, start, leftovers };
    this.settle(files, wanted);
  }

  private async filesIn(objects: Objects, { paths, emptyFolders }: Leftovers): Promise<CopyFiles> {
    const disk = new Disk(layoutOf(this.slot).dir);
    const base = await objects.baseFiles();
    const ignored = new Ignored(objects, disk);
    return { objects, base, disk, ignored, leftovers: new Set(paths), emptyFolders: new Set(emptyFolders) };
  }

  /** If another process goes on working in the slot, its files are taken away from under it and made anew. */
  private async awaitOtherWorker(signal: AbortSignal): Promise<{ note?: SlotState; isFree: boolean }> {
    for (const deadlineMs = Date.now() + OTHER_WORKER_MS; ; await setTimeout(50, undefined, { signal })) {
      const note = readNote(this.slot);
      if (!note || note.pid === process.pid) return { note, isFree: true };
      this.current = undefined;
      const isFree = note.tree !== undefined || !signalProcess(note.pid, 0);
      if (isFree || Date.now() > deadlineMs) return { note, isFree };
    }
  }

  private settle(files: CopyFiles, tree: GitEntry): TreeHash {
    this.current = { files, tree };
    this.write(tree.oid);
    return tree.oid;
  }

  private write(tree?: TreeHash): void {
    const note: SlotState = { name: this.name, pid: process.pid, made: this.made, tree };
    const file = join(this.slot, 'note.json');
    writeFileSync(`${file}.new`, JSON.stringify(note));
    renameSync(`${file}.new`, file);
  }
}
