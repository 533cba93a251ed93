import { type Dirent, existsSync, readdirSync, realpathSync } from 'node:fs';
import { dirname } from 'node:path';

/** True for `folder` itself too. Both must be absolute and normalised. */
export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder === '/' ? '/' : `${folder}/`);
}

/** The folders above `path`, nearest first, without the root. */
export function ancestors(path: string): string[] {
  const parent = dirname(path);
  return parent === '/' ? [] : [parent, ...ancestors(parent)];
}

/** Without those that lie within another. */
export function outermost(paths: readonly string[]): string[] {
  const all = new Set(paths);
  return [...all].filter((path) => !ancestors(path).some((folder) => all.has(folder)));
}

/** Where the paths lead, leaving out those that lead nowhere. */
export function realPaths(paths: readonly string[]): string[] {
  return paths.filter((path) => existsSync(path)).map((path) => realpathSync.native(path));
}

/** A folder that this user cannot list has nothing that a command could find either. */
export function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}
