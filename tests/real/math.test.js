import { expect, test } from 'vitest';
import { newUser } from '../support/cli.js';

test('the demo catches a plausible proof by a counterexample, fails special cases, and keeps the real proof', async () => {
  const user = await newUser();
  const status = await user.json(['demo', 'math']);
  expect(status).toMatchObject({
    stopReason: 'target',
    rounds: 2,
    incumbent: { round: 2, record: { status: 'passed', score: 7, assurance: 'review' } },
  });
  expect(Object.fromEntries(status.recent[0].candidates.map(({ id, summary }) => [id, summary]))).toEqual({
    'r1/termwise': expect.stringContaining('each-term is false at a = 1, b = 2, c = 1'),
    'r1/termwise.2': expect.stringContaining('Partial progress: two special cases'),
    'r1/holder': expect.stringContaining('The Hölder step is missing'),
  });
});
