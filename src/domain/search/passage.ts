import type { BlobHash } from '../common/hashes.js';
import { fence, jsonBytes } from '../common/text.js';

/** Text in the store. `tag` asks for it to be fenced when it is shown to a model. */
export interface StoredText {
  blob: BlobHash;
  bytes: number;
  tag?: string;
}

/** Text on its way to a model: inline if it is short, and by hash if it would swell a history. */
export type Passage = string | StoredText;

export function bytesOf(passages: readonly Passage[]): number {
  return passages.reduce((sum, passage) => sum + (typeof passage === 'string' ? jsonBytes(passage) : passage.bytes), 0);
}

export function fenced(tag: string, passage: Passage): Passage {
  return typeof passage === 'string' ? fence(tag, passage) : { ...passage, tag };
}
