import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { seededRandom } from '../../src/domain/common/random.js';
import { keys } from '../../src/platform/store/keys.js';
import { fault } from '../../src/stand-in/index.js';
import { outcomeOf, scriptedEpisode } from './chaos-episode.js';
import { startRig } from './chaos-rig.js';

const VICTIMS = [['worker'], ['server'], ['worker', 'server']];
const FAULTS = [429, 500, 529, 'mid-stream', 'early-end', 'reset'];
const FAULT_RATE = 0.1;
const MAX_KILL_DELAY_MS = 500;
/** The most agents that run side by side, each with one call. */
const WIDTH = 2;

/** Every model call as the API saw it, and whether anything excuses asking it again. */
class CallLog {
  all = [];
  repeats = 0;
  unexcused = [];
  isOutage = false;
  #latest = new Map();
  #waiting = [];

  constructor(hasStoredReply) {
    this.hasStoredReply = hasStoredReply;
  }

  add({ round, agent, step }) {
    const name = `round-${round}+${agent}`;
    const before = this.#latest.get(name);
    const entry = { round, step, key: `${name}+${step}+`, attempt: 1, inFlight: this.isOutage };
    if (before && step <= before.step) {
      entry.attempt += before.attempt;
      if (!before.faulted) this.repeats++;
      if (step < before.step || !(before.faulted || before.inFlight)) this.unexcused.push(entry.key);
    }
    this.#latest.set(name, entry);
    this.all.push(entry);
    if (!this.isOutage) for (const wake of this.#waiting.splice(0)) wake();
    return entry;
  }

  /** A call is in flight from its request until its reply is stored. */
  beginOutage() {
    this.isOutage = true;
    for (const entry of this.#latest.values()) {
      entry.inFlight ||= entry.round === this.all.at(-1).round && !this.hasStoredReply(entry);
    }
  }

  next() {
    return new Promise((resolve) => this.#waiting.push(resolve));
  }
}

function hasStoredReply({ store, id }, { key, round }) {
  const folder = join(store.root, keys.results(id));
  try {
    return readdirSync(folder)
      .filter((name) => name.startsWith(key) && !name.endsWith('.partial'))
      .some((name) => JSON.parse(readFileSync(join(folder, name), 'utf8')).kind === 'reply');
  } catch (error) {
    // Each round clears the folder as it opens: either this one has stored nothing yet, or it is archived.
    if (error.code === 'ENOENT') return existsSync(join(store.root, keys.round(id, round)));
    throw error;
  }
}

/** Each kill comes a random time after the first work that follows the kill before, so the episode always gets on. */
async function killUntil(ending, rig, calls, { seed, mayKill, maxGap }) {
  const random = seededRandom(`${seed} kills`);
  const kills = [];
  const isOverBefore = (event) => Promise.race([ending.then(() => true), event.then(() => false)]);
  const first = Math.floor(random() * VICTIMS.length);
  while (!(await isOverBefore(sleep(random() * MAX_KILL_DELAY_MS))) && mayKill()) {
    const turn = kills.length < VICTIMS.length ? first + kills.length : Math.floor(random() * VICTIMS.length);
    const kill = { victims: VICTIMS[turn % VICTIMS.length].join(' and ') };
    kills.push(kill);
    calls.beginOutage();
    await rig.kill(...VICTIMS[turn % VICTIMS.length]);
    const restartedAt = performance.now();
    await rig.restart();
    calls.isOutage = false;
    if (await isOverBefore(calls.next())) break;
    kill.recoveryMs = performance.now() - restartedAt;
    for (let skip = Math.round(random() * maxGap); skip > 0; skip--) await isOverBefore(calls.next());
  }
  return kills;
}

/**
 * Runs the scripted episode. With a `seed`, the API fails now and then, and processes are killed for as long as
 * `mayKill` says so, with up to `maxGap` undisturbed model calls between two kills.
 */
export async function runEpisode({ rounds, seed, mayKill, maxGap = 0 }) {
  const episode = scriptedEpisode(rounds, () => rig);
  const calls = new CallLog((entry) => hasStoredReply(rig, entry));
  const script = (seen) => {
    if (episode.awaitsRejection(seen)) {
      calls.add(seen).faulted = true;
      return episode.script(seen);
    }
    const entry = calls.add(seen);
    const random = seededRandom(`${seed} ${entry.key} ${entry.attempt}`);
    entry.faulted = seed !== undefined && random() < FAULT_RATE;
    if (!entry.faulted) return episode.script(seen);
    return { ...fault(FAULTS[Math.floor(random() * FAULTS.length)]), usage: { inputTokens: 10 } };
  };
  const rig = await startRig({ script, files: episode.files, spec: episode.spec });
  await rig.begin();
  const ending = rig.ended();
  const kills = seed === undefined ? [] : await killUntil(ending, rig, calls, { seed, mayKill, maxGap });
  const final = await ending;
  expect(rig.model.rejections).toEqual([]);
  const outcome = { ...(await outcomeOf(rig, final)), heard: episode.heard() };
  const count = (check) => calls.all.filter(check).length;
  return {
    rig,
    seed,
    outcome,
    kills,
    spend: final.spend,
    calls: calls.all.length,
    faults: count(({ faulted }) => faulted),
    inFlight: count(({ inFlight, faulted }) => inFlight && !faulted),
    repeats: calls.repeats,
    unexcused: calls.unexcused,
  };
}

/** Its checks are soft, so that one seed's failure does not hide another's. */
export function expectUnharmed(run, undisturbed) {
  const seed = `seed ${run.seed}`;
  expect.soft(run.outcome, seed).toEqual(undisturbed.outcome);
  expect.soft(run.unexcused, `${seed}: calls that were repeated, but were not in flight at a kill`).toEqual([]);
  expect.soft(run.repeats, seed).toBeLessThanOrEqual(run.inFlight);
  // An attempt that died before it reached the API is charged too, since nobody can tell.
  expect.soft(run.spend.calls, seed).toBeLessThanOrEqual(run.calls + WIDTH * run.kills.length);
  // The call that the rejection cancels is charged by its size, which varies by a few words.
  expect.soft(run.spend.usd, seed).toBeGreaterThanOrEqual(undisturbed.spend.usd * 0.98);
}
