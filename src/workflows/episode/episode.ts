import {
  ApplicationFailure,
  CancellationScope,
  ContinueAsNew,
  condition,
  makeContinueAsNewFunc,
  rootCause,
  TemporalFailure,
  workflowInfo,
} from '@temporalio/workflow';
import { addSpend } from '../../domain/budget/money.js';
import { plural } from '../../domain/common/text.js';
import {
  type Episode,
  hasStarted,
  isExtension,
  limitsOf,
  newEpisode,
  notice,
  restMs,
  type StartedEpisode,
  whatNext,
} from '../../domain/control/episode.js';
import type { Status, StopReason } from '../../domain/control/status.js';
import { WORKFLOW_TASK_TIMEOUT } from '../../domain/control/temporal.js';
import { round } from '../round/round.js';
import { activities, historyIsLong } from '../shared/activities.js';
import { isBadInput } from '../shared/steering.js';
import { Helm } from './helm.js';
import { extendEpisode, startEpisode, verifyAside } from './start.js';

/** `input` is a spec, or `{extend}` to continue an ended episode. Only continue-as-new passes `carried`. */
export function episode(input: unknown, carried?: Episode): Promise<Status> {
  const { cancelRequested } = CancellationScope.current();
  return CancellationScope.nonCancellable(async () => {
    const { firstExecutionRunId, continuedFromExecutionRunId } = workflowInfo();
    const resumed = continuedFromExecutionRunId ? carried : undefined;
    const helm = new Helm(resumed ?? newEpisode(firstExecutionRunId, Date.now()));
    const { episode, steering } = helm;
    cancelRequested.catch(() => {
      episode.stopped = true;
      helm.refresh();
    });

    try {
      steering.failsOnBadInput = true;
      if (resumed) helm.listen();
      else if (isExtension(input)) await extendEpisode(helm, input.extend);
      else await startEpisode(helm, input);
      steering.failsOnBadInput = false;
      return await helm.end({ stopReason: hasStarted(episode) ? await runRounds(helm, episode) : 'stopped' });
    } catch (error) {
      // Any other error is a bug. It fails the workflow task, so a mended worker goes on from here.
      if (error instanceof ContinueAsNew || !(error instanceof TemporalFailure)) throw error;
      const failure = { message: rootCause(error) ?? error.message, badInput: isBadInput(error) };
      await helm.end({ error: failure });
      throw ApplicationFailure.nonRetryable(failure.message, failure.badInput ? 'BadInput' : 'EpisodeFailed');
    }
  });
}

async function runRounds(helm: Helm, episode: StartedEpisode): Promise<StopReason> {
  for (;;) {
    await applyAmendments(helm, episode);
    helm.refresh();
    if (historyIsLong() && !episode.stopped) {
      await helm.drain();
      await makeContinueAsNewFunc<(input: unknown, carried: Episode) => Promise<Status>>({
        workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT,
      })(null, episode);
    }

    const next = whatNext(episode, Date.now());
    if (next.do === 'end') {
      await runFinalCheck(helm, episode);
      // A signal may have come meanwhile.
      if (episode.amendments.length === 0 && whatNext(episode, Date.now()).do === 'end') return next.reason;
    } else if (next.do === 'await-grades' || episode.paused) {
      await awaitSignal(helm, episode);
    } else if (next.do === 'grace') {
      const nowMs = helm.steering.now();
      episode.grace = {
        askedAtMs: nowMs,
        ...episode.grace,
        cause: next.cause,
        deadlineMs: episode.grace?.deadlineMs ?? nowMs + next.lengthMs,
      };
      const { grace } = episode;
      grace.done = await runRound(helm, episode);
    } else {
      await runRound(helm, episode);
      await restIfIdle(helm, episode);
    }
  }
}

