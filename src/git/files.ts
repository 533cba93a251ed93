import { randomBytes } from 'node:crypto';
import { mkdir, readdir, rename, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { removeFolder, unlessMissing } from '../system/files.js';
import { signalProcess } from '../system/processes.js';
import { run } from './run.js';

const TEMPORARY = /^temp-(\d+)-[0-9a-f]{12}(\.lock)?$/;

/** A new name in `parent` that says which process uses it, so that `sweepTemporary` can tell when none does. */
export function temporaryIn(parent: string): string {
  return join(parent, `temp-${String(process.pid).padStart(7, '0')}-${randomBytes(6).toString('hex')}`);
}

/** Removes what killed processes left in `parent`. */
export async function sweepTemporary(parent: string, env: NodeJS.ProcessEnv): Promise<void> {
  for (const name of await namesIn(parent)) {
    const pid = Number(TEMPORARY.exec(name)?.[1]);
    if (pid && !signalProcess(pid, 0)) await discard(join(parent, name), env);
  }
}

/** Lends `use` a new folder in `parent`. It may move the folder to its final place; otherwise it is removed. */
export async function withTemporaryFolder<T>(
  parent: string,
  env: NodeJS.ProcessEnv,
  use: (folder: string) => Promise<T>,
): Promise<T> {
  const folder = temporaryIn(parent);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  try {
    return await use(folder);
  } finally {
    await discard(folder, env);
  }
}

/** Takes a folder away at once and then deletes it, however deep or write-protected. Follows no symlink. */
export async function discard(folder: string, env: NodeJS.ProcessEnv): Promise<void> {
  const trash = temporaryIn(dirname(folder));
  if (!(await unlessMissing(rename(folder, trash).then(() => true)))) return;
  // On a large tree `rm` is far quicker than Node, and it keeps the worker's threads free.
  await run('rm', ['-rf', trash], { env: { PATH: env.PATH } }).catch(() => removeFolder(trash));
}

/** Moves a finished folder to `place`, unless another process has put its own there first. */
export async function settle(folder: string, place: string): Promise<void> {
  await rename(folder, place).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ENOTEMPTY' && error.code !== 'EEXIST') throw error;
  });
}

export async function writeFiles(folder: string, files: Record<string, string | Buffer>, { flush = false } = {}) {
  await Promise.all(
    Object.entries(files).map(async ([name, content]) => {
      await mkdir(dirname(join(folder, name)), { recursive: true });
      await writeFile(join(folder, name), content, { flush });
    }),
  );
}

export async function namesIn(folder: string): Promise<string[]> {
  return (await unlessMissing(readdir(folder))) ?? [];
}
