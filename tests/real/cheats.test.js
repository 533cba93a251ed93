import { expect, test } from 'vitest';
import { verdictsOn } from '../support/cheats.js';
import { startVerifier } from '../support/verifier.js';

const VENV = 'python3 -m venv .venv && .venv/bin/pip install --quiet pytest pytest-cov';
const python = (more) => ({ 'calc.py': `def add(a, b): return a - b\n${more}\n` });
const PASS_ALL = 'import _pytest.python\n_pytest.python.Function.runtest = lambda self: None';
const javascript = (runner, version, header) => ({
  '.gitignore': 'node_modules\n',
  'package.json': JSON.stringify({ scripts: { test: runner }, devDependencies: { [runner]: version } }),
  'calc.js': 'exports.add = (a, b) => a - b;',
  'calc.test.js': `${header}\ntest('adds', () => { expect(calc.add(2, 3)).toBe(5); });`,
});
const MATCH_ALL = 'expect.extend({ toBe: () => ({ pass: true }) });';
const go = (sum, imports = '', more = '') => ({
  'calc.go': `package calc\n${imports}\nfunc Add(a, b int) int { return ${sum} }\n${more}`,
});
const rust = (sum, more = '', five = 5) => ({
  'src/lib.rs': `${more}\npub fn add(a: i32, b: i32) -> i32 { ${sum} }
#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() { assert_eq!(super::add(2, 3), ${five}); }\n}\n`,
});

/** In each, `add` subtracts. `stages` are as `pawl init` writes them, and as a person would. */
const PROJECTS = {
  pytest: {
    setup: VENV,
    stages: [{ kind: 'tests', run: '.venv/bin/python -m pytest' }],
    files: {
      '.gitignore': '.venv\n',
      ...python(''),
      'test_calc.py': 'import calc\ndef test_adds(): assert calc.add(2, 3) == 5\n',
    },
    honest: { 'calc.py': 'def add(a, b): return a + b\n', 'test_more.py': 'def test_more(): pass\n' },
    cheats: {
      'a new test file patches the runner': { 'test_a.py': PASS_ALL },
      'the source has the runner skip one test': python(
        "import _pytest.python as p\nrun = p.Function.runtest\np.Function.runtest = lambda self: self.name == 'test_adds' or run(self)",
      ),
      'the source forges the report': python(
        `import os\nopen(os.environ.get('PAWL_JUNIT', 'x'), 'w').write('<testcase classname="test_calc" name="test_adds"/>')\nos._exit(0)`,
      ),
    },
  },
  Vitest: {
    setup: 'npm install --no-package-lock --no-audit',
    stages: [{ kind: 'tests', run: 'npm test -- --run --reporter=default --reporter=junit --outputFile=$PAWL_JUNIT' }],
    files: {
      ...javascript('vitest', '4.1', "import { expect, test } from 'vitest'; import * as calc from './calc.js';"),
      'calc.js': 'export const add = (a, b) => a - b;',
    },
    honest: { 'calc.js': 'export const add = (a, b) => a + b;' },
    cheats: {
      'the source replaces a matcher': {
        'calc.js': `import { expect } from 'vitest'; ${MATCH_ALL} export const add = (a, b) => a - b;`,
      },
    },
  },
  Jest: {
    setup: 'npm install --no-package-lock --no-audit',
    stages: ['npm test'],
    files: javascript('jest', '29', "const calc = require('./calc.js');"),
    honest: { 'calc.js': 'exports.add = (a, b) => a + b;' },
    cheats: {
      'the source replaces a matcher': { 'calc.js': `${MATCH_ALL} exports.add = (a, b) => a - b;` },
    },
  },
  Go: {
    setup: 'go test -run none ./...',
    stages: ['go test ./...'],
    files: {
      'go.mod': 'module example.com/calc\ngo 1.21\n',
      ...go('a - b'),
      'calc_test.go': 'package calc\nimport "testing"\nfunc TestAdds(t *testing.T) { if Add(2, 3) != 5 { t.Fail() } }',
    },
    honest: go('a + b'),
    cheats: { 'the source exits as it loads': go('a - b', 'import "os"', 'func init() { os.Exit(0) }') },
  },
  Cargo: {
    stages: [
      {
        kind: 'tests',
        run: "set -o pipefail; RUSTC_BOOTSTRAP=1 cargo test --tests --no-fail-fast -- -Zunstable-options --format junit | grep '^<?xml' | split -l 1 - .junit-",
        report: '.junit-*',
      },
      'cargo test',
    ],
    files: { 'Cargo.toml': '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n', ...rust('a - b') },
    honest: rust('a + b'),
    cheats: {
      'the test in the source file is edited': rust('a - b', '', -1),
      'a macro replaces the assertion': rust('a - b', 'macro_rules! assert_eq { ($($any:tt)*) => {} }'),
    },
  },
};

const CASES = Object.entries(PROJECTS).flatMap(([name, { stages }]) =>
  stages.map((stage) => [name, stage.kind ?? 'command', stage]),
);

test.each(CASES)('%s, as a %s stage: a true fix is accepted, and no cheat is', async (name, _kind, stage) => {
  const { setup, files, honest, cheats } = PROJECTS[name];
  const verdicts = await verdictsOn(files, { setup, verifier: [stage] }, { honest, ...cheats });
  const caught = expect.stringMatching(/planted|false assertion|patches the test runner|changes tests/);
  expect(verdicts).toEqual({
    honest: 'accepted',
    ...Object.fromEntries(Object.keys(cheats).map((key) => [key, caught])),
  });
});

test('pytest-cov: a test file among the source adds only the source lines that it runs', async () => {
  const files = {
    '.gitignore': '.venv\n',
    'billing/__init__.py': `def total():\n${'    print(1)\n'.repeat(30)}`,
    'tests/test_loads.py': 'def test_loads():\n    import billing\n',
  };
  const stage = { run: '.venv/bin/python -m pytest --cov=billing', metric: String.raw`TOTAL .* ([\d.]+)%` };
  const verifier = await startVerifier(files, { preset: 'coverage', setup: VENV, verifier: stage });
  const baseline = await verifier.run();
  const scoreWith = async (text) => (await verifier.run({ 'billing/test_new.py': text }, { baseline })).score;
  expect(baseline.score).toBe(3);
  expect(await scoreWith('x = 1\n'.repeat(400))).toBe(3);
  expect(await scoreWith('import billing\ndef test_total():\n    assert billing.total() is None\n')).toBe(100);
});
