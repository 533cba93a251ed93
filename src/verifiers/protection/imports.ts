import { posix } from 'node:path';
import type { Copy } from '../../platform/workspace/index.js';

const EXTENSIONS = { python: /\.(?:py|(?:[\w-]+\.)?(?:so|pyd))$/, node: /\.(?:[cm]?[jt]sx?|node)$/ };

/** The same for files that compete for one import: `node:lib/a` for both `lib/a.ts` and `lib/a/index.js`. */
export function moduleOf(path: string): string | undefined {
  const [language, extension] = Object.entries(EXTENSIONS).find(([, pattern]) => pattern.test(path)) ?? [];
  return extension && `${language}:${path.replace(extension, '').replace(/\/(?:index|__init__)$/, '')}`;
}

/** The folders that Python searches before its own library when it runs these files. */
export function importRootsOf(judgeFiles: readonly string[], basePaths: ReadonlySet<string>): string[] {
  const roots = new Set(['.']);
  const isPackage = (folder: string) => folder !== '.' && basePaths.has(`${folder}/__init__.py`);
  // `src` is commonly put there by PYTHONPATH or by pytest's `pythonpath`.
  for (const file of ['src/any.py', ...judgeFiles.filter((path) => path.endsWith('.py'))]) {
    let folder = posix.dirname(file);
    while (isPackage(folder)) folder = posix.dirname(folder);
    roots.add(folder);
  }
  return [...roots];
}

// `org` is not installed, but the standard library tries to import it.
const LIST_MODULES = `
for python in python3 $(find . "$HOME" -maxdepth 8 -name node_modules -prune -o -path '*/bin/python3' -print); do
  "$python" -I -c 'import pkgutil, sys
print("org", *getattr(sys, "stdlib_module_names", ()), *(found.name for found in pkgutil.iter_modules()), sep="\\n")'
done`;

/**
 * The modules that Python can import without the repository. Only asking can tell `numpy.py`, which would take a
 * library's place in the judge, from `solver.py`, which the tests are waiting for.
 */
export async function installedModules(copy: Copy): Promise<string[]> {
  const names = new Set<string>();
  await copy.run(LIST_MODULES, { timeoutMs: 120_000, services: [], onStdoutLine: (name) => names.add(name) });
  return [...names].sort();
}
