import { existsSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, sep } from 'node:path';
import { quote } from 'shell-quote';
import { packagePath } from '../paths.js';
import type { Command } from '../platform/sandbox/index.js';

const require = createRequire(import.meta.url);

/**
 * What the sandbox needs to run one of Pawl's own modules, such as `verifiers/refute/attack.js`, as a program. Heavy
 * work goes there so that it is bounded in time and memory and never holds up the worker's heartbeats.
 */
export function ownProgram(module: string, args: string[]): Required<Pick<Command, 'script' | 'env' | 'readable'>> {
  const words = [process.execPath, packagePath(`dist/${module}`), ...args];
  const libraries = (require.resolve.paths('any') ?? []).filter(
    (path) => path.endsWith('node_modules') && existsSync(path),
  );
  const paths = [process.execPath, packagePath('dist'), packagePath('package.json'), ...libraries];
  return {
    script: `exec ${words.map((_, index) => `"$WORD_${index}"`).join(' ')}`,
    env: Object.fromEntries(words.map((word, index) => [`WORD_${index}`, word])),
    readable: [...new Set(paths.flatMap((path) => [path, realpathSync(path)]))],
  };
}

/** The line that installs an optional package where Pawl will find it, or undefined if it is there. */
export function installLineIfMissing(name: string): string | undefined {
  if (require.resolve.paths(name)?.some((folder) => existsSync(join(folder, name)))) return undefined;
  const [project = ''] = dirname(packagePath('package.json')).split(`${sep}node_modules${sep}`);
  return existsSync(join(project, 'package.json'))
    ? `npm install --prefix ${quote([project])} ${name}`
    : `npm install -g ${name}`;
}
