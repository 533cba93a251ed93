import { execFile } from 'node:child_process';
import { mkdir, readdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';

export async function unlessMissing<T>(attempt: Promise<T>): Promise<T | undefined> {
  try {
    return await attempt;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw error;
  }
}

export async function namesIn(folder: string): Promise<string[]> {
  return (await unlessMissing(readdir(folder))) ?? [];
}

export async function writeFiles(folder: string, files: Record<string, string | Buffer>, { flush = false } = {}) {
  await Promise.all(
    Object.entries(files).map(async ([name, content]) => {
      await mkdir(dirname(join(folder, name)), { recursive: true });
      await writeFile(join(folder, name), content, { flush });
    }),
  );
}

/**
 * Removes what a command left, even folders without write permission (Go's module cache) or deeper than a path, and
 * follows no symlink. On a large tree `rm` is far quicker than Node, and it keeps the worker's threads free.
 */
export async function removeLargeFolder(folder: string): Promise<void> {
  const script = 'rm -rf -- "$0" 2>/dev/null || { chmod -R u+rwX "$0"; rm -rf -- "$0"; }';
  await promisify(execFile)('/bin/sh', ['-c', script, folder], { env: { PATH: process.env.PATH } });
}

/** The same for a folder that is nearly empty as a rule, and not worth a process. */
export function removeFolder(folder: string): Promise<void> {
  return rm(folder, { recursive: true, force: true }).catch(() => removeLargeFolder(folder));
}
