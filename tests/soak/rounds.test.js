import { expect, test } from 'vitest';
import { seededRandom } from '../../src/domain/common/random.js';
import { say } from '../../src/stand-in/index.js';
import { startRig } from '../support/chaos-rig.js';
import { build, endRound, play, runBrief, setValue } from '../support/scripts.js';
import { printFigures } from './figures.js';
import { describeStretches, expectBoundedHistories, gauges } from './gauges.js';

const ROUNDS = Number(process.env.PAWL_SOAK_ROUNDS ?? 1000);

function wordy(seed) {
  const random = seededRandom(seed);
  return (count = 150) => Array.from({ length: count }, () => random().toString(36).slice(2, 8)).join(' ');
}

/** One builder a round, of which every other wins. All write as much as they may, and never the same twice. */
function orchestrate(round) {
  const words = wordy(`${round}`);
  const three = (make = () => words(30)) => [make(), make(), make()];
  const rules = three(() => ({ rule: words(25), because: words(25) }));
  return [
    build({ next: `${setValue(round % 2 ? round + 1 : `x${round}`)} # ${words(40)}` }),
    endRound({ summary: words(), rules, hypotheses: three(), failures: three(), next: three() }),
  ];
}

test(`an episode of ${ROUNDS} rounds ends with bounded histories and a context that has stopped growing`, async () => {
  const meter = gauges('round', 5);
  const firstRequestBytes = [];
  const builder = (seen) => {
    if (seen.step === 0) return runBrief(seen);
    meter.read(rig);
    return say(wordy(`report ${seen.round}`)(600));
  };
  const cast = play(orchestrate, { builder });
  const script = (seen) => {
    if (seen.role === 'orchestrator' && seen.step === 0) firstRequestBytes[seen.round] = seen.bytes;
    return cast(seen);
  };
  const rig = await startRig({ script, spec: { review: false, budget: { rounds: ROUNDS, usd: 'unlimited' } } });
  await rig.begin();
  const final = await rig.ended();

  const [early, late] = meter.compare();
  printFigures(`${final.rounds} rounds`, {
    ...describeStretches([early, late], 'round'),
    "orchestrator's first request": `${firstRequestBytes[50]} bytes in round 50, ${firstRequestBytes.at(-1)} in the last`,
    histories: await expectBoundedHistories(rig),
  });
  expect(rig.model.rejections).toEqual([]);
  expect(final).toMatchObject({ stopReason: 'rounds', rounds: ROUNDS, incumbent: { record: { score: ROUNDS } } });
  expect(Math.max(...firstRequestBytes.slice(1))).toBeLessThanOrEqual(32_000);
  expect(Math.abs(firstRequestBytes[ROUNDS] / firstRequestBytes[50] - 1)).toBeLessThanOrEqual(0.1);
  expect(late.copiesKib).toBeLessThanOrEqual(2 * early.copiesKib);
});
