import { z } from 'zod';
import { positiveDuration } from '../common/duration.js';
import { jsonBytes } from '../common/text.js';

export const MAX_MESSAGE_BYTES = 4000;

const message = z
  .string('Give the text as one JSON string')
  .trim()
  .min(1, 'The text is empty')
  .refine(
    (text) => jsonBytes(text) <= MAX_MESSAGE_BYTES,
    `A message can have at most ${MAX_MESSAGE_BYTES} bytes; split it or shorten it`,
  );

const nothing = z.null('This takes no input').optional();

export const extensionSchema = z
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

/** Each is a signal, and an update of the same name that validates its input. */
export const SIGNALS = {
  intervene: { input: message, description: "Text for the orchestrator's next model call and all later rounds." },
  grace: {
    input: positiveDuration.nullish(),
    description: 'Close this round, run one round of consolidation (optionally for this duration), then end.',
  },
  pause: { input: nothing, description: 'Start no new call, and stop the clock.' },
  resume: { input: nothing, description: 'Go on after a pause. An episode that is waiting tries again at once.' },
  stop: { input: nothing, description: 'Cancel the calls in flight and end with the incumbent.' },
  unlock: { input: nothing, description: 'Lift the time lock for good.' },
  extend: { input: extensionSchema, description: 'Add to the budget: {time?, rounds?, usd?}.' },
  grade: { input: gradeSchema, description: "A person's verdict: {candidate, passed, score?, comment?}." },
  reject: { input: message, description: 'Fail the incumbent for this reason, and restore the one before.' },
} as const;

export type SignalName = keyof typeof SIGNALS;
export type SignalInput<Name extends SignalName> = z.output<(typeof SIGNALS)[Name]['input']>;
export type Extension = SignalInput<'extend'>;
export type Grade = SignalInput<'grade'>;
