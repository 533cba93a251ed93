import { posix } from 'node:path';
import { filterPaths, globMatcher } from '../../platform/system/globs.js';
import { isNamedLikeJudge } from './conventions.js';
import { launchOf } from './launch.js';
import { packageScriptsOf } from './manifests.js';
import { type Invocation, invocationsIn } from './shell.js';

export interface BaseFiles {
  paths: ReadonlySet<string>;
  read(path: string): Promise<string>;
}

/** What some commands run, followed through package.json, shell scripts and makefiles. */
export interface Trace {
  /** Scripts that the commands run, directly or through package.json. */
  scripts: Set<string>;
  /** Scripts that they would run, if the base commit had them. */
  missing: Set<string>;
  /** Other files that they mention, and that look like part of a judge. */
  mentioned: Set<string>;
  packageScripts: Set<string>;
  programs: Set<string>;
}

const TEST_RUNNER = /^(?:pytest|py\.test|unittest|node-test|vitest|jest|mocha|ava|tap|bats|rspec|phpunit)$/;
const ACROSS_PACKAGES =
  /^(?:-[rwFC]|-ws|--(?:recursive|workspaces?|filter|prefix|dir|cwd)\b.*|workspaces?|turbo|lerna)$/;
const MAKEFILES = ['GNUmakefile', 'makefile', 'Makefile'];

export async function trace(commands: readonly string[], base: BaseFiles): Promise<Trace> {
  const found: Trace = {
    scripts: new Set(),
    missing: new Set(),
    mentioned: new Set(),
    packageScripts: new Set(),
    programs: new Set(),
  };
  const followed = new Set<string>();
  const paths = [...base.paths];

  function resolve(word: string, cwd: string): string[] {
    const path = posix.join(cwd, word);
    if (base.paths.has(path)) return [path];
    if (!path.includes('*')) return [];
    return filterPaths(paths, globMatcher([path], { dot: false }));
  }

  /** A judge's shell script or makefile often runs the work as well. What it runs is `indirect`, and judged by name. */
  async function follow(script: string, cwd: string, indirect: boolean): Promise<void> {
    const key = JSON.stringify([script, cwd, indirect]);
    if (followed.has(key)) return;
    followed.add(key);
    for (const invocation of invocationsIn(script, cwd)) await visit(invocation, indirect);
  }

  async function visit({ words, cwd }: Invocation, indirect: boolean): Promise<void> {
    const launch = launchOf(words);
    found.programs.add(launch.program);
    const mentioned = words.flatMap((word) => resolve(word.replace(/^--[\w-]+=|::.*/g, ''), cwd));
    for (const path of mentioned) {
      if (TEST_RUNNER.test(launch.program) || isNamedLikeJudge(path)) found.mentioned.add(path);
    }
    for (const places of launch.scripts) await addScript(places, cwd, indirect);
    if (launch.program === 'make') await followMake(words, cwd);
    if (launch.inline) await follow(launch.inline, cwd, indirect);
    if (launch.inner?.length) await visit({ words: launch.inner, cwd }, true);
    if (launch.packageScripts) {
      const manifests = words.some((word) => ACROSS_PACKAGES.test(word)) ? '**/package.json' : 'package.json';
      for (const manifest of resolve(manifests, cwd)) await followPackage(manifest, launch.packageScripts, indirect);
    }
  }

  async function addScript(places: string[], cwd: string, indirect: boolean): Promise<void> {
    const files = places.flatMap((place) => resolve(place, cwd));
    const [only] = places;
    if (!indirect && files.length === 0 && places.length === 1 && only && /^[^/$*][^$*]*\.\w+$/.test(only)) {
      found.missing.add(posix.join(cwd, only));
    }
    for (const path of files) {
      if (!indirect) found.scripts.add(path);
      else if (isNamedLikeJudge(path)) found.mentioned.add(path);
      const text = await base.read(path);
      if (/\.(?:ba)?sh$/.test(path) || /^#!.*\b(?:ba|z)?sh\b/.test(text)) await follow(text, cwd, true);
    }
  }

  async function followMake(words: string[], cwd: string): Promise<void> {
    const after = (option: string) => (words.includes(option) ? words[words.indexOf(option) + 1] : undefined);
    const folder = posix.join(cwd, after('-C') ?? '.');
    const given = after('-f');
    for (const path of (given ? [given] : MAKEFILES).flatMap((name) => resolve(name, folder))) {
      if (given) found.mentioned.add(path);
      const recipes = (await base.read(path)).replace(/^(?!\t).*$|^\t[@+-]*/gm, '').replace(/\$\((\w+)\)/g, '$$$1');
      await follow(recipes, folder, true);
    }
  }

  async function followPackage(manifest: string, names: string[], indirect: boolean): Promise<void> {
    const scripts = packageScriptsOf(await base.read(manifest));
    const wanted = globMatcher(names.filter(Boolean).flatMap((name) => [name, `pre${name}`, `post${name}`]));
    for (const [name, script] of Object.entries(scripts)) {
      if (!wanted(name)) continue;
      found.packageScripts.add(name);
      await follow(script, posix.dirname(manifest), indirect);
    }
  }

  for (const command of commands) await follow(command, '.', false);
  return found;
}
