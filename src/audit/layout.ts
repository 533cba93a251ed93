import { z } from 'zod';
import type { CommitHash } from '../domain/common/hashes.js';
import type { WorkflowRun } from '../domain/control/progress.js';
import { episodeId } from '../domain/spec/spec.js';

/** An export has thousands of small files, and each spends most of its time waiting. */
export const FILES_AT_ONCE = 16;

/** Workflow ids hold names that models chose. */
const fileName = (text: string) => encodeURIComponent(text).replaceAll('%2F', '+');

/** The files of an export. Its blobs are laid out as in the store. */
export const paths = {
  manifest: 'manifest.json',
  sums: 'SHA256SUMS',
  bundle: 'commits.bundle',
  histories: 'histories',
  history: ({ workflowId, runId }: WorkflowRun): string =>
    `${paths.histories}/${fileName(`${workflowId}.${runId}`)}.json`,
  round: (round: number) => `rounds/${fileName(String(round).padStart(4, '0'))}.json`,
  record: (commit: CommitHash) => `records/${commit}.json`,
};

export const manifestSchema = z.object({
  format: z.int(),
  /** The version of Pawl that made the export. */
  pawl: z.string(),
  id: episodeId,
  /** The run that started the episode, and each that went on with it from the store. */
  runs: z.array(z.string()).min(1),
  /** The tip of the branch. */
  head: z.string().regex(/^[0-9a-f]{40}$/),
});

export type Manifest = z.output<typeof manifestSchema>;
