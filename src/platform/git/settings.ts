import { BadInput } from '../../domain/common/errors.js';
import { PROTOCOLS } from './address.js';
import { fieldsOf, lineOf, run } from './run.js';

export type GitSettings = [key: string, value: string][];

/** What would otherwise run one of the user's programs, or tidy a repository, as a side effect. */
export const NO_SIDE_EFFECTS: GitSettings = [
  ['core.hooksPath', '/dev/null'],
  ['core.fsmonitor', 'false'],
  ['gc.auto', '0'],
  ['maintenance.auto', 'false'],
];

/** The variables of git that say where settings are and how to connect. The rest could point it at another repository. */
const KEPT = /^GIT_(CONFIG_(GLOBAL|SYSTEM|NOSYSTEM|KEY_\d+|VALUE_\d+)|SSH|SSL_|PROXY_|HTTP_|ASKPASS|EXEC_PATH)/;

function asVariables(settings: GitSettings, first = 0): NodeJS.ProcessEnv {
  return Object.fromEntries([
    ['GIT_CONFIG_COUNT', String(first + settings.length)],
    ...settings.flatMap(([key, value], index) => [
      [`GIT_CONFIG_KEY_${first + index}`, key],
      [`GIT_CONFIG_VALUE_${first + index}`, value],
    ]),
  ]);
}

/** For git in Pawl's own repositories: no setting or variable of the user's counts. */
export function isolatedEnv(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return {
    PATH: env.PATH,
    LC_ALL: 'C',
    GIT_CONFIG_GLOBAL: '/dev/null',
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_ATTR_NOSYSTEM: '1',
  };
}

/** For git in the user's repository or on the network: their credentials count, but nothing prompts or writes. */
export function userEnv(env: NodeJS.ProcessEnv, settings: GitSettings = []): NodeJS.ProcessEnv {
  return {
    ...Object.fromEntries(Object.entries(env).filter(([name]) => !name.startsWith('GIT_') || KEPT.test(name))),
    ...asVariables([...settings, ...NO_SIDE_EFFECTS], Number(env.GIT_CONFIG_COUNT) || 0),
    LC_ALL: 'C',
    GIT_ALLOW_PROTOCOL: PROTOCOLS.join(':'),
    GIT_NO_LAZY_FETCH: '1',
    GIT_NO_REPLACE_OBJECTS: '1',
    GIT_OPTIONAL_LOCKS: '0',
    GIT_TERMINAL_PROMPT: '0',
    // A script in GIT_ASKPASS is how CI gives credentials; the one that VS Code sets there opens a dialog.
    GIT_ASKPASS: env.VSCODE_GIT_ASKPASS_MAIN ? '' : (env.GIT_ASKPASS ?? ''),
    SSH_ASKPASS_REQUIRE: 'never',
    GCM_INTERACTIVE: 'never',
  };
}

/** An older git would silently ignore the variables above, and so run the user's hooks. */
export async function checkGitVersion(env: NodeJS.ProcessEnv): Promise<void> {
  const version = lineOf(await run('git', ['--version'], { env: isolatedEnv(env) }));
  const [major = 0, minor = 0] = version.match(/\d+/g)?.map(Number) ?? [];
  if (major * 1000 + minor < 2032)
    throw new BadInput(`Pawl needs git 2.32 or later, and this is ${version}. Upgrade it.`);
}

/** Every setting that holds in `folder`, in git's order: a later one wins. */
export async function settingsIn(folder: string, env: NodeJS.ProcessEnv): Promise<GitSettings> {
  const output = await run('git', ['-C', folder, 'config', '--list', '-z'], { env: userEnv(env) });
  return fieldsOf(output).map((field) => {
    const [key = '', ...value] = field.split('\n');
    return [key, value.length > 0 ? value.join('\n') : 'true'];
  });
}
