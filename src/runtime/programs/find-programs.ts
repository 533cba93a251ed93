import { realpath } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import which from 'which';
import type { Places } from '../places.js';

export type Program = 'temporal' | 'bwrap' | 'socat' | 'nsenter';

export const SANDBOX_PROGRAMS: Program[] = process.platform === 'linux' ? ['bwrap', 'socat', 'nsenter'] : [];
export const ALL_PROGRAMS: Program[] = ['temporal', ...SANDBOX_PROGRAMS];

export type Machine = Pick<Places, 'cache' | 'env'>;

export function findProgram(name: string, env: NodeJS.ProcessEnv): Promise<string | null> {
  return which(name, { path: env.PATH || delimiter, nothrow: true });
}

/** A link to one source's installation. It appears only once that is complete. */
export function installationOf(cache: string, source: 'conda' | 'release'): string {
  return join(cache, 'programs', source);
}

/** Adds Pawl's own installations to the end of `env.PATH`, where they shadow nothing, and says what is still missing. */
export async function missingPrograms({ cache, env }: Machine, programs = ALL_PROGRAMS): Promise<Program[]> {
  const folders = env.PATH ? env.PATH.split(delimiter) : [];
  for (const source of ['conda', 'release'] as const) {
    const bin = await realpath(join(installationOf(cache, source), 'bin')).catch(() => undefined);
    if (bin && !folders.includes(bin)) folders.push(bin);
  }
  env.PATH = folders.join(delimiter);
  const found = await Promise.all(programs.map((program) => findProgram(program, env)));
  return programs.filter((_, index) => !found[index]);
}
