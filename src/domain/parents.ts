import type { TreeHash } from './hashes.js';
import { lead, type Objective } from './record.js';
import { plural } from './text.js';

/** A version that passed the verifier and did not become the incumbent. */
export interface RunnerUp {
  id: string;
  tree: TreeHash;
  score?: number;
  approach: string;
  round: number;
  /** How many versions were built from it. */
  tries: number;
  /** Cases that it passes and the incumbent fails. */
  solves: string[];
}

export interface Suggestion {
  id: string;
  why: string;
}

const PLACES_PER_TRY = 2;
const PLACES_FOR_CASES = 8;

/** The most promising first. */
function rank(all: readonly RunnerUp[], objective: Objective | undefined) {
  const behind = (one: RunnerUp, other: RunnerUp) =>
    objective && one.score !== undefined && other.score !== undefined
      ? lead(other.score, one.score, objective.direction)
      : 0;
  const covered = new Set<string>();
  return all
    .toSorted((a, b) => behind(a, b) || b.round - a.round)
    .map((runnerUp, place) => {
      const only = runnerUp.solves.filter((name) => !covered.has(name));
      for (const name of only) covered.add(name);
      return {
        runnerUp,
        place,
        only,
        handicap: place + PLACES_PER_TRY * runnerUp.tries - (only.length > 0 ? PLACES_FOR_CASES : 0),
      };
    })
    .sort((a, b) => a.handicap - b.handicap);
}

export function trimRunnersUp(all: readonly RunnerUp[], objective: Objective | undefined, max: number): RunnerUp[] {
  const distinct = all.filter(({ tree }, index) => all.findIndex((other) => other.tree === tree) === index);
  return rank(distinct, objective)
    .slice(0, max)
    .map(({ runnerUp }) => runnerUp);
}

export function suggestParents(
  runnersUp: readonly RunnerUp[],
  objective: Objective | undefined,
  count: number,
): Suggestion[] {
  return rank(runnersUp, objective)
    .slice(0, count)
    .map(({ runnerUp: { id, tries }, place }) => ({
      id,
      why: `number ${place + 1} by score, tried ${plural(tries, 'time')}`,
    }));
}
