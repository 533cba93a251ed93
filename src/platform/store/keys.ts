import type { BlobHash } from '../../domain/common/hashes.js';

const episode = (id: string) => `episodes/${id}`;
const rounds = (id: string) => `${episode(id)}/rounds`;

/** The layout of the store. */
export const keys = {
  blob: (hash: BlobHash) => `blobs/${hash.slice(7, 9)}/${hash.slice(9)}`,
  episodes: 'episodes',
  episode,
  /** The latest `Status`. */
  status: (id: string) => `${episode(id)}/status.json`,
  /** Which run of the workflow froze the episode, and the hash of its `FrozenConfig`. */
  origin: (id: string) => `${episode(id)}/origin.json`,
  /** What an ended episode goes on from when it is extended. */
  ending: (id: string) => `${episode(id)}/ending.json`,
  rounds,
  /** A folder of readable files: `round.json`, `state.json`, `state.md` and the reports. */
  round: (id: string, round: number) => `${rounds(id)}/${String(round).padStart(4, '0')}`,
  /** The finding on a tree that was verified before. */
  verified: (id: string, tree: string) => `${episode(id)}/verified/${tree}.json`,
  /** What activities stored before they returned, for their retries to find. */
  results: (id: string) => `${episode(id)}/results`,
  /** Git objects on their way between hosts. */
  packs: (id: string) => `${episode(id)}/packs`,
};
