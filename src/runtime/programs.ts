import { realpath } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import which from 'which';
import { BadInput } from '../domain/errors.js';
import type { Places } from './places.js';

export type Program = 'temporal' | 'bwrap' | 'socat' | 'nsenter';

export const SANDBOX_PROGRAMS: Program[] = process.platform === 'linux' ? ['bwrap', 'socat', 'nsenter'] : [];
export const ALL_PROGRAMS: Program[] = ['temporal', ...SANDBOX_PROGRAMS];

type Machine = Pick<Places, 'cache' | 'env'>;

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

/** Puts `programs` on `env.PATH`, installing those that are missing. */
export async function ensurePrograms(machine: Machine, programs = ALL_PROGRAMS): Promise<void> {
  if (process.platform === 'win32') throw new BadInput('Pawl needs Linux or macOS. On Windows, run it inside WSL 2.');
  let missing = await missingPrograms(machine, programs);
  if (missing.length === 0) return;
  const { INSTALLERS, installLine } = await import('./installers.js');
  const problems: string[] = [];
  for (const install of INSTALLERS) {
    await install(missing, machine).catch((error: Error) => problems.push(error.message));
    missing = await missingPrograms(machine, programs);
    if (missing.length === 0) return;
  }
  const fix = `Pawl needs ${missing.join(', ')} on PATH. Run this, then try again:`;
  throw new BadInput([...problems, fix, `  ${await installLine(missing, machine.env)}`].join('\n'));
}
