import { NO_SPEND, type Spend, UNLIMITED_USD } from '../budget/money.js';
import { toMs } from '../common/duration.js';
import { clip } from '../common/text.js';
import type { Message } from '../memory/archive.js';
import { CAPS, type StateSummary } from '../memory/state.js';
import type { ConfigSummary } from '../spec/config-summary.js';
import type { Spec } from '../spec/spec.js';
import type { VerifierRecord } from '../verification/record.js';
import { accepts } from '../verification/retention.js';
import { type Clock, type Order, readClock } from './control.js';
import type { Grade } from './signals.js';
import type { Status, StopReason } from './status.js';

const DEFAULT_ROUNDS = 128;
const DEFAULT_USD = 25;
const DEFAULT_GRACE_MS = 15 * 60_000;
const MAX_NOTICES = 20;

export interface Budget {
  timeMs: number;
  rounds: number | null;
  usd: number | null;
  locked: boolean;
  graceMs: number;
  plateau: number;
  allowanceMs: number;
}

export function budgetOf({ time, rounds, usd, locked, grace, plateau, allowance }: Spec['budget']): Budget {
  return {
    timeMs: toMs(time),
    rounds: rounds ?? (locked ? null : DEFAULT_ROUNDS),
    usd: usd === 'unlimited' ? null : (usd ?? DEFAULT_USD),
    locked,
    graceMs: toMs(grace),
    plateau,
    allowanceMs: toMs(allowance),
  };
}

/** What freezing gives the episode. */
export interface Terms {
  config: ConfigSummary;
  budget: Budget;
  setting: NonNullable<Status['setting']>;
  destination: string;
  /** Who is to be told of events. */
  tells: { webhook: boolean; pullRequest: boolean };
  /** The most dollars that the worker's policy allows, extensions included. */
  maxUsd?: number;
}

/** A decision of the user's that changes the incumbent, so it waits until no round is open. */
export type Amendment = { kind: 'reject'; candidate?: string; reason: string } | { kind: 'grade'; grade: Grade };

export type Announcement = { event: 'promotion' | 'rejection' | 'waiting' | 'end'; number: number };

/** All that an episode's workflow knows. Plain data, so that it survives continue-as-new and the episode's end. */
export interface Episode {
  /** The run that started the episode. It tells this episode from a later start with the same id. */
  origin: string;
  startedAt: string;
  terms?: Terms;
  /** Whether the server has Pawl's search attributes. */
  searchable?: boolean;
  standing?: StateSummary;
  /** Known before the standing is, so that a refused baseline can be shown. */
  baseline?: VerifierRecord;
  finalCheck?: Status['finalCheck'];
  /** Of finished children. */
  spend: Spend;
  clock: Clock;

  added: { timeMs: number; rounds: number; usd: number };
  unlocked: boolean;
  paused: boolean;
  stopped: boolean;
  resumes: number;
  /** How many signals have been followed. */
  signals: number;
  /** Set by the signal, or by the deadline when the budget has a grace period. */
  grace?: { cause: 'grace' | 'time'; askedAtMs: number; lengthMs?: number; deadlineMs?: number; done?: boolean };
  /** Messages that are not in the state yet. */
  inbox: Message[];
  amendments: Amendment[];

  /** The cap under which the last round could not afford to go on. */
  brokeAtUsd?: number;
  /** Rounds in a row that verified nothing new. */
  idleRounds: number;
  /** Rounds up to this one do not count towards `plateau`. */
  plateauFrom: number;

  push: Omit<NonNullable<Status['push']>, 'destination'>;
  outbox: Announcement[];
  notices: Status['notices'];
  /** The last number given to a control, a message, a notice or an announcement. */
  counter: number;
}

export function newEpisode(origin: string, now: number): Episode {
  return {
    origin,
    startedAt: new Date(now).toISOString(),
    spend: NO_SPEND,
    clock: { usedMs: 0, since: now },
    added: { timeMs: 0, rounds: 0, usd: 0 },
    unlocked: false,
    paused: false,
    stopped: false,
    resumes: 0,
    signals: 0,
    inbox: [],
    amendments: [],
    idleRounds: 0,
    plateauFrom: 0,
    push: {},
    outbox: [],
    notices: [],
    counter: 0,
  };
}

/** A episode whose episode has its terms and a verified baseline. */
export type StartedEpisode = Episode & { terms: Terms; standing: StateSummary };

export function hasStarted(episode: Episode): episode is StartedEpisode {
  return episode.terms !== undefined && episode.standing !== undefined;
}

