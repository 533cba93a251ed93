import { existsSync, readFileSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import which from 'which';
import { BadInput } from '../../../domain/common/errors.js';

const PACKAGES = { bwrap: 'bubblewrap', socat: 'socat', nsenter: 'util-linux', bash: 'bash', mkfifo: 'coreutils' };

export type Programs = Record<keyof typeof PACKAGES, string>;

/** `inside`: the part of PATH that a sandbox can see, where bash must be. */
export function findPrograms(env: NodeJS.ProcessEnv, inside: string[]): Programs {
  const outside = (env.PATH ?? '').split(':').filter(isAbsolute);
  const found = Object.entries(PACKAGES).map(([name, from]) => ({
    name,
    from,
    file: which.sync(name, { path: (name === 'bash' ? inside : outside).join(':') || '/bin', nothrow: true }),
  }));
  const missing = found.filter(({ file }) => !file);
  if (missing.length > 0) {
    throw new BadInput(
      `The sandbox needs ${missing.map(({ name }) => name).join(' and ')} on PATH. Install with your package ` +
        `manager, for example: sudo apt-get install ${missing.map(({ from }) => from).join(' ')}`,
    );
  }
  return Object.fromEntries(found.map(({ name, file }) => [name, file])) as Programs;
}

/** What to do about a bubblewrap that could not set up an empty sandbox. */
export function explainFailure(bwrap: string, complaint: string, read = readSetting): string {
  return `The sandbox cannot start: ${complaint}\n${fixFor(bwrap, complaint, read)}`;
}

function fixFor(bwrap: string, complaint: string, read: typeof readSetting): string {
  if (complaint.includes('Unknown option')) return 'Install bubblewrap 0.5 or later; conda-forge has it.';
  if (read('/.dockerenv') !== undefined || read('/run/.containerenv') !== undefined) {
    return (
      'A container must be allowed to make namespaces. Start it with: --security-opt seccomp=unconfined ' +
      '--security-opt apparmor=unconfined --security-opt systempaths=unconfined'
    );
  }
  if (read('/proc/sys/kernel/apparmor_restrict_unprivileged_userns') === '1') {
    return (
      `AppArmor restricts user namespaces here. Allow them for ${bwrap}: put this in /etc/apparmor.d/pawl-bwrap, ` +
      `then run \`sudo apparmor_parser -r /etc/apparmor.d/pawl-bwrap\`.\n` +
      `  abi <abi/4.0>,\n  profile pawl-bwrap "${bwrap}" flags=(unconfined) {\n    userns,\n  }`
    );
  }
  if (read('/proc/sys/kernel/unprivileged_userns_clone') === '0') {
    return 'Allow user namespaces with: sudo sysctl kernel.unprivileged_userns_clone=1';
  }
  return 'It needs user namespaces. Check that `sysctl user.max_user_namespaces` is above 0, and that Pawl is not itself in a sandbox.';
}

function readSetting(file: string): string | undefined {
  return existsSync(file) ? readFileSync(file, 'utf8').trim() : undefined;
}
