import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseJunit } from '../../src/verifiers/tests/junit.js';
import { tally } from '../../src/verifiers/tests/tally.js';

const report = (name) =>
  parseJunit(readFileSync(new URL(`../fixtures/junit/${name}.xml`, import.meta.url), 'utf8'), ['/checkout']);

describe('reports that real runners wrote', () => {
  test.each([
    ['pytest', 3, 'tests.test_calc > test_subtracts', 'assert (3 - 1) == 1', 'tests.test_solver'],
    ['vitest', 2, 'v/calc.test.js > calc > subtracts', 'AssertionError: 2 == 1', 'v/solver.test.js'],
    ['node', 2, 'calc > subtracts', '2 == 1', ''],
    ['gotestsum', 3, 'example.com/m/calc > TestSubtracts', 'got 2, want 1', 'example.com/m/broken'],
    ['go-junit-report', 3, 'example.com/m/calc > TestSubtracts', 'got 2, want 1', 'example.com/m/broken'],
  ])('%s tells which test failed and why, and which file did not load', (runner, passing, name, why, unloaded) => {
    const results = report(runner);
    const failed = results.filter(({ outcome }) => outcome === 'failed');
    expect(results.filter(({ outcome }) => outcome === 'passed')).toHaveLength(passing);
    expect(failed).toHaveLength(2);
    expect(failed.find((result) => result.name === name).message.split('\n')[0]).toContain(why);
    expect(failed.flatMap(({ standsFor }) => standsFor ?? [])).toEqual([unloaded]);
    expect(JSON.stringify(results)).not.toContain('/checkout');
  });

  test('colours and control characters that a test printed do not spoil the report', () => {
    const xml = '<testsuite><testcase name="a"><failure>\x1b[31mred\x1b[0m\0</failure></testcase></testsuite>';
    expect(parseJunit(xml)).toEqual([{ name: 'a', outcome: 'failed', message: 'red' }]);
  });

  test('a report that was cut off is refused, not read in part', () => {
    expect(() => parseJunit('<testsuite><testcase name="a"/>')).toThrow(/unclosed/);
  });

  test('entities that a report defines are never expanded', () => {
    expect(() => parseJunit('<!DOCTYPE a [<!ENTITY e "x">]><testcase name="&e;"/>')).toThrow(/undefined entity/);
  });
});

describe('the score', () => {
  const OUTCOMES = { '+': 'passed', '-': 'failed', '~': 'skipped' };
  const results = (...tests) => tests.map((text) => ({ name: text.slice(1), outcome: OUTCOMES[text[0]] }));
  const casesOf = (tests, earlier = {}) => tally(tests, earlier).cases;
  const against = (baseline, tests) => tally(tests, { baseline: casesOf(baseline) });

  test("is the share of the baseline's tests that pass, leaving out those that it skipped", () => {
    const baseline = results('+a', '-b', '-c', '-d', '~e');
    expect(tally(baseline, {})).toMatchObject({ status: 'passed', score: 0.25 });
    expect(against(baseline, results('+a', '+b', '~c', '+e', '+new')).score).toBe(0.5);
    expect(against(baseline, results('+a', '+b', '+c', '+d', '~e')).score).toBe(1);
  });

  test.each([['-b'], ['~b'], ['+other']])('a test that passed for the incumbent and is now %s fails it', (now) => {
    const baseline = casesOf(results('-a', '-b'));
    const incumbent = casesOf(results('-a', '+b'), { baseline });
    const finding = tally(results('+a', now), { baseline, incumbent });
    expect(finding).toMatchObject({ status: 'failed', summary: '1 test that passed before no longer passes: b.' });
    expect(finding.score).toBeUndefined();
    expect(finding.cases[0]).toMatchObject({ name: 'b', passed: false });
  });

  test('a passing namesake does not hide a failure', () => {
    expect(against(results('-a', '+b'), results('+a', '-a', '+b')).score).toBe(0.5);
  });

  test('stays below 1 while a test that a crash hid from the baseline fails', () => {
    const { score } = against(results('+a', '-crashes'), results('+a', '+crashes', '-hidden'));
    expect(score).toBeGreaterThan(0.5);
    expect(score).toBeLessThan(1);
  });

  test('rises step by step for a file that could not be loaded at first', () => {
    const baseline = [...results('+a'), { name: 'm', outcome: 'failed', standsFor: 'm' }];
    const steps = [['+elsewhere'], ['-m > x', '-m > y'], ['+m > x', '~m > y'], ['+m > x', '+m > y']];
    const scores = steps.map((tests) => against(baseline, results('+a', ...tests)).score);
    expect(scores).toEqual([0.5, expect.closeTo(2 / 3), 0.75, 1]);
  });

  test('reaches 1 for a suite whose set-up failed at first', () => {
    expect(against(results('-suite', '~suite > x'), results('+suite > x')).score).toBe(1);
  });

  test('reaches 1 from a baseline that gave no report', () => {
    expect(tally(results('+a', '-b'), { baseline: [] }).score).toBe(0.5);
    expect(tally(results('+a', '+b'), { baseline: [] }).score).toBe(1);
  });

  test('never rises when passing tests are added under new names', () => {
    const outcomes = fc.array(fc.constantFrom('+', '-'), { minLength: 1, maxLength: 6 });
    const named = (signs, prefix) => results(...signs.map((sign, index) => `${sign}${prefix}${index}`));
    const property = fc.property(outcomes, outcomes, fc.constantFrom('m > new', 'new'), (old, loaded, prefix) => {
      const baseline = [...named(old, 't'), { name: 'm', outcome: 'failed', standsFor: 'm' }];
      const now = [...named(old, 't'), ...named(loaded, 'm > t')];
      expect(against(baseline, [...now, ...named(['+', '+'], prefix)]).score).toBe(against(baseline, now).score);
    });
    fc.assert(property, { seed: 1 });
  });
});
