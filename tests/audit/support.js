import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkFolder } from '../../src/audit/check.js';
import { exportEpisode } from '../../src/audit/export.js';
import { seal } from '../../src/audit/seal.js';
import { clientFor } from '../../src/runtime/client/client.js';
import { cache, clearedEnv } from '../support/programs.js';
import { temporaryFolder } from '../support/repository.js';

export function exportFrom({ host, server }, id, folder = join(temporaryFolder(), 'export')) {
  const client = clientFor(server);
  return exportEpisode({ ...host, ask: (call) => call(client) }, id, folder).finally(() => client.connection.close());
}

export function check(folder, options) {
  return checkFolder(folder, { cache, env: clearedEnv({ PAWL_LOCK_DIR: temporaryFolder() }), ...options });
}

export const again = (trust = false) => ({ rerun: { trust, signal: new AbortController().signal } });

export function copyOf(folder) {
  const copy = temporaryFolder();
  cpSync(folder, copy, { recursive: true });
  return copy;
}

/** A copy that was changed by someone who then made its list of hashes fit. */
export async function forgery(folder, change) {
  const copy = copyOf(folder);
  await change(copy);
  await seal(copy);
  return copy;
}

export async function problemsOfForgery(folder, change) {
  return (await check(await forgery(folder, change))).problems.join('\n');
}

export function swap(one, other) {
  const content = readFileSync(one);
  cpSync(other, one);
  writeFileSync(other, content);
}

export function historyFile(folder, workflowId) {
  const names = readdirSync(join(folder, 'histories'));
  return join(
    folder,
    'histories',
    names.find((name) => name.startsWith(`${workflowId.replaceAll('/', '+')}.`)),
  );
}

export function editJson(file, change) {
  const value = JSON.parse(readFileSync(file, 'utf8'));
  change(value);
  writeFileSync(file, JSON.stringify(value));
}
