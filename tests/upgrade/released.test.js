/* Today's Pawl on a home that 0.1.0 wrote and was killed in. tests/fixtures/releases/README.md says what it holds. */
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { packagePath } from '../../src/paths.js';
import { startStandIn } from '../../src/stand-in/index.js';
import { newUser } from '../support/cli.js';
import { git } from '../support/repository.js';
import { build, endRound, fatesOf, play, setValue } from '../support/scripts.js';

/** Where the recorded episodes push to. */
const RECORDED_REPO = '/tmp/pawl-recording/data/repo';

async function releasedHome() {
  const rounds = (round) => [
    ({ opening }) => (/r2\/half \(/.test(opening) && round === 2 ? endRound() : build({ up: setValue(10 + round) })),
  ];
  const model = await startStandIn({ script: play(rounds) });
  onTestFinished(model.close);
  const user = await newUser(model.env);
  const { folder, home } = user;
  execFileSync('tar', ['--no-same-owner', '-xzf', packagePath('tests/fixtures/releases/0.1.0-killed.tar.gz')], {
    cwd: folder,
  });
  execFileSync('mv', [join(folder, 'home'), home]);
  mkdirSync(dirname(RECORDED_REPO), { recursive: true });
  rmSync(RECORDED_REPO, { force: true });
  symlinkSync(join(folder, 'repo'), RECORDED_REPO);
  onTestFinished(() => rmSync(RECORDED_REPO));
  const read = (path) => JSON.parse(readFileSync(join(folder, path), 'utf8'));
  return {
    ...user,
    model,
    before: read('before.json'),
    round: (id, number) => read(`pawl/store/episodes/${id}/rounds/000${number}/round.json`),
    onBranch: (id, path) => git(join(folder, 'repo'), 'show', `pawl/${id}:${path}`),
  };
}

/** What `open` must end as, whether or not the server's database came through. */
function expectCarriedOver({ before, model, round, onBranch }, final) {
  const { startedAt, spend, budget, baseline } = before.open.status;
  const asked = model.requests.filter(({ episode }) => episode === 'open');
  expect(final).toMatchObject({
    state: 'ended',
    startedAt,
    baseline,
    budget: { timeMs: budget.timeMs, usd: 60, rounds: 3, locked: true },
    path: [1, 2, 7, 13].map((score) => ({ score })),
  });
  // The stored reply of the reviewer of `first` may serve again, and is then counted again.
  expect([0, 1]).toContain(final.spend.calls - spend.calls - asked.length);
  expect(final.spend.usd).toBeGreaterThan(spend.usd);
  // The time in which nothing ran counts.
  expect(Math.abs(Date.parse(final.updatedAt) - final.budget.usedMs - Date.parse(startedAt))).toBeLessThan(1000);
  expect(fatesOf(round('open', 2))).toEqual({ 'r2/first': 'approved', 'r2/half': 'promoted', 'r2/slow': 'approved' });
  expect(onBranch('open', 'draft.txt')).toBe('draft');
  expect(asked.filter(({ role, round }) => role === 'builder' && round === 2)).toEqual([]);
  expect(asked.at(-1).opening).toContain('Said in round 1.');
  expect(model.rejections).toEqual([]);
}

const texts = ({ messages }) => messages.map(({ text }) => text);

test('open episodes go on with their state, messages, lock, clock, spend and checkpoints, and their audit holds', async () => {
  const user = await releasedHome();
  const { json, before, model, round } = user;
  expect((await json(['list'])).map(({ id, state }) => [id, state]).sort()).toEqual([
    ['ended', 'ended'],
    ['open', 'running'],
    ['paused', 'paused'],
  ]);

  expectCarriedOver(user, await json(['run', '--id', 'open']));
  expect([1, 2, 3].map((number) => texts(round('open', number)))).toEqual([
    ['Said in round 1.'],
    ['Said in round 2.'],
    [],
  ]);

  const { usedMs } = before.paused.status.budget;
  expect(await json(['status', 'paused'])).toMatchObject({ state: 'paused', budget: { usedMs } });
  expect(model.requests.filter(({ episode }) => episode === 'paused')).toEqual([]);
  expect(await json(['run', '--id', 'paused'])).toMatchObject({ state: 'ended', rounds: 3 });
  expect(texts(round('paused', 2))).toEqual(['Said in the pause.']);

  const audit = await json(['audit', (await json(['audit', 'open'])).folder]);
  expect(audit).toMatchObject({ passed: true, ended: true, commits: [{ score: 2 }, { score: 7 }, { score: 13 }] });
  expect(Object.keys(audit.notReplayed)).toEqual(['0.1.0']);
  expect(audit.histories).toBeGreaterThan(audit.notReplayed['0.1.0']);
});

test('they go on from the store alone if the database is gone', async () => {
  const user = await releasedHome();
  rmSync(join(user.home, 'server'), { recursive: true });
  expectCarriedOver(user, await user.json(['run', '--id', 'open']));
});

test('an ended episode can be read, forked and extended', async () => {
  const { pawl, json, before, model, folder, onBranch } = await releasedHome();
  expect(await json(['status', 'ended'])).toEqual(before.ended.status);
  expect(await json(['state', 'ended'])).toEqual(before.ended.state);
  expect((await pawl(['log', 'ended', 'r1/builder-1'])).all).toContain(setValue(2));
  expect((await pawl(['report', 'ended', '--out', join(folder, 'report.html')])).exitCode).toBe(0);

  expect(await json(['fork', 'ended', '--round', '1'])).toMatchObject({ state: 'ended', baseline: { score: 2 } });
  await json(['extend', 'ended', '--rounds', '1']);
  const final = await json(['watch', 'ended']);
  const asked = model.requests.filter(({ episode }) => episode === 'ended');
  expect(final).toMatchObject({ rounds: 3, spend: { calls: before.ended.status.spend.calls + asked.length } });
  expect(asked[0].opening).toContain('Count upwards.');
  expect(onBranch('ended', 'value.txt')).toBe('13');
});

test('an old export has its hashes and promotions checked, and names the version that replays it', async () => {
  const { pawl, folder } = await releasedHome();
  const exported = join(folder, 'export');
  expect(await pawl(['audit', exported])).toMatchObject({
    exitCode: 0,
    stdout: expect.stringMatching(/r2\/up[\s\S]*only Pawl 0\.1\.0 replays[\s\S]*0 histories replayed/),
  });
  writeFileSync(join(exported, 'rounds/0001.json'), '{}');
  expect((await pawl(['audit', exported])).exitCode).toBe(1);
});
