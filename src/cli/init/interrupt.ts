import { abortOn } from '../../platform/system/stop-signal.js';

export const cancelled = () => new Error('Cancelled. Nothing was written.');

/** Lets `work` clean up after Ctrl-C. Between such steps, a signal has its usual effect. */
export async function untilInterrupted<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const { signal, forget } = abortOn('SIGINT', 'SIGTERM', 'SIGHUP');
  try {
    const value = await work(signal);
    signal.throwIfAborted();
    return value;
  } catch (error) {
    throw signal.aborted ? cancelled() : error;
  } finally {
    forget();
  }
}
