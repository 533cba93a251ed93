import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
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
  [['worker'], /Set TEMPORAL_ADDRESS/],
])('pawl %j exits 2 with the cause, and starts nothing', async (args, cause) => {
  const { pawl, folder, home } = await newUser();
  writeFileSync(join(folder, 'misspelt.yaml'), 'goal: Faster.\nverifier: make\nbudgte: {usd: 3}\n');
  const { exitCode, stdout, stderr } = await pawl(args);
  expect({ exitCode, stdout }).toEqual({ exitCode: 2, stdout: '' });
  expect(stderr).toMatch(cause);
  expect(existsSync(home)).toBe(false);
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
