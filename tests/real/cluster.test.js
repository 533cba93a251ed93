import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import getPort from 'get-port';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { packagePath } from '../../src/paths.js';
import { removeFolder } from '../../src/platform/system/files.js';
import { openStore } from '../../src/runtime/open-store.js';
import { storeContract } from '../platform/store/store-contract.js';
import { expectTakeover } from '../runtime/cluster/cluster.js';
import { newUser, until } from '../support/cli.js';
import { cache, clearedEnv } from '../support/programs.js';
import { temporaryFolder } from '../support/repository.js';
import { startTestServer } from '../support/server.js';

const prefix = join(cache, 'tests', 'cluster');
const SECRETS = { PAWL_DATABASE_PASSWORD: 'databasepassword', PAWL_S3_SECRET: 'storesecret' };

const run = (program, args, env, options) =>
  execa(program, args, { env: clearedEnv(env), extendEnv: false, ...options });

/** It reads the file and asks no engine. */
function composeConfig(env) {
  const args = ['--env-file', '/dev/null', '--file', packagePath('docker-compose.yml'), 'config', '--format', 'json'];
  return run(join(prefix, 'bin/docker-compose'), args, env);
}

/** The `store` service's own command and variables, on free ports of loopback. */
async function startSeaweed({ command, environment, healthcheck }) {
  const dir = temporaryFolder({ keep: true });
  const ports = {};
  for (const part of ['master', 'volume', 'filer', 's3']) {
    for (const name of [`${part}.port`, `${part}.port.grpc`]) ports[name] = await getPort({ host: '127.0.0.1' });
  }
  const flags = {
    ...ports,
    dir,
    's3.ip.bind': '127.0.0.1',
    's3.localSocket': join(dir, 's3.sock'),
    'filer.localSocket': join(dir, 'filer.sock'),
    // As the image's entry point does, but with smaller volumes.
    'volume.max': 0,
    'master.volumeSizeLimitMB': 64,
  };
  const args = [
    ...command.filter((word) => !word.startsWith('-s3.ip.bind=')),
    ...Object.entries(flags).map(([name, value]) => `-${name}=${value}`),
  ];
  const options = { cwd: dir, reject: false, stdio: 'ignore' };
  const child = run(join(prefix, 'bin/weed'), args, { ...environment, HOME: dir }, options);
  const url = `http://127.0.0.1:${ports['s3.port']}`;
  const [, program, ...probe] = healthcheck.test.map((word) => word.replace('http://127.0.0.1:8333', url));
  await until(async () => !(await run(program, probe, {}, { reject: false })).failed);
  return {
    url,
    async stop() {
      child.kill('SIGKILL');
      await child;
      await removeFolder(dir);
    },
  };
}

let services;
let seaweed;
let server;
/** What the workers get from docker-compose.yml, with this test's addresses and a new namespace. */
let env;

const prepare = (variables) => run(process.execPath, [packagePath('temporal/prepare.js')], variables);

beforeAll(async () => {
  if (!existsSync(join(prefix, 'bin/weed'))) {
    const options = ['--yes', '--quiet', '--override-channels', '--channel', 'conda-forge'];
    await execa('micromamba', ['create', '--prefix', prefix, ...options, 'seaweedfs', 'docker-compose']);
  }
  ({ services } = JSON.parse((await composeConfig(SECRETS)).stdout));
  [seaweed, server] = await Promise.all([startSeaweed(services.store), startTestServer()]);
  env = { ...services.prepare.environment, AWS_ENDPOINT_URL: seaweed.url, TEMPORAL_ADDRESS: server.address };
  await prepare(env);
});

afterAll(() => Promise.all([seaweed?.stop(), server?.stop()]));

