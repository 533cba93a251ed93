/** Names a blob in the store. The prefix lets an audit find every blob that a history or another blob names. */
export type BlobHash = `sha256:${string}`;

/** A git object id. */
export type TreeHash = string;
export type CommitHash = string;

export function isBlobHash(text: string): text is BlobHash {
  return /^sha256:[0-9a-f]{64}$/.test(text);
}
