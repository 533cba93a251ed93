import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, mkdirSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../domain/common/errors.js';
import { clipMiddle } from '../../domain/common/text.js';
import { WORKFLOW_TASK_TIMEOUT } from '../../domain/control/temporal.js';
import { FolderStore } from '../../platform/store/folder.js';
import { getJson, putJson } from '../../platform/store/store.js';
import { identify, isAlive, type ProcessId } from '../../platform/system/process-id.js';
import { choosePorts, LOOPBACK, type Ports } from './ports.js';

const START_TIMEOUT_MS = 120_000;
const START_ATTEMPTS = 3;
const POLL_MS = 20;

export const DYNAMIC_CONFIG = {
  // At the defaults an activity takes 100 ms, and a timer, a retry or continue-as-new a second.
  'history.transferProcessorMaxPollRPS': 1000,
  'history.timerProcessorMaxPollRPS': 1000,
  'history.timerProcessorMaxTimeShift': '10ms',
  'history.workflowIdReuseMinimalInterval': '0s',
  'system.enableActivityEagerExecution': true,
  // For an episode that the Temporal CLI starts.
  'history.defaultWorkflowTaskTimeout': WORKFLOW_TASK_TIMEOUT,
  // Or it calls home.
  'frontend.enableServerVersionCheck': false,
  // Or any web page could start a workflow through the HTTP API. The UI does not use it.
  'frontend.httpAllowedHosts': ['none.invalid'],
};

/** Runs its arguments until its standard input closes, so that the server never outlives Pawl, even after `kill -9`. */
const LEASH = 'exec 3<&0; (read _ <&3; kill 0) & exec "$@" 3<&-';

export interface ServerOptions extends Partial<Ports> {
  home: string;
  /** Only its PATH is used: the server gets no key. */
  env?: NodeJS.ProcessEnv;
}

export interface Server {
  address: string;
  uiUrl: string;
  port: number;
  uiPort: number;
  pid: number;
  exited: Promise<unknown>;
  stop(): Promise<void>;
}

class ServerExited extends Error {}

/** Two servers on one database would fight over it. */
async function endEarlierServer(files: FolderStore): Promise<void> {
  const earlier = await getJson<ProcessId>(files, 'process.json');
  if (!earlier || !isAlive(earlier)) return;
  process.kill(earlier.pid, 'SIGKILL');
  while (isAlive(earlier)) await sleep(POLL_MS);
}

function launch(folder: string, { port, uiPort, httpPort }: Ports, env: NodeJS.ProcessEnv): ChildProcess {
  const command = [
    ...['temporal', 'server', 'start-dev', '--ip', LOOPBACK, '--port', `${port}`, '--ui-port', `${uiPort}`],
    ...['--http-port', `${httpPort}`, '--log-level', 'error'],
    ...['--db-filename', 'temporal.db', '--sqlite-pragma', 'journal_mode=WAL'],
    ...Object.entries(DYNAMIC_CONFIG).map(([key, value]) => `--dynamic-config-value=${key}=${JSON.stringify(value)}`),
  ];
  const log = openSync(join(folder, 'server.log'), 'w');
  // In a process group of its own, Ctrl-C does not end it before the worker has drained.
  const child = spawn('/bin/sh', ['-c', LEASH, 'sh', ...command], {
    cwd: folder,
    // Go's default lets the heap grow to twice what is in use.
    env: { PATH: env.PATH, HOME: folder, GOGC: '50' },
    detached: true,
    stdio: ['pipe', log, log],
  });
  closeSync(log);
  return child;
}

async function prepare({ port, httpPort }: Ports): Promise<void> {
  const [{ Connection }, { prepareNamespace }] = await Promise.all([
    import('@temporalio/client'),
    import('./namespace.js'),
  ]);
  // Another home's server may have won the race for `port`. Ours opens `httpPort` only once it has `port`.
  const socket = connect(httpPort, LOOPBACK);
  await once(socket, 'connect').finally(() => socket.destroy());
  const connection = await Connection.connect({ address: `${LOOPBACK}:${port}`, interceptors: [] });
  await prepareNamespace(connection, 'default').finally(() => connection.close());
}

async function untilPrepared(child: ChildProcess, ports: Ports): Promise<void> {
  const deadline = performance.now() + START_TIMEOUT_MS;
  for (;;) {
    try {
      return await prepare(ports);
    } catch (error) {
      if (child.exitCode !== null || child.signalCode !== null) throw new ServerExited('it exited');
      if (performance.now() > deadline) throw error;
      await sleep(POLL_MS);
    }
  }
}

async function startOnce({ home, env = process.env, ...wanted }: ServerOptions): Promise<Server> {
  const folder = join(home, 'server');
  const files = new FolderStore(folder);
  await endEarlierServer(files);
  const ports = await choosePorts(wanted);
  const { port, uiPort } = ports;

  // The server never completes a database whose creation was cut short. Such a one holds nothing yet.
  const creating = join(folder, 'creating');
  if (existsSync(creating)) rmSync(folder, { recursive: true });
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  if (!existsSync(join(folder, 'temporal.db'))) writeFileSync(creating, '');

  const child = launch(folder, ports, env);
  await once(child, 'spawn');
  const pid = Number(child.pid);
  const exited = once(child, 'exit');
  // Whatever it has acknowledged is in its database, and its own shutdown would only idle for two seconds.
  const stop = async () => {
    child.kill('SIGKILL');
    await exited;
  };
  try {
    await Promise.all([putJson(files, 'process.json', identify(pid)), untilPrepared(child, ports)]);
  } catch (error) {
    await stop();
    const log = clipMiddle(readFileSync(join(folder, 'server.log'), 'utf8'), 2000);
    throw new Error(`The embedded Temporal server in ${folder} did not start: ${messageOf(error)}\n${log}`, {
      cause: error,
    });
  }
  rmSync(creating, { force: true });
  return { address: `${LOOPBACK}:${port}`, uiUrl: `http://${LOOPBACK}:${uiPort}`, port, uiPort, pid, exited, stop };
}

/** Starts the Temporal CLI's dev server on this home's database. The caller sees to it that it is the only one. */
export async function startServer(options: ServerOptions): Promise<Server> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await startOnce(options);
    } catch (error) {
      // A port that was free a moment ago may have been taken since.
      if (attempt === START_ATTEMPTS || !((error as Error).cause instanceof ServerExited)) throw error;
    }
  }
}
