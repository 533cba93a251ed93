/** After a change to a schema or a preset, `npm run docs` rewrites the two files that these tests compare. */
import { readFileSync } from 'node:fs';
import Ajv from 'ajv';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { packagePath } from '../../src/paths.js';
import { parseSpec, specJsonSchema } from '../../src/spec/index.js';
import { renderReference } from './reference.js';

const MARKER = '<!-- The rest of this page is written from the schemas by `npm run docs`. -->';

test('the tables of docs/spec.md are current; if not, `npm run docs` rewrites them', async () => {
  const page = packagePath('docs/spec.md');
  const [prose] = readFileSync(page, 'utf8').split(MARKER);
  await expect(`${prose}${MARKER}\n\n${renderReference()}`).toMatchFileSnapshot(page);
});

test('docs/pawl.schema.json is current; if not, `npm run docs` rewrites it', async () => {
  const file = packagePath('docs/pawl.schema.json');
  const options = {
    input: JSON.stringify(await specJsonSchema(), null, 2),
    preferLocal: true,
    stripFinalNewline: false,
  };
  const { stdout } = await execa('biome', ['format', `--stdin-file-path=${file}`], options);
  await expect(stdout).toMatchFileSnapshot(file);
});

const forEditors = new Ajv({ strict: false, validateFormats: false }).compile(await specJsonSchema());

test.each([
  [true, { verifier: 'npm test' }],
  [true, { $schema: './pawl.schema.json', verifier: 'x', budget: null, setup: ['a', 'b'], protect: 'data/**' }],
  [true, { verifier: ['x', { run: 'y', direction: 'minimize', outputs: 'out/**' }], budget: { usd: 'unlimited' } }],
  [true, { verifier: 'x', models: { default: 'big', explorer: { model: 'small' } }, sandbox: { env: null } }],
  [true, { verifier: { run: 'x', warmup: 3 }, preset: 'speed', models: 'big' }],
  [true, { verifier: ['x', { kind: 'review' }], preset: 'quality' }],
  [false, {}],
  [false, { verifier: 'x', preset: 'sped' }],
  [false, { verifier: 'x', budget: { round: 3 } }],
  [false, { verifier: 'x', budget: { time: '8' } }],
  [false, { verifier: { kind: 'timing' } }],
  [false, { verifier: { run: 'x', direction: 'up' } }],
])('an editor and Pawl agree that validity is %s for %j', async (valid, fields) => {
  const input = { goal: 'Win.', repo: '/repo', ...fields };
  const accepted = await parseSpec(input).then(Boolean, () => false);
  expect([forEditors(input), accepted]).toEqual([valid, valid]);
});
