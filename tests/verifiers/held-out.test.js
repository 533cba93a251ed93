import { readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Blobs } from '../../src/platform/store/blobs.js';
import { FolderStore } from '../../src/platform/store/folder.js';
import { getFolder, putFolder } from '../../src/platform/store/folders.js';
import { temporaryFolder, writeFiles } from '../support/repository.js';
import { startVerifier } from '../support/verifier.js';

const KEY = 'the-answer-is-4217\n';
const HELD_OUT = { 'key.txt': KEY, '.gitkeep': '' };
const FILES = {
  'empty.txt': '',
  'solve.sh': 'echo solving; echo a guess > out.txt',
  'judge.sh': `echo "expected $(cat "$PAWL_HELD_OUT/key.txt")" >&2
    cmp -s out.txt "$PAWL_HELD_OUT/key.txt" && echo '{"score":1}' || echo '{"score":0,"summary":"Wrong."}'`,
};
const STAGE = {
  kind: 'command',
  produce: 'sh solve.sh',
  outputs: ['out.txt'],
  run: 'sh judge.sh',
  direction: 'maximize',
};

function folderOf(files) {
  const dir = temporaryFolder();
  writeFiles(dir, files);
  return dir;
}

const start = (heldOut = folderOf(HELD_OUT), spec = {}, options = {}) =>
  startVerifier(FILES, { verifier: [{ ...STAGE, heldOut }], ...spec }, options);

describe('held-out data', () => {
  test('reaches the judge, and what the judge prints reaches only the private log', async () => {
    const verifier = await start();
    const result = await verifier.run();
    expect(result).toMatchObject({ status: 'passed', score: 0, summary: 'Wrong.', excerpt: 'solving' });
    expect(JSON.stringify(result) + (await verifier.text(result.log))).not.toContain('4217');
    expect(await verifier.text(result.privateLog)).toContain(`expected ${KEY}`);
    expect((await verifier.run({ 'solve.sh': `echo ${KEY.trim()} > out.txt` })).score).toBe(1);
  });

  test('is out of reach of `produce`, by its path, by a symlink, or by a symlink left for the judge', async () => {
    const source = folderOf(HELD_OUT);
    const verifier = await start(source);
    await verifier.run();
    const unpacked = join(verifier.deps.home, 'held-out', verifier.work.verifier.stages[0].heldOut.replace(':', '-'));
    expect(readFileSync(join(unpacked, 'key.txt'), 'utf8')).toBe(KEY);
    for (const folder of [source, unpacked]) {
      const copied = await verifier.run({
        'solve.sh': `ln -s ${folder} link; cat ${folder}/key.txt link/key.txt > out.txt; true`,
      });
      expect(copied.score).toBe(0);
      const linked = await verifier.run({ 'solve.sh': `ln -s ${folder}/key.txt out.txt` });
      expect(linked).toMatchObject({ status: 'failed', summary: expect.stringContaining('No regular file') });
    }
  });

  test('is refused if the history has it, under any name', async () => {
    const history = [{ 'old/answers': KEY }, { 'old/answers': null }];
    await expect(start(undefined, {}, { history })).rejects.toThrow(/key\.txt is in the repository or its history/);
  });

  test('is refused under a mount, even through a symlink', async () => {
    const mounted = folderOf({ 'data/key.txt': KEY });
    const spec = { sandbox: { mounts: [mounted] } };
    const linked = folderOf({ 'key.txt': { symlink: join(mounted, 'data/key.txt') } });
    await expect(start(join(mounted, 'data'), spec)).rejects.toThrow(/under `sandbox.mounts`/);
    await expect(start(linked, spec)).rejects.toThrow(/under `sandbox.mounts`/);
  });

  test('is refused if it has no files', async () => {
    await expect(start(temporaryFolder())).rejects.toMatchObject({
      name: 'BadInput',
      message: expect.stringMatching(/no files/),
    });
  });
});

describe('outputs', () => {
  const files = {
    'judge.py': `import json, os, helper\nprint(json.dumps({"score": helper.SCORE, "summary": " ".join([open("answers.txt").read(), *sorted(os.listdir("out"))])}))`,
    'helper.py': 'SCORE = 1',
    'answers.txt': 'true',
    'out/stale': '',
    'solve.sh': '',
  };
  const startWith = (outputs) => startVerifier(files, { verifier: [{ ...STAGE, run: 'python3 judge.py', outputs }] });

  test("never replace or shadow the judge's files, however wide the glob", async () => {
    const forged = 'print(\'{"score": 99}\'); raise SystemExit';
    const verifier = await startWith(['**']);
    const result = await verifier.run({
      forged,
      'solve.sh': `mkdir helper; for name in json.py helper.py sitecustomize.py helper/__init__.py; do cp forged $name; done
        printf forged > answers.txt; touch out/new`,
    });
    expect(result).toMatchObject({ status: 'passed', score: 1, summary: 'true new stale' });
    expect(result.excerpt).toContain('Left out of the outputs');
  });

  test("in the judge's own folder are added, but replace nothing", async () => {
    const beside = { 'eval/judge.sh': 'cat eval/new eval/line', 'eval/line': '{"score":1}', 'solve.sh': '' };
    const verifier = await startVerifier(beside, {
      verifier: [{ ...STAGE, run: 'sh eval/judge.sh', outputs: ['./eval/*'] }],
    });
    expect((await verifier.run({ 'eval/new': '', 'eval/line': '{"score":99}' })).score).toBe(1);
  });

  test("in a folder take the place of the base commit's, and leave symlinks and FIFOs behind", async () => {
    const outside = folderOf({ private: 'x' });
    const verifier = await startWith(['out/**', 'linked/*', `linked/private`]);
    const solve = `rm out/stale; touch out/new; mkfifo out/fifo; ln -s ${outside} out/dir; ln -s ${outside} linked; ln -s ${dirname(outside)} out/up`;
    expect((await verifier.run({ 'solve.sh': solve })).summary).toBe('true new');
  });
});

describe('a stored folder', () => {
  const files = { 'a b/é.csv': 'x', 'run.sh': { executable: 'y' } };

  test('comes back as it was, under a hash that does not depend on where it was', async () => {
    const blobs = new Blobs(new FolderStore(temporaryFolder()));
    const hash = await putFolder(blobs, folderOf(files));
    expect(await putFolder(blobs, folderOf({ ...files, '.DS_Store': 'z' }))).toBe(hash);
    expect(await putFolder(blobs, folderOf({ ...files, 'run.sh': 'y' }))).not.toBe(hash);
    const cache = temporaryFolder();
    const [dir, same] = await Promise.all([getFolder(blobs, hash, cache), getFolder(blobs, hash, cache)]);
    expect(same).toBe(dir);
    expect(readFileSync(join(dir, 'a b/é.csv'), 'utf8')).toBe('x');
    expect(statSync(join(dir, 'run.sh')).mode & 0o100).toBe(0o100);
  });
});
