import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';

const FILES_PER_FOLDER = 25;
const FOLDERS_PER_PACKAGE = 40;
const IDENTITY = ['-c', 'user.name=Bench', '-c', 'user.email=bench@example.com'];

export async function git(cwd, ...args) {
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: '/dev/null' };
  return (await execa('git', [...IDENTITY, '-c', 'gc.auto=0', ...args], { cwd, env, extendEnv: false })).stdout;
}

export function writeFiles(dir, files) {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), text);
  }
}

/** `count` small files that all differ, two folders deep. */
export function sourceFiles(count) {
  const entry = (_, file) => {
    const folder = Math.floor(file / FILES_PER_FOLDER);
    return [`p${folder % FOLDERS_PER_PACKAGE}/d${folder}/f${file % FILES_PER_FOLDER}`, `${file}\n`];
  };
  return Object.fromEntries(Array.from({ length: count }, entry));
}

/** Makes `dir` a repository with `files` as its one commit, packed as a clone is. */
export async function makeRepository(dir, files) {
  writeFiles(dir, files);
  await git(dir, 'init', '--quiet', '--initial-branch=main');
  await git(dir, '-c', 'core.bigFileThreshold=1', 'add', '.');
  await git(dir, 'commit', '--quiet', '--message', 'Start');
  await git(dir, 'repack', '-adq', '--window=0');
  return dir;
}
