import {
  ActivityCancellationType,
  ActivityFailure,
  type ActivityOptions,
  ApplicationFailure,
  proxyActivities,
  TimeoutFailure,
  workflowInfo,
} from '@temporalio/workflow';
import type { Activities } from '../../activities/index.js';
import { oneLine } from '../../domain/common/text.js';
import { ACTIVITY_RETRY, HEARTBEAT, WORKER_DIED } from '../../domain/control/failure-policy.js';
import { TASK_QUEUE } from '../../domain/control/temporal.js';
import type { Runner } from './runner.js';

/** A worker answers its own queue at once, since commands wait their turn inside the activity. */
const HOST_IS_GONE_MS = 8000;

/** Activities, with a summary for the timeline. Commands have their own time-outs; a dead worker shows by its silence. */
export function activities(summary: string, options?: Partial<ActivityOptions>): Activities {
  return proxyActivities<Activities>({
    summary: oneLine(summary, 160),
    startToCloseTimeout: '365 days',
    heartbeatTimeout: HEARTBEAT.timeoutMs,
    cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    retry: ACTIVITY_RETRY,
    ...options,
  });
}

const causeOf = (error: unknown) => (error instanceof ActivityFailure ? error.cause : undefined);

/** Whether an activity failed because its worker fell silent or died, so that nobody knows how far it got. */
export function isUnanswered(error: unknown): boolean {
  const cause = causeOf(error);
  return cause instanceof TimeoutFailure || (cause instanceof ApplicationFailure && cause.type === WORKER_DIED);
}

export function isBadInput(error: unknown): boolean {
  if (error instanceof ApplicationFailure && error.type === 'BadInput') return true;
  return error instanceof Error && isBadInput(error.cause);
}

/** Options that send an activity to one host, and fail it if that host is gone. */
function onHost(host: string): Partial<ActivityOptions> {
  return host === TASK_QUEUE ? {} : { taskQueue: host, scheduleToStartTimeout: HOST_IS_GONE_MS };
}

/** Makes a call on the `host` that took the one before. With no such host, or once it is gone, any of `pool` takes it. */
export async function callOnHost<T>(
  { host, pool, summary }: { host?: string; pool?: string; summary: string },
  call: (on: Activities) => Promise<T>,
): Promise<T> {
  const anywhere = () => call(activities(summary, { taskQueue: pool }));
  if (host === undefined || host === TASK_QUEUE) return anywhere();
  return call(activities(summary, onHost(host))).catch((error) => {
    const cause = causeOf(error);
    if (cause instanceof TimeoutFailure && cause.timeoutType === 'SCHEDULE_TO_START') return anywhere();
    throw error;
  });
}

/** Far below the server's limits, since a long history is slow to replay after a crash. */
export function historyIsLong(): boolean {
  const { historyLength, historySize, continueAsNewSuggested } = workflowInfo();
  return continueAsNewSuggested || historyLength > 800 || historySize > 4 * 2 ** 20;
}

/** Half of the server's limits of 51,200 events and 50 MiB. */
export function historyIsNearlyFull(): boolean {
  const { historyLength, historySize } = workflowInfo();
  return historyLength > 25_000 || historySize > 25 * 2 ** 20;
}

/** Working copies are only a cache, so one that cannot be removed is left for `pawl gc`. */
export async function releaseCopies(runner: Runner, id: string, hosts: string[]): Promise<void> {
  const release = (host: string) => activities('free the disk', onHost(host)).releaseCopies({ id });
  if (hosts.length > 0) await runner.essential(() => Promise.allSettled([...new Set(hosts)].map(release)));
}
