import fc from 'fast-check';
import { expect, test } from 'vitest';
import { seededRandom } from '../../../src/domain/common/random.js';
import { mean, median, medianInterval, quantile } from '../../../src/domain/verification/statistics.js';

const upTo = (count) => Array.from({ length: count }, (_, index) => index + 1);

test('quantiles order values as numbers and interpolate between them', () => {
  expect(median([100, 9, 20])).toBe(20);
  expect(median([100, 9, 20, 30])).toBe(25);
  expect(quantile([0, 10], 0.25)).toBe(2.5);
  expect(mean([1, 2, 6])).toBe(3);
});

test('no values have no median, rather than NaN', () => {
  expect(() => median([])).toThrow(RangeError);
});

test.each([
  [1, [1, 1]],
  [5, [1, 5]],
  [8, [1, 8]],
  [9, [2, 8]],
  [30, [10, 21]],
  [100, [40, 61]],
])('the interval of %i values has the ranks that the binomial distribution gives', (count, ranks) => {
  expect(medianInterval(upTo(count).reverse())).toEqual(ranks);
});

test('the interval holds the median of its samples', () => {
  const samples = fc.array(fc.double({ min: -1e12, max: 1e12, noNaN: true }), { minLength: 1, maxLength: 60 });
  const holds = (values) => {
    const [low, high] = medianInterval(values);
    return low <= median(values) && median(values) <= high;
  };
  fc.assert(fc.property(samples, holds), { seed: 1 });
});

test('seeds that differ by one character give unrelated, even tosses', () => {
  const firsts = upTo(20_000).map((index) => seededRandom(`tree ${index}`)() < 0.5);
  expect(mean(firsts.map(Number))).toBeCloseTo(0.5, 1.7);
  expect(mean(firsts.map((toss, index) => Number(toss === firsts[index - 1])))).toBeCloseTo(0.5, 1.7);
});
