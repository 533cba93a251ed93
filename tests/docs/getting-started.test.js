import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { packagePath } from '../../src/paths.js';
import { startStandIn } from '../../src/stand-in/index.js';
import { newUser } from '../support/cli.js';
import { makeRepository } from '../support/repository.js';
import { build, gate, play } from '../support/scripts.js';
import { blocksOf } from './pages.js';

const PAGE = 'docs/getting-started.md';

const PROJECT = {
  'package.json': '{"scripts": {"test": "node --test"}}',
  'add.js': 'module.exports = (a, b) => a - b;\n',
  'add.test.js': `const { test } = require('node:test'), { equal } = require('node:assert'), add = require('./add');
    test('adds nothing', () => equal(add(2, 0), 2));
    test('adds', () => equal(add(2, 2), 4));`,
};

test('the page has at most 1,500 words', () => {
  const words = readFileSync(packagePath(PAGE), 'utf8').match(/\S+/g);
  expect(words.length).toBeLessThanOrEqual(1500);
});

test('the path, typed as the page gives it, prints what the page shows and ends with the fix merged', async () => {
  const firstCall = gate();
  const fix = build({ plus: "sed -i.old 's/a - b/a + b/' add.js; rm *.old" });
  const model = await startStandIn({ script: play([[() => firstCall.hold(fix)]]) });
  onTestFinished(model.close);
  const { env } = await newUser(model.env);
  const { dir } = makeRepository(PROJECT);

  const printed = [];
  async function type(commands) {
    const { all } = await execa('bash', ['-ec', `pawl() { node "$PAWL_BIN" "$@"; }\n${commands}`], {
      cwd: dir,
      env: { ...env, PAWL_BIN: packagePath('bin/pawl.js') },
      extendEnv: false,
      stdin: 'ignore',
      all: true,
    });
    printed.push(all);
  }

  // The first block installs Pawl and runs the demo, which have tests of their own.
  const [, init, verify, run, watch, steer, read, merge, ...untried] = blocksOf(PAGE, 'sh');
  expect(untried).toEqual([]);
  await type(init);
  await type(verify);
  const running = type(run);
  await Promise.race([firstCall.reached, running]);
  await Promise.all([running, type(watch), type(steer).finally(firstCall.open)]);
  await type(read);
  await type(merge);

  expect(parse(readFileSync(join(dir, 'pawl.yaml'), 'utf8'))).toEqual(parse(blocksOf(PAGE, 'yaml')[0]));
  const shown = blocksOf(PAGE, 'text').flatMap((block) => block.split('\n'));
  expect(shown.filter((line) => !printed.some((output) => output.includes(line)))).toEqual([]);
  expect(readFileSync(join(dir, 'add.js'), 'utf8')).toContain('a + b');
  expect(existsSync(join(dir, 'report.html'))).toBe(true);
  expect(model.rejections).toEqual([]);
});
