import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync } from 'node:fs';
import { createServer as createHttpsServer } from 'node:https';
import { createServer } from 'node:net';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { counter } from '../cli/counter.js';
import { git, temporaryFolder, writeFiles } from '../support/repository.js';

const PASSWORD = 'only-the-local-server-knows';

async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return server.address().port;
}

/** Git's own HTTP back end behind TLS and a password. Gives its address, and the settings that a user of it has. */
async function overHttps(folder) {
  const [key, cert] = ['key.pem', 'cert.pem'].map((name) => join(folder, name));
  const subject = ['-subj', '/CN=127.0.0.1', '-addext', 'subjectAltName=IP:127.0.0.1'];
  await execa('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-keyout', key, '-out', cert, ...subject]);
  const server = createHttpsServer({ key: readFileSync(key), cert: readFileSync(cert) }, async (request, response) => {
    const { method, url, headers } = request;
    if (headers.authorization !== `Basic ${btoa(`me:${PASSWORD}`)}`) {
      return void response.writeHead(401, { 'www-authenticate': 'Basic realm="git"' }).end();
    }
    const [PATH_INFO, QUERY_STRING = ''] = url.split('?');
    const asked = {
      PATH_INFO,
      QUERY_STRING,
      REQUEST_METHOD: method,
      CONTENT_TYPE: headers['content-type'],
      REMOTE_USER: 'me',
    };
    const env = { PATH: process.env.PATH, GIT_PROJECT_ROOT: folder, GIT_HTTP_EXPORT_ALL: '1', ...asked };
    const { stdout } = await execa('git', ['http-backend'], {
      env,
      extendEnv: false,
      input: request,
      encoding: 'latin1',
      stripFinalNewline: false,
    });
    const [head] = stdout.split('\r\n\r\n');
    response.writeHead(200, Object.fromEntries(head.split('\r\n').map((line) => line.split(': '))));
    response.end(stdout.slice(head.length + 4), 'latin1');
  });
  const host = `127.0.0.1:${await listen(server)}`;
  writeFiles(folder, { right: `https://me:${PASSWORD}@${host}\n`, wrong: `https://me:guess@${host}\n` });
  const settings = (which) => ({ 'http.sslCAInfo': cert, 'credential.helper': `store --file ${join(folder, which)}` });
  return { address: `https://${host}/remote.git`, settings };
}

/** A real sshd for each connection, which knows one key made for this test and runs nothing but git. */
async function overSsh(folder) {
  for (const name of ['host', 'right', 'wrong'])
    execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', join(folder, name)]);
  writeFiles(folder, {
    sshd_config: [
      `HostKey ${folder}/host`,
      `AuthorizedKeysFile ${folder}/right.pub`,
      'AuthenticationMethods publickey',
      'ForceCommand git shell -c "$SSH_ORIGINAL_COMMAND"',
      'DisableForwarding yes',
      'StrictModes no',
    ].join('\n'),
    known_hosts: `test ${readFileSync(join(folder, 'host.pub'))}`,
  });
  // Run by root, sshd drops its rights in this folder, which only its service would otherwise make.
  if (process.getuid() === 0) mkdirSync('/run/sshd', { recursive: true });
  const server = createServer({ pauseOnConnect: true }, (socket) => {
    const args = ['-i', '-f', join(folder, 'sshd_config')];
    spawn('/usr/sbin/sshd', args, { stdio: [socket, socket, 'ignore'] }).on('exit', () => socket.destroy());
  });
  const ssh = `ssh -F /dev/null -o IdentitiesOnly=yes -o HostKeyAlias=test -o UserKnownHostsFile=${folder}/known_hosts`;
  return {
    address: `ssh://${userInfo().username}@127.0.0.1:${await listen(server)}${folder}/remote.git`,
    settings: (which) => ({ 'core.sshCommand': `${ssh} -i ${join(folder, which)}` }),
  };
}

test.each([
  ['HTTPS', overHttps],
  ['SSH', overSsh],
])("the branch is pushed over %s with the user's credentials, and wrong ones cost nothing", async (_, start) => {
  const folder = temporaryFolder();
  git(folder, 'init', '--bare', 'remote.git');
  const { address, settings } = await start(folder);
  const { pawl, json, model, repository, home } = await counter({ spec: { push: 'origin' } });
  repository.git('remote', 'add', 'origin', address);
  const logIn = (which) => {
    for (const setting of Object.entries(settings(which))) repository.git('config', ...setting);
  };

  logIn('wrong');
  expect(await pawl(['run'])).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('Git cannot push to') });
  expect(model.requests).toEqual([]);

  logIn('right');
  const { push, branch, incumbent } = await json(['run']);
  expect(push).toEqual({ destination: address, commit: incumbent.commit });
  expect(git(join(folder, 'remote.git'), 'rev-parse', branch)).toBe(incumbent.commit);
  expect(git(join(folder, 'remote.git'), 'show', `${branch}:value.txt`)).toBe('3');
  expect((await execa('grep', ['-rlF', PASSWORD, home], { reject: false })).stdout).toBe('');
});
