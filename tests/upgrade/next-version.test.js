import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { WORKFLOW_BUNDLE, workflowVersion } from '../../src/runtime/worker/sdk.js';
import { check, exportFrom } from '../audit/support.js';
import { until } from '../support/cli.js';
import { useEpisodes } from '../support/episode.js';
import { build, endRound, fatesOf, never, play, setValue, stallingAfterBrief } from '../support/scripts.js';

const pawl = useEpisodes();
const NEXT = '9.0.0+00000000';

/** Workflows on which today's histories would not replay: they brief a reviewer twice. */
function nextVersion() {
  const today = readFileSync(WORKFLOW_BUNDLE.codePath, 'utf8');
  const code = today.replace(/(\w*activities\(`\$\{name\} would win`\)\.briefReviewer\(brief\))/, '$1.then(() => $1)');
  expect(code).not.toBe(today);
  return { bundle: { code: code.replaceAll(workflowVersion(), NEXT) }, version: NEXT };
}

async function upgrade(meanwhile) {
  await pawl.restartWorker(meanwhile, { workflows: nextVersion() });
  onTestFinished(() => pawl.restartWorker());
}

test('a worker with changed workflows carries an episode over from mid-round, by itself', async () => {
  const dispatch = ({ opening }) =>
    opening.includes('was interrupted') ? endRound() : build({ first: setValue(3), half: setValue(7) });
  const builder = stallingAfterBrief(({ agent }) => agent === 'builder-2');
  const episode = await pawl.start({
    spec: { budget: { rounds: 1, locked: true, usd: 9 } },
    script: play([[dispatch]], { builder }),
  });
  await episode.until(({ current }) => current?.candidates.length === 1);
  await until(() => episode.asked('builder-2').length === 2);
  await episode.handle.executeUpdate('extend', { args: [{ usd: 1 }] });
  await upgrade(() => episode.handle.signal('extend', { usd: 10 }));

  const final = await episode.ended();
  expect(final).toMatchObject({ budget: { usd: 20, locked: true }, spend: { calls: episode.requests.length } });
  expect(fatesOf(await episode.round(1))).toEqual({ 'r1/first': 'approved', 'r1/half': 'promoted' });
  expect(episode.asked('reviewer').map(({ agent }) => agent)).toEqual(['review-first', 'review-half']);
  const audit = await check((await exportFrom(pawl, episode.id)).folder);
  expect([audit.problems, Object.keys(audit.notReplayed)]).toEqual([[], [NEXT]]);
});

test('an episode that is still being set up starts again, and stays paused', async () => {
  const episode = await pawl.start({ spec: { setup: 'sleep 2' }, script: play([[build({ up: setValue(2) })]]) });
  await episode.until(({ current }) => current.agents.length > 0);
  await episode.handle.executeUpdate('pause');
  await upgrade();

  await episode.handle.executeUpdate('unlock');
  expect(await episode.status()).toMatchObject({ state: 'paused', baseline: null });
  await episode.handle.executeUpdate('resume');
  expect(await episode.ended()).toMatchObject({ incumbent: { candidate: 'r1/up' } });
});

test('Cancel is not lost if the worker that comes next is of another version', async () => {
  const episode = await pawl.start({ script: play([[never]]) });
  await until(() => episode.requests.length > 0);
  await upgrade(() => episode.handle.cancel());
  expect(await episode.ended()).toMatchObject({ stopReason: 'stopped' });
});
