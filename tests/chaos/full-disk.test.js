import { spawnSync } from 'node:child_process';
import { rmSync, statfsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { startRig } from '../support/chaos-rig.js';
import { temporaryFolder } from '../support/repository.js';
import { build, gate, play, runBrief, SCORED, setValue } from '../support/scripts.js';

const MIB = 2 ** 20;

test('on a full disk the episode waits and says why, and goes on once there is room', async ({ skip }) => {
  const disk = temporaryFolder();
  const mounted = spawnSync('mount', ['-t', 'tmpfs', '-o', 'size=128m', 'tmpfs', disk], { encoding: 'utf8' });
  skip(mounted.status !== 0, `No small disk can be mounted here: ${mounted.error?.message ?? mounted.stderr.trim()}`);
  onTestFinished(() => void spawnSync('umount', ['--lazy', disk]));
  const fill = (name, leaveBytes) => {
    const { bavail, bsize } = statfsSync(disk);
    try {
      writeFileSync(join(disk, name), Buffer.alloc(bavail * bsize - leaveBytes));
    } catch (error) {
      if (error.code !== 'ENOSPC') throw error;
    }
  };

  const held = gate();
  const results = [];
  const builder = (seen) => {
    results.push(...seen.results);
    return held.hold(runBrief(seen));
  };
  const rig = await startRig({
    home: join(disk, 'pawl'),
    files: { ...SCORED.files, f: '' },
    script: play([[build({ up: `echo x >> f; ${setValue(2)}` })]], { builder }),
  });
  await rig.begin();
  await held.reached;
  fill('most', 16 * MIB);
  held.open();
  const { waiting } = await rig.until(({ state }) => state === 'waiting');
  expect(waiting).toContain(`The disk that holds ${rig.home} is full`);

  // Now neither the store nor the server's database can grow.
  fill('rest', 0);
  await sleep(3000);
  for (const name of ['most', 'rest']) rmSync(join(disk, name));

  expect(await rig.ended()).toMatchObject({ stopReason: 'rounds', incumbent: { record: { score: 2 } } });
  expect(rig.onBranch('f')).toBe('x');
  expect(results.map(({ isError }) => isError)).toEqual([false]);
  expect(rig.model.totals.calls).toBe(5);
});
