import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { homedir, hostname } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { historyToJSON } from '@temporalio/common/proto-utils';
import { expect, onTestFinished, test } from 'vitest';
import { packagePath } from '../../src/paths.js';
import { clientFor } from '../../src/runtime/client/client.js';
import { graded, noisy, refused, steered } from '../audit/scenarios.js';
import { useEpisodes } from '../support/episode.js';
import { build, endRound, play, setValue } from '../support/scripts.js';
import { FIXTURES, textOf } from './fixtures.js';

/* Run by scripts/record-histories.js. It is a test file only so that it can use the tests' support. */

const pawl = useEpisodes();
const { version } = JSON.parse(readFileSync(packagePath('package.json'), 'utf8'));

function save(kind, content, text) {
  for (const local of [`@${hostname()}`, `${homedir()}/`, packagePath('.')])
    expect(text.includes(local), text.substr(text.indexOf(local) - 100, 200)).toBe(false);
  mkdirSync(FIXTURES, { recursive: true });
  writeFileSync(join(FIXTURES, `${version}.${kind}.json.gz`), gzipSync(JSON.stringify(content), { level: 9 }));
}

/** None of this has a say in a replay: a history's size is in its events. */
function withoutLocalDetail(key, value) {
  if (key === 'identity') return 'test';
  // A worker's own task queue is named after its process and host.
  if (key === 'name' && value.includes(`@${hostname()}`)) return 'sticky';
  if (key === 'stackTrace') return undefined;
  return value?.signalName === 'padding' ? { ...value, input: undefined } : value;
}

test('a home with an ended episode', async () => {
  const rules = [{ rule: 'Count upwards.', because: 'up won.' }];
  const script = play([[build({ up: setValue(2), down: setValue(0) }), endRound({ rules })]]);
  await pawl.run({ id: 'stored', script });
  const files = ['store', 'repositories']
    .flatMap((folder) => readdirSync(join(pawl.home, folder), { recursive: true }).map((path) => join(folder, path)))
    .filter((path) => statSync(join(pawl.home, path)).isFile())
    .map((path) => [path, readFileSync(join(pawl.home, path), 'latin1')]);
  save('home', Object.fromEntries(files), files.join());
});

test('histories', async () => {
  const ids = [];
  for (const scenario of [steered, graded, noisy, refused]) ids.push((await scenario(pawl)).id);
  const histories = [];
  const client = clientFor(pawl.server);
  onTestFinished(() => client.connection.close());
  const add = async ({ workflowId, runId }) => {
    const history = await client.workflow.getHandle(workflowId, runId).fetchHistory();
    histories.push({ workflowId, history: JSON.parse(historyToJSON(history), withoutLocalDetail) });
  };
  await expect.poll(() => pawl.client.workflow.count('ExecutionStatus = "Running"')).toMatchObject({ count: 0 });
  for await (const run of pawl.client.workflow.list()) if (ids.includes(run.workflowId.split('/')[0])) await add(run);
  save('histories', histories, textOf(histories));
});
