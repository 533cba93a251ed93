/** The other commands, on a small input and on one ten times the usual: 10 rounds, 2,000 files. */
import { join } from 'node:path';
import { amount } from '../rig/figures.js';
import { SMALL_FILES } from '../rig/rig.js';
import { timeMs } from '../rig/timing.js';
import { STEADY } from '../rig/work.js';

/** By name, the milliseconds of each command, in order. */
async function timeEach(pawl, commands) {
  const times = {};
  for (const [name, args] of Object.entries(commands)) times[name] = await timeMs(() => pawl.command(args));
  return times;
}

async function onEpisode(rig, rounds) {
  const pawl = await rig.pawl().up();
  const spec = { budget: { rounds }, ...STEADY, review: false };
  const { id } = await pawl.run(await rig.repository(), { steps: 1 }, spec);
  const exported = join(rig.folder(), 'audit');
  return timeEach(pawl, {
    status: ['status', id],
    list: ['list'],
    state: ['state', id],
    log: ['log', id],
    report: ['report', id],
    'audit ID': ['audit', id, '--out', exported],
    'audit FOLDER': ['audit', exported],
    gc: ['gc'],
  });
}

async function onRepository(rig, files) {
  const pawl = rig.pawl();
  const spec = pawl.specFile(await rig.repository(files));
  return timeEach(pawl, { verify: ['verify', spec], pack: ['pack', spec], doctor: ['doctor', spec] });
}

async function compare(rig, time, unit, [small, large]) {
  const [smallMs, largeMs] = [await time(rig, small), await time(rig, large)];
  return Object.keys(smallMs).map((name) => ({
    Command: `\`${name}\``,
    Input: `${small} and ${amount(large, unit)}`,
    Small: amount(smallMs[name], 'ms'),
    Large: amount(largeMs[name], 'ms'),
  }));
}

export default async function measure(rig) {
  return [
    ...(await compare(rig, onEpisode, 'rounds', [1, rig.scaled(100)])),
    ...(await compare(rig, onRepository, 'files', [SMALL_FILES, rig.scaled(20_000)])),
  ];
}
