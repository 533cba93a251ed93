import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { packagePath } from '../../src/paths.js';
import { startStandIn } from '../../src/stand-in/index.js';
import { newUser } from '../support/cli.js';
import { makeRepository } from '../support/repository.js';
import { build, play } from '../support/scripts.js';
import { blocksOf } from './pages.js';

const PAGE = 'docs/getting-started.md';

test('the first run, typed as the page gives it, ends with the fix merged', async () => {
  const model = await startStandIn({
    script: play([[build({ plus: "sed -i.old 's/a - b/a + b/' add.js; rm *.old" })]]),
  });
  onTestFinished(model.close);
  const { env } = await newUser(model.env);
  const { dir } = makeRepository({
    'package.json': '{"scripts": {"test": "node --test"}}',
    'add.js': 'module.exports = (a, b) => a - b;\n',
    'add.test.js': `const { test } = require('node:test'), { equal } = require('node:assert'), add = require('./add');
      test('adds nothing', () => equal(add(2, 0), 2));
      test('adds', () => equal(add(2, 2), 4));`,
  });
  const [start, finish] = blocksOf(PAGE, 'sh');
  const script = `pawl() { node "$PAWL_BIN" "$@"; }\n${start}\n${finish}`;
  const options = {
    cwd: dir,
    env: { ...env, PAWL_BIN: packagePath('bin/pawl.js') },
    extendEnv: false,
    stdin: 'ignore',
  };
  const { stdout } = await execa('bash', ['-ec', script], options);

  expect(parse(readFileSync(join(dir, 'pawl.yaml'), 'utf8'))).toEqual(parse(blocksOf(PAGE, 'yaml')[0]));
  expect(stdout).toMatch(/1 of 2 tests pass[\s\S]*No fault was found[\s\S]*first ended: the goal was met/);
  expect(readFileSync(join(dir, 'add.js'), 'utf8')).toContain('a + b');
  expect(existsSync(join(dir, 'report.html'))).toBe(true);
  expect(model.rejections).toEqual([]);
});
