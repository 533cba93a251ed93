import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { lstatSync, readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { git, temporaryFolder } from '../../support/repository.js';

export function bareClone(repo) {
  const dir = join(temporaryFolder(), 'remote.git');
  git(repo.dir, 'clone', '-q', '--bare', '--template=', '.', dir);
  return dir;
}

/** Serves a bare repository on loopback through `git http-backend`, to the one user `me:password`. */
export async function serveOverHttp(dir, password) {
  const seen = [];
  const server = createServer(async (request, response) => {
    const input = await buffer(request);
    seen.push(request.headersDistinct.authorization);
    if (request.headers.authorization !== `Basic ${btoa(`me:${password}`)}`) {
      return response.writeHead(401, { 'www-authenticate': 'Basic realm="test"' }).end();
    }
    const { pathname, search } = new URL(request.url, 'http://localhost');
    const env = {
      PATH: process.env.PATH,
      GIT_PROJECT_ROOT: dir,
      GIT_HTTP_EXPORT_ALL: '1',
      REMOTE_USER: 'me',
      REQUEST_METHOD: request.method,
      PATH_INFO: pathname.replace('/repo.git', ''),
      QUERY_STRING: search.slice(1),
      CONTENT_TYPE: request.headers['content-type'] ?? '',
    };
    const { stdout } = spawnSync('git', ['http-backend'], { env, input });
    const bodyStart = stdout.indexOf('\r\n\r\n') + 4;
    const type = /Content-Type: (\S+)/.exec(stdout.toString('latin1', 0, bodyStart))[1];
    return response.writeHead(200, { 'content-type': type }).end(stdout.subarray(bodyStart));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  const host = `127.0.0.1:${server.address().port}`;
  return { url: `http://${host}/repo.git`, withLogin: (secret) => `http://me:${secret}@${host}/repo.git`, seen };
}

/** The content and time of every file under `dir`, by path. */
export function fingerprint(dir) {
  return Object.fromEntries(
    readdirSync(dir, { recursive: true })
      .map((path) => [path, lstatSync(join(dir, path))])
      .filter(([, stats]) => stats.isFile())
      .map(([path, { mtimeMs }]) => [path, `${mtimeMs} ${sha256(readFileSync(join(dir, path)))}`]),
  );
}

export const sha256 = (content) => createHash('sha256').update(content).digest('hex');

export function fsck(gitDir) {
  return execFileSync('bash', ['-c', 'git --git-dir "$0" fsck --strict --no-dangling --no-progress 2>&1', gitDir], {
    encoding: 'utf8',
  });
}
