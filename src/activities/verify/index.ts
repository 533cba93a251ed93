import { readFrozen } from '../../archive/documents.js';
import { toPassage } from '../../archive/transcript.js';
import type { BlobHash, TreeHash } from '../../domain/common/hashes.js';
import type { Version } from '../../domain/memory/archive.js';
import type { Passage } from '../../domain/search/passage.js';
import type { FrozenConfig } from '../../domain/spec/config.js';
import type { VerifierPlan } from '../../domain/spec/config-summary.js';
import { type CodeStage, type Stage, traitsOf } from '../../domain/spec/stages/index.js';
import type { StageResult } from '../../domain/verification/record.js';
import { inspectTree, runStage } from '../../verifiers/index.js';
import type { Host } from '../host.js';
import { type Results, resultKey } from '../shared/results.js';
import { findVerified, rejectedAncestor } from '../shared/versions.js';
import { withDiskRoom } from '../shared/wrap.js';
import { briefGrader } from './grader-brief.js';

export interface StageAddress {
  frozen: BlobHash;
  verifier: VerifierPlan['name'];
  index: number;
  tree: TreeHash;
}

export interface Sample extends StageAddress {
  /** The verify workflow, and how many runs it has made. */
  agent: string;
  step: number;
  baseline?: StageResult;
  incumbent?: StageResult;
}

function stageAt(frozen: FrozenConfig, { verifier, index }: StageAddress) {
  return frozen[verifier]?.stages[index];
}

export function verificationActivities(host: Host, results: Results) {
  return {
    /** What is known of a tree without running anything: an earlier version that had it, or a reason to refuse it. */
    async inspect(input: {
      frozen: BlobHash;
      tree: TreeHash;
    }): Promise<{ known?: Version } | { refusal: { summary: string; paths: string[] } }> {
      const frozen = await readFrozen(host.blobs, input.frozen);
      const known = await findVerified(host, frozen.id, input.tree);
      if (known) return { known: { ...known, builtOnRejected: await rejectedAncestor(host, frozen.id, known) } };
      const refusal = await inspectTree(host, frozen, input.tree);
      return refusal ? { refusal } : {};
    },

    /** Safe to retry: each run has a clean checkout, and a finished one is not repeated. */
    runStage(sample: Sample): Promise<StageResult & { host: string }> {
      const { agent, step, tree, baseline, incumbent } = sample;
      return results.once(resultKey(agent, step, sample), async (signal) => {
        const frozen = await readFrozen(host.blobs, sample.frozen);
        const run = { stage: stageAt(frozen, sample) as CodeStage, tree, baseline, incumbent, signal };
        return { ...(await withDiskRoom(host.home, () => runStage(host, frozen, run))), host: host.taskQueue };
      });
    },

    async briefGraders(address: StageAddress): Promise<Passage> {
      const frozen = await readFrozen(host.blobs, address.frozen);
      const stage = traitsOf(stageAt(frozen, address) as Stage);
      return toPassage(host.blobs, await briefGrader(host, frozen, stage, address.tree));
    },
  };
}
