import { expect, test } from 'vitest';
import { call, say } from '../../src/stand-in/index.js';
import { startRig } from '../support/chaos-rig.js';
import { build, play, setValue } from '../support/scripts.js';
import { printFigures } from './figures.js';
import { describeStretches, expectBoundedHistories, gauges } from './gauges.js';

const STEPS = Number(process.env.PAWL_SOAK_STEPS ?? 2000);
const print = (bytes) => `head -c ${(bytes * 3) / 4} /dev/urandom | base64`;

test(`a conversation of ${STEPS} steps of 5 KB and one of 4 MB ends far from Temporal's limits`, async () => {
  const meter = gauges('step', 10);
  const totals = { steps: 0, summaries: 0, largestRequestBytes: 0, resultBytes: 0 };
  const builder = (seen) => {
    totals.largestRequestBytes = Math.max(totals.largestRequestBytes, seen.bytes);
    totals.resultBytes += seen.results[0]?.text.length ?? 0;
    if (seen.notes.at(-1)?.includes('Your context is nearly full')) return say(`Summary ${++totals.summaries}.`);
    if (totals.steps > STEPS) return say('Done.');
    meter.read(rig);
    const step = ++totals.steps;
    return call('bash', { command: `${setValue(step)}; ${print(step === STEPS / 2 ? 4_000_000 : 5000)}` });
  };
  const rig = await startRig({
    script: play([[build({ long: 'Count.' })]], { builder }),
    spec: { budget: { rounds: 1, usd: 'unlimited' }, agents: { time: '8h' } },
  });
  await rig.begin();
  const final = await rig.ended();

  const [early, late] = meter.compare();
  printFigures(`${totals.steps} steps`, {
    ...describeStretches([early, late], 'step'),
    'fresh starts from a summary': totals.summaries,
    'largest request': `${totals.largestRequestBytes} bytes`,
    histories: await expectBoundedHistories(rig),
  });
  expect(rig.model.rejections).toEqual([]);
  expect(final).toMatchObject({ stopReason: 'rounds', incumbent: { record: { score: STEPS + 1 } } });
  expect(totals.resultBytes).toBeGreaterThan(STEPS * 5000);
  expect(late.copiesKib).toBeLessThanOrEqual(2 * early.copiesKib);
});
