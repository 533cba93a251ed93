import { posix } from 'node:path';
import { BadInput } from '../../domain/errors.js';
import type { Spec } from '../../domain/spec.js';
import { traitsOf } from '../../domain/stages/index.js';
import { isHook, isTest, matcherOf, settingsMatcher } from './conventions.js';
import { importRootsOf } from './imports.js';
import { isManifest, type Settings, settingsOf } from './manifests.js';
import type { Rules } from './rules.js';
import { type BaseFiles, type Trace, trace } from './trace.js';

export interface SurveyedBase extends BaseFiles {
  symlinks: ReadonlySet<string>;
  installedModules(): Promise<string[]>;
}

/** The protected files of the base commit, by why they are. No file is in two groups. */
export type Groups = Record<'spec' | 'scripts' | 'listed' | 'final' | 'settings' | 'tests', string[]>;

export interface Survey {
  rules: Rules;
  groups: Groups;
  /** The protected settings of each of `rules.manifests`. */
  manifests: Map<string, Settings>;
  /** Files that the defaults would protect, were they not the work or `editable`. */
  released: string[];
}

const PYTHON_PROGRAM = /^(?:python[\d.]*|pytest|py\.test|tox|nox|coverage|dbt|mypy|pylint|flake8)$/;

/** Works out what to protect. */
export async function survey(spec: Spec, base: SurveyedBase): Promise<Survey> {
  const paths = [...base.paths];
  const traits = [...spec.verifier, ...(spec.finalCheck ?? [])].map(traitsOf);
  const commandsOf = (stages: Spec['verifier']) => stages.flatMap((stage) => traitsOf(stage).judgeCommands ?? []);
  const judges = await trace(commandsOf(spec.verifier), base);
  const all = await trace(commandsOf([...spec.verifier, ...(spec.finalCheck ?? [])]), base);
  const workers = await trace(
    traits.flatMap((stage) => stage.workCommands ?? []),
    base,
  );
  const written = traits.flatMap((stage) => stage.workPaths ?? []).map(posix.normalize);
  const work = new Set([...workers.scripts, ...workers.missing, ...written]);
  // Naming a judge among the outputs does not make it one.
  for (const path of written) if (all.scripts.has(path) && !workers.scripts.has(path)) work.delete(path);

  const protect = [...spec.protect, ...traits.flatMap((stage) => stage.judgePaths ?? [])];
  const isListed = matcherOf(protect);
  if (!spec.editable)
    refuseAmbiguity(
      spec.goal,
      [...all.scripts].filter((path) => !work.has(path) && !isListed(path)),
    );

  const programs = [...all.programs].sort();
  const isSettings = settingsMatcher(programs);
  const isEditable = matcherOf(spec.editable ?? []);
  const seen = new Set<string>();
  const released = new Set<string>();
  const claim = async (wanted: string[]) => {
    const group = (await withLinkTargets(wanted, base)).filter((path) => !seen.has(path));
    const free = (path: string) => !isListed(path) && (work.has(path) || isEditable(path));
    for (const path of group) (free(path) ? released : seen).add(path);
    return group.filter((path) => seen.has(path));
  };
  const groups: Groups = {
    spec: await claim(specFilesOf(spec, paths)),
    scripts: await claim(filesOf(judges)),
    listed: await claim(paths.filter(isListed)),
    settings: await claim(paths.filter((path) => isHook(path) || isSettings(path))),
    tests: await claim(paths.filter(isTest)),
    final: await claim(filesOf(all)),
  };

  const { scripts, final, settings, listed, tests } = groups;
  const files = [scripts, final, groups.spec, settings, listed, tests].flat();
  const usesPython = programs.some((name) => PYTHON_PROGRAM.test(name)) || files.some((path) => path.endsWith('.py'));
  const testScripts = ['test', 'bench', 'benchmark'].filter((name) => !workers.packageScripts.has(name));
  const entry = { programs, packageScripts: [...new Set([...all.packageScripts, ...testScripts])].sort() };
  const manifests = new Map<string, Settings>();
  for (const path of paths.filter((path) => isManifest(path) && !seen.has(path) && !isEditable(path))) {
    const fixed = settingsOf(path, await base.read(path), entry);
    if (Object.keys(fixed).length > 0) manifests.set(path, fixed);
  }
  const rules: Rules = {
    ...entry,
    files,
    manifests: [...manifests.keys()],
    protect,
    editable: spec.editable,
    reserved: [...all.missing],
    work: [...work],
    python: usesPython ? await pythonRules(files, all, base) : undefined,
  };
  return { rules, groups, manifests, released: [...released] };
}

const filesOf = ({ scripts, mentioned }: Trace) => [...scripts, ...mentioned];

async function pythonRules(files: string[], judges: Trace, base: SurveyedBase): Promise<Rules['python']> {
  // A script's own folder comes first on its path, even if that folder is a package.
  const roots = [...new Set([...importRootsOf(files, base.paths), ...[...judges.scripts].map(posix.dirname)])];
  // The repository's own packages may be installed too, and files added to them shadow nothing.
  const own = new Set([...base.paths].map((path) => /^(?:src\/)?(\w+)(?:\.py$|\/.*\.py$)/.exec(path)?.[1]));
  return { roots, installed: (await base.installedModules()).filter((name) => !own.has(name)) };
}

/** The spec names them by their place on some machine, so they are found by how those paths end. */
function specFilesOf(spec: Spec, paths: string[]): string[] {
  const named = [spec.specFile ?? '', ...Object.values(spec.roles)].flatMap((file) =>
    paths
      .filter((path) => `/${file}`.endsWith(`/${path}`))
      .sort((a, b) => b.length - a.length)
      .slice(0, 1),
  );
  return [...named, ...paths.filter((path) => /^pawl\.(?:ya?ml|json)$/.test(path))];
}

async function withLinkTargets(paths: string[], base: SurveyedBase): Promise<string[]> {
  const all = new Set(paths);
  for (const path of all) {
    if (!base.symlinks.has(path)) continue;
    // A link to a folder is left alone: from a folder of tests, it usually leads to the work.
    const target = posix.join(posix.dirname(path), await base.read(path));
    if (base.paths.has(target)) all.add(target);
  }
  return [...all];
}

function refuseAmbiguity(goal: string, scripts: string[]): void {
  const words = new Set(goal.split(/[\s`'"(),;:!?]+/).map((word) => word.replace(/^\.\/|\.+$/g, '')));
  const isNamed = (path: string) => {
    const name = posix.basename(path);
    // A bare name such as `check` is also an ordinary word.
    return [path, name].some(
      (form) => /[./]/.test(form) && (words.has(form) || (/\s/.test(form) && goal.includes(form))),
    );
  };
  const script = scripts.find((path) => isNamed(path) && !/(?:^|[/_.-])(?:tests?|spec)[/_.-]/.test(path));
  if (script === undefined) return;
  throw new BadInput(
    `The goal names ${script}, which the verifier also runs, so it may be the judge or the work. ` +
      `Add \`protect: [${script}]\` to the spec if agents must not change it, or \`editable: [${script}]\` if they should.`,
  );
}
