import { cpSync, existsSync, mkdirSync, rmSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { packagePath } from '../../src/paths.js';
import { newUser } from '../support/cli.js';
import { cache } from '../support/programs.js';
import { git, makeRepository, temporaryFolder } from '../support/repository.js';

const OLDEST_NODE = 20;
const LTS_NODE = 26;

const root = packagePath('');
const outside = temporaryFolder({ keep: true });
const sources = {};

beforeAll(async () => {
  // The files as they are now, committed or not, and none that git ignores.
  const dir = join(outside, 'pawl');
  const files = git(root, 'ls-files', '-z', '--cached', '--others', '--exclude-standard').split('\0');
  for (const file of files.filter((name) => name && existsSync(join(root, name)))) {
    cpSync(join(root, file), join(dir, file));
  }
  makeRepository({}, { dir });
  sources.git = `git+file://${dir}`;
  const { stdout } = await execa('npm', ['pack', '--silent', '--pack-destination', outside], { cwd: root });
  sources.tarball = join(outside, stdout.split('\n').at(-1));
});
afterAll(() => rmSync(outside, { recursive: true, force: true }));

/** A PATH on which `node` and `npm` are those of that major version. */
async function pathWithNode(major) {
  if (process.versions.node.startsWith(`${major}.`)) return process.env.PATH;
  const prefix = join(cache, 'tests', `node-${major}`);
  if (!existsSync(join(prefix, 'bin/npm'))) {
    const options = ['--yes', '--quiet', '--override-channels', '--channel', 'conda-forge'];
    await execa('micromamba', ['create', '--prefix', prefix, ...options, `nodejs=${major}`]);
  }
  return [join(prefix, 'bin'), process.env.PATH].join(delimiter);
}

async function installAndTry(source, PATH) {
  const { folder, env } = await newUser({ PATH });
  const cwd = join(folder, 'empty');
  mkdirSync(cwd);
  // npm alone gets the developer's settings and cache. It picks versions by the Node that runs it.
  await execa('npm', ['install', '--prefix', cwd, '--prefer-offline', '--no-audit', source], { cwd, env: { PATH } });
  const pawl = (...args) => execa(join(cwd, 'node_modules/.bin/pawl'), args, { cwd, env, extendEnv: false });
  expect(existsSync(join(cwd, 'node_modules/pawl/docs/pawl.schema.json'))).toBe(true);
  return JSON.parse((await pawl('demo', '--json')).stdout);
}

test.each([OLDEST_NODE, LTS_NODE])('on Node %i, the demo runs from a tarball and from a git URL', async (major) => {
  const PATH = await pathWithNode(major);
  expect((await execa('node', ['--version'], { env: { PATH } })).stdout).toMatch(`v${major}.`);
  for (const status of await Promise.all(Object.values(sources).map((source) => installAndTry(source, PATH)))) {
    expect(status).toMatchObject({ state: 'ended', stopReason: 'target' });
    expect(status.incumbent.record.score).toBeGreaterThan(status.baseline.score);
  }
});
