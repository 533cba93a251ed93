import { startVerifier } from './verifier.js';

/**
 * Verifies the base commit of `files`, and returns `verdictOn(changes)`. That gives 'accepted' for a candidate that
 * passes every stage with full marks for its tests, and otherwise the reason.
 */
export async function startJudging(files, spec) {
  const verifier = await startVerifier(files, spec);
  const baselines = [];
  for (const stage of verifier.work.verifier.stages.keys()) baselines.push(await verifier.run(undefined, { stage }));
  return async function verdictOn(changes) {
    const refusal = await verifier.inspect(changes);
    if (refusal) return refusal.summary;
    for (const [stage, baseline] of baselines.entries()) {
      const result = await verifier.run(changes, { stage, baseline, incumbent: baseline });
      if (result.status !== 'passed' || (result.kind === 'tests' && result.score < 1)) return result.summary;
    }
    return 'accepted';
  };
}

/** The verdict on each of `candidates`, by its name. */
export async function verdictsOn(files, spec, candidates) {
  const verdictOn = await startJudging(files, spec);
  const verdicts = {};
  for (const [name, changes] of Object.entries(candidates)) verdicts[name] = await verdictOn(changes);
  return verdicts;
}
