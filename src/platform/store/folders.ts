import { existsSync } from 'node:fs';
import { chmod, mkdir, readdir, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { BlobHash } from '../../domain/common/hashes.js';
import { settle, withTemporaryFolder } from '../system/temporary.js';
import type { Blobs } from './blobs.js';

/** What tools leave in a folder. It differs from one machine to the next, and would change the hash. */
const LITTER = new Set(['.git', '.DS_Store', '__pycache__']);

export interface FolderFile {
  path: string;
  content: BlobHash;
  executable: boolean;
}

/** The files under `dir`, through symlinks, in an order that depends only on their names. */
export async function listFolder(dir: string, under = ''): Promise<string[]> {
  const paths: string[][] = [];
  for (const name of (await readdir(join(dir, under))).sort()) {
    if (LITTER.has(name)) continue;
    const stats = await stat(join(dir, under, name));
    if (stats.isDirectory()) paths.push(await listFolder(dir, `${under}${name}/`));
    else if (stats.isFile()) paths.push([`${under}${name}`]);
  }
  return paths.flat();
}

/** Stores a local folder. The hash depends on names, content and executable bits, and on nothing else. */
export async function putFolder(blobs: Blobs, dir: string): Promise<BlobHash> {
  const files: FolderFile[] = [];
  for (const path of await listFolder(dir)) {
    const executable = ((await stat(join(dir, path))).mode & 0o100) !== 0;
    files.push({ path, content: await blobs.upload(join(dir, path)), executable });
  }
  return blobs.putJson({ files });
}

/** The folder that `hash` names, unpacked under `cache` on first use. Callers share it, so none may change it. */
export async function getFolder(blobs: Blobs, hash: BlobHash, cache: string): Promise<string> {
  const dir = join(cache, hash.replace(':', '-'));
  if (existsSync(dir)) return dir;
  const { files } = await blobs.getJson<{ files: FolderFile[] }>(hash);
  await withTemporaryFolder(cache, async (partial) => {
    for (const { path, content, executable } of files) {
      if (path.split('/').includes('..')) throw new Error(`The path ${JSON.stringify(path)} leaves folder ${hash}.`);
      const file = join(partial, path);
      await mkdir(dirname(file), { recursive: true });
      await blobs.download(content, file);
      await chmod(file, executable ? 0o700 : 0o600);
    }
    await settle(partial, dir);
  });
  return dir;
}
