import { z } from 'zod';
import { readClock } from './control.js';
import { type Course, capUsd } from './course.js';
import { toMs } from './duration.js';
import { type Extension, type Grade, SIGNALS, type SignalInput, type SignalName } from './signals.js';
import { formatUsd, oneLine } from './text.js';
import { scoringStage } from './verification.js';

const MAX_INBOX = 100;

/** What the episode knows beyond its course. */
export interface Moment {
  now: number;
  /** Versions of the open round that wait for a grade. */
  ungraded: string[];
}

interface Handler<Input> {
  /** Why the signal cannot be followed, if it cannot. */
  refusal?(course: Course, input: Input, moment: Moment): string | undefined;
  /** Changes the course, and says what that means. */
  apply(course: Course, input: Input, moment: Moment): string;
}

function tell(course: Course, text: string): void {
  course.inbox.push({ number: ++course.counter, text });
}

function ungraded(course: Course, moment: Moment): string[] {
  const graded = course.amendments.flatMap((each) => (each.kind === 'grade' ? [each.grade.candidate] : []));
  const waiting = [...(course.standing?.awaiting ?? []).map(({ candidate }) => candidate), ...moment.ungraded];
  return waiting.filter((id) => !graded.includes(id));
}

/** A grade names a version in full, or by the candidate's name if that is unambiguous. */
function gradedBy({ candidate }: Grade, waiting: string[]): string | undefined {
  const named = waiting.filter((id) => id === candidate || id.endsWith(`/${candidate}`));
  return named.length === 1 ? named[0] : undefined;
}

const handlers: { [Name in SignalName]: Handler<SignalInput<Name>> } = {
  intervene: {
    refusal: ({ inbox }) =>
      inbox.length >= MAX_INBOX ? `${MAX_INBOX} messages wait for this round to end; send it again then.` : undefined,
    apply(course, text) {
      tell(course, text);
      return "The orchestrator's next model call will have it.";
    },
  },
  grace: {
    refusal: ({ grace }) => grace && 'The grace round has been asked for already.',
    apply(course, length, { now }) {
      course.grace = {
        cause: 'grace',
        askedAtMs: readClock(course.clock, now),
        lengthMs: length ? toMs(length) : undefined,
      };
      return 'This round closes, one round of consolidation follows, and the episode ends.';
    },
  },
  pause: {
    apply(course) {
      course.paused = true;
      return 'Paused. Calls in flight finish, and no new one starts.';
    },
  },
  resume: {
    apply(course) {
      course.paused = false;
      course.resumes++;
      return 'Resumed.';
    },
  },
  stop: {
    apply(course) {
      course.stopped = true;
      return 'Stopping.';
    },
  },
  unlock: {
    apply(course) {
      course.unlocked = true;
      return 'The time lock is lifted.';
    },
  },
  extend: {
    refusal(course, { usd }: Extension) {
      const most = course.terms?.maxUsd;
      return usd && most !== undefined && capUsd(course) + usd > most
        ? `The worker's policy allows an episode at most ${formatUsd(most)}.`
        : undefined;
    },
    apply(course, { time, rounds = 0, usd = 0 }) {
      const { added } = course;
      course.added = { timeMs: added.timeMs + toMs(time ?? '0s'), rounds: added.rounds + rounds, usd: added.usd + usd };
      if (time && course.grace?.cause === 'time') course.grace = undefined;
      return 'The budget is extended.';
    },
  },
  grade: {
    refusal(course, grade, moment) {
      const waiting = ungraded(course, moment);
      if (!gradedBy(grade, waiting)) {
        return waiting.length > 0 ? `Name one of ${waiting.join(', ')}.` : 'No candidate waits for a grade.';
      }
      const plan = course.terms?.charter.verifier;
      const needsScore = plan?.objective && scoringStage(plan).judge === 'person' && grade.passed;
      return needsScore && grade.score === undefined ? 'This verifier needs a score with a passing grade.' : undefined;
    },
    apply(course, grade, moment) {
      const candidate = gradedBy(grade, ungraded(course, moment)) as string;
      course.amendments.push({ kind: 'grade', grade: { ...grade, candidate } });
      return `The grade of ${candidate} takes effect when no round is open.`;
    },
  },
  reject: {
    refusal({ standing, amendments }) {
      if (amendments.some(({ kind }) => kind === 'reject')) return 'The incumbent is being rejected already.';
      if (standing?.rejectable) return undefined;
      return standing?.incumbent?.candidate
        ? 'The state holds no earlier incumbent. Use `pawl fork --round N` to go further back.'
        : 'Nothing has been promoted, so there is nothing to reject.';
    },
    apply(course, reason) {
      course.amendments.push({ kind: 'reject', candidate: course.standing?.incumbent?.candidate, reason });
      return 'This round stops, and the incumbent before this one is restored.';
    },
  },
};

/** Checks a signal without changing anything. `follow` then makes it take effect. */
export function readSignal(
  course: Course,
  name: SignalName,
  raw: unknown,
  moment: Moment,
): { refusal: string } | { follow(): string } {
  const parsed = SIGNALS[name].input.safeParse(raw);
  if (!parsed.success) return { refusal: oneLine(z.prettifyError(parsed.error).replaceAll('✖ ', ''), 500) };
  const handler = handlers[name] as Handler<unknown>;
  const refusal = handler.refusal?.(course, parsed.data, moment);
  if (refusal) return { refusal };
  return {
    follow() {
      course.signals++;
      return handler.apply(course, parsed.data, moment);
    },
  };
}
