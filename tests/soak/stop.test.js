import { expect, test, vi } from 'vitest';
import { endlessCommand, startRig } from '../support/chaos-rig.js';
import { until } from '../support/cli.js';
import { build, play } from '../support/scripts.js';
import { printFigures, seconds, spread } from './figures.js';

const STOPS = 10;

test('how long stop takes to end a running command', async () => {
  const { command, alive } = endlessCommand();
  const rig = await startRig({ script: play(() => [build({ stuck: command })]) });
  const samplesMs = [];
  for (let stop = 0; stop < STOPS; stop++) {
    await rig.begin(stop === 0 ? undefined : { extend: { rounds: 1 } });
    await until(() => alive() === 2);
    const sentAt = performance.now();
    await rig.signal('stop');
    await vi.waitUntil(() => alive() === 0, { timeout: 150_000, interval: 20 });
    samplesMs.push(performance.now() - sentAt);
    expect(await rig.ended()).toMatchObject({ stopReason: 'stopped' });
  }
  await rig.begin({ extend: { rounds: 1 } });
  await until(() => alive() === 2);
  const terminatedAt = performance.now();
  await rig.client.workflow.getHandle(rig.id).terminate();
  await vi.waitUntil(() => alive() === 0, { timeout: 150_000, interval: 20 });
  printFigures('Stop', {
    'signal to the last process gone': spread(samplesMs),
    'the same if the workflow is terminated': seconds(performance.now() - terminatedAt),
  });
});
