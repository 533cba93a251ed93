import { describe, expect, test } from 'vitest';
import { call, fault, say } from '../../../src/stand-in/index.js';
import { endlessCommand } from '../../support/chaos-rig.js';
import { until } from '../../support/cli.js';
import { useEpisodes } from '../../support/episode.js';
import { wasSignalled } from '../../support/history.js';
import { temporaryFolder, writeFiles } from '../../support/repository.js';
import {
  approve,
  build,
  endRound,
  fatesOf,
  gate,
  never,
  play,
  runBrief,
  SCORED,
  setValue,
} from '../../support/scripts.js';

const pawl = useEpisodes();
const veto = (reason) => call('verdict', { verdict: 'revise', reason });
const agentsOf = (requests) => [...new Set(requests.map(({ agent }) => agent))];

async function tell(id, text, workflow = 'round-1') {
  await pawl.client.workflow.getHandle(id).signal('intervene', text);
  await until(() => wasSignalled(pawl.client, `${id}/${workflow}`, text));
}

describe('no answer is not a verdict', () => {
  /** The judge times out if the file `hang` is in a folder of the test's when it starts, as it is in round 1. */
  async function startHanging(rounds) {
    const folder = temporaryFolder();
    const { command, alive } = endlessCommand();
    const judge = `if test -e ${folder}/hang; then ${command}; fi\n${SCORED.files['judge.sh']}`;
    const spec = {
      verifier: { ...SCORED.spec.verifier, timeout: '2s' },
      sandbox: { mounts: [folder] },
      budget: { rounds },
    };
    const hang = (hangs) => writeFiles(folder, { hang: hangs ? '' : null });
    const dispatch = ({ round }) => {
      hang(round === 1);
      return build({ up: setValue(2) });
    };
    return {
      hang,
      alive,
      ...(await pawl.start({ files: { ...SCORED.files, 'judge.sh': judge }, spec, script: play(() => [dispatch]) })),
    };
  }

  test('a run that times out once is run again', async () => {
    const episode = await startHanging(1);
    await until(() => episode.alive() > 0);
    episode.hang(false);
    expect((await episode.ended()).incumbent).toMatchObject({ candidate: 'r1/up' });
  });

  test('a tree that never got a score is verified afresh when it comes back', async () => {
    const episode = await startHanging(2);
    expect((await episode.ended()).incumbent).toMatchObject({ candidate: 'r2/up' });
    expect((await episode.round(1)).versions[0]).toMatchObject({ fate: 'unfinished', record: { status: 'unscored' } });
  });

  test('a reviewer that refuses or is cut off is replaced, three times at most, and nothing is held against the tree', async () => {
    const reviewer = ({ round, agent }) => {
      if (round === 1 || agent === 'review-up') return { ...say('No.'), stop: 'refusal' };
      return agent === 'review2-up' ? fault('cut-off', approve()) : approve();
    };
    const script = play(() => [build({ up: setValue(2) })], { reviewer });
    const { final, asked, round } = await pawl.run({ spec: { budget: { rounds: 2 } }, script });

    expect(fatesOf(await round(1))).toEqual({ 'r1/up': 'unfinished' });
    for (const number of [1, 2])
      expect(agentsOf(asked('reviewer', number))).toEqual(['review-up', 'review2-up', 'review3-up']);
    expect(final.incumbent.candidate).toBe('r2/up');
  });
});

