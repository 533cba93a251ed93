import { existsSync } from 'node:fs';
import { cp, mkdir, mkdtemp, readdir, rename } from 'node:fs/promises';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { execa } from 'execa';
import { BadInput } from '../domain/errors.js';
import { packagePath } from '../paths.js';
import type { Places } from '../runtime/places.js';
import type { call, calls, Script, say } from '../stand-in/index.js';

const EXAMPLES = packagePath('examples');

/** The exports of an example's script.js. */
export interface Example {
  about: string;
  default(replies: { say: typeof say; call: typeof call; calls: typeof calls }): Script;
  /** Installs what the example needs. It may change `env` and the files in `repo`. */
  prepare?(setting: { repo: string; cache: string; env: NodeJS.ProcessEnv }): Promise<void>;
}

export async function loadExample(name: string): Promise<Example> {
  const scriptOf = (example: string) => join(EXAMPLES, example, 'script.js');
  const names = (await readdir(EXAMPLES)).filter((example) => existsSync(scriptOf(example)));
  if (!names.includes(name)) throw new BadInput(`There is no example "${name}". Choose from: ${names.join(', ')}.`);
  return import(pathToFileURL(scriptOf(name)).href);
}

/**
 * Copies an example to a new folder, with a git repository and a Pawl home of its own. A home is served by one worker,
 * so a demo never meets a worker that holds a real key.
 */
export async function installExample(name: string, example: Example, user: Places): Promise<Places & { repo: string }> {
  const demos = join(user.home, 'demos');
  await mkdir(demos, { recursive: true });
  const folder = await mkdtemp(join(demos, `${name}-`));
  const [repo, home] = [join(folder, 'repo'), join(folder, 'home')];
  await cp(join(EXAMPLES, name), folder, { recursive: true });
  await mkdir(home);
  // npm leaves files named .gitignore out of a package.
  if (existsSync(join(repo, 'gitignore'))) await rename(join(repo, 'gitignore'), join(repo, '.gitignore'));

  // Naming a file that does not exist keeps the user's own Temporal profile from being read.
  const env = { ...withoutServices(user.env), PAWL_HOME: home, TEMPORAL_CONFIG_FILE: join(home, 'temporal.toml') };
  await example.prepare?.({ repo, cache: user.cache, env });
  await commitAll(repo, env);
  return { repo, home, cache: user.cache, env };
}

/** The user's tools stay. Whatever leads to their models, their Temporal server or their store goes. */
function withoutServices(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const leadsOut = /^(ANTHROPIC|TEMPORAL)_|^PAWL_(STORE|PROVIDERS|POLICY)$/;
  return Object.fromEntries(Object.entries(env).filter(([name]) => !leadsOut.test(name)));
}

/** With no HOME, git sees none of the user's hooks, signing settings or ignore rules. */
async function commitAll(repo: string, { PATH }: NodeJS.ProcessEnv): Promise<void> {
  const git = execa({ cwd: repo, extendEnv: false, env: { PATH, GIT_CONFIG_NOSYSTEM: '1' } });
  await git`git init --initial-branch main`;
  await git`git add --all`;
  await git`git -c user.name=Pawl -c user.email=pawl@localhost commit --message ${'Start the example'}`;
}
