/** How long a user waits for a command to get going. */
import { figure } from '../rig/figures.js';
import { medians, timeMs } from '../rig/timing.js';
import { STEADY } from '../rig/work.js';

/** On a new home, so Pawl also creates its database and starts its server and worker. */
async function untilFirstRequestMs(side, repo, fields) {
  const startMs = performance.now();
  const { orchestrator } = await side.run(repo, { steps: 1 }, fields);
  return orchestrator[0].atMs - startMs;
}

/** While a builder waits for its reply, so that `status` has to ask the worker. */
async function timeCommands(rig) {
  const pawl = await rig.pawl().up();
  const id = 'held';
  let times;
  const hold = async () => {
    times ??= await medians(rig.scaled(15), {
      node: () => timeMs(() => rig.node(['-e', '0'])),
      help: () => timeMs(() => pawl.command(['--help'])),
      status: () => timeMs(() => pawl.command(['status', id])),
    });
  };
  await pawl.run(await rig.repository(), { steps: 1, hold }, { id });
  return times;
}

export default async function measure(rig) {
  const { probing, ...first } = await medians(rig.scaled(3), {
    value: async () => untilFirstRequestMs(rig.pawl(), await rig.repository(), STEADY),
    probing: async () => untilFirstRequestMs(rig.pawl(), await rig.repository()),
    other: async () => untilFirstRequestMs(rig.peer(), await rig.repository()),
  });
  const { node, help, status } = await timeCommands(rig);
  const bare = { other: node, otherIs: 'bare `node`', unit: 'ms' };
  return [
    figure('From `pawl run` to the first request', { ...first, unit: 'ms', atMost: 3000 }),
    figure('The same, with the runs that look for noise', { value: probing, unit: 'ms' }),
    figure('`pawl --help`', { ...bare, value: help, maxRatio: 3 }),
    figure('`pawl status`, with a server up', { ...bare, value: status, maxRatio: 10 }),
  ];
}
