import { lstatSync } from 'node:fs';
import { dirname } from 'node:path';
import { BadInput } from '../../../domain/common/errors.js';
import { ancestors, isWithin, outermost, realPaths } from '../paths.js';

/** Bubblewrap's time grows with the square of its mounts, and it takes at most 9,000 arguments. */
const COMFORTABLE_MOUNTS = 400;
const MAX_MOUNTS = 2500;

/**
 * The mounts that keep `paths` as they are, inside the real folders `writable`. `pinned` folders stay writable; they
 * are mounted only so that they cannot be renamed and made anew around other files.
 */
export function planReadOnly(paths: readonly string[], writable: readonly string[]) {
  const isInside = (path: string) => writable.some((root) => isWithin(path, root));
  const foldersAbove = (path: string) => ancestors(path).filter((above) => isInside(dirname(above)));
  // A symlink cannot be mounted over, so its folder is; what it leads to is protected if it is in the copy.
  const links = paths.filter((path) => lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink());
  const linkFolders = realPaths(links.map((link) => dirname(link))).filter((folder) => isInside(dirname(folder)));
  let readOnly = outermost([...realPaths(paths).filter(isInside), ...linkFolders]);

  const pinsOf = (list: string[]) => [...new Set(list.flatMap(foldersAbove))];
  const countMounts = () => readOnly.length + pinsOf(readOnly).length;
  // Too many: whole folders take the place of their files, the deepest and then the fullest first.
  while (countMounts() > COMFORTABLE_MOUNTS) {
    const counts = new Map<string, number>();
    for (const [folder] of readOnly.map(foldersAbove)) if (folder) counts.set(folder, (counts.get(folder) ?? 0) + 1);
    if (counts.size === 0) break;
    const depth = Math.max(...[...counts.keys()].map(depthOf));
    const fullest = [...counts].filter(([folder]) => depthOf(folder) === depth).sort(([, a], [, b]) => b - a);
    let surplus = countMounts() - COMFORTABLE_MOUNTS;
    for (const [folder, count] of fullest) {
      if (surplus > 0) readOnly.push(folder);
      surplus -= count;
    }
    readOnly = outermost(readOnly);
  }
  if (readOnly.length > MAX_MOUNTS) {
    throw new BadInput(
      `${readOnly.length} protected files lie at the top of the repository, and the sandbox can keep ${MAX_MOUNTS} ` +
        'read-only. Move them into a folder, or protect fewer.',
    );
  }
  return { readOnly, pinned: pinsOf(readOnly) };
}

export function depthOf(path: string): number {
  return path.split('/').length;
}
