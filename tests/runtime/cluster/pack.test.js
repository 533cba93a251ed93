import { expect, test } from 'vitest';
import { newUser } from '../../support/cli.js';
import { makeRepository, writeFiles } from '../../support/repository.js';

test('packing is repeatable, keeps a preset by name, says what stays behind, and refuses a missing file', async () => {
  const spec = { goal: 'Prove it.', preset: 'math', sandbox: { mounts: ['/data'] } };
  const { dir } = makeRepository({ 'pawl.yaml': JSON.stringify(spec) });
  const { pawl } = await newUser();
  const first = await pawl(['pack'], { cwd: dir });
  const repo = expect.stringMatching(/^sha256:/);
  expect(JSON.parse(first.stdout)).toEqual({ ...spec, repo, push: dir, specFile: `${dir}/pawl.yaml` });
  expect(first.stderr).toMatch(/branch goes to.*\n.*Mounts are not packed.*\n.*PAWL_STORE is not set/);
  expect((await pawl(['pack', '--json'], { cwd: dir })).stdout).toBe(first.stdout);

  writeFiles(dir, { 'pawl.yaml': JSON.stringify({ ...spec, roles: { builder: 'gone.md' } }) });
  const refused = await pawl(['pack'], { cwd: dir });
  expect(refused).toMatchObject({ exitCode: 2, stdout: '', stderr: expect.stringContaining('gone.md') });
});
