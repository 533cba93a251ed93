/** Makes a clone ready to run: packages, build, programs. Until the packages are there, only Node's own may be used. */
import { spawnSync } from 'node:child_process';
import { existsSync, lstatSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const readJson = (file) => JSON.parse(readFileSync(file, 'utf8'));

function checkNode() {
  const least = readJson('package.json').engines.node.replace('>=', '');
  if (process.versions.node.localeCompare(least, 'en', { numeric: true }) >= 0) return;
  console.error(`Pawl needs Node.js ${least} or later, and this is ${process.versions.node}.`);
  process.exit(2);
}

function packagesAreInstalled() {
  // A link leads to packages that belong to someone else.
  if (lstatSync('node_modules', { throwIfNoEntry: false })?.isSymbolicLink()) return true;
  if (!existsSync('node_modules/.package-lock.json')) return false;
  const installed = readJson('node_modules/.package-lock.json').packages;
  return Object.entries(readJson('package-lock.json').packages).every(([path, wanted]) =>
    path in installed ? installed[path].version === wanted.version : !path || wanted.optional || wanted.devOptional,
  );
}

function installPackages() {
  console.error('Installing packages. This happens once.');
  const options = ['--include=dev', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'];
  // Standard output is kept for the command that follows, which may print JSON.
  const { status } = spawnSync('npm', ['ci', ...options], { stdio: ['ignore', 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

checkNode();
if (!packagesAreInstalled()) installPackages();
const { build } = await import('./build.js');
await build();
const { placesOf } = await import('../dist/runtime/places.js');
const { ensurePrograms } = await import('../dist/runtime/programs/programs.js');
await ensurePrograms(placesOf(process.env)).catch((error) => {
  console.error(error.message);
  process.exit(2);
});
