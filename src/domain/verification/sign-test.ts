import { toss } from './statistics.js';

/** The candidate's results in head-to-head pairs of runs. */
export interface Tally {
  wins: number;
  losses: number;
  ties: number;
}

export type ComparisonResult = 'better' | 'not-better' | 'undecided';

/** The outcome so far, or undefined while another pair could change it. */
export type SignTest = (tally: Tally) => ComparisonResult | undefined;

/** The share of the error rate that the test aims to use. The rest is headroom for the steps before it. */
const SPENT_SHARE = 0.95;
/** The most of the error rate that an unbroken run of wins may use. The rest is kept for smaller gains. */
const CLEAN_SWEEP_SHARE = 0.8;
/** The test gives up once a tally is this much less likely from a gain that it could show than from none. */
const GIVE_UP_ODDS = 0.11;
/** What a tie does to those odds, so that a coarse score is not measured up to the cap for nothing. */
const TIE_ODDS = 0.8;

/** No test on fewer pairs keeps `errorRate` without assuming something about the noise. */
export function leastPairs(errorRate: number): number {
  return Math.ceil(-Math.log2(errorRate));
}

/**
 * A sequential sign test. If wins and losses are fair coin tosses, it ever says `better` with a chance of at most
 * `errorRate`, summed exactly over every point where it may stop. Giving up early can only lower that.
 */
export function signTest(errorRate: number, maxPairs: number): SignTest {
  const allowed = allowedLosses(errorRate, maxPairs);
  const leastWinRate = 1 - Math.max(0, allowed[maxPairs] ?? 0) / maxPairs;
  return ({ wins, losses, ties }) => {
    if (losses <= (allowed[wins + losses] ?? -1)) return 'better';
    const odds = (2 * leastWinRate) ** wins * (2 - 2 * leastWinRate) ** losses * TIE_ODDS ** ties;
    if (odds < GIVE_UP_ODDS && wins <= 2 * losses) return 'not-better';
    return losses > (allowed[maxPairs - ties] ?? -1) || wins + losses + ties >= maxPairs ? 'undecided' : undefined;
  };
}

/** By the number of untied pairs, the most losses that still mean `better`; -1 if it is too early to say. */
function allowedLosses(errorRate: number, maxPairs: number): number[] {
  const sweep = Math.max(leastPairs(errorRate), Math.min(maxPairs, leastPairs(errorRate * CLEAN_SWEEP_SHARE)));
  const sweepChance = 2 ** -sweep;
  const rest = Math.max(0, errorRate * SPENT_SHARE - sweepChance);
  const allowed = [-1];
  // By number of losses, the chance that a fair coin gets here without having been called better.
  let undecided = [1];
  let spent = 0;
  for (let pairs = 1; pairs <= maxPairs; pairs++) {
    undecided = toss(undecided, 0.5);
    const progress = (pairs - sweep) / Math.max(1, maxPairs - sweep);
    const budget = pairs < sweep ? 0 : sweepChance + rest * progress;
    let losses = 0;
    for (; spent + (undecided[losses] ?? 1) <= budget; losses++) {
      spent += undecided[losses] ?? 0;
      undecided[losses] = 0;
    }
    allowed.push(losses - 1);
  }
  return allowed;
}

/** The exact chance that `test` says `better` of a candidate that wins each pair with `winChance` and never ties. */
export function chanceOfBetter(test: SignTest, winChance: number): number {
  let better = 0;
  for (let pairs = 1, undecided = [1]; undecided.some((chance) => chance > 0); pairs++) {
    undecided = toss(undecided, 1 - winChance).map((chance, losses) => {
      const outcome = test({ wins: pairs - losses, losses, ties: 0 });
      if (outcome === 'better') better += chance;
      return outcome ? 0 : chance;
    });
  }
  return better;
}
