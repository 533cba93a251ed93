import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { startStandIn } from '../../src/stand-in/index.js';
import { steadyPort } from '../support/chaos-rig.js';
import { newUser, until } from '../support/cli.js';
import { startTestServer } from '../support/server.js';
import { counter, gate, raiseAfter, specOf } from './counter.js';

test('under pawl up, the plain Temporal CLI starts, steers and queries an episode', async () => {
  const barrier = gate();
  const { pawl, json, env, folder, model, repository, processes } = await counter({ script: raiseAfter(barrier) });
  const up = pawl(['up', '--port', '0', '--ui-port=0']);
  const [, address] = await until(() => up.printed().match(/ready: server (\S+),/));
  const otherModel = await startStandIn({ script: raiseAfter(barrier) });
  onTestFinished(otherModel.close);
  const second = await pawl(['up'], { env: otherModel.env });
  expect(second).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('already') });
  const temporal = (...args) =>
    execa('temporal', ['workflow', ...args, '--address', address], { env, extendEnv: false });
  const workflow = (...args) => temporal(...args, '-w', 'plain');
  const file = join(folder, 'episode.json');
  writeFileSync(file, JSON.stringify(specOf({ repo: repository.dir, budget: { rounds: 50 } })));

  await workflow('start', '--type', 'episode', '--task-queue', 'pawl', '--input-file', file);
  await until(() => barrier.reached);
  await workflow('signal', '--name', 'intervene', '-i', '"Leave the lexer alone."');
  await workflow('signal', '--name', 'grace');
  const { stdout } = await workflow('query', '--name', 'status', '--output', 'json');
  expect(JSON.parse(stdout).queryResult[0]).toMatchObject({ id: 'plain', state: 'running' });
  for (const id of ['nobody', 'plain/round-1']) {
    expect(await pawl(['stop', id])).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('pawl list') });
  }

  barrier.open();
  expect(await json(['watch', 'plain'])).toMatchObject({ state: 'ended', stopReason: 'grace' });
  expect(model.requests.at(-1).text).toContain('Leave the lexer alone.');
  expect(otherModel.requests).toEqual([]);

  up.kill('SIGTERM');
  expect((await up).exitCode).toBe(0);
  expect(processes()).toEqual({});
});

test('pawl up replaces a worker that dies, leaves nothing when it is killed, and refuses a taken port', async () => {
  const [{ pawl, processes }, other] = await Promise.all([newUser(), newUser()]);
  const args = ['up', '--port', `${await steadyPort()}`, '--ui-port', '0'];
  const up = pawl(args);
  const isReady = (times) => until(() => up.printed().match(/is ready/g)?.length === times);
  await isReady(1);
  const refused = await other.pawl(args);
  expect(refused).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('is taken') });

  process.kill(processes().worker.pid, 'SIGKILL');
  await isReady(2);
  expect(processes()).toEqual({ worker: expect.anything(), server: expect.anything() });
  up.kill('SIGKILL');
  await until(() => !processes().worker && !processes().server);
});

test('Ctrl-C while pawl up starts ends it, and all that it started', async () => {
  const { pawl, processes } = await newUser();
  const up = pawl(['up', '--port', '0', '--ui-port', '0']);
  await until(() => processes().worker);
  up.kill('SIGINT');
  expect(await up).toMatchObject({ exitCode: 0, all: '' });
  await until(() => !processes().worker && !processes().server);
});

test('with an outside server no embedded one starts, and a worker only if none polls', async () => {
  const server = await startTestServer();
  onTestFinished(server.stop);
  const env = { TEMPORAL_ADDRESS: server.address };
  const { pawl, json, home, processes } = await counter({ env, spec: { budget: { rounds: 1 } } });
  expect(await json(['run'])).toMatchObject({ state: 'ended' });
  await until(() => !processes().worker);

  const worker = pawl(['worker']);
  await until(() => worker.printed().includes('ready'));
  // The key is the worker's business.
  expect(await json(['run'], { env: { ANTHROPIC_API_KEY: undefined } })).toMatchObject({ state: 'ended' });
  expect(existsSync(join(home, 'server'))).toBe(false);
  worker.kill('SIGTERM');
  expect((await worker).exitCode).toBe(0);

  const wrong = await pawl(['run'], { env: { TEMPORAL_NAMESPACE: 'elsewhere' } });
  expect(wrong).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('namespace "elsewhere"') });
});
