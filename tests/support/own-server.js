import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { Client, Connection } from '@temporalio/client';
import { onTestFinished, vi } from 'vitest';
import { compile } from '../../scripts/build.js';
import { startServer } from '../../src/runtime/server/server.js';
import { clearedEnv } from './programs.js';

// The server's gate runs from dist.
await compile();

/** An embedded server for one test, with a client. */
export async function startOwnServer(home, options) {
  const server = await startServer({ home, env: clearedEnv(), port: 0, uiPort: 0, ...options });
  const connection = await Connection.connect({ address: server.address });
  onTestFinished(() => connection.close().then(server.stop));
  return { ...server, connection, client: new Client({ connection }) };
}

/** The same as it is started on macOS, with no network namespace. */
export async function startWithoutNamespace(home) {
  const platform = Object.getOwnPropertyDescriptor(process, 'platform');
  Object.defineProperty(process, 'platform', { value: 'darwin' });
  try {
    return await startOwnServer(home);
  } finally {
    Object.defineProperty(process, 'platform', platform);
  }
}

/** Temporal's UI starts before its server, and tries it again only a second later. */
export function untilUiIsConnected({ uiUrl }) {
  const isConnected = async () => (await fetch(`${uiUrl}/api/v1/namespaces`, { headers: { connection: 'close' } })).ok;
  return vi.waitUntil(isConnected, { timeout: 30_000 });
}

/** A process and all below it. Linux only. */
export function processTree(pid) {
  const children = readdirSync(`/proc/${pid}/task`).flatMap(
    (task) => readFileSync(`/proc/${pid}/task/${task}/children`, 'utf8').match(/\d+/g) ?? [],
  );
  return [pid, ...children.map(Number).flatMap(processTree)];
}

/** The TCP ports on which these processes listen, in the network namespace of the process `viewer`. Linux only. */
export function listeningPorts(pids, viewer = 'self') {
  const target = (link) => {
    try {
      return readlinkSync(link);
    } catch {
      return 'closed meanwhile';
    }
  };
  const held = pids.flatMap((pid) => readdirSync(`/proc/${pid}/fd`).map((fd) => target(`/proc/${pid}/fd/${fd}`)));
  return readdirSync(`/proc/${viewer}/net`)
    .filter((table) => /^tcp6?$/.test(table))
    .flatMap((table) => readFileSync(`/proc/${viewer}/net/${table}`, 'utf8').split('\n'))
    .map((row) => row.trim().split(/ +/))
    .filter((fields) => fields[3] === '0A' && held.includes(`socket:[${fields[9]}]`))
    .map((fields) => Number.parseInt(fields[1].split(':')[1], 16));
}
