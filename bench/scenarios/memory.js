/** The memory of all of a side's processes, at the moment when every episode's builder has taken its last step. */
import { figure } from '../rig/figures.js';
import { memoryOf } from '../rig/memory.js';
import { barrier } from '../rig/work.js';

async function measureBoth(rig, count) {
  const steps = rig.scaled(5);
  const memoryIn = async (side, run) => {
    let memory;
    const meet = barrier(count, () => {
      memory = memoryOf(side.pid);
    });
    await run(await rig.repository(), { steps, hold: (step) => step === steps && meet() });
    return memory;
  };
  const peer = rig.peer();
  const theirs = await memoryIn(peer, (repo, work) => peer.run(repo, work, count));
  const pawl = await rig.pawl().up();
  const ours = await memoryIn(pawl, (repo, work) => pawl.runMany(repo, work, count));
  // Or the next Pawl would share its pages with this one.
  await pawl.down();
  return (kind) => ({ value: ours[kind], other: theirs[kind], unit: 'MiB' });
}

export default async function measure(rig) {
  const [count, more] = [rig.scaled(20), rig.scaled(50)];
  const [usual, crowded] = [await measureBoth(rig, count), await measureBoth(rig, more)];
  return [
    figure(`Memory for ${count} episodes at once, resident`, { ...usual('resident'), maxRatio: 1 / 3 }),
    figure('The same, with shared pages counted once', { ...usual('proportional'), maxRatio: 1 / 3 }),
    figure(`That for ${more} episodes`, crowded('proportional')),
  ];
}
