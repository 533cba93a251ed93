import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { counter, gate, raiseAfter } from '../cli/counter.js';
import { newUser, until } from '../support/cli.js';

test('with nothing running, an open episode is exported and not advanced, and a stranger can check it', async () => {
  const barrier = gate();
  const { pawl, json, model, processes, folder } = await counter({
    script: raiseAfter(barrier, ({ round }) => round === 2),
  });
  await json(['run', '--id', 'left', '--detach']);
  await until(() => barrier.reached);
  process.kill(processes().worker.pid, 'SIGKILL');
  await until(() => !processes().server);
  barrier.open();
  const asked = model.requests.length;

  const out = join(folder, 'the export');
  const { digest, commits } = await json(['audit', 'left', '--out', out]);
  expect([commits, model.requests.length, processes()]).toEqual([1, asked, {}]);

  const stranger = await newUser();
  expect(await stranger.pawl(['audit', out, '--digest', digest, '--rerun'])).toMatchObject({
    exitCode: 0,
    stdout: expect.stringMatching(/r1\/up.*reproduced.*left holds/s),
    stderr: '',
  });
  appendFileSync(join(out, 'rounds/0001.json'), ' ');
  const { exitCode, stdout } = await stranger.pawl(['audit', out, '--json']);
  expect([exitCode, JSON.parse(stdout).problems]).toEqual([1, ['rounds/0001.json has changed.']]);

  const mistakes = [
    [['left', '--out', out], 'is there already'],
    [['left', '--rerun'], 'Export first'],
    [['nothing'], 'neither a folder nor an episode'],
    [[folder], 'has no SHA256SUMS'],
  ];
  for (const [args, cause] of mistakes)
    expect(await pawl(['audit', ...args])).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(cause) });
});
