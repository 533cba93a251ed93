import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { expect, test } from 'vitest';
import { Blobs } from '../../../src/platform/store/blobs.js';
import { keys } from '../../../src/platform/store/keys.js';
import { temporaryFolder } from '../../support/repository.js';

/** What every store must do. `open` gives an empty one. */
export function storeContract(open) {
  test('it gives back the bytes that were put last, whatever the key looks like', async () => {
    const store = await open();
    const contents = { 'a/round-1+builder 2+%41?#&é😀': 'naïve\r\n\0', 'a/empty': '', b: randomBytes(1000) };
    for (const [key, content] of Object.entries(contents)) {
      await store.put(key, 'earlier');
      await store.put(key, content);
      expect(await store.get(key)).toEqual(Buffer.from(content));
      expect(await store.has(key)).toBe(true);
    }
    expect(await store.list('a')).toEqual(['empty', 'round-1+builder 2+%41?#&é😀']);
  });

  test('a missing key is no error, and downloads no file', async () => {
    const store = await open();
    const file = join(temporaryFolder(), 'file');
    expect(await store.get('no/such')).toBeUndefined();
    expect(await store.has('no/such')).toBe(false);
    expect(await store.download('no/such', file)).toBe(false);
    expect(existsSync(file)).toBe(false);
    expect(await store.list('no')).toEqual([]);
    await store.remove('no/such');
  });

  test.each([0, 11 * 2 ** 20])('a file of %i bytes comes back whole', async (bytes) => {
    const store = await open();
    const [source, copy] = ['source', 'copy'].map((name) => join(temporaryFolder(), name));
    writeFileSync(source, randomBytes(bytes));
    await store.upload('files/one', source);
    expect(await store.download('files/one', copy)).toBe(true);
    expect(readFileSync(copy).equals(readFileSync(source))).toBe(true);
  });

  test('an upload that fails leaves the earlier content', async () => {
    const store = await open();
    await store.put('key', 'earlier');
    await expect(store.upload('key', join(temporaryFolder(), 'missing'))).rejects.toThrow();
    await expect(store.upload('key', temporaryFolder())).rejects.toThrow();
    expect(String(await store.get('key'))).toBe('earlier');
  });

  test('a reader sees all of one write while others race it', async () => {
    const store = await open();
    const versions = ['a', 'b', 'c', 'd'].map((letter) => letter.repeat(200_000));
    await store.put('key', versions[0]);
    const read = await Promise.all(versions.map((text) => store.put('key', text).then(() => store.get('key'))));
    for (const content of read) expect(versions.includes(String(content))).toBe(true);
  });

  test('list and remove keep to one folder, and spare names that merely begin alike', async () => {
    const store = await open();
    for (const key of ['e/x/1', 'e/x/deep/2', 'e/x-2/1', 'e/xy', 'e/B', 'ee/1']) await store.put(key, key);
    expect(await store.list('e')).toEqual(['B', 'x', 'x-2', 'xy']);
    await store.remove('e/x');
    await store.remove('e/B');
    for (const key of ['e/x/1', 'e/x/deep/2', 'e/B']) expect(await store.has(key)).toBe(false);
    // SeaweedFS lists an emptied folder for a while.
    expect((await store.list('e')).filter((name) => name !== 'x')).toEqual(['x-2', 'xy']);
    for (const key of ['e/x-2/1', 'ee/1']) expect(await store.has(key)).toBe(true);
  });

  test('list and remove go past a thousand keys', async () => {
    const store = await open();
    const names = Array.from({ length: 1005 }, (_, index) => String(index).padStart(4, '0'));
    const limit = pLimit(16);
    await Promise.all(names.map((name) => limit(() => store.put(`many/${name}`, ''))));
    expect(await store.list('many')).toEqual(names);
    await store.remove('many');
    expect(await store.list('many')).toEqual([]);
  });

  test.each(['put', 'upload'])('a damaged blob is refused by its name, and `%s` mends it', async (write) => {
    const store = await open();
    const blobs = new Blobs(store);
    const [source, copy] = ['source', 'copy'].map((name) => join(temporaryFolder(), name));
    writeFileSync(source, '[1, 2]');
    const hash = await blobs.upload(source);
    await store.put(keys.blob(hash), '[1, 3]');
    const refusal = { name: 'BadInput', message: expect.stringContaining(keys.blob(hash)) };
    for (const read of ['get', 'getText', 'getJson']) await expect(blobs[read](hash)).rejects.toMatchObject(refusal);
    await expect(blobs.download(hash, copy)).rejects.toMatchObject(refusal);
    expect(existsSync(copy)).toBe(false);
    await blobs[write](write === 'put' ? '[1, 2]' : source);
    expect(await blobs.getJson(hash)).toEqual([1, 2]);
  });

  test('no key leaves the store', async () => {
    const store = await open();
    await expect(async () => store.put('a/../../out', '')).rejects.toThrow('leaves the store');
    await expect(async () => store.remove('..')).rejects.toThrow('leaves the store');
  });
}
