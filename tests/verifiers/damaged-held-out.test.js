import { readdirSync, readFileSync, rmSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Blobs, hashOf } from '../../src/platform/store/blobs.js';
import { FolderStore } from '../../src/platform/store/folder.js';
import { getFolder, putFolder } from '../../src/platform/store/folders.js';
import { keys } from '../../src/platform/store/keys.js';
import { useEpisodes } from '../support/episode.js';
import { temporaryFolder, writeFiles } from '../support/repository.js';
import { build, play } from '../support/scripts.js';
import { startVerifier } from '../support/verifier.js';

const pawl = useEpisodes();

const KEY = 'a\nb\nc\n';
const KEY_BLOB = keys.blob(hashOf(KEY));
/** The score counts the key's lines that the answers lack, so an empty key makes any answers perfect. */
const FILES = {
  'answers.txt': 'a\n',
  'judge.sh': 'echo "{\\"score\\": $(grep -cvxFf answers.txt "$PAWL_HELD_OUT/key.txt")}"',
};

function stageWithKey() {
  const heldOut = temporaryFolder();
  writeFiles(heldOut, { 'key.txt': KEY });
  return { kind: 'command', run: 'sh judge.sh', outputs: ['answers.txt'], direction: 'minimize', target: 0, heldOut };
}

test('a truncated blob never lets a worse tree meet the goal: the episode names it, and goes on once it is mended', async () => {
  const damageAndBuild = () => {
    truncateSync(join(pawl.home, 'store', KEY_BLOB));
    rmSync(join(pawl.home, 'held-out'), { recursive: true });
    return build({ worse: 'echo z > answers.txt' });
  };
  const spec = { verifier: stageWithKey() };
  const episode = await pawl.start({ files: FILES, spec, script: play([[damageAndBuild]]) });
  await episode.until((status) => JSON.stringify(status).includes(`key.txt is damaged: ${KEY_BLOB}`));
  await putFolder(pawl.host.blobs, spec.verifier.heldOut);
  expect((await episode.ended()).incumbent.record.score).toBe(2);
  expect((await episode.round(1)).versions.map(({ record }) => record.score)).toEqual([3]);
});

test('a judge sees the frozen data, whatever has happened to the unpacked folder', async () => {
  const verifier = await startVerifier(FILES, { verifier: stageWithKey() });
  expect((await verifier.run()).score).toBe(2);
  const cache = join(verifier.deps.home, 'held-out');
  const unpacked = join(cache, readdirSync(cache)[0]);
  for (const changes of [{ 'key.txt': '' }, { 'key.txt': 'a\na\na\n' }, { 'key.txt': null, 'stray.txt': '' }]) {
    writeFiles(unpacked, changes);
    expect((await verifier.run()).score).toBe(2);
    expect(readdirSync(unpacked)).toEqual(['key.txt']);
  }
});

test("a folder's damaged listing is mended from the unpacked folder, and refused without one", async () => {
  const store = new FolderStore(temporaryFolder());
  const cache = temporaryFolder();
  const hash = await putFolder(new Blobs(store), stageWithKey().heldOut);
  await getFolder(new Blobs(store), hash, cache);
  await store.put(keys.blob(hash), '{"files":[]}');
  await expect(getFolder(new Blobs(store), hash, temporaryFolder())).rejects.toThrow(keys.blob(hash));
  expect(readFileSync(join(await getFolder(new Blobs(store), hash, cache), 'key.txt'), 'utf8')).toBe(KEY);
  expect(hashOf(await store.get(keys.blob(hash)))).toBe(hash);
});
