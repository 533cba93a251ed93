/** How a change is shown to a model that judges it: all of its code, and of its bulk what there is room for. */
import type { TreeHash } from '../../../domain/common/hashes.js';
import { clip, clipMiddle, fence, jsonBytes, plural } from '../../../domain/common/text.js';
import { usefulTokens } from '../../../domain/search/conversation.js';
import type { Role } from '../../../domain/spec/config.js';
import { fixedBytesOf } from '../../../domain/spec/summarize.js';
import { type FilePair, type FileVersion, MODE, type Repository } from '../../../platform/git/index.js';
import { listOf } from '../../../verifiers/wording.js';
import { MAX_HANDED_BYTES, portionBytes } from '../attachments.js';
import { codeIn, hostsIn, isBinary, isBulk, isProgram } from './bulk.js';
import { visible, visiblePath } from './visible.js';

export interface ChangeRequest {
  from: TreeHash;
  to: TreeHash;
  roomBytes: number;
  /** Which files count. Default: all. */
  includes?: (path: string) => boolean;
}

export interface ShownChange {
  text: string;
  /** If code had to be cut: why, in words for the builder. */
  excess?: string;
}

interface Section {
  path: string;
  heading: string;
  /** What must be shown. */
  code: string;
  /** What is shown as far as there is room. */
  bulk?: { start: string; isWhole: boolean };
}

const CUT_NOTE = '[Not shown in full. Read it in your copy, and distrust code that runs it.]';
const KINDS: Record<string, string> = {
  [MODE.file]: 'plain file',
  [MODE.executable]: 'executable',
  [MODE.symlink]: 'symlink',
  [MODE.submodule]: 'submodule',
};

/** Three quarters of what a conversation may hold, at two bytes a token. The rest is for the brief and the model's work. */
export function judgingRoomBytes(role: Role): number {
  return Math.max(
    portionBytes(role, MAX_HANDED_BYTES),
    Math.floor(usefulTokens(role.model) * 1.5) - fixedBytesOf(role),
  );
}

export async function showChange(repository: Repository, request: ChangeRequest): Promise<ShownChange> {
  const { from, to, roomBytes, includes = () => true } = request;
  const pairs = (await repository.pairFiles(from, to)).filter(({ before, after }) =>
    [before, after].some((file) => file && includes(file.path)),
  );
  const hasRoom = (sections: Section[]) => sum(sections.map(neededBytes)) <= roomBytes;
  let sections = await readSections(repository, pairs, request, 3);
  if (!hasRoom(sections)) sections = await readSections(repository, pairs, request, 0);
  sections.sort((a, b) => Number(a.bulk !== undefined) - Number(b.bulk !== undefined));
  if (hasRoom(sections)) return { text: fence('change', whole(sections, roomBytes) || 'No file differs.') };

  const largest = sections.toSorted((a, b) => b.code.length - a.code.length).map(({ path }) => visiblePath(path));
  return {
    text: fence('change', abridged(sections, roomBytes)),
    excess: `Its code, in ${plural(pairs.length, 'file')}, takes more than the ${Math.floor(roomBytes / 1000)} KB that can be shown. Largest first: ${listOf(largest)}. Leave out generated and compiled files, or make a smaller change.`,
  };
}

/** Equal shares of `room`, where what the small ones leave goes to the large. */
export function fairShares(sizes: number[], room: number): number[] {
  const ascending = sizes.toSorted((a, b) => a - b);
  let left = Math.max(0, room);
  for (const [index, size] of ascending.entries()) {
    const share = Math.floor(left / (sizes.length - index));
    if (size > share) return sizes.map((each) => Math.min(each, share));
    left -= size;
  }
  return sizes;
}

const sum = (numbers: number[]) => numbers.reduce((total, each) => total + each, 0);
const lines = (...parts: string[]) => parts.filter(Boolean).join('\n');
const neededBytes = ({ heading, code, bulk }: Section) =>
  jsonBytes(`${lines(heading, code, bulk ? CUT_NOTE : '')}\n\n`);

