/**
 * Simulates the whole way to a promotion under known noise: finding out whether the score is steady, a candidate's
 * first run, and its confirmation. Scores are minimised. Only the verifier's runs are made up.
 */

const DEFAULTS = { maxSamples: 30, errorRate: 0.01, minGain: 0 };
const OBJECTIVE = { direction: 'minimize' };
const STAGE = { kind: 'command', judge: 'code', assurance: 'executable' };
/** Other work that passes between the incumbent's runs and a candidate's, in runs. */
const GAP_RUNS = 100;

const normal = (random) => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());

/** A score that is usually 0, and one step off with chance `chance`. */
const rare = (chance, step) => ({
  sd: Math.sqrt(chance * (1 - chance)),
  start: (random) => () => (random() < chance ? step : 0),
});

/** `start` gives the noise of each run by its number. `sd` is the standard deviation of one run, drift aside. */
export const NOISES = {
  normal: { sd: 1, start: (random) => () => normal(random) },
  'skewed (log-normal)': { sd: Math.sqrt((Math.E - 1) * Math.E), start: (random) => () => Math.exp(normal(random)) },
  'outliers (1 run in 20 is 20 worse)': {
    sd: Math.sqrt(20),
    start: (random) => () => normal(random) + (random() < 0.05 ? 20 : 0),
  },
  'coarse (rounded)': { sd: 0.57, start: (random) => () => Math.round(normal(random) / 2) },
  'coarse (lucky 1 run in 5)': rare(0.2, -1),
  'coarse (unlucky 1 run in 10)': rare(0.1, 1),
  'drifting worse (0.1 SD a run)': { sd: 1, start: (random) => (run) => normal(random) + run / 10 },
  'drifting better (0.1 SD a run)': { sd: 1, start: (random) => (run) => normal(random) - run / 10 },
  'waves (3 SD, every 60 runs)': {
    sd: 1,
    start:
      (random, phase = random()) =>
      (run) =>
        normal(random) + 3 * Math.sin(2 * Math.PI * (run / 60 + phase)),
  },
  'every second run is 1 SD faster': { sd: 1, start: (random) => (run) => normal(random) - (run % 2) },
};

/** One candidate that is truly better by `gain`, against a first incumbent, by the steps that the workflows take. */
async function trial({ seededRandom, runStages, contends, confirm, beats }, noise, gain, settings, seed) {
  const next = noise.start(seededRandom(seed));
  const [base, candidate] = [`base of ${seed}`, `candidate of ${seed}`];
  let runs = 0;
  const run = async (_, tree) => ({ ...STAGE, status: 'passed', score: next(runs++) - (tree === base ? 0 : gain) });

  const start = { id: 'simulated', stages: [STAGE], scoring: 0, objective: OBJECTIVE, noise: settings };
  const incumbent = await confirm(start, await runStages(start, base, run), undefined, run);
  const plan = incumbent.evidence.noisy ? { ...start, noise: { ...settings, noisy: true } } : start;

  runs += GAP_RUNS;
  const first = await runStages(plan, candidate, run);
  const runsBefore = runs;
  const promoted =
    contends(plan, first, incumbent) && beats(await confirm(plan, first, incumbent, run), incumbent, OBJECTIVE);
  return { promoted, runs: runs - runsBefore };
}

/**
 * The share of candidates better by `gainSds` that are promoted, and the mean runs spent after a candidate's first.
 * `pawl` holds the exports of `domain/{confirmation,random,retention,verification}`, from `src` or `dist`.
 */
export async function simulateNoise(pawl, { name, gainSds, trials, settings }) {
  const noise = NOISES[name];
  let [promoted, runs] = [0, 0];
  for (let index = 0; index < trials; index++) {
    const result = await trial(pawl, noise, gainSds * noise.sd, { ...DEFAULTS, ...settings }, `${name} ${index}`);
    promoted += Number(result.promoted);
    runs += result.runs;
  }
  return { promoted: promoted / trials, runs: runs / trials };
}
