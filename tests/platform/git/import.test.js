import { existsSync, mkdirSync, readFileSync, rmSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { git, makeRepository, temporaryFolder, writeFiles } from '../../support/repository.js';
import { makeHost, startEpisode } from '../workspace/host.js';
import { bareClone, fingerprint, fsck } from './remotes.js';

const FILES = { 'a.txt': 'one\n', 'lib/b.txt': 'two\n' };
const refusal = (spec, pattern, host = makeHost()) =>
  expect(host.start(spec)).rejects.toMatchObject({ name: 'BadInput', message: expect.stringMatching(pattern) });
const pushBase = ({ repository, destination }, commit) => repository.push({ destination, branch: 'pawl/x', commit });

describe("the user's repository", () => {
  test('gains one branch and is otherwise byte-identical; none of its hooks, filters or settings run', async () => {
    const repo = makeRepository({ ...FILES, '.gitattributes': '*.txt filter=trap\n' });
    writeFiles(repo.dir, { staged: 'staged' });
    repo.git('add', 'staged');
    writeFiles(repo.dir, { 'a.txt': 'eno\n', untracked: 'untracked' });
    utimesSync(join(repo.dir, 'lib/b.txt'), 1, 1);
    const outside = temporaryFolder();
    const trap = { executable: `#!/bin/sh\necho "$0" >> ${outside}/ran\nexit 1\n` };
    const hooks = 'pre-push pre-receive update post-receive post-update reference-transaction post-index-change';
    writeFiles(repo.dir, Object.fromEntries(hooks.split(' ').map((hook) => [`.git/hooks/${hook}`, trap])));
    writeFiles(outside, {
      trap,
      '.gitconfig': `[core]\nhooksPath=${repo.dir}/.git/hooks\nautocrlf=true\n[push]\ngpgSign=true\npushOption=x\n[commit]\ngpgSign=true\n[gpg]\nprogram=${outside}/trap\n`,
    });
    for (const key of ['filter.trap.clean', 'filter.trap.smudge', 'filter.trap.process', 'core.fsmonitor']) {
      repo.git('config', key, `${outside}/trap`);
    }
    repo.git('config', 'filter.trap.required', 'true');
    const before = fingerprint(repo.dir);

    const env = { HOME: outside, GIT_DIR: '/nowhere', GIT_INDEX_FILE: join(repo.dir, '.git/index') };
    const episode = await makeHost({ env }).start({ repo: repo.dir });
    expect(episode.notices).toEqual([expect.stringMatching(/^Uncommitted work .* is not included/)]);
    await episode.repository.checkPush(episode.destination, 'pawl/x');
    expect(fingerprint(repo.dir)).toEqual(before);

    const tree = await episode.edit(episode.base.tree, { 'a.txt': 'better\n' });
    expect(await episode.paths(tree)).toEqual(['.gitattributes', 'a.txt', 'lib/b.txt']);
    expect(await pushBase(episode, await episode.commit(tree))).toEqual({ ok: true });
    const after = fingerprint(repo.dir);
    expect(after).toMatchObject(before);
    const added = Object.keys(after).filter((path) => !(path in before) && !path.startsWith('.git/objects/'));
    expect(added.sort()).toEqual(['.git/logs/refs/heads/pawl/x', '.git/refs/heads/pawl/x']);
    expect(existsSync(join(outside, 'ran'))).toBe(false);
  });

  test('gives no notice when it is clean, and is not needed once imported', async () => {
    const { repo, notices, destination, base, repository, text } = await startEpisode(FILES);
    expect({ notices, destination, commit: base.commit }).toEqual({
      notices: [],
      destination: repo.dir,
      commit: repo.head,
    });
    rmSync(join(repo.dir, '.git'), { recursive: true });
    expect(await text(base.tree, 'lib/b.txt')).toBe('two\n');
    expect(fsck(repository.gitDir)).toBe('');
  });
});

describe('a base can come from', () => {
  test('a branch, an annotated tag or an expression', async () => {
    const repo = makeRepository(FILES);
    repo.git('tag', '-a', '-m', 'Release', 'v1');
    repo.git('branch', 'old');
    repo.commit({ 'a.txt': 'later' });
    for (const ref of ['old', 'v1', 'HEAD~1', repo.head.slice(0, 8)]) {
      expect((await makeHost().start({ repo: repo.dir, ref })).base.commit).toBe(repo.head);
    }
  });

  test('a subfolder, with spaces, accents and a colon in every path', async () => {
    const repo = makeRepository({ 'pâquet un/a': '1' }, { dir: join(temporaryFolder(), 'mon: dépôt') });
    const episode = await makeHost({ home: join(temporaryFolder(), 'chez: Zoé') }).start({
      repo: join(repo.dir, 'pâquet un'),
    });
    expect(episode.notices).toEqual([expect.stringContaining(`commands and globs start at ${repo.dir}`)]);
    const tree = await episode.edit(episode.base.tree, { 'pâquet un/é': '2' });
    expect(await pushBase(episode, await episode.commit(tree))).toEqual({ ok: true });
    expect(repo.git('show', 'pawl/x:pâquet un/é')).toBe('2');
  });

  test('a linked worktree, at its own HEAD', async () => {
    const repo = makeRepository(FILES);
    const linked = join(temporaryFolder(), 'linked');
    repo.git('worktree', 'add', '-q', '-b', 'side', linked);
    repo.commit({ 'a.txt': 'later' });
    const episode = await makeHost().start({ repo: linked });
    expect(await pushBase(episode, episode.base.commit)).toEqual({ ok: true });
    expect(repo.git('rev-parse', 'pawl/x')).toBe(repo.head);
  });

  test.each([
    ['a shallow clone', ['--depth=1']],
    ['a partial clone', ['--filter=blob:none']],
    ['a clone that borrows its objects', ['--shared']],
    ['a bare repository', ['--bare']],
  ])('%s, also packed, and the branch goes back there', async (_, flags) => {
    const repo = makeRepository(FILES);
    repo.git('config', 'uploadpack.allowFilter', 'true');
    const head = repo.commit({ 'a.txt': 'later' });
    const clone = join(temporaryFolder(), 'clone');
    repo.git('clone', '-q', ...flags, flags[0] === '--shared' ? repo.dir : `file://${repo.dir}`, clone);
    const host = makeHost();
    for (const [id, source] of [
      ['a', clone],
      ['b', await host.workspaces.pack(clone, 'HEAD')],
    ]) {
      const episode = await host.start({ repo: source, push: id === 'b' ? clone : undefined }, { id });
      const commit = await episode.commit(await episode.edit(episode.base.tree, { new: id }));
      expect(await episode.repository.push({ destination: episode.destination, branch: id, commit })).toEqual({
        ok: true,
      });
      expect(git(clone, 'rev-parse', `${id}^`)).toBe(head);
      expect(fsck(episode.repository.gitDir)).toBe('');
    }
  });

  test('a URL, by default branch, tag or commit id', async () => {
    const repo = makeRepository(FILES);
    repo.git('tag', '-a', '-m', 'Release', 'v1');
    const head = repo.commit({ 'a.txt': 'later' });
    const url = `file://${bareClone(repo)}`;
    for (const [ref, commit] of Object.entries({ HEAD: head, v1: repo.head, [repo.head]: repo.head })) {
      const { base, destination, repository } = await makeHost().start({ repo: url, ref, push: url });
      expect([base.commit, destination, fsck(repository.gitDir)]).toEqual([commit, url, '']);
    }
  });

  test("an earlier episode's commit, without that episode's other work", async () => {
    const first = await startEpisode(FILES);
    const loser = await first.edit(first.base.tree, { 'a.txt': 'loser' });
    const commit = await first.commit(await first.edit(first.base.tree, { 'a.txt': 'winner' }));
    const fork = await first.host.start({ repo: first.repo.dir }, { id: 'fork', fork: { episode: 'test', commit } });
    await first.host.workspaces.discard('test');
    expect([fork.base.commit, await fork.text(fork.base.tree, 'a.txt')]).toEqual([commit, 'winner']);
    await expect(fork.paths(loser)).rejects.toThrow('not a tree');
    expect(await pushBase(fork, commit)).toEqual({ ok: true });
  });
});

test('importing again keeps the work of the same base, and follows a new one', async () => {
  const { host, repo, base, edit } = await startEpisode(FILES);
  const tree = await edit(base.tree, { 'a.txt': 'better' });
  const [again] = await Promise.all([makeHost(host).start({ repo: repo.dir }), host.start({ repo: repo.dir })]);
  expect(await again.text(tree, 'a.txt')).toBe('better');

  const head = repo.commit({ 'a.txt': 'mended' });
  const mended = await makeHost(host).start({ repo: repo.dir });
  const seenByFirst = await host.attach(mended.config);
  const { value } = await seenByFirst.use(mended.base.tree, async ({ dir }) =>
    readFileSync(join(dir, 'a.txt'), 'utf8'),
  );
  expect([mended.base.commit, value]).toEqual([head, 'mended']);
});

describe('bad input names its cause and its fix', () => {
  test('no folder, no repository, no commits, SHA-256', async () => {
    const dir = temporaryFolder();
    await refusal({ repo: join(dir, 'missing') }, /does not exist/);
    await refusal({ repo: dir }, /not a git repository.*git init/);
    git(dir, 'init', '-q');
    await refusal({ repo: dir }, /no commits.*Commit your files/);
    await refusal({ repo: `file://${dir}`, push: dir }, /no default branch/);
    const modern = temporaryFolder();
    git(modern, 'init', '-q', '--object-format=sha256');
    git(modern, 'commit', '-q', '--allow-empty', '-m', 'Start');
    await refusal({ repo: modern }, /SHA-256/);
    await refusal({ repo: `file://${modern}`, push: dir }, /SHA-256/);
  });

  test('an untracked folder inside another repository', async () => {
    const repo = makeRepository(FILES);
    mkdirSync(join(repo.dir, 'project'));
    await refusal({ repo: join(repo.dir, 'project') }, /Commit the folder, or run `git init`/);
  });

  test('an unknown ref, remote, episode or blob, and a URL without `push`', async () => {
    const repo = makeRepository(FILES);
    repo.git('remote', 'add', 'upstream', '../elsewhere');
    const url = `file://${repo.dir}`;
    await refusal({ repo: repo.dir, ref: 'nope' }, /no commit "nope"/);
    await refusal({ repo: repo.dir, ref: 'HEAD:a.txt' }, /no commit/);
    await refusal({ repo: url, push: url, ref: 'nope' }, /has no "nope"/);
    await refusal({ repo: repo.dir, push: 'origin' }, /no such remote.*upstream/);
    await refusal({ repo: url }, /Set `push`/);
    const host = makeHost();
    await refusal({ repo: await host.blobs.put('text') }, /not a packed repository/, host);
    const fork = { episode: 'gone', commit: repo.head };
    await expect(host.start({ repo: repo.dir }, { fork })).rejects.toThrow('no episode gone');
  });

  test('a repository that has lost an object', async () => {
    const repo = makeRepository(FILES);
    const oid = repo.git('rev-parse', 'HEAD:a.txt');
    rmSync(join(repo.dir, '.git/objects', oid.slice(0, 2), oid.slice(2)));
    await refusal({ repo: repo.dir }, /lacks objects[\s\S]*git fsck/);
  });

  test('no git, or one too old to keep hooks from running', async () => {
    const [{ dir }, bin] = [makeRepository(FILES), temporaryFolder()];
    const importWith = (PATH) => makeHost({ env: { PATH } }).start({ repo: dir });
    await expect(importWith(bin)).rejects.toMatchObject({
      name: 'BadInput',
      message: expect.stringContaining('needs git'),
    });
    writeFiles(bin, { git: { executable: '#!/bin/sh\necho git version 2.25.1\n' } });
    await expect(importWith(`${bin}:${process.env.PATH}`)).rejects.toThrow('2.32 or later');
  });

  test('values that git would take for options or programs stay data', async () => {
    const repo = makeRepository(FILES);
    const marker = join(temporaryFolder(), 'ran');
    const url = `file://${repo.dir}`;
    for (const value of [`--upload-pack=touch ${marker}`, `ext::sh -c touch% ${marker}`, 'other://host/repo']) {
      await refusal({ repo: value, push: url }, /cannot use/);
      await refusal({ repo: repo.dir, push: value }, /cannot use/);
      await refusal({ repo: repo.dir, ref: value }, /no commit/);
      await refusal({ repo: url, push: url, ref: value }, /has no/);
    }
    expect(existsSync(marker)).toBe(false);
  });
});
