import { expect, test } from 'vitest';
import { guessPreset, likeliestMeasure } from '../../src/cli/init/measure.js';
import { recognize } from '../../src/cli/init/projects/index.js';
import { metricReader } from '../../src/verifiers/command/metric.js';

function look(files, programs = []) {
  return recognize({
    paths: new Set(Object.keys(files)),
    read: async (path) => files[path] ?? '',
    hasProgram: async (name) => programs.includes(name),
  });
}
const projectOf = async (...args) => (await look(...args)).project;
const manifest = (scripts, more) => ({ 'package.json': JSON.stringify({ scripts, ...more }) });

test('options for a report go only to a runner that ends the test script', async () => {
  const junitOf = async (script) => (await projectOf(manifest({ test: script }))).junit?.run;
  expect(await junitOf('tsc && vitest')).toMatch(/^npm test -- --run .*junit/);
  expect(await junitOf('vitest run && eslint .')).toBeUndefined();
  expect(await junitOf('node jest-like.js')).toBeUndefined();
});

test("npm's placeholder is no test, and a manifest that cannot be read is left for npm to explain", async () => {
  expect((await projectOf(manifest({ test: 'echo "Error: no test specified" && exit 1' }))).test).toBeUndefined();
  expect((await projectOf({ 'package.json': '{' })).setup).toEqual(['npm install --no-package-lock']);
});

test('a package manager that the machine lacks is installed at the pinned version, and at nothing else', async () => {
  const files = (packageManager) => ({ ...manifest({}, { packageManager }), 'pnpm-lock.yaml': '' });
  expect((await projectOf(files('pnpm@9.1.0+sha1; rm x'))).setup[0]).toMatch(/ pnpm@9\.1\.0$/);
  expect((await projectOf(files('pnpm@9.1.0'), ['pnpm'])).setup).toEqual(['pnpm install --frozen-lockfile']);
});

test('code that must be built is built in each stage, so that a candidate is never judged by a stale build', async () => {
  const scripts = { build: 'tsc', test: 'node check.js', bench: 'node perf.js' };
  expect(await projectOf({ ...manifest(scripts, { main: './dist/index.js' }), 'perf.js': '' })).toMatchObject({
    setup: [],
    test: 'npm run build && npm test',
    benchmark: { stage: { produce: 'npm run build', run: 'node perf.js' }, script: 'perf.js' },
  });
});

test('a benchmark that samples for a fixed time is not timed', async () => {
  const files = { ...manifest({}), 'bench.js': "import { Bench } from 'tinybench';" };
  expect((await projectOf(files)).benchmark).toBeUndefined();
});

test('Criterion is proposed only to a crate that has benchmarks for it, and is built beforehand', async () => {
  const crate = { 'Cargo.toml': '[dev-dependencies]\ncriterion = "0.5"\n' };
  expect((await projectOf(crate)).benchmark).toBeUndefined();
  const { setup, benchmark } = await projectOf({ ...crate, 'benches/a.rs': '' });
  expect(setup.at(-1)).toContain('cargo bench --no-run');
  const reader = metricReader(benchmark.stage);
  for (const line of ['a  time:   [1.9 µs 2.0 µs 2.1 µs]', '   time:   [7.5 ns 8.0 ns 8.5 ns]']) reader.read(line);
  expect(reader.finish().score).toBeCloseTo(Math.sqrt(2000 * 8));
});

test('of several projects the one with tests is taken, and Make tests one that has none', async () => {
  expect(await look({ ...manifest({}), 'tests/test_a.py': '' })).toMatchObject({
    project: { name: 'Python' },
    others: ['npm'],
  });
  expect(await projectOf({ 'requirements.txt': '', Makefile: 'test := 1\nall check: x\n' })).toMatchObject({
    setup: [expect.any(String), expect.stringContaining('-r requirements.txt')],
    test: 'make check',
  });
});

test.each([
  [undefined, 'fail', true, 'tests'],
  [undefined, 'pass', true, 'benchmark'],
  ['Make the parser tests pass.', 'fail', true, 'tests'],
  ['Make the parser faster.', 'fail', true, 'benchmark'],
  ['Make the tests faster.', 'pass', false, 'draft'],
  ['Shrink the bundle.', 'fail', true, 'draft'],
  ['Refactor the lexer.', 'pass', false, 'graders'],
])('the goal %j, where tests %s and a benchmark is %s, is measured by %s', (goal, tests, benchmark, measure) => {
  expect(likeliestMeasure({ goal, preset: guessPreset(goal ?? ''), tests, benchmark })).toBe(measure);
});