describe('SeaweedFS', () => {
  let count = 0;
  storeContract(() => openStore({ env: { ...env, PAWL_STORE: `${env.PAWL_STORE}/contract/${++count}` } }));

  test('gives nothing to a request without the secret', async () => {
    await (await openStore({ env })).put('private', 'text');
    expect((await fetch(`${seaweed.url}/pawl/private`)).status).toBe(403);
  });

  test('a wrong secret is never read as an empty store, and no worker starts with it', async () => {
    const wrong = { ...env, AWS_SECRET_ACCESS_KEY: 'wrong' };
    const store = await openStore({ env: wrong });
    for (const method of ['get', 'has', 'list']) await expect(store[method]('key')).rejects.toThrow('credentials');
    const { pawl } = await newUser(wrong);
    expect(await pawl(['worker'])).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('s3://pawl') });
  });

  test('carries an episode over the loss of its host, for any command to read', async () => {
    const shared = { ...env, PAWL_STORE: `${env.PAWL_STORE}/takeover` };
    await expectTakeover(server, shared);
    const { pawl, json } = await newUser(shared);
    expect(await json(['status', 'takeover'])).toMatchObject({ state: 'ended', rounds: 1 });
    expect(await pawl(['list'])).toMatchObject({ stdout: expect.stringContaining('takeover'), stderr: '' });
  });
});

describe('docker-compose.yml', () => {
  test('has no default for a secret', async () => {
    for (const name of Object.keys(SECRETS)) {
      await expect(composeConfig({ ...SECRETS, [name]: undefined })).rejects.toThrow(name);
    }
  });

  test('pins each image, drops every capability, publishes only on loopback, and mounts files that exist', () => {
    for (const [name, { image, build, cap_drop, ports = [], volumes = [] }] of Object.entries(services)) {
      if (!build) expect(image, name).toMatch(/:\d+\.\d+/);
      expect(cap_drop, name).toEqual(['ALL']);
      for (const port of ports) expect(port.host_ip, name).toBe('127.0.0.1');
      for (const { type, source } of volumes) if (type === 'bind') expect(existsSync(source), source).toBe(true);
    }
  });

  test('`prepare` makes a namespace that keeps histories and knows the search attributes, and may be repeated', async () => {
    const own = { ...env, TEMPORAL_NAMESPACE: 'team' };
    await prepare(own);
    await prepare(own);
    const { workflowService, operatorService } = server.client.connection;
    const { config } = await workflowService.describeNamespace({ namespace: 'team' });
    expect(Number(config.workflowExecutionRetentionTtl.seconds)).toBeGreaterThan(10 * 365 * 86_400);
    const { customAttributes } = await operatorService.listSearchAttributes({ namespace: 'team' });
    expect(customAttributes).toHaveProperty('PawlScore');
  });

  test("the worker's command starts with its policy and passes its health check", async () => {
    const { command, volumes, healthcheck } = services.worker;
    const policy = volumes.find(({ type }) => type === 'bind');
    const address = `127.0.0.1:${await getPort({ host: '127.0.0.1' })}`;
    const here = (word) =>
      word
        .replace(policy.target, policy.source)
        .replace(/[\d.]+:9464/, address)
        .replace('/opt/pawl/', packagePath(''));
    const { pawl } = await newUser(env);
    const isHealthy = async () =>
      !(await run(process.execPath, healthcheck.test.slice(2).map(here), {}, { reject: false })).failed;
    expect(await isHealthy()).toBe(false);
    const worker = pawl(command.map(here));
    await until(isHealthy);
    worker.kill('SIGTERM');
    expect((await worker).exitCode).toBe(0);
  });

  test("git gives the worker's token to GitHub alone", async () => {
    const { environment } = JSON.parse((await composeConfig({ ...SECRETS, GITHUB_TOKEN: 'a-token' })).stdout).services
      .worker;
    // `config` prints a file that can be read again, so it keeps each dollar sign doubled.
    const own = { ...environment, GIT_CONFIG_VALUE_0: environment.GIT_CONFIG_VALUE_0.replaceAll('$$', '$') };
    const quiet = { GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1', GIT_TERMINAL_PROMPT: '0' };
    const ask = (host) =>
      run(
        'git',
        ['credential', 'fill'],
        { ...own, ...quiet },
        { cwd: temporaryFolder(), input: `url=https://${host}/a/b\n` },
      );
    expect((await ask('github.com')).stdout).toContain('password=a-token');
    await expect(ask('example.com')).rejects.toThrow('could not read Username');
  });
});
