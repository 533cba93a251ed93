import { existsSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse as parseYaml } from 'yaml';
import { packagePath } from '../../src/paths.js';
import { listPresets, parseSpec } from '../../src/spec/index.js';

const parse = (preset, fields) => parseSpec({ goal: 'Win.', repo: '/repo', preset, ...fields });
const kindsOf = async (preset, verifier) => (await parse(preset, { verifier })).verifier.map(({ kind }) => kind);

test.each([
  ['speed', ['npm test', 'node bench.js'], ['command', 'timing']],
  ['speed', ['npm test', { run: 'node bench.js', warmup: 3 }, { kind: 'human' }], ['command', 'timing', 'human']],
  ['speed', ['npm test', { run: 'node bench.js', direction: 'minimize' }], ['command', 'command']],
  ['fix', ['npm run lint', 'pytest'], ['command', 'tests']],
  ['fix', { kind: 'command', run: 'make check' }, ['command']],
  ['quality', 'npm test', ['command', 'review']],
  ['quality', ['npm test', { kind: 'human' }], ['command', 'review', 'human']],
  ['quality', ['npm test', { kind: 'review', graders: 5 }], ['command', 'review']],
])('under %s, the verifier %j has the kinds %j, also when parsed again', async (preset, verifier, kinds) => {
  expect(await kindsOf(preset, verifier)).toEqual(kinds);
  const spec = await parse(preset, { verifier });
  expect(await parseSpec(spec)).toEqual(spec);
});

test("the user's values win over a preset's, and its other values stay", async () => {
  const spec = await parse('quality', {
    verifier: ['npm test', { kind: 'review', rubric: 'Mine.' }],
    roles: { scout: '/scout.md' },
  });
  expect(spec.verifier[1]).toMatchObject({ rubric: 'Mine.', target: 8 });
  expect(spec.roles).toEqual({ scout: '/scout.md', builder: expect.stringMatching(/presets\/quality\/builder\.md$/) });
  const own = await parse('coverage', {
    verifier: 'cover',
    addOnly: false,
    editable: 't/**',
    roles: { builder: '/b.md' },
  });
  expect(own).toMatchObject({ addOnly: false, editable: ['t/**'], roles: { builder: '/b.md' } });
});

test("the user's protected paths add to a preset's", async () => {
  const { protect } = await parse('speed', { verifier: 'run' });
  expect(protect).not.toEqual([]);
  expect((await parse('speed', { verifier: 'run', protect: 'data/**' })).protect).toEqual(['data/**', ...protect]);
});

test('a preset that needs a score says how to give one', async () => {
  await expect(parse('speed', { verifier: { kind: 'command', run: 'npm test' } })).rejects.toThrow(
    'The `speed` preset needs a score. End the verifier with the command to time',
  );
});

test('a misspelt preset suggests the nearest', async () => {
  await expect(parse('sped', { verifier: 'run' })).rejects.toThrow('Did you mean "speed"?');
});

test('every bundled preset loads, with its role files', async () => {
  const presets = await listPresets();
  expect(presets.map(({ name }) => name)).toEqual(expect.arrayContaining(['speed', 'fix', 'coverage', 'quality']));
  const files = presets.flatMap(({ defaults }) => Object.values(defaults.roles));
  expect(files.filter((file) => !existsSync(file))).toEqual([]);
});

test.each(['spec', 'presets', 'noise'])('every spec in docs/%s.md is valid', async (page) => {
  const blocks = [...readFileSync(packagePath(`docs/${page}.md`), 'utf8').matchAll(/```yaml\n(.*?)```/gs)];
  expect(blocks).not.toEqual([]);
  for (const [, text] of blocks) await parseSpec({ repo: '/repo', ...parseYaml(text) });
});
