/**
 * Simulates the whole way to a promotion under known noise: finding out whether the score is steady, a candidate's
 * first run, and its confirmation. Scores are minimised. Only the verifier's runs are made up.
 */

const DEFAULTS = { maxSamples: 30, errorRate: 0.01, minGain: 0 };
const OBJECTIVE = { direction: 'minimize' };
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

/** One candidate that is truly better by `gain`, against a first incumbent, in the order that the workflows follow. */
async function trial(pawl, noise, gain, settings, seed) {
  const next = noise.start(pawl.seededRandom(`noise ${seed}`));
  let runs = 0;
  const run = (side) => next(runs++) - (side === 'candidate' ? gain : 0);

  const samples = [run('incumbent')];
  const isSteady = () => samples.every((score) => score === samples[0]);
  while (samples.length < pawl.steadyRuns(settings) && isSteady()) samples.push(run('incumbent'));

  runs += GAP_RUNS;
  const first = run('candidate');
  const runsBefore = runs;
  const done = (promoted) => ({ promoted, runs: runs - runsBefore });
  const promising = pawl.looksBetter(first, pawl.estimate(samples), OBJECTIVE, settings);
  if (isSteady() && settings.noisy !== true) {
    if (!promising) return done(false);
    if (run('candidate') === first) return done(true);
  }
  const { outcome } = await pawl.measureAgainst(async (side) => run(side), OBJECTIVE, settings, seed, promising);
  return done(outcome === 'better');
}

/**
 * The share of candidates better by `gainSds` that are promoted, and the mean runs spent after a candidate's first.
 * `pawl` holds the exports of `domain/noise` and `domain/random`, from `src` or `dist`.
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
