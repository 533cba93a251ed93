import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';

const GIT_ENV = {
  PATH: process.env.PATH,
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_AUTHOR_NAME: 'Test',
  GIT_AUTHOR_EMAIL: 'test@example.com',
  GIT_AUTHOR_DATE: '2026-01-01T00:00:00Z',
  GIT_COMMITTER_NAME: 'Test',
  GIT_COMMITTER_EMAIL: 'test@example.com',
  GIT_COMMITTER_DATE: '2026-01-01T00:00:00Z',
};

/** Runs git in `dir`, without the machine's settings, and returns its output less the last newline. */
export function git(dir, ...args) {
  const options = { cwd: dir, env: GIT_ENV, encoding: 'utf8', stdio: 'pipe', maxBuffer: 2 ** 28 };
  return execFileSync('git', args, options).trimEnd();
}

/** A new folder. It is removed when the test ends; outside a test, pass `{ keep: true }` and remove it yourself. */
export function temporaryFolder({ keep = false } = {}) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'pawl-test-')));
  if (!keep) onTestFinished(() => rmSync(dir, { recursive: true, force: true, maxRetries: 3 }));
  return dir;
}

/** Each value is text, a Buffer, `{ executable: text }`, `{ symlink: target }`, or null to delete the file. */
export function writeFiles(dir, files) {
  for (const [name, value] of Object.entries(files)) {
    const path = join(dir, name);
    rmSync(path, { recursive: true, force: true });
    if (value === null) continue;
    mkdirSync(dirname(path), { recursive: true });
    if (value.symlink !== undefined) symlinkSync(value.symlink, path);
    else if (value.executable !== undefined) writeFileSync(path, value.executable, { mode: 0o755 });
    else writeFileSync(path, value);
  }
}

/**
 * A repository on branch `main` with `files` (see `writeFiles`) as its one commit, in `dir` or a temporary folder.
 * `commit(files, message?)` adds another commit and returns its hash.
 */
export function makeRepository(files, { dir = temporaryFolder() } = {}) {
  mkdirSync(dir, { recursive: true });
  git(dir, 'init', '--quiet', '--initial-branch=main', '--template=');
  const commit = (changed, message = 'Change files') => {
    writeFiles(dir, changed);
    git(dir, 'add', '--all');
    git(dir, 'commit', '--quiet', '--allow-empty', '--message', message);
    return git(dir, 'rev-parse', 'HEAD');
  };
  const head = commit(files, 'Start');
  return { dir, head, commit, git: (...args) => git(dir, ...args) };
}
