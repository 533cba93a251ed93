import { randomUUID } from 'node:crypto';
import type { StagePlan } from '../domain/charter.js';
import { repeat } from '../domain/confirmation.js';
import type { Work } from '../domain/frozen.js';
import type { TreeHash } from '../domain/hashes.js';
import { planVerifier } from '../domain/plan.js';
import type { VerifierRecord } from '../domain/record.js';
import type { Stage } from '../domain/stages/index.js';
import { type RunStage, runStages, stageResult } from '../domain/verification.js';
import { parseSpec } from '../spec/index.js';
import { runStage } from '../verifiers/index.js';
import { freezeSite, freezeWork } from './freeze.js';
import type { Host } from './host.js';

export interface LocalRun {
  /** How many times to run the scoring stage. */
  repeat?: number;
  baseline?: VerifierRecord;
  incumbent?: VerifierRecord;
  signal: AbortSignal;
}

/** Verifies a tree in this process, with no server. Stages that need a model or a person are not run. */
export async function verifyTreeHere(
  host: Host,
  work: Work,
  tree: TreeHash,
  options: LocalRun,
): Promise<VerifierRecord> {
  const { baseline, incumbent, signal } = options;
  const plan = planVerifier('verifier', work.verifier, work.spec);
  const run: RunStage = async (index) => {
    const stage = work.verifier.stages[index] as Stage;
    if (stage.kind === 'review' || stage.kind === 'human') {
      const needs = stage.kind === 'review' ? 'a model' : 'a person';
      return stageResult(plan.stages[index] as StagePlan, 'not-run', `Not run: it needs ${needs}.`);
    }
    const earlier = { baseline: baseline?.stages[index], incumbent: incumbent?.stages[index] };
    return runStage(host, work, { stage, tree, ...earlier, signal });
  };
  return repeat(plan, await runStages(plan, tree, run), options.repeat ?? 1, run);
}

/** Verifies a commit of the user's repository by a spec, and leaves no episode behind. */
export async function verifyHere(
  host: Host,
  input: unknown,
  { ref, ...options }: LocalRun & { ref?: string },
): Promise<{ record: VerifierRecord; protected: string[]; notices: string[] }> {
  const parsed = await parseSpec(input);
  const id = `verify-${randomUUID()}`;
  try {
    const { site, notices } = await freezeSite(host, id, { ...parsed, ref: ref ?? parsed.ref }, options.signal);
    const { work, notices: ofSetup } = await freezeWork(host, site, options.signal);
    const record = await verifyTreeHere(host, work, work.base.tree, options);
    return { record, protected: work.protection.description, notices: [...notices, ...ofSetup] };
  } finally {
    await host.workspaces.discard(id);
  }
}
