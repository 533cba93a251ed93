import type { Spend } from '../budget/money.js';
import type { BlobHash } from '../common/hashes.js';
import type { Message } from '../memory/archive.js';
import type { CandidateLine } from './status.js';

/** Budget time: the wall clock, less the time spent paused or waiting for the model API. */
export interface Clock {
  usedMs: number;
  /** When it last started. Absent while it stands still. */
  since?: number;
}

export function readClock({ usedMs, since }: Clock, now: number): number {
  return usedMs + (since === undefined ? 0 : Math.max(0, now - since));
}

export function setClock(clock: Clock, running: boolean, now: number): Clock {
  if (running === (clock.since !== undefined)) return clock;
  return { usedMs: readClock(clock, now), since: running ? now : undefined };
}

/** `closing` stops the search but lets what was built be verified and reviewed. `halted` stops everything. */
export type Order = 'open' | 'closing' | 'halted';

const ORDERS: Order[] = ['open', 'closing', 'halted'];

export function reaches(order: Order, level: Order): boolean {
  return ORDERS.indexOf(order) >= ORDERS.indexOf(level);
}

/**
 * All that the user's signals and the budget add up to. The episode numbers each change and sends it down;
 * a child skips numbers that it has seen, so neither a repeat nor a reordering can do harm.
 */
export interface Control {
  number: number;
  order: Order;
  /** The user has rejected the incumbent, so nothing that was built on it may win. */
  discard: boolean;
  paused: boolean;
  clock: Clock;
  /** On `clock`. */
  deadlineMs: number;
  /** The episode's cap. */
  usd: number;
  /** Counts `resume` signals, which cut a wait short. */
  resumes: number;
  /** Those that are not in the state yet. Only the round gets them. */
  messages: Message[];
  /** When the open round began, on the wall clock. */
  openedAt: number;
}

export interface Wait {
  reason: string;
  /** Waiting for the model API stops the clock. */
  forModel: boolean;
}

/** What a workflow tells the episode of itself, for the status. */
export interface Progress {
  workflowId: string;
  step: number;
  doing: string;
  transcript?: BlobHash;
  /** Its own, and that of its finished children. */
  spend: Spend;
  wait?: Wait;
  /** The workflow ids of its open children. */
  children: string[];
  candidates?: CandidateLine[];
}
