import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { expect, onTestFinished, test } from 'vitest';
import { SEARCH_ATTRIBUTES } from '../../src/domain/control/temporal.js';
import { startServer } from '../../src/runtime/server/server.js';
import { clearedEnv } from '../support/programs.js';
import { temporaryFolder } from '../support/repository.js';

async function start(home, options) {
  const server = await startServer({ home, env: clearedEnv(), port: 0, uiPort: 0, ...options });
  const connection = await Connection.connect({ address: server.address });
  onTestFinished(() => connection.close().then(server.stop));
  return { ...server, connection, client: new Client({ connection }) };
}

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