/** An ended episode, ready to go on. Time that closing took past the deadline is not taken from the extension. */
export function reopened(ended: StartedEpisode): StartedEpisode {
  const overrunMs = Math.max(0, ended.clock.usedMs - limitsOf(ended.terms.budget, ended).timeMs);
  return {
    ...ended,
    added: { ...ended.added, timeMs: ended.added.timeMs + overrunMs },
    paused: false,
    stopped: false,
    grace: undefined,
    idleRounds: 0,
    plateauFrom: ended.standing.round,
  };
}

export function notice(episode: Episode, text: string): void {
  episode.notices = [...episode.notices, { number: ++episode.counter, text: clip(text, 1000) }].slice(-MAX_NOTICES);
}

/** The budget with what the user has added or lifted. */
export function limitsOf(budget: Budget, { added, unlocked, terms }: Episode): Budget {
  return {
    ...budget,
    timeMs: budget.timeMs + added.timeMs,
    rounds: budget.rounds === null ? null : budget.rounds + added.rounds,
    // An extension that came before the terms could not be held to the worker's policy then.
    usd: budget.usd === null ? null : Math.min(budget.usd + added.usd, terms?.maxUsd ?? UNLIMITED_USD),
    locked: budget.locked && !unlocked,
  };
}

export function capUsd(episode: Episode): number {
  return (episode.terms && limitsOf(episode.terms.budget, episode).usd) ?? UNLIMITED_USD;
}

/** When, on the clock, the open round must close. */
export function deadlineMs(episode: Episode): number {
  const { grace, terms } = episode;
  if (!terms) return Number.MAX_SAFE_INTEGER;
  return (
    grace?.deadlineMs ?? Math.min(limitsOf(terms.budget, episode).timeMs, grace?.askedAtMs ?? Number.POSITIVE_INFINITY)
  );
}

/** What an open round is to do now, and how long that holds while the clock runs. */
export function orderFor(episode: StartedEpisode, now: number): { order: Order; forMs?: number } {
  if (episode.stopped || episode.amendments.some(({ kind }) => kind === 'reject')) return { order: 'halted' };
  const leftMs = deadlineMs(episode) - readClock(episode.clock, now);
  const { allowanceMs } = episode.terms.budget;
  if (leftMs > 0) return { order: 'open', forMs: leftMs };
  return leftMs + allowanceMs > 0 ? { order: 'closing', forMs: leftMs + allowanceMs } : { order: 'halted' };
}

export type Next =
  | { do: 'round' }
  | { do: 'grace'; cause: 'grace' | 'time'; lengthMs: number }
  | { do: 'await-grades' }
  | { do: 'end'; reason: StopReason };

/** The control policy: what follows when no round is open. No model has a say in it. */
export function whatNext(episode: StartedEpisode, now: number): Next {
  const { standing, terms, grace } = episode;
  const limits = limitsOf(terms.budget, episode);
  const { incumbent, awaiting } = standing;
  const end = (reason: StopReason): Next => (awaiting.length > 0 ? { do: 'await-grades' } : { do: 'end', reason });

  if (episode.stopped) return { do: 'end', reason: 'stopped' };
  if (grace?.done) return end(grace.cause);
  const broke = Math.max(episode.brokeAtUsd ?? 0, episode.spend.usd) >= capUsd(episode);
  if (grace && !broke) {
    return { do: 'grace', cause: grace.cause, lengthMs: grace.lengthMs ?? (limits.graceMs || DEFAULT_GRACE_MS) };
  }
  const { verifier, assurance } = terms.config;
  if (!limits.locked && incumbent && accepts(incumbent.record, verifier.objective, assurance)) {
    return { do: 'end', reason: 'target' };
  }
  if (broke) return end('usd');
  const timeIsUp = readClock(episode.clock, now) >= limits.timeMs;
  const roundsAreUp = limits.rounds !== null && standing.round >= limits.rounds;
  if (timeIsUp && !roundsAreUp && limits.graceMs > 0) return { do: 'grace', cause: 'time', lengthMs: limits.graceMs };
  if (timeIsUp) return end('time');
  if (roundsAreUp) return end('rounds');
  const staleRounds = Math.min(standing.staleRounds, standing.round - episode.plateauFrom);
  if (!limits.locked && staleRounds >= limits.plateau) return end('plateau');
  return awaiting.length >= CAPS.awaiting ? { do: 'await-grades' } : { do: 'round' };
}

/** `plateau` ends an unlocked episode whose rounds are empty. A locked one rests between them, longer each time. */
export function restMs(episode: StartedEpisode): number {
  if (!limitsOf(episode.terms.budget, episode).locked || episode.idleRounds < 2) return 0;
  return Math.min(1000 * 2 ** (episode.idleRounds - 2), 30 * 60_000);
}

/** The input that continues an ended episode, where any other is a spec. */
export function isExtension(input: unknown): input is { extend: unknown } {
  return typeof input === 'object' && input !== null && 'extend' in input && !('goal' in input);
}
