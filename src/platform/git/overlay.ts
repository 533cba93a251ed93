import { existsSync } from 'node:fs';
import { appendFile, mkdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { BadInput } from '../../domain/common/errors.js';
import type { TreeHash } from '../../domain/common/hashes.js';
import { hashOfFile } from '../store/blobs.js';
import { unlessMissing } from '../system/files.js';
import type { Bare } from './bare.js';
import { lineOf } from './run.js';
import { Source } from './source.js';
import { filesOf, type GitEntry, isFolder, MODE, type PathEntry, pathIn, readable } from './tree.js';

const MAX_POINTER_BYTES = 1024;
const POINTER = /^version https:\/\/git-lfs\.github\.com\/spec\/v1\r?\noid sha256:([0-9a-f]{64})\r?\nsize \d+\s*$/;

/** Lets `bare` read the objects in another folder, until its alternates are removed. */
export async function borrowObjects(bare: Bare, objects: string): Promise<void> {
  await mkdir(join(bare.gitDir, 'objects/info'), { recursive: true });
  await appendFile(join(bare.gitDir, 'objects/info/alternates'), `${objects}\n`);
}

/**
 * Writes a tree with the real content of the submodules and LFS files of `tree`, taken from the user's own clone.
 * Nothing is downloaded and no filter runs. Without a clone (`repo` is a URL), such content is bad input.
 */
export async function writeOverlay(bare: Bare, tree: TreeHash, source?: Source): Promise<TreeHash | undefined> {
  const files = await contentBehind(bare, tree, source);
  return files.length > 0 ? lineOf(await bare.gitWithIndex(files, ['write-tree'])) : undefined;
}

/** What `overlay` has in place of each placeholder in `tree`, by path. */
export function replacementsIn(tree: GitEntry, overlay: GitEntry, folder = ''): PathEntry[] {
  return [...overlay.entries].flatMap(([name, content]): PathEntry[] => {
    const entry = tree.entries.get(name);
    const path = pathIn(folder, name);
    return entry && isFolder(entry) ? replacementsIn(entry, content, path) : [[path, content]];
  });
}

async function contentBehind(bare: Bare, tree: TreeHash, source?: Source): Promise<PathEntry[]> {
  const files = filesOf(await bare.tree(tree));
  const content = await lfsFiles(bare, files, source);
  for (const [path, { mode, oid }] of files) {
    if (mode === MODE.submodule) content.push(...(await submoduleFiles(bare, path, oid, source)));
  }
  return content;
}

async function submoduleFiles(bare: Bare, path: string, commit: string, parent?: Source): Promise<PathEntry[]> {
  if (!parent) throw needsClone(`the submodule ${readable(path)}`, '`git clone --recurse-submodules`');
  const folder = join(parent.root, readable(path));
  const source = existsSync(join(folder, '.git')) ? await Source.open(folder, bare.env) : undefined;
  const base = await source?.find(commit);
  if (!source || !base) {
    throw new BadInput(
      `The submodule ${folder} is not checked out, or lacks commit ${commit.slice(0, 12)}. ` +
        'Run `git submodule update --init --recursive` with the commit to start from checked out.',
    );
  }
  await borrowObjects(bare, source.objects);
  const own = filesOf(await bare.tree(base.tree)).filter(([, { mode }]) => mode !== MODE.submodule);
  const files = new Map([...own, ...(await contentBehind(bare, base.tree, source))]);
  return [...files].map(([inner, entry]) => [pathIn(path, inner), entry]);
}

async function lfsFiles(bare: Bare, files: PathEntry[], source?: Source): Promise<PathEntry[]> {
  const regular = files.filter(([, { mode }]) => mode === MODE.file || mode === MODE.executable);
  let usesLfs = false;
  for await (const [, text] of bare.contents(regular.filter(([path]) => /(^|\/)\.gitattributes$/.test(path)))) {
    usesLfs ||= text
      .toString()
      .split('\n')
      .some((line) => /^[^#]*\sfilter=lfs\b/.test(line));
  }
  if (!usesLfs) return [];

  const small = new Map(regular.filter(([, { size }]) => size <= MAX_POINTER_BYTES));
  const found: { path: string; entry: GitEntry; file: string }[] = [];
  for await (const [path, text] of bare.contents([...small])) {
    const [sha256, entry] = [POINTER.exec(text.toString())?.[1], small.get(path)];
    if (sha256 && entry) found.push({ path, entry, file: await lfsObject(readable(path), sha256, source) });
  }
  const input = found.map(({ file }) => `${file}\n`).join('');
  const oids = lineOf(await bare.git(['hash-object', '-w', '--no-filters', '--stdin-paths'], { input })).split('\n');
  return found.map(({ path, entry }, index) => [path, { ...entry, oid: oids[index] ?? '' }]);
}

async function lfsObject(path: string, sha256: string, source?: Source): Promise<string> {
  if (!source) throw needsClone(`${path} in Git LFS`, '`git clone` and `git lfs pull`');
  const storage = resolve(source.commonDir, source.setting('lfs.storage') ?? 'lfs');
  const file = join(storage, 'objects', sha256.slice(0, 2), sha256.slice(2, 4), sha256);
  if ((await unlessMissing(hashOfFile(file))) === `sha256:${sha256}`) return file;
  throw new BadInput(
    `${path} is kept in Git LFS, and ${source.root} does not have its content. ` +
      'Run `git lfs pull` there with the commit to start from checked out.',
  );
}

function needsClone(what: string, commands: string): BadInput {
  return new BadInput(
    `The repository has ${what}, which Pawl does not fetch from a URL. Get it with ${commands}, ` +
      'and set `repo` to that folder. For a worker on another host, then use `pawl pack`.',
  );
}
