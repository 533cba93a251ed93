import { median } from '../../dist/domain/verification/statistics.js';

export async function timeMs(work) {
  const startMs = performance.now();
  await work();
  return performance.now() - startMs;
}

/** The median of each measure by name. They take turns, so that a machine that slows down slows them all. */
export async function medians(runs, measures) {
  const samples = Object.fromEntries(Object.keys(measures).map((name) => [name, []]));
  for (let run = 0; run < runs; run++) {
    for (const [name, measure] of Object.entries(measures)) samples[name].push(await measure());
  }
  return Object.fromEntries(Object.entries(samples).map(([name, values]) => [name, median(values)]));
}

/** The mean time from one of these requests to the next. */
export function meanGapMs(requests) {
  return (requests.at(-1).atMs - requests[0].atMs) / (requests.length - 1);
}
