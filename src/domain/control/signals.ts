/*
 * The user's signals. To add one, add it to `SIGNALS`: the episode then takes it as a signal and as an update, from
 * Temporal's UI and CLI. Its `pawl` command is a file in src/cli/commands/steer, listed in src/cli/main.ts.
 */
import { z } from 'zod';
import { positiveDuration, toMs } from '../common/duration.js';
import { parseReference } from '../common/ids.js';
import { formatUsd, jsonBytes, oneLine } from '../common/text.js';
import { MAX_MESSAGE_BYTES } from '../search/messages.js';
import { scoringStage } from '../verification/stages.js';
import { readClock } from './control.js';
import { type Episode, isBeingRejected, type Sender } from './episode.js';
import { capUsd } from './policy.js';

const MAX_INBOX = 100;
/** Twice as many as the server lets be in flight. */
const REMEMBERED_UPDATES = 20;
export const HAS_ENDED = 'The episode has ended. `pawl extend` continues it.';

/** What is known of a signal beyond its input. */
export interface SignalContext {
  now: number;
  sender: Sender;
  /** Versions of the open round that wait for a grade. */
  ungraded: string[];
}

interface SignalDefinition<Schema extends z.ZodType> {
  description: string;
  input: Schema;
  /** Why the signal cannot be followed, if it cannot. */
  refusal?(episode: Episode, input: z.output<Schema>, context: SignalContext): string | undefined;
  /** Changes the episode, and says what that means. */
  apply(episode: Episode, input: z.output<Schema>, context: SignalContext): string;
}

const signal = <Schema extends z.ZodType>(definition: SignalDefinition<Schema>) => definition;

const nothing = z.null('This takes no input').optional();

const message = z
  .string('Give the text as one JSON string')
  .trim()
  .min(1, 'The text is empty')
  .refine(
    (text) => jsonBytes(text) <= MAX_MESSAGE_BYTES,
    `A message can have at most ${MAX_MESSAGE_BYTES} bytes; split it or shorten it`,
  );

const extensionSchema = z
  .strictObject({
    time: positiveDuration.optional(),
    rounds: z.int().positive().optional(),
    usd: z.number().positive().optional(),
  })
  .refine((extension) => Object.values(extension).some(Boolean), 'Give at least one of time, rounds and usd');

const gradeSchema = z.strictObject({
  candidate: z.string().min(1).max(100),
  passed: z.boolean(),
  score: z.number().optional(),
  comment: message.optional(),
});

export type Extension = z.output<typeof extensionSchema>;
export type Grade = z.output<typeof gradeSchema>;

function ungraded(episode: Episode, context: SignalContext): string[] {
  const graded = episode.amendments.flatMap((each) => (each.kind === 'grade' ? [each.grade.candidate] : []));
  const ofRound = [...(episode.interrupted?.versions ?? []), ...(episode.finished?.versions ?? [])];
  const waiting = [
    ...(episode.state?.awaiting ?? []).map(({ candidate }) => candidate),
    ...ofRound.filter(({ fate }) => fate === 'awaiting-grade').map(({ id }) => id),
    ...context.ungraded,
  ];
  return [...new Set(waiting)].filter((id) => !graded.includes(id));
}

/** A grade names a version in full, or by the candidate's name if that is unambiguous. */
function gradedBy({ candidate }: Grade, waiting: string[]): string | undefined {
  const named = waiting.filter((id) => id === candidate || parseReference(id).name === candidate);
  return named.length === 1 ? named[0] : undefined;
}

