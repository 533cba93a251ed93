import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { FORMAT } from '../../src/domain/spec/config.js';
import { keys } from '../../src/platform/store/keys.js';
import { Episodes } from '../../src/runtime/client/episodes.js';
import { newUser, until } from '../support/cli.js';
import { git, temporaryFolder, writeFiles } from '../support/repository.js';
import { counter, specOf } from './counter.js';

test.each([
  [['run', '--detatch'], /unknown option '--detatch'[\s\S]*--detach/],
  [['stauts', 'x'], /unknown command 'stauts'[\s\S]*status/],
  [['run', 'one.yaml', 'two.yaml'], /too many arguments/],
  [['run', '--id', 'no spaces'], /episode id has up to 80/],
  [['run'], /no spec at pawl.yaml.*pawl init/],
  [['run', 'misspelt.yaml'], /budgte.*budget/],
  [['run', '--goal', 'Faster.'], /needs --goal and --verify/],
  [['run', 'misspelt.yaml', '--usd=3'], /--usd is for a run without a spec file/],
  [['run', '--goal', 'Faster.', '--verify', 'true', '--time', '3'], /duration with its unit/],
  [['verify', '--repeat=many'], /whole number from 1 to 1000/],
  [['status', 'nobody'], /no episode "nobody".*pawl list/],
  [['status', '../..'], /no episode "..\/.."/],
  [['pause', 'nobody'], /no episode "nobody"/],
  [['extend', 'nobody'], /at least one of time, rounds and usd/],
  [['grade', 'nobody', 'r1/up'], /--pass or --fail/],
  [['run', ''], /'spec'. It is empty/],
  [['help', 'stauts'], /unknown command 'stauts'/],
  [['--', 'status', 'nobody'], /no episode "nobody"/],
  [['extend', 'nobody', '--usd', '-1'], /--usd.*more than 0/],
  [['intervene', 'nobody', 'Use', '--fast'], /Put -- before/],
  [['init', '--preset', 'data'], /cannot propose a verifier.*presets.md/],
  [['worker'], /Set TEMPORAL_ADDRESS/],
])('pawl %j exits 2 with the cause, and starts nothing', async (args, cause) => {
  const { pawl, folder, home } = await newUser();
  writeFileSync(join(folder, 'misspelt.yaml'), 'goal: Faster.\nverifier: make\nbudgte: {usd: 3}\n');
  const { exitCode, stdout, stderr } = await pawl(args);
  expect({ exitCode, stdout }).toEqual({ exitCode: 2, stdout: '' });
  expect(stderr).toMatch(cause);
  expect(existsSync(home)).toBe(false);
});

test.each([
  [['status', 'nobody'], /^There is no episode "nobody"/],
  [['extend', 'nobody', '--rounds', 'many'], /^option '--rounds/],
])('pawl %j --json tells its fault as JSON too', async (args, cause) => {
  const { exitCode, stdout } = await (await newUser()).pawl([...args, '--json']);
  expect(exitCode).toBe(2);
  expect(JSON.parse(stdout)).toEqual({ error: { message: expect.stringMatching(cause), badInput: true } });
});

test('an episode of a newer format is refused by every way of reading it', async () => {
  const home = temporaryFolder();
  const episodes = await Episodes.open({ home, cache: home, env: {} });
  const newer = { format: FORMAT + 1 };
  const status = { id: 'new', setting: { frozen: await episodes.blobs.putJson(newer) } };
  await episodes.store.put(keys.status('new'), JSON.stringify(newer));
  await episodes.store.put(`${keys.round('new', 0)}/round.json`, JSON.stringify(newer));
  await expect(episodes.stored('new')).rejects.toThrow('Upgrade Pawl');
  await expect(episodes.frozen(status)).rejects.toThrow('Upgrade Pawl');
  await expect(episodes.round(status, 0)).rejects.toThrow('Upgrade Pawl');
});

test('what only a worker can refuse exits 2 before any spending, and leaves the id free', async () => {
  const { pawl, json, model, folder, repository } = await counter();
  const up = pawl(['up'], { env: { ANTHROPIC_API_KEY: undefined } });
  await until(() => up.printed().includes('ready'));
  const refusal = async (changes, env) => {
    const file = join(folder, 'spec.json');
    writeFileSync(file, JSON.stringify(specOf({ repo: repository.dir, ...changes })));
    const { exitCode, stderr } = await pawl(['run', file, '--id', 'same'], { env });
    expect(exitCode, stderr).toBe(2);
    return stderr;
  };
  const unborn = await temporaryFolder();
  await git(unborn, 'init');

  expect(await refusal({}, { ANTHROPIC_API_KEY: undefined })).toContain('ANTHROPIC_API_KEY is not set');
  expect(await refusal({ repo: await temporaryFolder() })).toMatch(/not.* a git repository/);
  expect(await refusal({ repo: unborn })).toMatch(/no commit/);
  expect(await refusal({ verifier: 'no-such-program' })).toContain('no-such-program');
  expect(await refusal({ verifier: 'true' })).toMatch(/nothing to do/i);
  for (const command of ['fork', 'resume']) expect((await pawl([command, 'same'])).stderr).toMatch(/nothing to do/i);
  expect(await refusal({}, { PAWL_STORE: join(folder, 'other') })).toContain('Set PAWL_STORE as it was');
  expect(model.requests).toEqual([]);
  expect(await json(['run', '--id', 'same'])).toMatchObject({ state: 'ended', rounds: 2 });
});

test.runIf(process.platform === 'linux')('a sandbox that cannot start exits 2 and leaves nothing running', async () => {
  const { pawl, env, model, processes } = await counter();
  const bin = await temporaryFolder();
  await writeFiles(bin, { bwrap: { executable: '#!/bin/sh\necho "bwrap: No permissions" >&2; exit 1\n' } });
  const { exitCode, stderr } = await pawl(['run'], { env: { PATH: `${bin}:${env.PATH}` } });
  expect({ exitCode, stderr }).toEqual({ exitCode: 2, stderr: expect.stringContaining('No permissions') });
  expect(model.requests).toEqual([]);
  await until(() => !processes().worker && !processes().server);
});
