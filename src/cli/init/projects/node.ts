import { z } from 'zod';
import { canBeTimed, matching, type Project, type ProjectView } from './project.js';

const names = z.record(z.string(), z.string()).catch({});
const manifestSchema = z.object({
  scripts: names,
  dependencies: names,
  devDependencies: names,
  workspaces: z.unknown().optional(),
  main: z.string().catch(''),
  packageManager: z.string().catch(''),
});
type PackageJson = z.output<typeof manifestSchema>;

/** A manifest that cannot be read still gets an `npm install`, which then says what is wrong with it. */
function parseManifest(text: string): PackageJson {
  try {
    return manifestSchema.parse(JSON.parse(text));
  } catch {
    return manifestSchema.parse({ workspaces: [] });
  }
}

async function packageManager(view: ProjectView, manifest: PackageJson): Promise<{ name: string; setup: string[] }> {
  for (const [name, lock, usual] of [
    ['pnpm', 'pnpm-lock.yaml', 'pnpm@10'],
    ['yarn', 'yarn.lock', 'yarn@1'],
  ] as const) {
    if (!view.paths.has(lock)) continue;
    const pinned = new RegExp(`^${name}@[\\d.]+`).exec(manifest.packageManager)?.[0];
    // What `setup` installs under ~/.local is on the PATH of every later command.
    const fetch = (await view.hasProgram(name)) ? [] : [`npm install --global --prefix ~/.local ${pinned ?? usual}`];
    return { name, setup: [...fetch, `${name} install --frozen-lockfile`] };
  }
  if (matching(view, /^(package-lock|npm-shrinkwrap)\.json$/).length > 0) return { name: 'npm', setup: ['npm ci'] };
  const needsPackages =
    manifest.workspaces || Object.keys({ ...manifest.dependencies, ...manifest.devDependencies })[0];
  return { name: 'npm', setup: needsPackages ? ['npm install --no-package-lock'] : [] };
}

/** Options that follow `test` reach the last command of its script. */
function junitOf(script: string, manager: string): Project['junit'] {
  const last = script.split(/&&|;/).at(-1) ?? '';
  const runs = (program: string) => new RegExp(`(^|[\\s/])${program}(\\.js)?(\\s|$)`).test(last);
  const withOptions = (options: string) => `${manager} test${manager === 'npm' ? ' --' : ''} ${options}`;
  if (runs('vitest')) return { run: withOptions('--run --reporter=default --reporter=junit --outputFile=$PAWL_JUNIT') };
  if (runs('mocha')) return { run: withOptions('--reporter xunit --reporter-option output=$PAWL_JUNIT') };
  if (runs('jest')) {
    return {
      setup: ['npm install --prefix ~/junit jest-junit@16'],
      run: withOptions('--ci --reporters=default --reporters=$HOME/junit/node_modules/jest-junit'),
    };
  }
  // Node takes no option after the first file.
  if (!runs('--test')) return undefined;
  return { run: `NODE_OPTIONS="--test-reporter=junit --test-reporter-destination=$PAWL_JUNIT" ${manager} test` };
}

/** The script itself and not `npm run bench`, which a candidate could redefine. */
async function benchmarkOf(view: ProjectView, { scripts }: PackageJson, build: string | undefined) {
  const named = /^node (?:\.\/)?([\w./-]+)$/.exec(scripts.bench ?? scripts.benchmark ?? '')?.[1];
  const script = named ?? matching(view, /^bench(mark)?s?(\/(index|run))?\.[cm]?js$/)[0];
  if (!script || !(await canBeTimed(view, script))) return undefined;
  return { stage: { kind: 'timing', produce: build, run: `node ${script}` }, script };
}

export async function node(view: ProjectView): Promise<Project | undefined> {
  if (!view.paths.has('package.json')) return undefined;
  const manifest = parseManifest(await view.read('package.json'));
  const { name, setup } = await packageManager(view, manifest);
  const { scripts, main } = manifest;
  // A build in `setup` would be the base commit's, so each stage builds the candidate.
  const output = /^(?:\.\/)?(dist|build|lib|out)\//.exec(main)?.[1];
  const needsBuild = scripts.build && output && matching(view, new RegExp(`^${output}/`)).length === 0;
  const build = needsBuild ? `${name} run build` : undefined;
  const script = scripts.test?.includes('no test specified') ? undefined : scripts.test;
  const afterBuild = (run: string) => (build && !scripts.pretest ? `${build} && ${run}` : run);
  const junit = junitOf(script ?? '', name);
  return {
    name,
    setup,
    test: script && afterBuild(`${name} test`),
    junit: junit && { ...junit, run: afterBuild(junit.run) },
    benchmark: await benchmarkOf(view, manifest, build),
  };
}
