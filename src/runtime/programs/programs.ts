import { BadInput } from '../../domain/common/errors.js';
import { ALL_PROGRAMS, type Machine, missingPrograms } from './find-programs.js';

export { ALL_PROGRAMS, findProgram, missingPrograms, SANDBOX_PROGRAMS } from './find-programs.js';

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
