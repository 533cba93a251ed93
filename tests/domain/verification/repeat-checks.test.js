import { expect, test } from 'vitest';
import { seededRandom } from '../../../src/domain/common/random.js';
import { repeatChecks } from '../../../src/domain/verification/repeat-checks.js';
import { runStages } from '../../../src/domain/verification/stages.js';

const TRIALS = 4000;
const plan = { stages: [{ kind: 'command', judge: 'code', mayVary: true }], scoring: 0, noise: { errorRate: 0.01 } };

/** Of the trials in which the candidate's first run passes and the other's is `before`, how many the repeats let through. */
async function simulate(failureRates, before) {
  const random = seededRandom(JSON.stringify(failureRates));
  const run = async (_, tree) => ({ status: random() < failureRates[tree] ? 'failed' : 'passed', summary: '' });
  let [contenders, kept] = [0, 0];
  for (let trial = 0; trial < TRIALS; trial++) {
    const [other, record] = [await runStages(plan, 'other', run), await runStages(plan, 'candidate', run)];
    if (other.status !== before || record.status !== 'passed') continue;
    contenders++;
    kept += Number((await repeatChecks(plan, record, other, run)).status === 'passed');
  }
  return { contenders, kept };
}

test.for([0.02, 0.05, 0.1, 0.25, 0.5])('with a check that fails %f of the time', async (rate) => {
  const idle = await simulate({ other: rate, candidate: rate }, 'failed');
  expect(idle.kept / TRIALS, 'a change that does nothing counts as its fix').toBeLessThanOrEqual(0.01);
  const fix = await simulate({ other: rate, candidate: 0 }, 'failed');
  expect(fix.kept, 'a change that steadies it is kept').toBe(fix.contenders);
  const unrelated = await simulate({ other: rate, candidate: rate }, 'passed');
  expect(unrelated.kept / unrelated.contenders, 'a winner is not blamed for it').toBeGreaterThan(0.94);
});

test('a winner that makes a steady check fail half of the time is kept about 1 time in 100', async () => {
  expect((await simulate({ other: 0, candidate: 0.5 }, 'passed')).kept / TRIALS).toBeLessThan(0.015);
});

test('a slow check is repeated only twice', async () => {
  let runs = 0;
  const run = async () => ({ status: 'passed', durationMs: 600_000, number: ++runs });
  const record = await runStages(plan, 'candidate', run);
  await repeatChecks(plan, record, { ...record, tree: 'other' }, run);
  expect(runs).toBe(3);
});
