/** A stage that only passes or fails can be as noisy as a score. So a winner's are run again. */
import type { TreeHash } from '../common/hashes.js';
import { plural } from '../common/text.js';
import type { VerifierPlan } from '../spec/config-summary.js';
import type { StageResult, VerifierRecord } from './record.js';
import { leastPairs } from './sign-test.js';
import { type RunStage, recordOf } from './stages.js';

/** A stage's repeats on one tree end once they have taken this long, though never before the second. */
const MAX_REPEAT_MS = 120_000;
const LEAST_REPEATS = 2;
/** One failure of a stage that others pass too may be chance. These many more runs look for a second. */
const RUNS_AFTER_FAILURE = 4;
/** The incumbent must pass this often before failures are put down to the candidate. With fewer, rare flakes would be. */
const INCUMBENT_RUNS = 16;
/** Times 1 / `errorRate`: the runs that show a flake to be gone, however rare it was. */
const RUNS_TO_SHOW_STEADY = 0.6;

/** Runs a stage up to `runs` times, or until it fails. */
async function untilFailure(run: () => Promise<StageResult>, runs: number) {
  let count = 0;
  for (let spentMs = 0; count < runs && (count < LEAST_REPEATS || spentMs < MAX_REPEAT_MS); ) {
    const result = await run();
    count++;
    spentMs += result.durationMs ?? 0;
    if (result.status !== 'passed') return { failure: result, count };
  }
  return { failure: undefined, count };
}

/** The failure that counts against the candidate, if there is one. `other` is the incumbent, or else the baseline. */
async function repeatCheck(plan: VerifierPlan, index: number, tree: TreeHash, other: VerifierRecord, run: RunStage) {
  const ours = () => run(index, tree);
  const theirs = () => run(index, other.tree);
  const repeats = leastPairs(plan.noise.errorRate) - 1;
  const { failure, count } = await untilFailure(ours, repeats);

  const before = other.stages[index]?.status;
  if (before !== 'passed') {
    // Passing it is the candidate's gain, so it has to pass each time. If the baseline can pass too, far more often.
    const wasFlaky = !failure && before === 'failed' && (await theirs()).status === 'passed';
    const runs = Math.ceil(RUNS_TO_SHOW_STEADY / plan.noise.errorRate);
    return wasFlaky ? (await untilFailure(ours, runs)).failure : failure;
  }
  if (!failure || failure.status === 'unscored') return failure;
  const { failure: second } = await untilFailure(ours, repeats - count + RUNS_AFTER_FAILURE);
  if (!second) return undefined;
  const incumbent = await untilFailure(theirs, INCUMBENT_RUNS);
  if (incumbent.failure) return undefined;
  return { ...second, summary: `The incumbent passed ${plural(incumbent.count, 'time')} in a row. ${second.summary}` };
}

/** The record as it is, unless one of its pass-or-fail stages turns out to pass only some of the time. */
export async function repeatChecks(plan: VerifierPlan, record: VerifierRecord, other: VerifierRecord, run: RunStage) {
  for (const [index, { mayVary }] of plan.stages.entries()) {
    if (!mayVary || (index === plan.scoring && plan.objective)) continue;
    const failure = await repeatCheck(plan, index, record.tree, other, run);
    if (failure) return failedAgain(plan, record, index, failure);
  }
  return record;
}

/** A tree that passes only some of the time does not pass. */
export function failedAgain(plan: VerifierPlan, { tree, stages }: VerifierRecord, index: number, failure: StageResult) {
  const summary = `It passed once, but not when it was run again. ${failure.summary}`;
  return recordOf(plan, tree, [...stages.slice(0, index), { ...failure, summary }]);
}
