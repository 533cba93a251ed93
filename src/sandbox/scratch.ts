import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { removeFolder } from '../system/files.js';
import { signalProcess } from '../system/processes.js';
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

/** A folder for this process under `parent`. Removes those of processes that were killed. */
export async function makeProcessFolder(parent: string): Promise<string> {
  mkdirSync(parent, { recursive: true, mode: 0o700 });
  const abandoned = entriesOf(parent).filter(({ name }) => !signalProcess(Number.parseInt(name, 10), 0));
  await Promise.allSettled(abandoned.map(({ name }) => removeFolder(join(parent, name))));
  return mkdtempSync(join(parent, `${process.pid}-`));
}