describe('work that stands on what the user rejected', () => {
  test.for([true, false])('is reviewed beside the rejection, with `review: %s`', async (review) => {
    const thinking = gate();
    const rounds = [
      [build({ adds: `echo secret > added.txt; ${setValue(2)}` })],
      [build({ onTop: setValue(3) }), () => thinking.hold(endRound())],
      [build({ again: 'true' }, { from: 'r2/onTop' }), build({ further: setValue(4) }, { from: 'again' })],
      [build({ retyped: `echo secret > added.txt; ${setValue(3)}`, clean: setValue(2) })],
    ];
    const isShown = ({ opening }) => /rejected r1\/adds.*No new files\.[\s\S]*added\.txt/.test(opening);
    const reviewer = (seen) =>
      isShown(seen) ? (seen.round === 3 ? say('Hm.') : veto('The file is back.')) : approve();
    const episode = await pawl.start({ spec: { review, budget: { rounds: 4 } }, script: play(rounds, { reviewer }) });
    await thinking.reached;
    await episode.handle.executeUpdate('reject', { args: ['No new files.'] });

    expect((await episode.ended()).incumbent.candidate).toBe('r4/clean');
    expect(fatesOf(await episode.round(3))).toEqual({ 'r3/again': 'unfinished', 'r3/further': 'unfinished' });
    expect(fatesOf(await episode.round(4))).toEqual({ 'r4/retyped': 'vetoed', 'r4/clean': 'promoted' });
    expect(episode.repo.git('ls-tree', '--name-only', `pawl/${episode.id}`)).not.toContain('added.txt');
  });
});

describe('a message', () => {
  test('reaches the next step of a builder that runs, and a reviewer that starts later', async () => {
    const builder = async (seen) => {
      if (seen.step === 0) await tell(seen.episode, 'Mind the lexer.', 'round-1/builder-1');
      return runBrief(seen);
    };
    const { asked } = await pawl.run({ script: play([[build({ up: setValue(2) })]], { builder }) });

    expect(asked('builder')[1].notes).toEqual(['New message from the user:\nMind the lexer.']);
    expect(asked('reviewer').map(({ opening }) => opening.split('Mind the lexer.').length - 1)).toEqual([1]);
  });

  test('has earlier approvals looked at again, and the next best version takes the place of one that falls', async () => {
    const reviewer = ({ opening }) => (/Nine is taken[\s\S]*\+9/.test(opening) ? veto('It uses nine.') : approve());
    const conclude = async ({ episode }) => {
      await tell(episode, 'Nine is taken.');
      return endRound();
    };
    const script = play([[build({ nine: setValue(9) }), build({ five: setValue(5) }), conclude]], { reviewer });
    const { final, asked, round } = await pawl.run({ script });

    expect(agentsOf(asked('reviewer'))).toEqual(['review-nine', 'review2-nine', 'review-five']);
    expect(fatesOf(await round(1))).toEqual({ 'r1/nine': 'vetoed', 'r1/five': 'promoted' });
    expect(final.incumbent.record.score).toBe(5);
  });

  test('that no reviewer has seen keeps a stopped round from promoting, and the version is kept to build from', async () => {
    const thinking = gate();
    const episode = await pawl.start({
      script: play([[build({ up: setValue(2) }), () => thinking.hold(never())], []]),
    });
    await thinking.reached;
    await tell(episode.id, 'Two is wrong.');
    await episode.handle.signal('stop');
    expect((await episode.ended()).incumbent.round).toBe(0);

    await episode.extend({ rounds: 1 });
    await episode.ended();
    expect(episode.asked('orchestrator', 2)[0].opening).toMatch(/runners-up[^#]*r1\/up/);
  });

  test('is not kept waiting by 99 long ones, and the first request keeps its bound', async () => {
    const thinking = gate();
    const rounds = [[() => thinking.hold(endRound())], [endRound(), build({ up: setValue(2) })]];
    const episode = await pawl.start({ spec: { budget: { rounds: 2, usd: 500 } }, script: play(rounds) });
    await thinking.reached;
    const texts = Array.from({ length: 100 }, (_, index) => `Message ${index}.`.padEnd(3900, '!'));
    for (const text of texts) await episode.handle.signal('intervene', text);
    thinking.open();
    expect((await episode.ended()).incumbent.round).toBe(2);

    const heardBy = (seen) => seen.text.match(/Message \d+\./g).length;
    const [first, second] = episode.asked('orchestrator', 2);
    expect([first, second, episode.asked('builder')[0], episode.asked('reviewer')[0]].map(heardBy)).toEqual([
      1, 100, 100, 100,
    ]);
    expect(first.bytes).toBeLessThanOrEqual(32_000);
    expect((await episode.round(2)).messages).toHaveLength(100);
  });
});
