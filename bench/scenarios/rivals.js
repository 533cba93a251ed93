/** Whether rivals really run side by side: from the orchestrator's dispatch to its next request. */
import { figure } from '../rig/figures.js';
import { meanGapMs, medians } from '../rig/timing.js';
import { STEADY } from '../rig/work.js';

const LATENCY_MS = 1000;

export default async function measure(rig) {
  const pawl = await rig.pawl().up();
  const repo = await rig.repository();
  const dispatchMs = async (builders) => {
    const work = { builders, steps: rig.scaled(3), latencyMs: LATENCY_MS };
    const { orchestrator } = await pawl.run(repo, work, { search: { candidates: 4 }, ...STEADY });
    return meanGapMs(orchestrator) - LATENCY_MS;
  };
  const times = await medians(rig.scaled(3), { value: () => dispatchMs(4), other: () => dispatchMs(1) });
  return [figure('Four rival builders, 1 s a reply', { ...times, otherIs: 'one builder', unit: 'ms', maxRatio: 1.25 })];
}
