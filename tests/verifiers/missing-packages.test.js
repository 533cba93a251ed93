import { cpSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { packagePath } from '../../src/paths.js';
import { newUser } from '../support/cli.js';
import { makeRepository, temporaryFolder, writeFiles } from '../support/repository.js';

const OPTIONAL = ['@duckdb', 'z3-solver'];

/** A project that has installed Pawl and none of its optional packages. */
function installWithoutThem() {
  const project = temporaryFolder();
  writeFiles(project, { 'package.json': '{}' });
  const modules = join(project, 'node_modules');
  mkdirSync(modules);
  for (const name of readdirSync(packagePath('node_modules'))) {
    if (!OPTIONAL.includes(name)) symlinkSync(packagePath(`node_modules/${name}`), join(modules, name));
  }
  for (const part of ['bin', 'dist', 'package.json', 'presets', 'prompts']) {
    cpSync(packagePath(part), join(modules, 'pawl', part), { recursive: true });
  }
  return { project, program: join(modules, 'pawl/bin/pawl.js') };
}

test('without DuckDB and Z3, only the stages that need them stop, each with the line that installs it', async () => {
  const { project, program } = installWithoutThem();
  const { env } = await newUser();
  const heldOut = temporaryFolder();
  writeFiles(heldOut, { 'answer.csv': 'a\n2\n' });
  const verify = (verifier) => {
    const spec = JSON.stringify({ goal: 'Do it.', verifier });
    const { dir } = makeRepository({ 'pawl.yaml': spec, 'claims.txt': 'claim one: 1 < 2\n', 'out.csv': 'a\n1\n' });
    return execa(process.execPath, [program, 'verify'], { cwd: dir, env, extendEnv: false, reject: false, all: true });
  };
  const needing = (name) => ({
    failed: true,
    all: expect.stringContaining(`npm install --prefix ${project} ${name}`),
  });

  const cases = [{ name: 'a', actual: 'out.csv', expected: 'answer.csv' }];
  expect(await verify({ kind: 'tables', heldOut, cases })).toMatchObject(needing('@duckdb/node-api'));
  expect(await verify([{ kind: 'refute' }, { kind: 'human' }])).toMatchObject(needing('z3-solver'));
  expect(await verify('true')).toMatchObject({ exitCode: 0 });
});
