import { cpus, loadavg } from 'node:os';
import { median, quantile } from '../../src/domain/verification/statistics.js';

export const seconds = (ms) => `${(ms / 1000).toFixed(1)} s`;

export function spread(samplesMs) {
  const [middle, high, most] = [median(samplesMs), quantile(samplesMs, 0.95), Math.max(...samplesMs)].map(seconds);
  return `median ${middle}, 95th percentile ${high}, longest ${most} (${samplesMs.length} samples)`;
}

/** With the machine and its load, without which no timing means anything. */
export function printFigures(title, figures) {
  const machine = `${cpus().length} cores of ${cpus()[0].model}, load over 15 minutes ${loadavg()[2].toFixed(1)}`;
  const lines = Object.entries({ ...figures, machine }).map(([name, value]) => `  ${name.padEnd(44)}${value}`);
  process.stdout.write(`\n${title}\n${lines.join('\n')}\n`);
}
