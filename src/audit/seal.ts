import { readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import pMap from 'p-map';
import type { BlobHash } from '../domain/common/hashes.js';
import { hashOf, hashOfFile } from '../platform/store/blobs.js';
import { FILES_AT_ONCE, paths } from './layout.js';

/** The hash of each file of an export, by path. */
export type Sums = Map<string, BlobHash>;

interface Entry {
  path: string;
  isFile: boolean;
}

const listOf = (sums: Sums) => [...sums].map(([path, hash]) => `${hash.slice('sha256:'.length)}  ${path}\n`).join('');

/** All but folders, so a link is listed and never followed. */
async function entriesOf(folder: string, under = ''): Promise<Entry[]> {
  const found: Entry[][] = [];
  const entries = await readdir(join(folder, under), { withFileTypes: true });
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const path = under + entry.name;
    if (entry.isDirectory()) found.push(await entriesOf(folder, `${path}/`));
    else if (path !== paths.sums) found.push([{ path, isFile: entry.isFile() }]);
  }
  return found.flat();
}

async function sumsOf(folder: string, entries: Entry[]): Promise<Sums> {
  const files = entries.filter(({ isFile }) => isFile);
  const sumOf = async ({ path }: Entry) => [path, await hashOfFile(join(folder, path))] as const;
  return new Map(await pMap(files, sumOf, { concurrency: FILES_AT_ONCE }));
}

/** Lists every file's hash as `sha256sum` does. The list's own hash, the digest, then stands for the whole folder. */
export async function seal(folder: string): Promise<BlobHash> {
  const list = listOf(await sumsOf(folder, await entriesOf(folder)));
  await writeFile(join(folder, paths.sums), list);
  return hashOf(list);
}

export async function checkSeal(folder: string): Promise<{ digest: BlobHash; sums: Sums; problems: string[] }> {
  const list = await readFile(join(folder, paths.sums));
  const listed = new Map<string, string>();
  for (const [, hex, path = ''] of list.toString().matchAll(/^(\w+) {2}(.+)$/gm)) listed.set(path, `sha256:${hex}`);

  const entries = await entriesOf(folder);
  const sums = await sumsOf(
    folder,
    entries.filter(({ path }) => listed.has(path)),
  );
  const problems: string[] = [];
  for (const { path } of entries) {
    if (!listed.has(path)) problems.push(`${path} is not part of the export.`);
    else if (listed.get(path) !== sums.get(path)) problems.push(`${path} has changed.`);
    listed.delete(path);
  }
  for (const path of listed.keys()) problems.push(`${path} is missing.`);

  const digest = hashOf(list);
  if (problems.length === 0 && digest !== hashOf(listOf(sums))) problems.push(`${paths.sums} has changed.`);
  return { digest, sums, problems };
}
