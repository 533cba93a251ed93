import { z } from 'zod';
import { toMs } from '../common/duration.js';
import { formatUsd, oneLine } from '../common/text.js';
import { scoringStage } from '../verification/stages.js';
import { readClock } from './control.js';
import { capUsd, type Episode } from './episode.js';
import { type Extension, type Grade, SIGNALS, type SignalInput, type SignalName } from './signals.js';

const MAX_INBOX = 100;

/** What the episode knows beyond its episode. */
export interface Moment {
  now: number;
  /** Versions of the open round that wait for a grade. */
  ungraded: string[];
}

interface Handler<Input> {
  /** Why the signal cannot be followed, if it cannot. */
  refusal?(episode: Episode, input: Input, moment: Moment): string | undefined;
  /** Changes the episode, and says what that means. */
  apply(episode: Episode, input: Input, moment: Moment): string;
}

function tell(episode: Episode, text: string): void {
  episode.inbox.push({ number: ++episode.counter, text });
}

function ungraded(episode: Episode, moment: Moment): string[] {
  const graded = episode.amendments.flatMap((each) => (each.kind === 'grade' ? [each.grade.candidate] : []));
  const waiting = [...(episode.standing?.awaiting ?? []).map(({ candidate }) => candidate), ...moment.ungraded];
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
    apply(episode, text) {
      tell(episode, text);
      return "The orchestrator's next model call will have it.";
    },
  },
  grace: {
    refusal: ({ grace }) => grace && 'The grace round has been asked for already.',
    apply(episode, length, { now }) {
      episode.grace = {
        cause: 'grace',
        askedAtMs: readClock(episode.clock, now),
        lengthMs: length ? toMs(length) : undefined,
      };
      return 'This round closes, one round of consolidation follows, and the episode ends.';
    },
  },
  pause: {
    apply(episode) {
      episode.paused = true;
      return 'Paused. Calls in flight finish, and no new one starts.';
    },
  },
  resume: {
    apply(episode) {
      episode.paused = false;
      episode.resumes++;
      return 'Resumed.';
    },
  },
  stop: {
    apply(episode) {
      episode.stopped = true;
      return 'Stopping.';
    },
  },
  unlock: {
    apply(episode) {
      episode.unlocked = true;
      return 'The time lock is lifted.';
    },
  },
  extend: {
    refusal(episode, { usd }: Extension) {
      const most = episode.terms?.maxUsd;
      return usd && most !== undefined && capUsd(episode) + usd > most
        ? `The worker's policy allows an episode at most ${formatUsd(most)}.`
        : undefined;
    },
    apply(episode, { time, rounds = 0, usd = 0 }) {
      const { added } = episode;
      episode.added = {
        timeMs: added.timeMs + toMs(time ?? '0s'),
        rounds: added.rounds + rounds,
        usd: added.usd + usd,
      };
      if (time && episode.grace?.cause === 'time') episode.grace = undefined;
      return 'The budget is extended.';
    },
  },
  grade: {
    refusal(episode, grade, moment) {
      const waiting = ungraded(episode, moment);
      if (!gradedBy(grade, waiting)) {
        return waiting.length > 0 ? `Name one of ${waiting.join(', ')}.` : 'No candidate waits for a grade.';
      }
      const plan = episode.terms?.config.verifier;
      const needsScore = plan?.objective && scoringStage(plan).judge === 'person' && grade.passed;
      return needsScore && grade.score === undefined ? 'This verifier needs a score with a passing grade.' : undefined;
    },
    apply(episode, grade, moment) {
      const candidate = gradedBy(grade, ungraded(episode, moment)) as string;
      episode.amendments.push({ kind: 'grade', grade: { ...grade, candidate } });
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
    apply(episode, reason) {
      episode.amendments.push({ kind: 'reject', candidate: episode.standing?.incumbent?.candidate, reason });
      return 'This round stops, and the incumbent before this one is restored.';
    },
  },
};

/** Checks a signal without changing anything. `follow` then makes it take effect. */
export function readSignal(
  episode: Episode,
  name: SignalName,
  raw: unknown,
  moment: Moment,
): { refusal: string } | { follow(): string } {
  const parsed = SIGNALS[name].input.safeParse(raw);
  if (!parsed.success) return { refusal: oneLine(z.prettifyError(parsed.error).replaceAll('✖ ', ''), 500) };
  const handler = handlers[name] as Handler<unknown>;
  const refusal = handler.refusal?.(episode, parsed.data, moment);
  if (refusal) return { refusal };
  return {
    follow() {
      episode.signals++;
      return handler.apply(episode, parsed.data, moment);
    },
  };
}
