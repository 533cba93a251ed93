/** The harness's time for a step: from one request of a builder to its next, with a shell call in between. */
import { amount, figure } from '../rig/figures.js';
import { git } from '../rig/repository.js';
import { SMALL_FILES } from '../rig/rig.js';
import { meanGapMs, medians, timeMs } from '../rig/timing.js';
import { STEADY } from '../rig/work.js';

/** Spares the checkouts of a noise probe and a review, which are no part of a step. */
const QUICK = { ...STEADY, review: false };

export default async function measure(rig) {
  const [pawl, peer] = [await rig.pawl().up(), rig.peer()];
  const work = { steps: rig.scaled(20, 3) };
  // The first step is left out: in it Pawl makes the working copy, and the peer starts its shell.
  const stepMs = ({ builder }) => meanGapMs(builder.slice(1));
  const small = await medians(rig.scaled(5), {
    value: async () => stepMs(await pawl.run(await rig.repository(), work, QUICK)),
    other: async () => stepMs(await peer.run(await rig.repository(), work)),
  });

  const files = rig.scaled(50_000);
  const repo = await rig.repository(files);
  const value = stepMs(await pawl.run(repo, work, QUICK));
  const { statusMs } = await medians(rig.scaled(11), { statusMs: () => timeMs(() => git(repo, 'status')) });
  const large = { value, other: statusMs, otherIs: '`git status`', atMost: 3 * statusMs + small.value };
  return [
    figure(`Time per step, ${SMALL_FILES} files`, { ...small, unit: 'ms', maxRatio: 4 }),
    figure(`Time per step, ${amount(files, 'files')}`, { ...large, unit: 'ms' }),
  ];
}
