import { ApplicationFailure } from '@temporalio/workflow';
import { addSpend } from '../../domain/budget/money.js';
import type { TreeHash } from '../../domain/common/hashes.js';
import { capUsd, hasStarted, notice, reopened, type Terms } from '../../domain/control/episode.js';
import { readSignal } from '../../domain/control/signal-handlers.js';
import { describeStatus } from '../../domain/memory/describe.js';
import type { VerifierPlan } from '../../domain/spec/config-summary.js';
import { activities, releaseCopies } from '../shared/activities.js';
import { type VerifyInput, type VerifyResult, verify } from '../verify/verify.js';
import type { Helm } from './helm.js';

/** Verifies a tree outside any round, and charges the episode for its graders. */
export async function verifyAside(
  { id, episode, steering }: Helm,
  name: string,
  input: { plan: VerifierPlan; tree: TreeHash } & Pick<VerifyInput, 'purpose' | 'baseline'>,
): Promise<VerifyResult> {
  const { config } = episode.terms as Terms;
  const result = await steering.runChild(verify, {
    workflowId: `${id}/round-${episode.standing?.round ?? 0}/verify-${name}`,
    summary: input.plan.name === 'finalCheck' ? `final check of the ${input.purpose}` : 'verify the baseline',
    input: { ...input, config, usd: capUsd(episode) - episode.spend.usd },
  });
  episode.spend = addSpend(episode.spend, ...result.graders.map(({ spend }) => spend));
  await releaseCopies(id, result.hosts);
  return result;
}

/** Freezes the spec and verifies the baseline. If it is stopped on the way, the episode is left without a standing. */
export async function startEpisode(helm: Helm, input: unknown): Promise<void> {
  const { id, episode, steering } = helm;
  helm.doing = 'reading the repository and running its set-up';
  helm.listen();
  const [frozen, searchable] = await Promise.all([
    steering.perform(() => activities('the spec, the base commit and the set-up').freeze({ id, input })),
    steering.perform(() => activities('look for search attributes').hasSearchAttributes()),
  ]);
  helm.doing = '';
  if (!frozen) return;
  Object.assign(episode, { terms: frozen.terms, searchable });
  for (const text of frozen.notices) notice(episode, text);
  helm.refresh();

  const { config } = frozen.terms;
  const onBase = (name: string, plan: VerifierPlan) =>
    verifyAside(helm, name, { plan, tree: config.base.tree, purpose: 'baseline' });
  const baseline = await onBase('baseline', config.verifier);
  const finalCheck = config.finalCheck && (await onBase('baseline-final-check', config.finalCheck));
  if (episode.stopped) return;
  episode.baseline = baseline.record;
  if (!baseline.finished) {
    throw ApplicationFailure.nonRetryable(
      'The budget cannot pay for grading the baseline. Raise `budget.usd`.',
      'BadInput',
    );
  }
  episode.finalCheck = finalCheck && { baseline: finalCheck.record };
  const records = { baseline: baseline.record, finalCheck: finalCheck?.record, agents: baseline.graders };
  const times = { usedMs: steering.now(), timeMs: Date.now() };
  const beginning = { frozen: config.frozen, runId: episode.origin, spend: episode.spend, ...records, ...times };
  episode.standing = await steering.insist(() =>
    activities(`baseline: ${describeStatus(baseline.record)}`).begin(beginning),
  );
  episode.baseline = undefined;
}

/** Goes on from where an ended episode of the same id stopped, with more budget. */
export async function extendEpisode(helm: Helm, extension: unknown): Promise<void> {
  const { id, episode, steering } = helm;
  const ended = await steering.insist(() => activities('reopen the episode').reopen({ id }));
  const next = hasStarted(ended) ? reopened(ended) : ended;
  const signal = readSignal(next, 'extend', extension, { now: Date.now(), ungraded: [] });
  if ('refusal' in signal) throw ApplicationFailure.nonRetryable(signal.refusal, 'BadInput');
  signal.follow();
  Object.assign(episode, next);
  helm.listen();
}