/** False if a rejection cut the round short. */
async function runRound(helm: Helm, episode: StartedEpisode): Promise<boolean> {
  const { config, budget } = episode.terms;
  const { state, round: before, baseline, incumbent, noisy, head } = episode.standing;
  const { rounds } = limitsOf(budget, episode);
  const grace = episode.grace?.deadlineMs !== undefined;
  const result = await helm.overseeRound(() =>
    helm.steering.runChild(round, {
      workflowId: `${helm.id}/round-${before + 1}`,
      summary: `round ${before + 1}${grace ? ' (grace)' : ''}`,
      hearsMessages: true,
      input: {
        config,
        standing: { state, round: before, baseline, incumbent, noisy },
        spentUsd: episode.spend.usd,
        grace,
        roundsLeft: rounds === null ? null : rounds - before,
      },
    }),
  );
  episode.spend = addSpend(episode.spend, result.spend);
  episode.standing = result.standing ?? episode.standing;
  episode.inbox = episode.inbox.filter(({ number }) => !result.messages.includes(number));
  if (result.rejection) notice(episode, result.rejection);
  episode.brokeAtUsd = result.brokeAtUsd;
  episode.idleRounds = result.idle ? episode.idleRounds + 1 : 0;
  if (episode.standing.head !== head) helm.courier.announce('promotion');
  if (result.ending.kind === 'rejected' && !result.standing) {
    throw ApplicationFailure.nonRetryable(`The orchestrator cannot be called. ${result.ending.reason}`);
  }
  return !helm.steering.control.discard;
}

async function applyAmendments(helm: Helm, episode: StartedEpisode): Promise<void> {
  const { frozen } = episode.terms.config;
  for (let amendment = episode.amendments[0]; amendment; amendment = episode.amendments[0]) {
    const { standing } = episode;
    const input = { frozen, standing, amendment, timeMs: Date.now() };
    episode.standing = await helm.steering.insist(() =>
      activities(`${input.amendment.kind}, by the user`).amend(input),
    );
    if (episode.standing.head !== standing.head)
      helm.courier.announce(amendment.kind === 'reject' ? 'rejection' : 'promotion');
    // A promotion that slipped in before the rejection stands on what was rejected, so it goes first.
    const slippedIn = amendment.kind === 'reject' && amendment.candidate !== standing.incumbent?.candidate;
    if (!slippedIn || episode.standing.rejectable === 0) episode.amendments.shift();
  }
}

async function awaitSignal({ steering }: Helm, episode: StartedEpisode): Promise<void> {
  const { length } = episode.standing.awaiting;
  if (!episode.paused)
    steering.setWait({ reason: `A person's grade is needed for ${plural(length, 'candidate')}.`, forModel: false });
  const { signals } = episode;
  await condition(() => episode.signals !== signals || episode.stopped);
  steering.setWait(undefined);
}

async function restIfIdle({ steering }: Helm, episode: StartedEpisode): Promise<void> {
  const ms = Math.min(restMs(episode), limitsOf(episode.terms.budget, episode).timeMs - steering.now());
  if (ms <= 0 || episode.amendments.length > 0 || whatNext(episode, Date.now()).do !== 'round') return;
  const { signals } = episode;
  const reason = `The last ${episode.idleRounds} rounds built nothing new, so the next one waits a while.`;
  await steering.sleep({ reason, forModel: false }, ms, () => episode.signals !== signals || episode.stopped);
  steering.setWait(undefined);
}

async function runFinalCheck(helm: Helm, episode: StartedEpisode): Promise<void> {
  const { finalCheck: plan } = episode.terms.config;
  const tree = episode.standing.incumbent?.record.tree;
  const { baseline, result } = episode.finalCheck ?? {};
  if (!plan || !baseline || !tree || result?.tree === tree) return;
  const checked =
    tree === baseline.tree
      ? { record: baseline, finished: true }
      : await verifyAside(helm, 'result-final-check', { plan, tree, purpose: 'result', baseline });
  episode.finalCheck = { baseline, result: checked.finished ? checked.record : undefined };
  if (!checked.finished) notice(episode, 'The final check was cut short, so the result has not been checked by it.');
}
