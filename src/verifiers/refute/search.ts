import { seededRandom } from '../../domain/common/random.js';
import { plural } from '../../domain/common/text.js';
import { checkPoint, POINT_STEPS } from './check.js';
import { equationsOf, solve } from './equations.js';
import { Evaluator } from './evaluate.js';
import { bitLength } from './interval.js';
import type { Claim, Point } from './language.js';
import { NoValue } from './meter.js';
import { boundaryPoints, domainsOf, numbersOf, randomPoints, smallPoints } from './points.js';

const AVERAGE_STEPS_PER_POINT = 4000;
const LEAST_STEPS_PER_POINT = 20_000;

/** What an attack on one claim came to. */
export interface RefutationResult {
  refuted: boolean;
  /** It held at some point, or the solver found that it always does. */
  tested?: boolean;
  message: string;
  /** Every point of the domain was checked, so a solver has nothing to add. */
  exhausted?: boolean;
}

/** Tries small, boundary and random points. The same claim and settings always give the same outcome. */
export function search(claim: Claim, { points, seed }: { points: number; seed: number }): RefutationResult {
  const evaluator = new Evaluator();
  const { meter } = evaluator;
  const domains = domainsOf(claim, evaluator);
  const random = seededRandom(String(seed));
  const ends = domains.flatMap(({ low, high }) => [low, high].filter((end) => end !== undefined));
  const endBits = ends.reduce((bits, end) => bits + bitLength(end.n | end.d), 0);
  const size = domains.reduce(
    (count, { sort, low, high }) =>
      count * (sort === 'integer' && low && high ? high.sub(low).valueOf() + 1 : Number.POSITIVE_INFINITY),
    1,
  );
  const isSmall = size <= points;
  const plans = claim.variables.map((_, turn) => (isSmall ? [] : equationsOf(claim, turn)));
  const tally = { holds: 0, 'outside the domain': 0, undefined: 0, 'too costly': 0 };

  const phases: [string, Iterable<Point>][] = [
    ['small cases', smallPoints(domains)],
    ['boundary search', boundaryPoints(domains, numbersOf(claim, evaluator), random)],
    ['random search', randomPoints(domains, random)],
  ];
  for (const [method, source] of phases) {
    const share = isSmall && method === 'small cases' ? points : Math.ceil(points / phases.length);
    const lastStep = meter.spent + share * AVERAGE_STEPS_PER_POINT;
    let steps = claim.variables.length === 0 ? share * AVERAGE_STEPS_PER_POINT : POINT_STEPS;
    let tried = 0;
    for (const start of source) {
      if (tried === share || meter.spent > lastStep) break;
      const solved = meter.attempt(steps, () => solve(evaluator, plans[tried % plans.length] ?? [], start));
      tried++;
      // Making a point is work too, when the domain's ends are huge.
      meter.spendOnGcd(endBits);
      for (const point of solved instanceof NoValue ? [] : solved) {
        const check = checkPoint(evaluator, claim, point, steps);
        // A few huge points must not use up the work that many ordinary ones need.
        if (check instanceof NoValue && check.why === 'too costly') steps = Math.max(steps / 2, LEAST_STEPS_PER_POINT);
        if (check instanceof NoValue) tally[check.why]++;
        else if (typeof check === 'string') tally[check]++;
        else return { refuted: true, message: `${check.counterexample} (${method})` };
      }
    }
    const exhausted = method === 'small cases' && tried >= size && tally['too costly'] === 0;
    if (exhausted) return { ...survival(tally, 'which is every case'), exhausted };
    if (claim.variables.length === 0) break;
  }
  return survival(tally);
}

function survival(tally: Record<'holds' | NoValue['why'], number>, remark?: string): RefutationResult {
  const skipped = (['undefined', 'too costly'] as const).filter((why) => tally[why] > 0);
  const held =
    tally.holds === 0
      ? 'not tested at any point'
      : `not refuted at ${plural(tally.holds, 'point')}${remark ? `, ${remark}` : ''}`;
  const message = [held, ...skipped.map((why) => `${why} at ${plural(tally[why], 'point')}`)].join('; ');
  return { refuted: false, tested: tally.holds > 0, message };
}
