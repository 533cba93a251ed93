import { createWriteStream } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { type BlobHash, isBlobHash } from '../domain/hashes.js';
import { hashOf, hashOfFile } from '../store/blobs.js';
import { paths } from './layout.js';

/** The hash of each file of an export, by path. */
export type Sums = Map<string, BlobHash>;

const lineOf = (path: string, hash: string) => `${hash.slice('sha256:'.length)}  ${path}\n`;

/** All but folders, so a link is listed and never followed. */
async function* entriesOf(folder: string, under = ''): AsyncGenerator<{ path: string; isFile: boolean }> {
  const entries = await readdir(join(folder, under), { withFileTypes: true });
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const path = under + entry.name;
    if (entry.isDirectory()) yield* entriesOf(folder, `${path}/`);
    else if (path !== paths.sums) yield { path, isFile: entry.isFile() };
  }
}

/** Lists every file's hash as `sha256sum` does. The list's own hash, the digest, then stands for the whole folder. */
export async function seal(folder: string): Promise<BlobHash> {
  async function* lines() {
    for await (const { path } of entriesOf(folder)) yield lineOf(path, await hashOfFile(join(folder, path)));
  }
  await pipeline(lines, createWriteStream(join(folder, paths.sums)));
  return hashOfFile(join(folder, paths.sums));
}

export async function checkSeal(folder: string): Promise<{ digest: BlobHash; sums: Sums; problems: string[] }> {
  const list = await readFile(join(folder, paths.sums));
  const listed = new Map<string, string>();
  for (const [, hex, path = ''] of list.toString().matchAll(/^(\w+) {2}(.+)$/gm)) listed.set(path, `sha256:${hex}`);

  const sums: Sums = new Map();
  const problems: string[] = [];
  for await (const { path, isFile } of entriesOf(folder)) {
    const hash = listed.get(path);
    listed.delete(path);
    if (!hash) problems.push(`${path} is not part of the export.`);
    else if (isFile && isBlobHash(hash) && hash === (await hashOfFile(join(folder, path)))) sums.set(path, hash);
    else problems.push(`${path} has changed.`);
  }
  for (const path of listed.keys()) problems.push(`${path} is missing.`);

  const digest = hashOf(list);
  const isAsWritten = digest === hashOf([...sums].map(([path, hash]) => lineOf(path, hash)).join(''));
  if (problems.length === 0 && !isAsWritten) problems.push(`${paths.sums} has changed.`);
  return { digest, sums, problems };
}
