/** The memory of all of a side's processes, at the moment when every episode's builder has taken its last step. */
import { figure } from '../rig/figures.js';
import { pssMib } from '../rig/memory.js';
import { barrier } from '../rig/work.js';

export default async function measure(rig) {
  const [count, steps] = [rig.scaled(20), rig.scaled(5)];
  const mibOf = async (side, run) => {
    let mib;
    const meet = barrier(count, () => {
      mib = pssMib(side.pid);
    });
    await run(await rig.repository(), { steps, hold: (step) => step === steps && meet() });
    return mib;
  };
  const peer = rig.peer();
  const other = await mibOf(peer, (repo, work) => peer.run(repo, work, count));
  const pawl = await rig.pawl().up();
  const value = await mibOf(pawl, (repo, work) => pawl.runMany(repo, work, count));
  return [figure(`Memory for ${count} episodes at once`, { value, other, unit: 'MiB', maxRatio: 1 / 3 })];
}
