import { parse } from 'smol-toml';
import { z } from 'zod';
import { canBeTimed, matching, type Project, type ProjectView } from './project.js';

const PYTHON = '.venv/bin/python';
const FOR_TESTS = ['test', 'tests', 'testing', 'dev'];
const REQUIREMENTS = /^(requirements([-_/](base|dev|tests?))?|(dev|test)[-_]requirements|tests\/requirements)\.txt$/;

const lists = z.record(z.string(), z.unknown()).catch({});
const pyprojectSchema = z.object({
  project: z.object({ 'optional-dependencies': lists }).optional(),
  'build-system': z.unknown().optional(),
  'dependency-groups': lists,
});

/** A file that cannot be read is still given to pip, which then says what is wrong with it. */
function parsePyproject(text: string): z.output<typeof pyprojectSchema> {
  try {
    return pyprojectSchema.parse(parse(text));
  } catch {
    return pyprojectSchema.parse({ 'build-system': {} });
  }
}

async function setupOf(view: ProjectView): Promise<string[]> {
  if (view.paths.has('uv.lock') && (await view.hasProgram('uv'))) return ['uv sync --frozen', 'uv pip install pytest'];
  const pyproject = parsePyproject(await view.read('pyproject.toml'));
  const extra = FOR_TESTS.find((name) => name in (pyproject.project?.['optional-dependencies'] ?? {}));
  const group = FOR_TESTS.find((name) => name in pyproject['dependency-groups']);
  const isPackage = pyproject.project || pyproject['build-system'] || view.paths.has('setup.py');
  const wanted = [
    ...matching(view, REQUIREMENTS).map((file) => `-r ${file}`),
    // Editable, so that each copy imports its own source.
    isPackage && (extra ? `-e '.[${extra}]'` : '-e .'),
    group && `--group ${group}`,
    'pytest',
  ];
  const pip = `${PYTHON} -m pip install`;
  return [
    'python3 -m venv .venv',
    ...(group ? [`${pip} 'pip>=25.1'`] : []),
    `${pip} ${wanted.filter(Boolean).join(' ')}`,
  ];
}

export async function python(view: ProjectView): Promise<Project | undefined> {
  const hasTests = matching(view, /(^|\/)(test_[^/]*|[^/]*_test)\.py$/).length > 0;
  const [script] = matching(view, /^bench(mark)?s?(\/run)?\.py$/);
  if (!hasTests && !script && matching(view, /^(pyproject\.toml|setup\.py|requirements\.txt)$/).length === 0) {
    return undefined;
  }
  // pytest runs unittest's cases too, and a `tests` stage tells it where to report.
  const test = hasTests ? `${PYTHON} -m pytest` : undefined;
  const isTimed = script && (await canBeTimed(view, script));
  return {
    name: 'Python',
    setup: await setupOf(view),
    test,
    junit: test ? { run: test } : undefined,
    benchmark: isTimed ? { stage: { kind: 'timing', run: `${PYTHON} ${script}` }, script } : undefined,
  };
}
