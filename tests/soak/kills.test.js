import { expect, test } from 'vitest';
import { expectUnharmed, runEpisode } from '../support/chaos.js';
import { printFigures, spread } from './figures.js';

const ROUNDS = 4;
const { PAWL_CHAOS_SEED: seed = 'soak', PAWL_CHAOS_KILLS: wanted = 200, PAWL_CHAOS_LANES: lanes = 3 } = process.env;

test(`${wanted} kills change no outcome, and cost only the calls in flight`, async () => {
  const undisturbed = await runEpisode({ rounds: ROUNDS });
  await undisturbed.rig.close();
  const runs = [];
  const kills = () => runs.flatMap((run) => run.kills);
  let started = 0;
  let killed = 0;
  const mayKill = () => killed++ < Number(wanted);
  // Most of a kill is waiting for a time-out, so several episodes run side by side, each with its own processes.
  const lane = async () => {
    while (killed < Number(wanted)) {
      const run = await runEpisode({ rounds: ROUNDS, seed: `${seed}-${++started}`, mayKill });
      runs.push(run);
      await run.rig.close();
      process.stdout.write(`seed ${run.seed}: ${run.kills.length} kills, ${run.repeats} repeated calls\n`);
    }
  };
  await Promise.all(Array.from({ length: Number(lanes) }, lane));

  const total = (name) => runs.reduce((sum, run) => sum + run[name], 0);
  const recoveries = (victims) =>
    kills().flatMap((kill) => (kill.victims === victims && kill.recoveryMs ? kill.recoveryMs : []));
  const kinds = [...new Set(kills().map(({ victims }) => victims))].sort();
  printFigures('Kills', {
    episodes: `${runs.length}, of ${ROUNDS} rounds each, ${lanes} at a time`,
    kills: kills().length,
    'model calls': total('calls'),
    'of them, failed by the API or cancelled': total('faults'),
    'in flight at a kill': total('inFlight'),
    repeated: total('repeats'),
    ...Object.fromEntries(kinds.map((victims) => [`restart to next call: ${victims}`, spread(recoveries(victims))])),
    'recoveries over 10 s': kills().filter(({ recoveryMs }) => recoveryMs > 10_000).length,
  });
  expect(kills()).toHaveLength(Number(wanted));
  for (const run of runs) expectUnharmed(run, undisturbed);
});
