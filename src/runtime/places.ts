import { resolve } from 'node:path';
import envPaths from 'env-paths';

/** Where a Pawl process keeps things, and the environment that it acts in. */
export interface Places {
  /** Episodes' data and the embedded server's database. */
  home: string;
  /** What can be fetched or made again. */
  cache: string;
  env: NodeJS.ProcessEnv;
}

export function placesOf(env: NodeJS.ProcessEnv): Places {
  const platform = envPaths('pawl', { suffix: '' });
  return { home: resolve(env.PAWL_HOME || platform.data), cache: platform.cache, env };
}
