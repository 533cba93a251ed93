import { execFileSync, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect } from 'vitest';
import { median } from '../../src/domain/verification/statistics.js';
import { seconds } from './figures.js';

/** The server ends a workflow at 51,200 events or 50 MiB. */
const MAX_EVENTS = 2500;
const MAX_HISTORY_BYTES = 6 * 2 ** 20;

/** Readings of a long run. `read` is called once for each step or round, and `compare` sets two stretches side by side. */
export function gauges(unit, every) {
  const readings = [];
  const kibOf = (text) => Number.parseInt(text, 10);
  return {
    read(rig) {
      const reading = { atMs: performance.now() };
      if (readings.length % every === 0) {
        reading.memoryKib = kibOf(execFileSync('ps', ['-o', 'rss=', '-p', `${rig.workerPid()}`]));
        // Files come and go under it, which it reports by its exit code.
        reading.copiesKib = kibOf(spawnSync('du', ['-sk', join(rig.home, 'copies')]).stdout);
      }
      if (readings.length % (20 * every) === 0) {
        const { atMs, memoryKib, copiesKib } = reading;
        process.stdout.write(
          `${unit} ${readings.length} at ${seconds(atMs)}: ${memoryKib} KiB of memory, ${copiesKib} on disk\n`,
        );
      }
      readings.push(reading);
    },
    /** Medians over the second tenth of the run, when the worker is warm, and over the last. */
    compare() {
      const tenth = Math.floor(readings.length / 10);
      return [readings.slice(tenth, 2 * tenth), readings.slice(-tenth)].map((stretch) => ({
        ms: median(stretch.slice(1).map(({ atMs }, index) => atMs - stretch[index].atMs)),
        memoryMib: median(stretch.flatMap(({ memoryKib }) => memoryKib ?? [])) / 1024,
        copiesKib: median(stretch.flatMap(({ copiesKib }) => copiesKib ?? [])),
      }));
    },
  };
}

export function describeStretches([early, late], unit) {
  const both = (name, suffix) => `${Math.round(early[name])} ${suffix} early, ${Math.round(late[name])} ${suffix} late`;
  return {
    [`time for a ${unit}`]: both('ms', 'ms'),
    "worker's memory": both('memoryMib', 'MiB'),
    'working copies on disk': both('copiesKib', 'KiB'),
  };
}

export async function expectBoundedHistories({ client }) {
  const most = { runs: 0, events: 0, bytes: 0 };
  for await (const { historyLength, historySize = 0 } of client.workflow.list()) {
    Object.assign(most, {
      runs: most.runs + 1,
      events: Math.max(most.events, historyLength),
      bytes: Math.max(most.bytes, historySize),
    });
  }
  expect(Math.min(most.events, most.bytes)).toBeGreaterThan(0);
  expect.soft(most.events).toBeLessThan(MAX_EVENTS);
  expect.soft(most.bytes).toBeLessThan(MAX_HISTORY_BYTES);
  return `${most.runs}; at most ${most.events} events and ${(most.bytes / 2 ** 20).toFixed(1)} MiB`;
}
