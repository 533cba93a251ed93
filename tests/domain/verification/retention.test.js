import fc from 'fast-check';
import { expect, test } from 'vitest';
import { bestOf } from '../../../src/domain/verification/fate.js';
import { lead } from '../../../src/domain/verification/record.js';
import { accepts, beats } from '../../../src/domain/verification/retention.js';
import { recordOf } from '../../support/records.js';

const holds = (...property) => fc.assert(fc.property(...property), { seed: 1, numRuns: 400 });
const objectives = fc.record({ direction: fc.constantFrom('minimize', 'maximize'), margin: fc.constantFrom(0, 1) });
const records = fc
  .record({
    score: fc.oneof(
      { weight: 8, arbitrary: fc.integer({ min: -6, max: 6 }) },
      fc.constantFrom(undefined, Number.NaN, Infinity, -Infinity),
    ),
    status: fc.constantFrom('passed', 'passed', 'passed', 'failed', 'unscored'),
    id: fc.constantFrom('one', 'one', 'one', 'other'),
  })
  .map(({ score, status, id }) => recordOf(score, { status, verifier: { kind: 'command', id } }));
const versions = fc.array(
  fc.record({
    record: records,
    fate: fc.constantFrom('approved', 'approved', 'vetoed', 'awaiting-grade', 'unfinished'),
  }),
);

test('over any rounds the incumbent only changes to an approved, passing, strictly better record of the same verifier', () => {
  holds(objectives, fc.array(versions), (objective, rounds) => {
    let incumbent = recordOf(0);
    for (const round of rounds) {
      const eligible = round.filter(
        ({ fate, record }) =>
          fate === 'approved' &&
          record.status === 'passed' &&
          record.verifier.id === 'one' &&
          Number.isFinite(record.score) &&
          lead(record.score, incumbent.score, objective.direction) > objective.margin,
      );
      const best = eligible.toSorted((a, b) => lead(b.record.score, a.record.score, objective.direction))[0];
      expect(bestOf({ plan: { objective }, incumbent, rivals: round }, 'approved')).toBe(best);
      incumbent = best?.record ?? incumbent;
    }
  });
});

test('of two records at most one beats the other, and none beats itself', () => {
  holds(objectives, records, records, (objective, a, b) => {
    expect(beats(a, b, objective) && beats(b, a, objective)).toBe(false);
    expect(beats(a, a, objective)).toBe(false);
  });
});

test('a noisy record wins by its comparison with this incumbent, or by an interval clear of it, and never by one run', () => {
  const up = { direction: 'maximize' };
  const incumbent = recordOf(10, { evidence: { noisy: true, interval: [9, 11] } });
  const noisy = (score, evidence) => recordOf(score, { evidence: { noisy: true, ...evidence } });
  const compared = (outcome, against = incumbent.tree) => ({ comparison: { against, outcome }, interval: [10, 30] });

  expect(beats(noisy(20, compared('better')), incumbent, up)).toBe(true);
  expect(beats(noisy(20, compared('undecided')), incumbent, up)).toBe(false);
  expect(beats(noisy(20, compared('better', 'an earlier incumbent')), incumbent, up)).toBe(false);
  expect(beats(noisy(20, { interval: [12, 28] }), incumbent, up)).toBe(true);
  expect(beats(recordOf(20), incumbent, up)).toBe(false);
});

test('the goal is accepted only with the whole interval at the target, every stage passed, and enough assurance', () => {
  const down = { direction: 'minimize', target: 100 };
  const ungraded = recordOf(90);
  ungraded.stages.push({ kind: 'human', status: 'not-run' });

  expect(accepts(recordOf(100), down, 'review')).toBe(true);
  expect(accepts(recordOf(95, { evidence: { interval: [89, 101] } }), down, 'review')).toBe(false);
  expect(accepts(recordOf(90), down, 'certificate')).toBe(false);
  expect(accepts(recordOf(90, { assurance: 'self' }), down, 'review')).toBe(false);
  expect(accepts(recordOf(90), { direction: 'minimize' }, 'review')).toBe(false);
  expect(accepts(ungraded, down, 'review')).toBe(false);
});
