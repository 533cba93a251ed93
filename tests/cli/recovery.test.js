import { expect, onTestFinished, test } from 'vitest';
import { fault, startStandIn } from '../../src/stand-in/index.js';
import { until } from '../support/cli.js';
import { counter, gate, raise, raiseAfter } from './counter.js';

test('Ctrl-C pauses and lets the server end; a signal works with nothing running; the same id resumes', async () => {
  const barrier = gate();
  const { pawl, json, model, processes } = await counter({ script: raiseAfter(barrier) });
  const run = pawl(['run', '--id', 'nap']);
  await until(() => barrier.reached);
  run.kill('SIGINT');
  expect(await run).toMatchObject({ exitCode: 130, stdout: expect.stringContaining('pawl run --id nap') });
  barrier.open();
  await until(() => !processes().worker && !processes().server);
  expect(await json(['status', 'nap'])).toMatchObject({ state: 'paused' });

  expect(await json(['intervene', 'nap', 'Leave the lexer alone.'])).toMatchObject({ state: 'paused' });
  const refused = await pawl(['reject', 'nap', 'Wrong.']);
  expect(refused).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('nothing to reject') });
  expect(model.requests).toHaveLength(1);

  expect(await json(['run', '--id', 'nap'])).toMatchObject({ state: 'ended', rounds: 2 });
  expect(model.requests.at(-1).text).toContain('Leave the lexer alone.');
});

test('a run that is following recovers from kill -9 of the server, of the worker and of both', async () => {
  const barriers = [gate(), gate(), gate()];
  const script = async (seen) => {
    if (seen.role === 'builder') await barriers[seen.round - 1].pass();
    return raise(seen);
  };
  const { json, processes } = await counter({ script, spec: { budget: { rounds: 3 } } });
  const run = json(['run']);
  for (const [index, victims] of [['server'], ['worker'], ['server', 'worker']].entries()) {
    await until(() => barriers[index].reached);
    const running = processes();
    for (const victim of victims) process.kill(running[victim].pid, 'SIGKILL');
    barriers[index].open();
  }
  expect(await run).toMatchObject({ state: 'ended', rounds: 3, incumbent: { record: { score: 4 } } });
});

test('after kill -9 readers start nothing, and stop still ends the episode', async () => {
  const barrier = gate();
  const { pawl, json, processes } = await counter({ script: raiseAfter(barrier) });
  expect(await json(['run', '--id', 'left', '--detach'])).toMatchObject({ state: 'running' });
  await until(() => barrier.reached);
  process.kill(processes().worker.pid, 'SIGKILL');
  await until(() => !processes().server);

  for (const reader of ['status', 'watch'])
    expect((await pawl([reader, 'left'])).stdout).toContain('No worker is running');
  expect(processes()).toEqual({});
  await json(['stop', 'left']);
  expect(await json(['watch', 'left'])).toMatchObject({ state: 'ended', stopReason: 'stopped' });
});

test('a key that is fixed reaches the worker that is already running', async () => {
  const renewed = await startStandIn({ script: raise, key: 'new-key' });
  onTestFinished(renewed.close);
  const { pawl, json, processes } = await counter({ script: () => fault(401), spec: { budget: { rounds: 1 } } });
  const revoked = pawl(['run', '--id', 'night']);
  await until(() => revoked.printed().includes('night is waiting'));
  expect(processes().worker).toBeDefined();

  const fixed = await json(['run', '--id', 'night'], { env: renewed.env });
  expect(fixed).toMatchObject({ state: 'ended', incumbent: { record: { score: 2 } } });
  expect((await revoked).exitCode).toBe(0);
});
