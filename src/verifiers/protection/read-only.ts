import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { plainStat } from '../plain-files.js';
import type { ProtectionRules } from './rules.js';

/*
 * A mount makes a write fail, but each one slows the start of every command. So the files closest to the judge are
 * mounted, and a write to any other is found afterwards by its change time, which no process can set back.
 * Whole folders are not mounted, because suites write into theirs: object files, caches, temporary files.
 */

const MAX_MOUNTS = 64;

export const watchedFiles = (rules: ProtectionRules) => [...rules.manifests.slice(0, MAX_MOUNTS / 4), ...rules.files];

/** What to mount read-only in the checkout `dir`. */
export async function mountsFor(dir: string, rules: ProtectionRules): Promise<string[]> {
  const mounts: string[] = [];
  for (const path of watchedFiles(rules).slice(0, MAX_MOUNTS)) {
    if ((await plainStat(dir, path))?.isFile()) mounts.push(join(dir, path));
  }
  return mounts;
}

function stampOf(file: string): string | undefined {
  try {
    const { ino, ctimeNs } = lstatSync(file, { bigint: true });
    return `${ino} ${ctimeNs}`;
  } catch {
    return undefined;
  }
}

/** Returns a function that lists the `paths` in `dir` that were written, replaced or removed since this call. */
export function watchForWrites(dir: string, paths: string[]): () => string[] {
  const stamps = paths.map((path) => ({ path, stamp: stampOf(join(dir, path)) }));
  return () => stamps.filter(({ path, stamp }) => stampOf(join(dir, path)) !== stamp).map(({ path }) => path);
}
