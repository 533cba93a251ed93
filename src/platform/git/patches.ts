/** A change, file by file. Here all content is text, whatever its bytes or attributes say. */
import type { TreeHash } from '../../domain/common/hashes.js';
import { checked } from './bare.js';
import type { Objects } from './objects.js';
import { fieldsOf } from './run.js';
import { MODE } from './tree.js';

const NEWLINE = 0x0a;

export interface FileVersion {
  path: string;
  mode: string;
  oid: string;
}

/** A renamed file has two paths. */
export interface FilePair {
  before?: FileVersion;
  after?: FileVersion;
}

export interface PatchLimits {
  contextLines: number;
  /** Reading stops soon after this many. */
  maxBytes: number;
}

export async function pairFiles(objects: Objects, from: TreeHash, to: TreeHash): Promise<FilePair[]> {
  await objects.fetch(from, to);
  const fields = fieldsOf(await objects.git(['diff-tree', '-r', '-z', '-M', checked(from), checked(to)])).reverse();
  const pairs: FilePair[] = [];
  for (let entry = fields.pop(); entry; entry = fields.pop()) {
    const [oldMode = '', mode = '', oldOid = '', oid = '', status = ''] = entry.slice(1).split(' ');
    const oldPath = fields.pop() ?? '';
    const path = status.startsWith('R') ? (fields.pop() ?? '') : oldPath;
    pairs.push({
      before: status === 'A' ? undefined : { path: oldPath, mode: oldMode, oid: oldOid },
      after: status === 'D' ? undefined : { path, mode, oid },
    });
  }
  return pairs;
}

async function readBlob(objects: Objects, { mode, oid }: FileVersion, maxBytes: number): Promise<Buffer> {
  if (mode === MODE.submodule) return Buffer.alloc(0);
  return objects.git(['cat-file', 'blob', checked(oid)], { maxOutputBytes: maxBytes });
}

/** Raw text: one character for each byte. A submodule has none. */
export async function readRaw(objects: Objects, file: FileVersion, maxBytes: number): Promise<string> {
  return (await readBlob(objects, file, maxBytes)).toString('latin1');
}

/** Byte by byte, since `replace` takes gigabytes for a file of a hundred million lines. */
function marked(content: Buffer, mark: string): string {
  const output = Buffer.allocUnsafe(2 * content.length);
  const markByte = mark.charCodeAt(0);
  let length = 0;
  for (let index = 0; index < content.length; index++) {
    if (index === 0 || content[index - 1] === NEWLINE) output[length++] = markByte;
    output[length++] = content[index] as number;
  }
  return output.toString('latin1', 0, length);
}

/** The lines of a unified diff below its header, as raw text. Each starts with a mark, so none can pass for a header. */
export async function readHunks(objects: Objects, pair: FilePair, { contextLines, maxBytes }: PatchLimits) {
  const [before, after] = [pair.before, pair.after].map((file) => (file?.mode === MODE.submodule ? undefined : file));
  const only = after ?? before;
  if (!only || before?.oid === after?.oid) return '';
  if (!before || !after) return marked(await readBlob(objects, only, maxBytes), after ? '+' : '-');
  const args = ['diff', '--text', `--unified=${contextLines}`, checked(before.oid), checked(after.oid)];
  // The header, which is dropped, must not count towards the limit.
  const patch = (await objects.git(args, { maxOutputBytes: maxBytes + 1000 })).toString('latin1');
  return patch.slice(patch.indexOf('\n@@') + 1);
}
