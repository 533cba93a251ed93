import { NO_SPEND, type Spend } from '../budget/money.js';
import { plural } from '../common/text.js';
import type { AgentEntry, Message, Version } from '../memory/archive.js';
import type { Conclusion } from '../memory/distil.js';
import { type ConfigSummary, roleIn } from '../spec/config-summary.js';
import type { Additions, Dispatch, Unarchived } from './calls.js';

/** It bounds a round's history, and what closing the round has to store. */
const MAX_DISPATCHES = 48;

export interface Candidate {
  name: string;
  /** How many builders have worked on it. */
  builds: number;
  /** The host that has its working copy. */
  host?: string;
}

/** All that an open round has done. Plain data, so that it survives continue-as-new. */
export interface OpenRound extends Additions {
  /** The role of each dispatch so far. */
  dispatched: string[];
  candidates: Candidate[];
  agents: AgentEntry[];
  versions: Version[];
  /** The user's messages that the orchestrator has been given. */
  messages: Message[];
  /** How many of them it has had a reply to. */
  heard: number;
  /** Hosts that have working copies. */
  hosts: string[];
  /** By the round's children. */
  spend: Spend;
  /** The episode's cap, if no agent could be paid for under it. */
  brokeAtUsd?: number;
  /** Why the model API would not take an agent's request. Only the user can mend that. */
  rejection?: string;
  conclusion?: Conclusion;
}

export function newOpenRound(): OpenRound {
  return {
    dispatched: [],
    candidates: [],
    agents: [],
    versions: [],
    lessons: [],
    notes: [],
    messages: [],
    heard: 0,
    hosts: [],
    spend: NO_SPEND,
  };
}

export function unarchivedOf({ agents, versions, notes, messages }: OpenRound): Unarchived {
  return {
    reports: agents.flatMap(({ id, report }) => (report ? [{ id, report }] : [])),
    versions: versions.map(({ id, tree, parentTree }) => ({ id, tree, parentTree })),
    notes,
    messages,
  };
}

/** `greedy` for a candidate's first version, then `greedy.2`. */
export function versionName({ name, builds }: Candidate): string {
  return builds > 1 ? `${name}.${builds}` : name;
}

/** A version of this round by its id, or the latest version of the candidate of that name. */
export function localVersion({ versions }: OpenRound, round: number, name: string): Version | undefined {
  const id = `r${round}/${name}`;
  return (
    versions.find((each) => each.id === name) ??
    versions.findLast((each) => each.id === id || each.id.startsWith(`${id}.`))
  );
}

/** Graders serve the verifier alone. */
export function canBeDispatched(role: string): boolean {
  return role !== 'orchestrator' && role !== 'grader';
}

/** What is wrong with a dispatch, given those that its reply has already been granted. */
export function faultOf(
  config: ConfigSummary,
  ledger: OpenRound,
  dispatch: Dispatch,
  granted: Dispatch[],
): string | undefined {
  const { role, candidate } = dispatch;
  const builds = ({ role: name }: Dispatch) => roleIn(config.roles, name)?.phase === 'build';
  if (!roleIn(config.roles, role) || !canBeDispatched(role)) {
    return `There is no role ${role}. Choose from: ${Object.keys(config.roles).filter(canBeDispatched).join(', ')}.`;
  }
  if (ledger.dispatched.length + granted.length >= MAX_DISPATCHES) {
    return `A round has at most ${MAX_DISPATCHES} dispatches. Call end_round.`;
  }
  const isNew = (each: Dispatch) => !ledger.candidates.some(({ name }) => name === each.candidate);
  if (!builds(dispatch)) return undefined;
  if (candidate === 'incumbent' || candidate === 'base') return `Give the candidate a name other than ${candidate}.`;
  const rivals = granted.filter(builds);
  if (candidate && rivals.some((each) => each.candidate === candidate)) {
    return `Another builder of this reply has ${candidate}. Give each its own candidate.`;
  }
  if (isNew(dispatch) && ledger.candidates.length + rivals.filter(isNew).length >= config.candidates) {
    return `A round has at most ${plural(config.candidates, 'candidate')}. Revise one by its name, or end the round.`;
  }
  return undefined;
}
