import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test, vi } from 'vitest';
import { SEARCH_ATTRIBUTES } from '../../src/domain/control/temporal.js';
import { packagePath } from '../../src/paths.js';
import { identify, isAlive } from '../../src/platform/system/process-id.js';
import { processTree, startOwnServer as start } from '../support/own-server.js';
import { clearedEnv } from '../support/programs.js';
import { temporaryFolder, writeFiles } from '../support/repository.js';

const onLinux = test.runIf(process.platform === 'linux');

test('the server keeps histories for good, has the search attributes, and holds no key', async () => {
  const server = await start(await temporaryFolder(), { env: clearedEnv({ ANTHROPIC_API_KEY: 'dummy-key' }) });
  const namespace = 'default';
  const { config } = await server.connection.workflowService.describeNamespace({ namespace });
  expect(Number(config.workflowExecutionRetentionTtl.seconds) / 86_400).toBeGreaterThan(3650);
  const { customAttributes } = await server.connection.operatorService.listSearchAttributes({ namespace });
  expect(Object.keys(customAttributes)).toEqual(expect.arrayContaining(SEARCH_ATTRIBUTES.map(({ name }) => name)));
  const environment = `/proc/${server.pid}/environ`;
  if (existsSync(environment)) expect(readFileSync(environment, 'utf8')).not.toContain('dummy-key');
  await expect(start(await temporaryFolder(), { port: server.port })).rejects.toThrow(`Port ${server.port} is taken`);
});

test('a database cut short is made anew, and a finished one passes from a leftover server to the next', async () => {
  const home = await temporaryFolder();
  mkdirSync(join(home, 'server'));
  for (const file of ['creating', 'temporal.db']) writeFileSync(join(home, 'server', file), '');
  const first = await start(home);
  await first.client.workflow.start('episode', { workflowId: 'kept', taskQueue: 'pawl' });

  const second = await start(home);
  await first.exited;
  expect((await second.client.workflow.getHandle('kept').describe()).status.name).toBe('RUNNING');
});

test.for([
  ['garbage', 'not a database\n'.repeat(1000)],
  ['nothing', ''],
])('a database that holds %s is refused with a remedy that works', async ([, content]) => {
  const home = await temporaryFolder();
  await writeFiles(home, { 'server/temporal.db': content });
  const folder = join(home, 'server');
  await expect(start(home)).rejects.toMatchObject({
    name: 'BadInput',
    message: expect.stringContaining(
      `database is damaged. Move the folder ${folder} away. Episodes then go on from the store with ` +
        '`pawl run --id ID`; only their histories are lost.',
    ),
  });
  renameSync(folder, `${folder}.damaged`);
  await start(home);
});

onLinux('a server that cannot have a network of its own does not start', async () => {
  const bin = await temporaryFolder();
  await expect(start(await temporaryFolder(), { env: { PATH: bin } })).rejects.toThrow('needs bwrap on PATH');
  await writeFiles(bin, { bwrap: { executable: '#!/bin/sh\necho "bwrap: No permissions" >&2; exit 1\n' } });
  await expect(start(await temporaryFolder(), { env: { PATH: `${bin}:${process.env.PATH}` } })).rejects.toMatchObject({
    name: 'BadInput',
    message: expect.stringMatching(/No permissions\n.*namespaces/),
  });
});

onLinux('killing the gate or Temporal ends both, and frees the ports and the database', async () => {
  const home = await temporaryFolder();
  let server = await start(home);
  for (const victim of [0, 1]) {
    const processes = processTree(server.pid).map(identify);
    process.kill(processes[victim].pid, 'SIGKILL');
    await server.exited;
    server = await start(home, { port: server.port, uiPort: server.uiPort });
    expect(processes.filter(isAlive)).toEqual([]);
  }
});

onLinux('the server answers while its owner is suspended, and dies when its owner is killed', async () => {
  const program = `
    const { startServer } = await import(process.argv[1]);
    console.log(JSON.stringify(await startServer({ home: process.argv[2], port: 0, uiPort: 0 })));`;
  const args = ['--input-type=module', '-e', program, packagePath('dist/runtime/server/server.js')];
  const options = { env: clearedEnv({ HOME: '/nonexistent' }), extendEnv: false };
  const owner = execa(process.execPath, [...args, await temporaryFolder()], { ...options, reject: false });
  onTestFinished(() => void owner.kill('SIGKILL'));
  const { address } = JSON.parse(await once(owner.stdout, 'data'));
  const processes = processTree(owner.pid).map(identify);

  owner.kill('SIGSTOP');
  await execa('temporal', ['workflow', 'list', '--address', address], options);
  owner.kill('SIGKILL');
  await vi.waitUntil(() => !processes.some(isAlive), { timeout: 30_000 });
});
