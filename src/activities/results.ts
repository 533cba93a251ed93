import { addAbortListener } from 'node:events';
import { Context } from '@temporalio/activity';
import { hashOf } from '../store/blobs.js';
import { keys } from '../store/keys.js';
import { getJson, type Store } from '../store/store.js';

/** How long work outlives an attempt that timed out. Less than another worker waits for a working copy. */
const RETRY_WAIT_MS = 5000;

type Work<T> = (signal: AbortSignal) => Promise<T>;

interface Run {
  result: Promise<unknown>;
  controller: AbortController;
  /** The latest attempt that waits for it. */
  attempt: Context;
}

/** Where a call's result is kept: under its episode, agent and step, and bound to the rest of its input. */
export function resultKey(agent: string, step: number, input: object): string {
  const [id = '', ...path] = agent.split('/');
  return `${keys.results(id)}/${path.join('+')}+${step}+${hashOf(JSON.stringify(input)).slice(-16)}`;
}

/** An activity stores its result here before it returns, and its retry looks here first. */
export class Results {
  private readonly running = new Map<string, Run>();
  /** Results that could not be stored, as on a full disk. They may have been paid for. */
  private readonly unsaved = new Map<string, unknown>();

  constructor(private readonly store: Store) {}

  /**
   * Does the work unless an earlier attempt left a result worth keeping, or is still at it. The server gives up on a
   * healthy attempt if it was down or the worker was starved, so that alone does not abort the work.
   */
  async once<T>(key: string, work: Work<T>, keep: (result: T) => boolean = () => true): Promise<T> {
    const attempt = Context.current();
    const earlier = this.running.get(key);
    const run =
      earlier && !earlier.controller.signal.aborted
        ? Object.assign(earlier, { attempt })
        : this.start(key, attempt, async (signal) => {
            await Promise.allSettled([earlier?.result]);
            return this.obtain(key, () => work(signal), keep);
          });
    const abort = () => run.attempt === attempt && run.controller.abort(attempt.cancellationSignal.reason);
    const listener = addAbortListener(attempt.cancellationSignal, () => {
      const { timedOut, notFound } = attempt.cancellationDetails ?? {};
      if (timedOut || notFound) setTimeout(abort, RETRY_WAIT_MS).unref();
      else abort();
    });
    return (await run.result.finally(() => listener[Symbol.dispose]())) as T;
  }

  private start(key: string, attempt: Context, work: Work<unknown>): Run {
    const controller = new AbortController();
    const result = work(controller.signal).finally(() => this.running.get(key) === run && this.running.delete(key));
    const run: Run = { result, controller, attempt };
    this.running.set(key, run);
    return run;
  }

  private async obtain<T>(key: string, work: () => Promise<T>, keep: (result: T) => boolean): Promise<T> {
    const stored = await getJson<T>(this.store, key);
    if (stored !== undefined) return stored;
    const result = (this.unsaved.get(key) as T | undefined) ?? (await work());
    if (keep(result)) {
      this.unsaved.set(key, result);
      await this.store.put(key, JSON.stringify(result));
      this.unsaved.delete(key);
    }
    return result;
  }
}
