import { type Entry, isFolder, MODE, type Placed, pathIn } from '../git/tree.js';
import type { Disk, Found } from './disk.js';

export interface Comparison {
  /** What stands where the tree has something else. */
  wrong: Found[];
  /** The files of the tree that are absent or wrong. */
  lacking: Placed[];
  /** What the tree does not have, in folders that it does. */
  extra: Found[];
}

/** How the folder at `path` on `disk` differs from `tree`. At the paths of `fixed`, that is expected instead. */
export async function compare(disk: Disk, tree: Entry, fixed: ReadonlyMap<string, Entry>, path = '') {
  const result: Comparison = { wrong: [], lacking: [], extra: [] };
  const visit = async (folder: string, { entries }: Entry, listing: Found[]): Promise<void> => {
    const found = new Map(listing.map((file) => [file.name, file]));
    for (const file of listing) if (!entries.has(file.name)) result.extra.push(file);
    for (const [name, placeholder] of entries) {
      const path = pathIn(folder, name);
      const [entry, file] = [fixed.get(path) ?? placeholder, found.get(name)];
      const isRight = file && (isFolder(entry) ? file.mode === MODE.folder : disk.holds(file, entry));
      if (file && !isRight) result.wrong.push(file);
      if (isFolder(entry)) await visit(path, entry, isRight ? await disk.list(path) : []);
      else if (!isRight) result.lacking.push([path, entry]);
    }
  };
  await visit(path, tree, await disk.list(path));
  return result;
}
