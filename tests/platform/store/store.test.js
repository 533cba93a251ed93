import { describe, expect, test } from 'vitest';
import { bucketOf } from '../../../src/platform/store/s3.js';
import { openStore } from '../../../src/runtime/open-store.js';
import { temporaryFolder } from '../../support/repository.js';
import { storeContract } from './store-contract.js';

const open = (PAWL_STORE) => openStore({ home: temporaryFolder(), env: { PAWL_STORE } });

describe('a shared folder', () => storeContract(() => open(temporaryFolder())));

test('slashes around a prefix do not make another store', () => {
  for (const url of ['s3://team/a/b', 's3://team/a/b/', 's3://team//a//b']) {
    expect(bucketOf(url)).toEqual({ bucket: 'team', prefix: 'a/b/' });
  }
  expect(bucketOf('s3://team')).toEqual({ bucket: 'team', prefix: '' });
});

test.each(['gs://team/pawl', 's3://', 's3:///pawl', 's3://key:hunter2@team/pawl'])(
  '%s is refused, and never taken for a folder or repeated',
  async (url) => {
    const error = await open(url).catch((error) => error);
    expect(error).toMatchObject({ name: 'BadInput', message: expect.stringContaining('s3://BUCKET/PREFIX') });
    expect(error.message).not.toContain('hunter2');
  },
);
