import { randomBytes } from 'node:crypto';
import { mkdir, rename } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { namesIn, removeLargeFolder, unlessMissing } from './files.js';
import { signalProcess } from './processes.js';

const TEMPORARY = /^temp-(\d+)-[0-9a-f]{12}(\.lock)?$/;

/** A new name in `parent` that says which process uses it, so that `sweepTemporary` can tell when none does. */
export function temporaryIn(parent: string): string {
  return join(parent, `temp-${String(process.pid).padStart(7, '0')}-${randomBytes(6).toString('hex')}`);
}

/** Removes what killed processes left in `parent`. */
export async function sweepTemporary(parent: string): Promise<void> {
  for (const name of await namesIn(parent)) {
    const pid = Number(TEMPORARY.exec(name)?.[1]);
    if (pid && !signalProcess(pid, 0)) await discard(join(parent, name));
  }
}

/** A new folder in `parent`, which is swept on the way. */
export async function makeTemporaryFolder(parent: string): Promise<string> {
  const folder = temporaryIn(parent);
  // What cannot be swept, such as another user's, is in nobody's way.
  await Promise.all([mkdir(folder, { recursive: true, mode: 0o700 }), sweepTemporary(parent).catch(() => {})]);
  return folder;
}

/** Lends `use` a new folder in `parent`. It may move the folder to its final place; otherwise it is removed. */
export async function withTemporaryFolder<T>(parent: string, use: (folder: string) => Promise<T>): Promise<T> {
  const folder = await makeTemporaryFolder(parent);
  try {
    return await use(folder);
  } finally {
    await discard(folder);
  }
}

/** Moves a finished folder to `place`, unless another process has put its own there first. */
export async function settle(folder: string, place: string): Promise<void> {
  await rename(folder, place).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ENOTEMPTY' && error.code !== 'EEXIST') throw error;
  });
}

/** Takes a folder away at once and then deletes it, so that a crash leaves no half of it under its name. */
export async function discard(folder: string): Promise<void> {
  const trash = temporaryIn(dirname(folder));
  if (await unlessMissing(rename(folder, trash).then(() => true))) await removeLargeFolder(trash);
}
