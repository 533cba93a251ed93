import { constants } from 'node:fs';
import { copyFile, mkdir, rm } from 'node:fs/promises';
import { join, posix } from 'node:path';
import picomatch from 'picomatch';
import { findFiles, plainStat } from '../plain-files.js';
import type { StageContext } from '../verifier.js';

/**
 * Puts a candidate's outputs into the judge's checkout, and returns those that it left out.
 *
 * A file of the base commit gives way only to a pattern that names it or a folder that it is in. `*.json` may add
 * files, but it must not let a candidate bring its own `expected.json`.
 */
export async function overlay(
  dir: string,
  patterns: readonly string[],
  outputs: { dir: string; paths: string[] },
  { belongsToJudge }: Pick<StageContext, 'belongsToJudge'>,
): Promise<string[]> {
  const specific = patterns.filter((pattern) => !['', '.'].includes(picomatch.scan(posix.normalize(pattern)).base));
  // All go first, so that a file which the candidate deleted is not judged in its old version.
  for (const path of await findFiles(dir, specific)) {
    if (!belongsToJudge(path)) await rm(join(dir, path));
  }
  const leftOut: string[] = [];
  for (const path of outputs.paths) {
    if (belongsToJudge(path) || !(await makeRoom(dir, path))) leftOut.push(path);
    else await copyFile(join(outputs.dir, path), join(dir, path), constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
  }
  return leftOut;
}

/** Makes the folders above `path`. False if something is there already, or a file or symlink is in the way. */
async function makeRoom(dir: string, path: string): Promise<boolean> {
  let folder = '';
  for (const name of path.split('/').slice(0, -1)) {
    folder = posix.join(folder, name);
    const stats = await plainStat(dir, folder);
    if (!stats) await mkdir(join(dir, folder));
    else if (!stats.isDirectory()) return false;
  }
  return (await plainStat(dir, path)) === undefined;
}
