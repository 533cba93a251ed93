import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { mkdtemp, realpath, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { onTestFinished, vi } from 'vitest';
import { build } from '../../scripts/build.js';
import { packagePath } from '../../src/paths.js';
import { isAlive } from '../../src/platform/system/process-id.js';
import { clearedEnv } from './programs.js';

await build();

/** Waits for `check` to return something truthy, and returns that. */
export function until(check) {
  return vi.waitUntil(check, { timeout: 150_000, interval: 50 });
}

/**
 * A new user for one test: an empty home, a cleared environment plus `extra` (a stand-in's `env`, say), and the real
 * `pawl`. Whatever it started is ended, and its folders are removed, when the test finishes.
 */
export async function newUser(extra = {}) {
  const folder = await realpath(await mkdtemp(join(tmpdir(), 'pawl-user-')));
  const home = join(folder, 'pawl');
  const env = clearedEnv({ HOME: folder, PAWL_HOME: home, PAWL_LOCK_DIR: join(folder, 'lock'), ...extra });
  const started = [];
  const read = (file) => (existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : undefined);

  /** Await it for `{exitCode, stdout, stderr, all}`. Meanwhile it has `pid`, `kill(signal)` and `printed()`. */
  function pawl(args, options = {}) {
    const child = execa(process.execPath, [packagePath('bin/pawl.js'), ...args], {
      cwd: folder,
      stdin: 'ignore',
      ...options,
      env: { ...env, ...options.env },
      extendEnv: false,
      reject: false,
      all: true,
      forceKillAfterDelay: false,
    });
    let printed = '';
    child.all.on('data', (chunk) => {
      printed += chunk;
    });
    started.push(child);
    return Object.assign(child, { printed: () => printed });
  }

  /** The standard output of a command that must succeed, with `--json`. */
  async function json(args, options) {
    const { exitCode, stdout, all } = await pawl([...args, '--json'], options);
    if (exitCode !== 0) throw new Error(`pawl ${args.join(' ')} exited with ${exitCode}:\n${all}`);
    return JSON.parse(stdout);
  }

  /** The processes that serve this home now, each `{pid}` or undefined. */
  function processes() {
    const services = join(home, 'service');
    const names = existsSync(services) ? readdirSync(services).filter((name) => name.endsWith('.json')) : [];
    const alive = (found) => (found && isAlive(found) ? found : undefined);
    return {
      worker: names.map((name) => read(join(services, name))).find(alive),
      server: alive(read(join(home, 'server/process.json'))),
    };
  }

  onTestFinished(async () => {
    for (const child of started) child.kill('SIGKILL');
    await Promise.all(started);
    const { worker } = processes();
    if (worker) process.kill(worker.pid, 'SIGKILL');
    await until(() => !processes().worker && !processes().server);
    await rm(folder, { recursive: true, force: true, maxRetries: 5 });
  });
  return { folder, home, env, pawl, json, processes };
}
