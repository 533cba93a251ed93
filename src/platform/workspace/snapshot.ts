import pLimit from 'p-limit';
import {
  encodeFolder,
  entryAt,
  folderOfEntries,
  type GitEntry,
  isFolder,
  MODE,
  NO_ENTRIES,
  readable,
} from '../git/tree.js';
import { compare } from './compare.js';
import { type CopyFiles, originalOf } from './copy-files.js';
import { type DiskFile, Refusal } from './disk.js';
import { isGitName } from './ignored.js';

const MIB = 1024 * 1024;

/** For what one step adds or changes. The limit on a file is GitHub's, so that the branch can be pushed there. */
export const LIMITS = { fileBytes: 100 * MIB, bytes: 500 * MIB, files: 100_000, pathBytes: 1000 };

const PARALLEL_WRITES = 8;
const ADVICE = 'Keep such files in /tmp, or list them in .gitignore first.';

interface ScannedFolder {
  path: string;
  /** What the last checkpoint and the base commit have here. */
  before?: GitEntry;
  base?: GitEntry;
  rules: string;
  /** Inside a folder that `setup` left. */
  leftOver: boolean;
}

/**
 * Turns a copy into a tree, durably. A file is in it unless it is ignored (and not in the base commit), was left by
 * `setup`, or lies in a `.git`; so the files of a nested repository count like any others. Throws `Refusal`.
 */
export async function snapshot(files: CopyFiles, before: GitEntry): Promise<GitEntry> {
  const { objects, disk, ignored, base } = files;
  const scan = new Scan(files);
  const top = { path: '', before, base: base.tree, rules: '', leftOver: false };
  const tree = await ignored.during(() => scan.folder(top));
  for (const path of base.fixed.keys()) {
    if (entryAt(tree, path)?.oid !== entryAt(base.tree, path)?.oid) throw cannotChange(path);
  }

  const limit = pLimit(PARALLEL_WRITES);
  const writeFile = async ([file, oid]: [DiskFile, string]) => {
    if ((await objects.write('blob', disk.read(file))) === oid) return;
    throw new Error(`${readable(file.path)} in ${disk.dir} changed while it was being saved.`);
  };
  await Promise.all([
    ...scan.newFiles.map((file) => limit(writeFile, file)),
    ...scan.newFolders.map(({ entries }) => limit(() => objects.write('tree', encodeFolder(entries)))),
  ]).finally(limit.clearQueue);
  return objects.remember(tree);
}

function cannotChange(path: string): Refusal {
  return new Refusal(`${readable(path)} is a submodule or is kept in Git LFS, so it cannot be changed here.`);
}

class Scan {
  readonly newFiles: [file: DiskFile, oid: string][] = [];
  readonly newFolders: GitEntry[] = [];
  private newBytes = 0;

  constructor(private readonly files: CopyFiles) {}

  async folder({ path, before, base, rules: above, leftOver }: ScannedFolder): Promise<GitEntry> {
    const { disk, ignored, leftovers } = this.files;
    const listing = await disk.list(path);
    const rules = ignored.rulesIn(listing, above);
    const isEligible = ({ name, path }: DiskFile) =>
      before?.entries.has(name) || !(leftOver || leftovers.has(path) || isGitName(name));
    const added = listing.filter((file) => file.mode && !originalOf(file, base) && isEligible(file));
    const kept = new Set(added);
    if (added.length > 0) for (const file of await ignored.among(added, rules)) kept.delete(file);

    const entries = new Map<string, GitEntry>();
    for (const file of listing) {
      const [old, original] = [before?.entries.get(file.name), originalOf(file, base)];
      if (!file.mode || !(original || kept.has(file))) continue;
      const fixed = this.files.base.fixed.size > 0 && this.files.base.fixed.get(file.path);
      if (fixed) {
        if (original && (await this.isIntact(file, fixed))) entries.set(file.name, original);
      } else if (file.mode === MODE.folder) {
        const inside = { path: file.path, before: old, base: original, rules };
        const folder = await this.folder({ ...inside, leftOver: leftOver || leftovers.has(file.path) });
        if (folder.entries.size > 0) entries.set(file.name, folder);
      } else {
        entries.set(file.name, old && disk.holds(file, old) ? old : this.newFile(file, file.mode, old));
      }
    }
    if (before && isFolder(before) && areSame(entries, before.entries)) return before;
    const folder = folderOfEntries(entries);
    if (entries.size > 0 || path === '') this.newFolders.push(folder);
    return folder;
  }

  private async isIntact(file: DiskFile, content: GitEntry): Promise<boolean> {
    const { disk } = this.files;
    if (!isFolder(content)) return disk.holds(file, content);
    return file.mode === MODE.folder && (await compare(disk, content, NO_ENTRIES, file.path)).lacking.length === 0;
  }

  /** Checks the limits before it reads a byte. */
  private newFile(file: DiskFile, mode: string, old?: GitEntry): GitEntry {
    const { size } = file.stats;
    const path = readable(file.path);
    this.newBytes += size;
    if (size > LIMITS.fileBytes) throw new Refusal(`${path} is larger than ${LIMITS.fileBytes / MIB} MiB. ${ADVICE}`);
    if (this.newBytes > LIMITS.bytes || this.newFiles.length >= LIMITS.files) {
      const limit = `${LIMITS.bytes / MIB} MiB or ${LIMITS.files} files`;
      throw new Refusal(`One step may add or change at most ${limit}, and ${path} is past that. ${ADVICE}`);
    }
    if (!old && file.path.length > LIMITS.pathBytes) {
      throw new Refusal(`A path that starts ${path.slice(0, 100)} is longer than ${LIMITS.pathBytes} bytes.`);
    }
    if (mode === MODE.symlink && /(^|[/\\])(\.gitmodules|gitmod~\d|gi7eba~\d)[. ]*($|[/:])/i.test(path)) {
      throw new Refusal(`Git does not allow a symlink at ${path}.`);
    }
    const oid = this.files.disk.oidOf(file);
    this.newFiles.push([file, oid]);
    return { mode, oid, size, entries: NO_ENTRIES };
  }
}

function areSame(entries: GitEntry['entries'], others: GitEntry['entries']): boolean {
  if (entries.size !== others.size) return false;
  for (const [name, entry] of entries) if (others.get(name) !== entry) return false;
  return true;
}
