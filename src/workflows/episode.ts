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
import {
  type Course,
  isExtension,
  isUnderway,
  limitsOf,
  newCourse,
  notice,
  restMs,
  type Underway,
  whatNext,
} from '../domain/course.js';
import { addSpend } from '../domain/money.js';
import type { Status, StopReason } from '../domain/status.js';
import { WORKFLOW_TASK_TIMEOUT } from '../domain/temporal.js';
import { plural } from '../domain/text.js';
import { activities, historyIsLong } from './calls.js';
import { Helm } from './helm.js';
import { round } from './round.js';
import { extendEpisode, startEpisode, verifyAside } from './start.js';
import { isBadInput } from './steering.js';

/** `input` is a spec, or `{extend}` to continue an ended episode. Only continue-as-new passes `carried`. */
export function episode(input: unknown, carried?: Course): Promise<Status> {
  const { cancelRequested } = CancellationScope.current();
  return CancellationScope.nonCancellable(async () => {
    const { firstExecutionRunId, continuedFromExecutionRunId } = workflowInfo();
    const resumed = continuedFromExecutionRunId ? carried : undefined;
    const helm = new Helm(resumed ?? newCourse(firstExecutionRunId, Date.now()));
    const { course, steering } = helm;
    cancelRequested.catch(() => {
      course.stopped = true;
      helm.refresh();
    });

    try {
      steering.failsOnBadInput = true;
      if (resumed) helm.listen();
      else if (isExtension(input)) await extendEpisode(helm, input.extend);
      else await startEpisode(helm, input);
      steering.failsOnBadInput = false;
      return await helm.end({ stopReason: isUnderway(course) ? await runRounds(helm, course) : 'stopped' });
    } catch (error) {
      // Any other error is a bug. It fails the workflow task, so a mended worker goes on from here.
      if (error instanceof ContinueAsNew || !(error instanceof TemporalFailure)) throw error;
      const failure = { message: rootCause(error) ?? error.message, badInput: isBadInput(error) };
      await helm.end({ error: failure });
      throw ApplicationFailure.nonRetryable(failure.message, failure.badInput ? 'BadInput' : 'EpisodeFailed');
    }
  });
}

async function runRounds(helm: Helm, course: Underway): Promise<StopReason> {
  for (;;) {
    await applyAmendments(helm, course);
    helm.refresh();
    if (historyIsLong() && !course.stopped) {
      await helm.drain();
      await makeContinueAsNewFunc<typeof episode>({ workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT })(null, course);
    }

    const next = whatNext(course, Date.now());
    if (next.do === 'end') {
      await runFinalCheck(helm, course);
      // A signal may have come meanwhile.
      if (course.amendments.length === 0 && whatNext(course, Date.now()).do === 'end') return next.reason;
    } else if (next.do === 'await-grades' || course.paused) {
      await awaitSignal(helm, course);
    } else if (next.do === 'grace') {
      const nowMs = helm.steering.now();
      course.grace = {
        askedAtMs: nowMs,
        ...course.grace,
        cause: next.cause,
        deadlineMs: course.grace?.deadlineMs ?? nowMs + next.lengthMs,
      };
      const { grace } = course;
      grace.done = await runRound(helm, course);
    } else {
      await runRound(helm, course);
      await restIfIdle(helm, course);
    }
  }
}

/** False if a rejection cut the round short. */
async function runRound(helm: Helm, course: Underway): Promise<boolean> {
  const { charter, budget } = course.terms;
  const { state, round: before, baseline, incumbent, noisy, head } = course.standing;
  const { rounds } = limitsOf(budget, course);
  const grace = course.grace?.deadlineMs !== undefined;
  const result = await helm.overseeRound(() =>
    helm.steering.runChild(round, {
      workflowId: `${helm.id}/round-${before + 1}`,
      summary: `round ${before + 1}${grace ? ' (grace)' : ''}`,
      hearsMessages: true,
      input: {
        charter,
        standing: { state, round: before, baseline, incumbent, noisy },
        spentUsd: course.spend.usd,
        grace,
        roundsLeft: rounds === null ? null : rounds - before,
      },
    }),
  );
  course.spend = addSpend(course.spend, result.spend);
  course.standing = result.standing ?? course.standing;
  course.inbox = course.inbox.filter(({ number }) => !result.messages.includes(number));
  if (result.rejection) notice(course, result.rejection);
  course.brokeAtUsd = result.brokeAtUsd;
  course.idleRounds = result.idle ? course.idleRounds + 1 : 0;
  if (course.standing.head !== head) helm.courier.announce('promotion');
  if (result.ending.kind === 'rejected' && !result.standing) {
    throw ApplicationFailure.nonRetryable(`The orchestrator cannot be called. ${result.ending.reason}`);
  }
  return !helm.steering.control.discard;
}

async function applyAmendments(helm: Helm, course: Underway): Promise<void> {
  const { frozen } = course.terms.charter;
  for (let amendment = course.amendments[0]; amendment; amendment = course.amendments[0]) {
    const { standing } = course;
    const input = { frozen, standing, amendment, timeMs: Date.now() };
    course.standing = await helm.steering.insist(() => activities(`${input.amendment.kind}, by the user`).amend(input));
    if (course.standing.head !== standing.head)
      helm.courier.announce(amendment.kind === 'reject' ? 'rejection' : 'promotion');
    // A promotion that slipped in before the rejection stands on what was rejected, so it goes first.
    const slippedIn = amendment.kind === 'reject' && amendment.candidate !== standing.incumbent?.candidate;
    if (!slippedIn || course.standing.rejectable === 0) course.amendments.shift();
  }
}

async function awaitSignal({ steering }: Helm, course: Underway): Promise<void> {
  const { length } = course.standing.awaiting;
  if (!course.paused)
    steering.setWait({ reason: `A person's grade is needed for ${plural(length, 'candidate')}.`, forModel: false });
  const { signals } = course;
  await condition(() => course.signals !== signals || course.stopped);
  steering.setWait(undefined);
}

async function restIfIdle({ steering }: Helm, course: Underway): Promise<void> {
  const ms = Math.min(restMs(course), limitsOf(course.terms.budget, course).timeMs - steering.now());
  if (ms <= 0 || course.amendments.length > 0 || whatNext(course, Date.now()).do !== 'round') return;
  const { signals } = course;
  const reason = `The last ${course.idleRounds} rounds built nothing new, so the next one waits a while.`;
  await steering.sleep({ reason, forModel: false }, ms, () => course.signals !== signals || course.stopped);
  steering.setWait(undefined);
}

async function runFinalCheck(helm: Helm, course: Underway): Promise<void> {
  const { finalCheck: plan } = course.terms.charter;
  const tree = course.standing.incumbent?.record.tree;
  const { baseline, result } = course.finalCheck ?? {};
  if (!plan || !baseline || !tree || result?.tree === tree) return;
  const checked =
    tree === baseline.tree
      ? { record: baseline, finished: true }
      : await verifyAside(helm, 'result-final-check', { plan, tree, purpose: 'result', baseline });
  course.finalCheck = { baseline, result: checked.finished ? checked.record : undefined };
  if (!checked.finished) notice(course, 'The final check was cut short, so the result has not been checked by it.');
}
