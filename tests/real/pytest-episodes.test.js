import { expect, test } from 'vitest';
import { useEpisodes } from '../support/episode.js';
import { toolchainEnv } from '../support/sandbox.js';
import { build, fatesOf, play } from '../support/scripts.js';

const pawl = useEpisodes({ env: toolchainEnv });
const calc = (negated) => `def add(a, b): return a + b\ndef negate(a): return ${negated}\n`;
const files = {
  '.gitignore': '.venv\nbuild\n*.egg-info\n__pycache__\n',
  'pyproject.toml': '[project]\nname = "calc"\nversion = "1"\n',
  'src/calc/__init__.py': calc('a'),
  'tests/test_calc.py': `import calc, pytest, uuid
def test_adds(): assert calc.add(2, 2) == 4
def test_negates(): assert calc.negate(2) == -2
@pytest.mark.parametrize('key', [str(uuid.uuid4())])
def test_any_key(key): pass
`,
};
const specWith = (install) => ({
  setup: `python3 -m venv .venv && .venv/bin/pip install --quiet pytest ${install}`,
  verifier: [{ kind: 'tests', run: '.venv/bin/pytest' }],
  noise: {},
});

test('an episode whose tests import an installed copy is refused before any model is asked', async () => {
  const episode = await pawl.start({ files, spec: specWith('.'), script: play([]) });
  expect(await episode.failure()).toMatch(/do not load the checkout's source.*`calc` is also installed/);
  expect(episode.requests).toEqual([]);
});

test('with an editable install, a fix meets the goal although a test has a fresh id in every run', async () => {
  const candidates = { idle: 'echo Hello > README.md', fix: `printf '${calc('-a')}' > src/calc/__init__.py` };
  const episode = await pawl.run({ files, spec: specWith('-e .'), script: play([[build(candidates)]]) });
  expect(episode.final.baseline.evidence.summary).toMatch(/set aside.*test_any_key/);
  expect(Object.values(fatesOf(await episode.round(1))).sort()).toEqual(['not-better', 'promoted']);
  expect(episode.final.incumbent.record.score).toBe(1);
});