function whole(sections: Section[], roomBytes: number): string {
  const sizes = sections.map(({ bulk }) => jsonBytes(bulk?.start ?? ''));
  // Every step of a review pays for it, so bulk does not get all the room that there is.
  const shares = fairShares(sizes, Math.min(MAX_HANDED_BYTES, roomBytes - sum(sections.map(neededBytes))));
  const texts = sections.map(({ heading, code, bulk }, index) => {
    const share = shares[index] ?? 0;
    if (!bulk) return lines(heading, code);
    if (bulk.isWhole && share === sizes[index]) return lines(heading, bulk.start);
    return lines(heading, share > 0 ? clip(bulk.start, share) : '', CUT_NOTE, code);
  });
  return texts.join('\n');
}

function abridged(sections: Section[], roomBytes: number): string {
  const room = roomBytes - sum(sections.map(({ heading }) => jsonBytes(lines(heading, CUT_NOTE))));
  const sizes = sections.map(({ code }) => jsonBytes(code));
  const shares = fairShares(sizes, room);
  const texts = sections.map(({ heading, code, bulk }, index) => {
    const share = shares[index] ?? 0;
    return !bulk && share === sizes[index]
      ? lines(heading, code)
      : lines(heading, share > 0 ? clip(code, share) : '', CUT_NOTE);
  });
  return clipMiddle(texts.join('\n'), roomBytes);
}

async function readSections(repository: Repository, pairs: FilePair[], request: ChangeRequest, contextLines: number) {
  const sections: Section[] = [];
  let bytes = 0;
  for (const pair of pairs) {
    const names = { path: (pair.after ?? pair.before)?.path ?? '', heading: headingOf(pair) };
    // Far beyond the room, reading on would only cost time.
    const isHopeless = bytes > 8 * request.roomBytes;
    const section = { ...names, ...(isHopeless ? unread() : await contentOf(repository, pair, request, contextLines)) };
    sections.push(section);
    bytes += neededBytes(section);
  }
  return sections;
}

const unread = () => ({ code: '', bulk: { start: '', isWhole: false } });

async function contentOf(
  repository: Repository,
  { before, after }: FilePair,
  { roomBytes, includes = () => true }: ChangeRequest,
  contextLines: number,
): Promise<Pick<Section, 'code' | 'bulk'>> {
  const textOf = (raw: string, maxBytes: number) => visible(raw.slice(0, maxBytes + 1)).replace(/\r?\n$/, '');
  const asBulk = (raw: string) => ({ start: textOf(raw, MAX_HANDED_BYTES), isWhole: raw.length <= MAX_HANDED_BYTES });
  const read = (pair: FilePair, maxBytes: number) => repository.readHunks(pair, { contextLines, maxBytes });
  if (!after) return { code: '', bulk: asBulk(await read({ before }, MAX_HANDED_BYTES)) };

  // What was bulk, or did not count, may never have been shown. So it is new when it becomes code.
  const isNew = before && (!includes(before.path) || (isBulk(before) && !isBulk(after)));
  const raw = await read(isNew ? { after } : { before, after }, isBulk(after) ? Infinity : roomBytes);
  if (!isBulk(after) || isProgram(raw)) return { code: textOf(raw, roomBytes) };
  return { code: notableParts(after, raw, roomBytes), bulk: isBinary(after, raw) ? unread().bulk : asBulk(raw) };
}

function notableParts(file: FileVersion, raw: string, roomBytes: number): string {
  const hosts = hostsIn(file, raw, roomBytes);
  const stretches = codeIn(file, raw, roomBytes).map((stretch) => `…${visible(stretch)}…`);
  return lines(
    hosts.length > 0 ? `[It names these hosts: ${hosts.join(', ')}]` : '',
    stretches.length > 0 ? '[These parts of it read like code:]' : '',
    stretches.join('\n'),
  );
}

function headingOf({ before, after }: FilePair): string {
  const [from, to] = [before, after].map((file) => file && visiblePath(file.path));
  const what = !to
    ? `deleted ${from}`
    : !from
      ? `added ${to}`
      : from === to
        ? `modified ${to}`
        : `renamed ${from} to ${to}`;
  const isNotable = after && (after.mode === MODE.symlink || after.mode !== (before?.mode ?? MODE.file));
  return `=== ${what}${isNotable ? ` (${before && before.mode !== after.mode ? 'now ' : ''}${KINDS[after.mode]})` : ''}`;
}
