import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { entriesOf } from './paths.js';

/** The host's folders behind a command's HOME and /tmp. */
export interface Scratch {
  home: string;
  tmp: string;
}

export function makeScratch(folder: string, userHome: string): Scratch {
  const scratch = { home: join(folder, 'home'), tmp: join(folder, 'tmp') };
  // Only a new home is written to: one that a command has used may hold symlinks to anywhere.
  if (mkdirSync(scratch.home, { recursive: true })) linkUserPackages(scratch.home, userHome);
  mkdirSync(scratch.tmp, { recursive: true });
  return scratch;
}

/** Python finds what `pip install --user` installed through HOME, which is another here. */
function linkUserPackages(home: string, userHome: string): void {
  for (const { name } of entriesOf(join(userHome, '.local/lib')).filter(({ name }) => name.startsWith('python3'))) {
    const packages = join('.local/lib', name, 'site-packages');
    mkdirSync(join(home, packages), { recursive: true });
    writeFileSync(join(home, packages, 'host.pth'), `${join(userHome, packages)}\n`);
  }
}
