import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { startStandIn } from '../../src/stand-in/index.js';
import { newUser } from '../support/cli.js';
import { makeRepository, writeFiles } from '../support/repository.js';
import { build, play } from '../support/scripts.js';

async function project(files, env) {
  const repository = makeRepository(files);
  const user = await newUser(env);
  const read = (path) =>
    existsSync(join(repository.dir, path)) ? readFileSync(join(repository.dir, path), 'utf8') : '';
  const pawl = (...args) => user.pawl(args, { cwd: repository.dir });
  return { ...repository, user, read, pawl, spec: () => parse(read('pawl.yaml')) };
}

test('a spec is replaced only with --force, and one with nothing to do says what is missing', async () => {
  const { pawl, read, spec } = await project({ Makefile: 'check:\n\ttrue\n', 'pawl.yaml': 'mine' });
  expect(await pawl('init', '--yes')).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('--force') });
  expect(read('pawl.yaml')).toBe('mine');

  const { exitCode, all } = await pawl('init', '--force');
  expect(exitCode, all).toBe(0);
  expect(all).toMatch(/Missing .*nothing to do[\s\S]*--goal TEXT/);
  expect(spec().verifier).toEqual(['make check']);
  expect(existsSync(fileURLToPath(/\$schema=(.*)/.exec(read('pawl.yaml'))[1]))).toBe(true);
});

test('a benchmark follows the tests, is protected, and is shown with its noise, from any folder', async () => {
  const { user, dir, spec } = await project({ Makefile: 'all test bench:\n\ttrue\n', 'src/a.c': '' });
  const { exitCode, all } = await user.pawl(['init'], { cwd: join(dir, 'src') });
  expect(exitCode, all).toBe(0);
  expect(spec()).toMatchObject({ preset: 'speed', verifier: ['make test', { kind: 'timing' }], protect: ['Makefile'] });
  expect(all).toMatch(/Noise +5 runs[\s\S]*pawl run \.\.\/pawl\.yaml/);
});

test('a runner that will not report falls back to the bare command, which `fix` leaves as it is', async () => {
  const { pawl, spec } = await project({
    'package.json': '{"scripts": {"test": "./vitest"}}',
    vitest: { executable: '#!/bin/sh\nexit 1\n' },
  });
  const { exitCode, all } = await pawl('init');
  expect(exitCode, all).toBe(0);
  expect(spec().preset).toBe('fix');
  expect(spec().verifier).toEqual([{ kind: 'command', run: 'npm test' }]);
});

test('a set-up that fails is shown with its output, and the spec is said to need mending', async () => {
  const { pawl, spec } = await project({ 'a.txt': '' });
  const goal = 'Yes: "no" # really\nand more';
  const { exitCode, all } = await pawl('init', '--goal', goal, '--setup', 'expr 40 + 2; false', '--verify', 'true');
  expect(exitCode, all).toBe(1);
  expect(all).toMatch(/ 42\n[\s\S]*Missing +`setup` exited/);
  expect(spec().goal).toBe(goal);
});

test('with nothing to propose, or no key to draft with, nothing is written', async () => {
  const { pawl, git } = await project({ 'a.txt': '' });
  expect(await pawl('init')).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('--verify') });
  const keyless = await pawl('init', '--goal', 'Shrink a.txt.');
  expect(keyless).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('ANTHROPIC_API_KEY') });
  expect(git('status', '--porcelain')).toBe('');
});

test('a drafted verifier is shown with its baseline, touches nothing until it is approved, and is paid for once', async () => {
  const write = (line) =>
    `mkdir -p pawl-measure; printf '%s\\n' '# direction: minimize' '${line}' > pawl-measure/run.sh`;
  const attempts = [write('echo small'), write('echo "{\\"score\\": $(wc -c < page.html)}" #\x1b]hidden\x07')];
  const model = await startStandIn({ script: play([attempts.map((size) => build({ size }))]) });
  onTestFinished(model.close);
  const { pawl, user, dir, git, read, spec } = await project({ 'page.html': '<p>Hello</p>' }, model.env);
  writeFiles(dir, { 'staged.txt': 'staged' });
  git('add', 'staged.txt');
  const state = () => [git('status', '--porcelain', '--ignored'), git('for-each-ref'), git('count-objects')];
  const before = state();

  const args = ['init', '--goal', 'Shrink the page.', '--draft-usd', '1.5'];
  const shown = await pawl(...args);
  expect(shown.exitCode, shown.all).toBe(1);
  expect(shown.stdout).toMatch(
    /wc -c < page\.html.*hidden[\s\S]*5 runs gave the same score[\s\S]*score 12[\s\S]*--yes/,
  );
  expect(state()).toEqual(before);
  expect(model.requests[0].opening).toContain('Shrink the page.');
  const paid = model.requests.length;

  const kept = await pawl(...args, '--yes');
  expect(kept.exitCode, kept.all).toBe(0);
  expect(model.requests).toHaveLength(paid);
  expect(read('pawl-measure/run.sh')).toContain('wc -c');
  expect(spec()).toEqual({
    goal: 'Shrink the page.',
    verifier: [{ run: 'bash pawl-measure/run.sh', direction: 'minimize' }],
    protect: ['pawl-measure/**'],
  });
  expect(kept.stdout).toMatch(/Missing +A commit[\s\S]*git add pawl-measure pawl\.yaml/);
  expect(state()).toEqual(['A  staged.txt\n?? pawl-measure/\n?? pawl.yaml', ...before.slice(1)]);
  expect(await user.json(['list'])).toMatchObject([{ stopReason: 'target', budget: { usd: 1.5 } }]);
});
