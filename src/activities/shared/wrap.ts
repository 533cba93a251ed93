import { statfs } from 'node:fs/promises';
import { ApplicationFailure, Context } from '@temporalio/activity';
import { BadInput } from '../../domain/common/errors.js';

/** A cancellation arrives with the answer to a heartbeat, so this bounds how long `stop` takes. */
const HEARTBEAT_MS = 500;
const MIN_FREE_MIB = 64;

type Activity = (input: never) => Promise<unknown>;

/** Heartbeats come from a timer, so a silent command or a model that thinks for minutes is never taken for dead. */
function wrap(activity: Activity): Activity {
  return async (input) => {
    const context = Context.current();
    const timer = setInterval(() => context.heartbeat(), HEARTBEAT_MS);
    try {
      return await activity(input);
    } catch (error) {
      if (context.cancellationSignal.aborted) await context.cancelled;
      throw error instanceof BadInput ? ApplicationFailure.nonRetryable(error.message, error.name) : error;
    } finally {
      clearInterval(timer);
    }
  };
}

export function wrapAll<All extends Record<string, Activity>>(activities: All): All {
  return Object.fromEntries(Object.entries(activities).map(([name, activity]) => [name, wrap(activity)])) as All;
}

export function cancellation(): AbortSignal {
  return Context.current().cancellationSignal;
}

/** On a full disk a command fails through no fault of its own, so its result must not reach a model or a record. */
export async function withDiskRoom<T>(folder: string, work: () => Promise<T>): Promise<T> {
  const check = async () => {
    const { bavail, bsize } = await statfs(folder);
    if (bavail * bsize >= MIN_FREE_MIB * 2 ** 20) return;
    const message = `The disk that holds ${folder} is full. Free some space, and the episode goes on by itself.`;
    throw ApplicationFailure.nonRetryable(message, 'DiskFull');
  };
  await check();
  const result = await work();
  await check();
  return result;
}
