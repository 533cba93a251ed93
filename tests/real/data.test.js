import { expect, test } from 'vitest';
import { newUser } from '../support/cli.js';
import { git } from '../support/repository.js';
import { toolchainEnv } from '../support/sandbox.js';

test("the data demo installs dbt, catches a join that passes dbt's tests, and keeps the right one", async () => {
  const status = await (await newUser(toolchainEnv)).json(['demo', 'data']);
  expect(status).toMatchObject({ state: 'ended', stopReason: 'target', incumbent: { record: { score: 1 } } });
  expect(status.baseline.score).toBe(0);
  expect(status.recent[0].candidates).toMatchObject([
    { status: 'passed', score: 0, fate: 'not-better' },
    { score: 1, fate: 'promoted' },
  ]);

  const history = git(status.setting.repo, 'log', '--all', '--patch');
  expect(history).toContain('models/marts/order_revenue.sql');
  expect(history).not.toContain('535.56');
});
