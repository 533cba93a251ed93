import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { hashOf } from '../../src/platform/store/blobs.js';
import { keys } from '../../src/platform/store/keys.js';
import { clearedEnv } from '../support/programs.js';
import { temporaryFolder, writeFiles } from '../support/repository.js';

const ID = /sha256:[0-9a-f]{64}|\b[0-9a-f]{40}\b/g;
const read = (file) => readFileSync(file, 'latin1');
const bytes = (text) => Buffer.from(text, 'latin1');

/** The objects of an export's bundle. `save` writes it again, with its list of refs changed by `edit`. */
export function openBundle(folder) {
  const [file, cwd] = [join(folder, 'commits.bundle'), temporaryFolder()];
  const git = (args, input = '') =>
    execFileSync('git', args, { cwd, input: bytes(input), env: clearedEnv(), encoding: 'latin1' });
  git(['clone', '--quiet', '--mirror', file, '.']);
  const save = (edit) => {
    const header = edit(read(file).split('\n\n')[0]);
    const pack = git(['pack-objects', '--revs', '--stdout', '-q'], `${header.match(ID).join('\n')}\n`);
    writeFileSync(file, bytes(`${header}\n\n${pack}`));
  };
  return { git, save };
}

/**
 * A thorough forger. It applies `edit` to every blob, payload and commit of an export, and gives each that changed its
 * new hash wherever that is named.
 */
export function rewriteAll(folder, edit, { git, save } = openBundle(folder)) {
  const commits = git(['rev-list', '--all']).split('\n');
  const renamed = new Map();
  const rewrite = (text) =>
    edit(text).replace(ID, (id) => {
      if (!renamed.has(id)) renamed.set(id, id.startsWith('sha256:') ? rewriteBlob(id) : rewriteCommit(id));
      return renamed.get(id);
    });

  function rewriteBlob(hash) {
    const file = join(folder, keys.blob(hash));
    if (!existsSync(file)) return hash;
    const content = bytes(rewrite(read(file)));
    rmSync(file);
    writeFiles(folder, { [keys.blob(hashOf(content))]: content });
    return hashOf(content);
  }

  function rewriteCommit(id) {
    if (!commits.includes(id)) return id;
    return git(['hash-object', '-w', '-t', 'commit', '--stdin'], rewrite(git(['cat-file', 'commit', id]))).trim();
  }

  const inPayloads = (text) => text.replace(/(?<="data": ")[^"]*/g, (data) => btoa(rewrite(atob(data))));
  const under = (name) => readdirSync(join(folder, name)).map((file) => `${name}/${file}`);
  for (const path of [...under('histories'), ...under('rounds'), ...under('records'), 'manifest.json']) {
    const text = read(join(folder, path));
    rmSync(join(folder, path));
    writeFiles(folder, { [rewrite(path)]: bytes(path.startsWith('histories') ? inPayloads(text) : rewrite(text)) });
  }
  save(rewrite);
}
