/** The artifact is what a stage's graders grade: the files that `artifacts` names, or else the whole tree. */
import { posix } from 'node:path';
import type { TreeHash } from '../../domain/common/hashes.js';
import { clip, fence, jsonBytes } from '../../domain/common/text.js';
import { MODE, type Repository, type TreeFile } from '../../platform/git/index.js';
import { filterPaths, globMatcher } from '../../platform/system/globs.js';
import { joined } from '../shared/attachments.js';
import { isBinary } from '../shared/change/bulk.js';
import { type ChangeRequest, fairShares, type ShownChange, showChange } from '../shared/change/index.js';
import { visible, visiblePath } from '../shared/change/visible.js';

const MAX_ABRIDGED_FILES = 20;
const CUT_NOTE = '\n[Read the file for the rest.]';

const isWithin = (path: string, folder: string) => folder === '.' || `${path}/`.startsWith(`${folder}/`);

/** A grader can follow a symlink, so what one leads to belongs to the artifact. */
export async function artifactFiles(repository: Repository, tree: TreeHash, globs: string[]): Promise<TreeFile[]> {
  const all = await repository.listFiles(tree);
  const paths = all.map(({ path }) => path);
  const named = new Set(filterPaths(paths, globMatcher(globs)));
  const files = new Set(all.filter(({ path }) => named.has(path)));
  for (const link of files) {
    if (link.mode !== MODE.symlink) continue;
    const name = Buffer.from(await repository.readRaw(link, 4096), 'latin1').toString();
    const target = posix.join(posix.dirname(link.path), name, '.').replace(/\/$/, '');
    for (const file of all) if (isWithin(file.path, target) || isWithin(target, file.path)) files.add(file);
  }
  return [...files];
}

/** The files in full if they fit. Otherwise all that was changed in them, and then as much of them as fits. */
export async function showFiles(repository: Repository, globs: string[], request: ChangeRequest): Promise<ShownChange> {
  const { from, to, roomBytes } = request;
  const files = await artifactFiles(repository, to, globs);
  if (files.length === 0) return { text: `No file matches ${globs.join(', ')}.` };
  if (files.reduce((bytes, { size, path }) => bytes + size + path.length, 0) <= roomBytes) {
    const text = await shareOut(repository, files, Infinity);
    if (jsonBytes(text) <= roomBytes) return { text };
  }
  const paths = new Set([...(await artifactFiles(repository, from, globs)), ...files].map(({ path }) => path));
  const change = await showChange(repository, { ...request, includes: (path) => paths.has(path) });
  const more = files.length - MAX_ABRIDGED_FILES;
  const text = joined([
    await shareOut(repository, files.slice(0, MAX_ABRIDGED_FILES), roomBytes - jsonBytes(change.text)),
    more > 0 && `${more} more files match ${globs.join(', ')}.`,
    `This is how the files differ from where the work began:\n${change.text}`,
  ]);
  return { ...change, text };
}

async function shareOut(repository: Repository, files: TreeFile[], roomBytes: number): Promise<string> {
  const texts: string[] = [];
  for (const file of files) {
    const raw = await repository.readRaw(file, Math.max(0, roomBytes));
    const text = isBinary(file, raw) ? '[Binary data.]' : visible(raw.slice(0, Math.max(0, roomBytes) + 1));
    texts.push(file.mode === MODE.symlink ? `[A symlink to ${text}]` : text);
  }
  const shares = fairShares(texts.map(jsonBytes), roomBytes);
  const shown = texts.map((text, index) => {
    const share = shares[index] ?? 0;
    const part = share < jsonBytes(text) ? clip(text, share) + CUT_NOTE : text;
    return fence('artifact', `${visiblePath(files[index]?.path ?? '')}:\n${part}`);
  });
  return joined(shown);
}
