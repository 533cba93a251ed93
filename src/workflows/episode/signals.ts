import { HandlerUnfinishedPolicy } from '@temporalio/common';
import {
  ApplicationFailure,
  condition,
  currentUpdateInfo,
  defineSignal,
  defineUpdate,
  setDefaultSignalHandler,
  setHandler,
} from '@temporalio/workflow';
import { oneLine } from '../../domain/common/text.js';
import { INTERNAL_SIGNALS } from '../../domain/control/control.js';
import { notice } from '../../domain/control/episode.js';
import { readSignal, type SentSignal, SIGNALS } from '../../domain/control/signals.js';
import { OWN_UPDATE_PREFIX } from '../../domain/control/temporal.js';
import type { EpisodeContext } from './episode-context.js';

/** Checks a signal, and throws the refusal if there is one. */
export function acceptSignal(context: EpisodeContext, signal: SentSignal): { follow(): string } {
  const reading = read(context, signal);
  if ('refusal' in reading) throw ApplicationFailure.nonRetryable(reading.refusal, 'BadInput');
  return reading;
}

/** Nobody waits for the answer to a signal, so a refusal becomes a notice. */
export function takeSignal(context: EpisodeContext, signal: SentSignal): void {
  const reading = read(context, signal);
  if ('follow' in reading) reading.follow();
  else notice(context.episode, `The signal ${oneLine(signal.name, 80)} was ignored. ${reading.refusal}`);
}

function read({ episode, runner }: EpisodeContext, signal: SentSignal) {
  const sender = signal.updateId?.startsWith(OWN_UPDATE_PREFIX) ? 'pawl' : 'temporal';
  return readSignal(episode, signal, { now: Date.now(), sender, ungraded: runner.ungraded });
}

/**
 * Takes each of the user's signals, and an update of the same name. Cancelling the workflow is `stop`. Signals that come
 * before the episode is loaded go into the list that this returns; only `stop` acts at once.
 */
export function listen(context: EpisodeContext, cancelRequested: Promise<never>): SentSignal[] {
  const early: SentSignal[] = [];
  const onSignal = (name: string, input: unknown) => {
    if (context.runner.hear(name, input)) return;
    const relayed = name === 'notice' && INTERNAL_SIGNALS.notice.safeParse(input).data;
    if (relayed) notice(context.episode, relayed.text);
    else if (context.isLoaded || name === 'stop') takeSignal(context, { name, input });
    if (!context.isLoaded) early.push({ name, input });
    context.refresh();
  };
  // First, so that the signals which came before this are taken in the order in which they were sent.
  setDefaultSignalHandler(onSignal);
  for (const [name, { description }] of Object.entries(SIGNALS)) {
    const update = (input: unknown) => ({ name, input, updateId: currentUpdateInfo()?.id });
    const validator = (input: unknown) => void (context.isLoaded && acceptSignal(context, update(input)));
    const onUpdate = async (input: unknown) => {
      if (!context.isLoaded && name === 'stop') onSignal(name, input);
      if (!context.isLoaded) await condition(() => context.isLoaded);
      const answer = acceptSignal(context, update(input)).follow();
      context.refresh();
      return answer;
    };
    const unfinishedPolicy = HandlerUnfinishedPolicy.ABANDON;
    setHandler(defineSignal<[unknown]>(name), (input) => onSignal(name, input), { description });
    setHandler(defineUpdate<string, [unknown]>(name), onUpdate, { description, validator, unfinishedPolicy });
  }
  cancelRequested.catch(() => onSignal('stop', undefined));
  return early;
}
