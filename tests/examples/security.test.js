import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { keys } from '../../src/store/keys.js';
import { newUser } from '../support/cli.js';
import { git } from '../support/repository.js';

test('the security demo rejects a false finding, counts a copy once, and keeps the two real ones', async () => {
  const status = await (await newUser()).json(['demo', 'security']);
  expect(status).toMatchObject({ state: 'ended', stopReason: 'target' });
  expect(status.path.map(({ score }) => score)).toEqual([0, 1, 2]);
  const fates = status.recent.flatMap(({ candidates }) => candidates.map(({ id, fate }) => [id, fate]));
  expect(Object.fromEntries(fates)).toEqual({
    'r1/search-injection': 'failed',
    'r1/file-traversal': 'promoted',
    'r2/encoded-traversal': 'not-better',
    'r2/export-any-note': 'promoted',
  });

  const { repo } = status.setting;
  const files = ['finding.md', 'fix.patch', 'reproduce.sh'];
  expect(git(repo, 'diff', '--name-only', 'main', status.branch).split('\n')).toEqual(
    ['export-any-note', 'file-traversal'].flatMap((name) => files.map((file) => `findings/${name}/${file}`)),
  );
  const sarif = readFileSync(join(repo, '../home/store', keys.round(status.id, 2), 'files/findings.sarif'), 'utf8');
  expect(JSON.parse(sarif).runs[0].results.map(({ ruleId }) => ruleId)).toEqual(['CWE-22', 'CWE-639']);
});
