import { join } from 'node:path';
import { expect, test } from 'vitest';
import { git, makeRepository, temporaryFolder, writeFiles } from '../../support/repository.js';
import { sandboxForFile } from '../../support/sandbox.js';
import { sha256 } from '../git/remotes.js';
import { makeHost } from './host.js';

const box = sandboxForFile();
const READ = 'cat data.bin vendor/lib/code vendor/lib/deep/code vendor/lib/model.bin';
const CONTENT = 'lfs,lib,deep,weights';

/** Commits a pointer and stores its content, as `git lfs` does. */
function addLfsFile(repo, path, content) {
  const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${sha256(content)}\nsize ${content.length}\n`;
  repo.commit({ '.gitattributes': '*.bin filter=lfs diff=lfs merge=lfs -text\n', [path]: pointer });
}

function storeLfsContent(gitDir, content) {
  const oid = sha256(content);
  writeFiles(gitDir, { [`lfs/objects/${oid.slice(0, 2)}/${oid.slice(2, 4)}/${oid}`]: content });
}

const submodule = (dir, ...args) => git(dir, '-c', 'protocol.file.allow=always', 'submodule', '-q', ...args);

function project() {
  const lib = makeRepository({ code: 'lib,' });
  submodule(lib.dir, 'add', makeRepository({ code: 'deep,' }).dir, 'deep');
  addLfsFile(lib, 'model.bin', 'weights');
  const repo = makeRepository({ a: '1' });
  submodule(repo.dir, 'add', lib.dir, 'vendor/lib');
  submodule(repo.dir, 'update', '--init', '--recursive');
  addLfsFile(repo, 'data.bin', 'lfs,');
  storeLfsContent(join(repo.dir, '.git'), 'lfs,');
  storeLfsContent(join(repo.dir, '.git/modules/vendor/lib'), 'weights');
  return repo;
}

test('submodules and LFS files are in every copy, and the branch keeps their placeholders', async () => {
  const repo = project();
  const host = makeHost({ box });
  const setup = 'git submodule update --init --recursive && echo built > vendor/lib/out';
  const episode = await host.start({ repo: repo.dir, setup });
  expect(episode.notices).toEqual([expect.stringMatching(/cannot change them: data.bin, vendor\/lib$/)]);
  const { tree, value } = await episode.step(
    episode.base.tree,
    `git reset -q --hard; git status -s; ${READ}; echo 2 > a; touch vendor/lib/x.o`,
  );
  expect([value, await episode.verify(tree, `${READ} vendor/lib/out`)]).toEqual([CONTENT, `${CONTENT}built\n`]);
  const commit = await episode.commit(tree);
  await episode.repository.push({ destination: repo.dir, branch: 'result', commit });
  expect(repo.git('diff', '--name-only', 'main', 'result')).toBe('a');

  const packed = await host.start({ repo: await host.workspaces.pack(repo.dir, 'HEAD') }, { id: 'packed' });
  const fork = await host.start({ repo: repo.dir }, { id: 'fork', fork: { episode: 'test', commit } });
  for (const { base, verify } of [packed, fork]) expect(await verify(base.tree, READ)).toBe(CONTENT);
});

test('a step that changes one is undone, and says why', async () => {
  const { base, step } = await makeHost({ box }).start({ repo: project().dir });
  for (const script of [
    'echo x > data.bin',
    'echo x > vendor/lib/deep/code',
    'rm -r vendor',
    'mv vendor v; ln -s v vendor',
  ]) {
    expect((await step(base.tree, script)).problem).toMatch(/is a submodule or is kept in Git LFS/);
    expect(await step(base.tree, `${READ}; git status -s`)).toEqual({
      value: CONTENT,
      tree: base.tree,
      restored: false,
    });
  }
});

test('content that the clone lacks is bad input, with the command that gets it', async () => {
  const repo = project();
  const clone = join(temporaryFolder(), 'clone');
  repo.git('clone', '-q', '.', clone);
  const start = (spec) => makeHost().start(spec).catch(String);
  expect(await start({ repo: clone })).toMatch(/^BadInput: data.bin is kept in Git LFS.*git lfs pull/);
  storeLfsContent(join(clone, '.git'), 'lfs,');
  expect(await start({ repo: clone })).toMatch(/^BadInput: .*vendor\/lib is not checked out.*git submodule update/);
  expect(await start({ repo: `file://${clone}`, push: clone })).toMatch(/^BadInput: .*does not fetch from a URL/);
});
