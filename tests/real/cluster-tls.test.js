import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, createSecureServer } from 'node:http2';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { packagePath } from '../../src/paths.js';
import { newCluster } from '../runtime/cluster/cluster.js';
import { newUser } from '../support/cli.js';
import { temporaryFolder, writeFiles } from '../support/repository.js';
import { build, play, SCORED, setValue } from '../support/scripts.js';
import { startTestServer } from '../support/server.js';

const API_KEY = 'temporal-key-for-this-test';
const UNAUTHENTICATED = 16;

/** An authority, and a certificate from it for the server and one for the client. */
async function makeCertificates() {
  const dir = temporaryFolder();
  const make = (name, ...more) => {
    const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:prime256v1', '-nodes', '-keyout', `${name}.key`];
    return execa('openssl', ['req', '-x509', ...key, '-subj', `/CN=${name}`, '-out', `${name}.pem`, ...more], {
      cwd: dir,
    });
  };
  const signed = ['-CA', 'ca.pem', '-CAkey', 'ca.key', '-addext', 'basicConstraints=CA:FALSE'];
  await make('ca');
  await make('server', ...signed, '-addext', 'subjectAltName=DNS:temporal.test');
  await make('client', ...signed);
  return (name) => join(dir, name);
}

/** The embedded server has neither TLS nor keys, so this stands in front of it and demands both, as a cloud's does. */
async function startFront(address, file) {
  const [ca, cert, key] = ['ca.pem', 'server.pem', 'server.key'].map((name) => readFileSync(file(name)));
  const behind = connect(`http://${address}`).on('error', () => {});
  const front = createSecureServer({ ca, cert, key, requestCert: true, rejectUnauthorized: true });
  front.on('stream', (stream, headers) => {
    stream.on('error', () => {});
    if (headers.authorization !== `Bearer ${API_KEY}`) {
      const refusal = {
        'content-type': 'application/grpc',
        'grpc-status': UNAUTHENTICATED,
        'grpc-message': 'No such key',
      };
      return stream.respond(refusal, { endStream: true });
    }
    const call = behind.request({ ...headers, ':scheme': 'http' }).on('error', () => stream.destroy());
    let trailers;
    call.on('trailers', (received) => {
      trailers = received;
    });
    call.on('response', (response) => {
      if (stream.destroyed) return;
      if ('grpc-status' in response) return stream.respond(response, { endStream: true });
      stream.respond(response, { waitForTrailers: true });
      call.pipe(stream.on('wantTrailers', () => stream.sendTrailers(trailers ?? {})));
    });
    stream.on('close', () => call.destroy()).pipe(call);
  });
  await once(front.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    front.close();
    behind.destroy();
  });
  return `127.0.0.1:${front.address().port}`;
}

test('a worker by variables and a user by a profile share a namespace behind mutual TLS and an API key', async () => {
  const [server, file] = await Promise.all([startTestServer(), makeCertificates()]);
  onTestFinished(server.stop);
  const address = await startFront(server.address, file);
  const variables = {
    TEMPORAL_ADDRESS: address,
    TEMPORAL_NAMESPACE: 'team',
    TEMPORAL_API_KEY: API_KEY,
    TEMPORAL_TLS_SERVER_NAME: 'temporal.test',
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: file('ca.pem'),
    TEMPORAL_TLS_CLIENT_CERT_PATH: file('client.pem'),
    TEMPORAL_TLS_CLIENT_KEY_PATH: file('client.key'),
  };
  await execa(process.execPath, [packagePath('temporal/prepare.js')], { env: variables, extendEnv: false });
  const cluster = await newCluster(server, { script: play([[build({ up: setValue(2) })]]), env: variables });
  const host = await cluster.addHost();

  const user = await newUser({ PAWL_STORE: cluster.env.PAWL_STORE });
  writeFiles(user.folder, {
    'pawl.yaml': JSON.stringify({ ...SCORED.spec, repo: cluster.checkout.dir }),
    'temporal.toml': `[profile.cloud]
address = "${address}"
namespace = "team"
api_key = "${API_KEY}"
[profile.cloud.tls]
server_name = "temporal.test"
server_ca_cert_path = "${file('ca.pem')}"
client_cert_path = "${file('client.pem')}"
client_key_path = "${file('client.key')}"
`,
  });
  const env = { TEMPORAL_CONFIG_FILE: join(user.folder, 'temporal.toml'), TEMPORAL_PROFILE: 'cloud' };
  expect(await user.json(['run', '--id', 'secure'], { env })).toMatchObject({ incumbent: { record: { score: 2 } } });
  expect(host.log()).toContainEqual(expect.objectContaining({ namespace: 'team', episode: 'secure' }));
  expect(host.process.printed()).not.toContain(API_KEY);

  const faults = [
    { TEMPORAL_API_KEY: 'another-key' },
    { TEMPORAL_TLS_CLIENT_CERT_PATH: undefined, TEMPORAL_TLS_CLIENT_KEY_PATH: undefined },
    { TEMPORAL_TLS_SERVER_NAME: 'other.test' },
    { TEMPORAL_TLS_SERVER_CA_CERT_PATH: file('missing.pem') },
  ];
  for (const fault of faults) {
    const refused = await user.pawl(['worker'], { env: { ...variables, ...fault } });
    expect(refused, JSON.stringify(fault)).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('TEMPORAL_') });
  }
});
