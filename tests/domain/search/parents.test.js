import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { simulateSearch } from '../../../bench/simulations/search.js';
import { seededRandom } from '../../../src/domain/common/random.js';
import { CAPS } from '../../../src/domain/memory/state.js';
import { suggestParents, trimRunnersUp } from '../../../src/domain/search/parents.js';

const MAXIMIZE = { direction: 'maximize' };
const runnerUp = (id, score, more) => ({ id, tree: id, score, approach: '', round: 1, tries: 0, solves: [], ...more });
const idsOf = (list) => list.map(({ id }) => id);

test("the best score in the objective's direction is suggested first, and no score is not zero", () => {
  const all = [runnerUp('none'), runnerUp('low', -5), runnerUp('high', 3)];
  expect(idsOf(suggestParents(all, MAXIMIZE, 3))).toEqual(['high', 'low', 'none']);
  expect(idsOf(suggestParents(all, { direction: 'minimize' }, 2))).toEqual(['low', 'high']);
});

test('with no scores, the newest is suggested first', () => {
  const all = [runnerUp('old'), runnerUp('new', undefined, { round: 2 })];
  expect(idsOf(suggestParents(all, undefined, 2))).toEqual(['new', 'old']);
});

test('a parent that was tried gives way to one that was not', () => {
  expect(suggestParents([runnerUp('best', 9, { tries: 2 }), runnerUp('next', 8)], MAXIMIZE, 2)).toEqual([
    { id: 'next', why: 'not tried yet' },
    { id: 'best', why: 'best runner-up, tried 2 times' },
  ]);
});

test('the best of those that pass a case which the incumbent fails outlasts higher scores', () => {
  const solves = ['unicode', 'tabs'];
  const all = [runnerUp('a', 9), runnerUp('b', 8), runnerUp('rare', 2, { solves }), runnerUp('same', 1, { solves })];
  const kept = trimRunnersUp(all, MAXIMIZE, 2);
  expect(idsOf(kept)).toEqual(['rare', 'a']);
  expect(suggestParents(kept, MAXIMIZE, 1)[0].why).toBe(
    'passes unicode and 1 more, unlike the incumbent, not tried yet',
  );
});

test('the archive holds as many distinct trees as fit, and no more', () => {
  const any = fc.record({ tree: fc.nat(20), score: fc.option(fc.integer(), { nil: undefined }), tries: fc.nat(5) });
  const fits = (list, max) => {
    const all = list.map((fields, index) => runnerUp(`v${index}`, fields.score, fields));
    const trees = trimRunnersUp(all, MAXIMIZE, max).map(({ tree }) => tree);
    const expected = Math.min(max, new Set(list.map(({ tree }) => tree)).size);
    return trees.length === expected && new Set(trees).size === expected;
  };
  fc.assert(fc.property(fc.array(any, { maxLength: 40 }), fc.nat(16), fits), { seed: 1 });
});

describe('in a simulated search of a deceptive landscape, at equal verifier runs', () => {
  const pawl = { suggestParents, trimRunnersUp, seededRandom, CAPS };
  const search = (strategy) => simulateSearch(pawl, { landscape: 'traps', strategy, rounds: 128, episodes: 200 });

  test.each(['hill climbing', 'best of N', '2 of 3, without tries'])('the archive ends higher than %s', (strategy) => {
    const [archive, other] = [search('archive, 2 of 3 candidates'), search(strategy)];
    expect(archive.mean - other.mean).toBeGreaterThan(2 * Math.hypot(archive.error, other.error));
  });
});
