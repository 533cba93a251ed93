import {
  ActivityCancellationType,
  ActivityFailure,
  type ActivityOptions,
  proxyActivities,
  TimeoutFailure,
  workflowInfo,
} from '@temporalio/workflow';
import type { Activities } from '../../activities/index.js';
import { oneLine } from '../../domain/common/text.js';
import { TASK_QUEUE } from '../../domain/control/temporal.js';

/** A worker answers its own queue at once, since commands wait their turn inside the activity. */
const HOST_IS_GONE_MS = 8000;

/** Activities, with a summary for the timeline. Commands have their own time-outs; a dead worker shows by its silence. */
export function activities(summary: string, options?: Partial<ActivityOptions>): Activities {
  return proxyActivities<Activities>({
    summary: oneLine(summary, 160),
    startToCloseTimeout: '365 days',
    heartbeatTimeout: '5s',
    cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    retry: { initialInterval: '100ms', maximumAttempts: 4 },
    ...options,
  });
}

export function timeoutOf(error: unknown): TimeoutFailure['timeoutType'] {
  return error instanceof ActivityFailure && error.cause instanceof TimeoutFailure
    ? error.cause.timeoutType
    : undefined;
}

/** Options that send an activity to one host, and fail it if that host is gone. */
export function onHost(host: string): Partial<ActivityOptions> {
  return host === TASK_QUEUE ? {} : { taskQueue: host, scheduleToStartTimeout: HOST_IS_GONE_MS };
}

/** Keeps calls on the host that took the first of them, and moves on to any other when that one is gone. */
export class Affinity {
  constructor(
    public host?: string,
    private readonly pool?: string,
  ) {}

  async call<T extends { host: string }>(summary: string, work: (on: Activities) => Promise<T>): Promise<T> {
    const anywhere = () => work(activities(summary, { taskQueue: this.pool }));
    const result =
      this.host === undefined || this.host === TASK_QUEUE
        ? await anywhere()
        : await work(activities(summary, onHost(this.host))).catch((error) => {
            if (timeoutOf(error) !== 'SCHEDULE_TO_START') throw error;
            return anywhere();
          });
    this.host = result.host;
    return result;
  }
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
export async function releaseCopies(id: string, hosts: string[]): Promise<void> {
  await Promise.allSettled(
    [...new Set(hosts)].map((host) => activities('free the disk', onHost(host)).releaseCopies({ id })),
  );
}