export const SIGNALS = {
  intervene: signal({
    description: "Text for every agent's next model call, and for all later rounds.",
    input: message,
    refusal: ({ inbox }) =>
      inbox.length >= MAX_INBOX ? `${MAX_INBOX} messages wait for this round to end; send it again then.` : undefined,
    apply(episode, text) {
      episode.inbox.push({ number: ++episode.counter, text });
      return "Every agent's next model call will have it.";
    },
  }),
  grace: signal({
    description: 'Close this round, run one round of consolidation (optionally for this duration), then end.',
    input: positiveDuration.nullish(),
    refusal: ({ grace }) => grace && 'The grace round has been asked for already.',
    apply(episode, length, { now }) {
      const lengthMs = length ? toMs(length) : undefined;
      episode.grace = { cause: 'grace', askedAtMs: readClock(episode.clock, now), lengthMs };
      return 'This round closes, one round of consolidation follows, and the episode ends.';
    },
  }),
  pause: signal({
    description: 'Start no new call, and stop the clock.',
    input: nothing,
    apply(episode, _, { sender }) {
      episode.paused = sender;
      return 'Paused. Calls in flight finish, and no new one starts.';
    },
  }),
  resume: signal({
    description: 'Go on after a pause. An episode that is waiting tries again at once.',
    input: nothing,
    apply(episode) {
      episode.paused = undefined;
      episode.resumes++;
      return 'Resumed.';
    },
  }),
  stop: signal({
    description: 'Cancel the calls in flight and end with the incumbent.',
    input: nothing,
    apply(episode) {
      episode.stopped = true;
      return 'Stopping.';
    },
  }),
  unlock: signal({
    description: 'Lift the time lock for good.',
    input: nothing,
    apply(episode) {
      episode.unlocked = true;
      return 'The time lock is lifted.';
    },
  }),
  extend: signal({
    description: 'Add to the budget: {time?, rounds?, usd?}.',
    input: extensionSchema,
    refusal(episode, { usd }) {
      const most = episode.config?.maxUsd;
      if (episode.stopped) return 'The episode is stopping. Extend it once it has ended.';
      return usd && most !== undefined && capUsd(episode) + usd > most
        ? `The worker's policy allows an episode at most ${formatUsd(most)}.`
        : undefined;
    },
    apply(episode, { time, rounds = 0, usd = 0 }) {
      const { added } = episode;
      added.timeMs += toMs(time ?? '0s');
      added.rounds += rounds;
      added.usd += usd;
      if (time && episode.grace?.cause === 'time') episode.grace = undefined;
      return 'The budget is extended.';
    },
  }),
  grade: signal({
    description: "A person's verdict: {candidate, passed, score?, comment?}.",
    input: gradeSchema,
    refusal(episode, grade, context) {
      const waiting = ungraded(episode, context);
      if (!gradedBy(grade, waiting)) {
        return waiting.length > 0 ? `Name one of ${waiting.join(', ')}.` : 'No candidate waits for a grade.';
      }
      const plan = episode.config?.verifier;
      const needsScore = plan?.objective && scoringStage(plan).judge === 'person' && grade.passed;
      return needsScore && grade.score === undefined ? 'This verifier needs a score with a passing grade.' : undefined;
    },
    apply(episode, grade, context) {
      const candidate = gradedBy(grade, ungraded(episode, context)) as string;
      episode.amendments.push({ kind: 'grade', grade: { ...grade, candidate }, timeMs: context.now });
      return `The grade of ${candidate} takes effect when no round is open.`;
    },
  }),
  reject: signal({
    description: 'Fail the incumbent for this reason, and restore the one before.',
    input: message,
    refusal(episode) {
      if (isBeingRejected(episode)) return 'The incumbent is being rejected already.';
      if (episode.state?.rejectable) return undefined;
      return episode.state?.incumbent?.candidate
        ? 'The state holds no earlier incumbent. Use `pawl fork --round N` to go further back.'
        : 'Nothing has been promoted, so there is nothing to reject.';
    },
    apply(episode, reason, { now }) {
      episode.amendments.push({ kind: 'reject', candidate: episode.state?.incumbent?.candidate, reason, timeMs: now });
      return 'This round stops, and the incumbent before this one is restored.';
    },
  }),
};

export type SignalName = keyof typeof SIGNALS;

/** A signal as it was sent, which may be no signal of Pawl's and hold anything. */
export interface SentSignal {
  name: string;
  input?: unknown;
  /** If it came as an update. */
  updateId?: string;
}

export function isSignalName(name: string): name is SignalName {
  return Object.hasOwn(SIGNALS, name);
}

/** Checks a signal without changing anything. `follow` then makes it take effect. */
export function readSignal(
  episode: Episode,
  { name, input, updateId }: SentSignal,
  context: SignalContext,
): { refusal: string } | { follow(): string } {
  // A run that is replaced may have followed an update without answering it, and then it is sent again.
  if (updateId && episode.updateIds.includes(updateId)) return { follow: () => 'It has been followed already.' };
  if (!isSignalName(name)) return { refusal: `The signals are ${Object.keys(SIGNALS).join(', ')}.` };
  // An ended episode may still be delivering its result, and `stop` ends that too.
  if (episode.ending && name !== 'stop') return { refusal: HAS_ENDED };
  const definition = SIGNALS[name] as SignalDefinition<z.ZodType>;
  const parsed = definition.input.safeParse(input);
  if (!parsed.success) return { refusal: oneLine(z.prettifyError(parsed.error).replaceAll('✖ ', ''), 500) };
  const refusal = definition.refusal?.(episode, parsed.data, context);
  if (refusal) return { refusal };
  return {
    follow() {
      episode.signals++;
      if (updateId) episode.updateIds = [...episode.updateIds, updateId].slice(-REMEMBERED_UPDATES);
      return definition.apply(episode, parsed.data, context);
    },
  };
}
