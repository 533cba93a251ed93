import { ApplicationFailure } from '@temporalio/workflow';
import type { VerifierPlan } from '../domain/charter.js';
import { capUsd, isUnderway, notice, reopened, type Terms } from '../domain/course.js';
import { describeOutcome } from '../domain/describe.js';
import type { TreeHash } from '../domain/hashes.js';
import { addSpend } from '../domain/money.js';
import { readSignal } from '../domain/steer.js';
import { activities, releaseCopies } from './calls.js';
import type { Helm } from './helm.js';
import { type VerifyInput, type VerifyResult, verify } from './verify.js';

/** Verifies a tree outside any round, and charges the episode for its graders. */
export async function verifyAside(
  { id, course, steering }: Helm,
  name: string,
  input: { plan: VerifierPlan; tree: TreeHash } & Pick<VerifyInput, 'purpose' | 'baseline'>,
): Promise<VerifyResult> {
  const { charter } = course.terms as Terms;
  const result = await steering.runChild(verify, {
    workflowId: `${id}/round-${course.standing?.round ?? 0}/verify-${name}`,
    summary: input.plan.name === 'finalCheck' ? `final check of the ${input.purpose}` : 'verify the baseline',
    input: { ...input, charter, usd: capUsd(course) - course.spend.usd },
  });
  course.spend = addSpend(course.spend, ...result.graders.map(({ spend }) => spend));
  await releaseCopies(id, result.hosts);
  return result;
}

/** Freezes the spec and verifies the baseline. If it is stopped on the way, the course is left without a standing. */
export async function startEpisode(helm: Helm, input: unknown): Promise<void> {
  const { id, course, steering } = helm;
  helm.doing = 'reading the repository and running its set-up';
  helm.listen();
  const [frozen, searchable] = await Promise.all([
    steering.perform(() => activities('the spec, the base commit and the set-up').freeze({ id, input })),
    steering.perform(() => activities('look for search attributes').hasSearchAttributes()),
  ]);
  helm.doing = '';
  if (!frozen) return;
  Object.assign(course, { terms: frozen.terms, searchable });
  for (const text of frozen.notices) notice(course, text);
  helm.refresh();

  const { charter } = frozen.terms;
  const onBase = (name: string, plan: VerifierPlan) =>
    verifyAside(helm, name, { plan, tree: charter.base.tree, purpose: 'baseline' });
  const baseline = await onBase('baseline', charter.verifier);
  const finalCheck = charter.finalCheck && (await onBase('baseline-final-check', charter.finalCheck));
  if (course.stopped) return;
  course.baseline = baseline.record;
  if (!baseline.finished) {
    throw ApplicationFailure.nonRetryable(
      'The budget cannot pay for grading the baseline. Raise `budget.usd`.',
      'BadInput',
    );
  }
  course.finalCheck = finalCheck && { baseline: finalCheck.record };
  const records = { baseline: baseline.record, finalCheck: finalCheck?.record, agents: baseline.graders };
  const times = { usedMs: steering.now(), timeMs: Date.now() };
  const beginning = { frozen: charter.frozen, runId: course.origin, spend: course.spend, ...records, ...times };
  course.standing = await steering.insist(() =>
    activities(`baseline: ${describeOutcome(baseline.record)}`).begin(beginning),
  );
  course.baseline = undefined;
}

/** Goes on from where an ended episode of the same id stopped, with more budget. */
export async function extendEpisode(helm: Helm, extension: unknown): Promise<void> {
  const { id, course, steering } = helm;
  const ended = await steering.insist(() => activities('reopen the episode').reopen({ id }));
  const next = isUnderway(ended) ? reopened(ended) : ended;
  const signal = readSignal(next, 'extend', extension, { now: Date.now(), ungraded: [] });
  if ('refusal' in signal) throw ApplicationFailure.nonRetryable(signal.refusal, 'BadInput');
  signal.follow();
  Object.assign(course, next);
  helm.listen();
}
