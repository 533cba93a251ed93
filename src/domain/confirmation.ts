import type { VerifierPlan } from './charter.js';
import type { TreeHash } from './hashes.js';
import { estimate, looksBetter, measureAgainst, STEADY_RUNS } from './noise.js';
import { type Evidence, lead, type Objective, type StageResult, type VerifierRecord } from './record.js';
import { beats } from './retention.js';
import { awaitsGrade, ifGraded, type RunStage, recordOf, scoringStage } from './verification.js';

/** Runs the scoring stage again, and remembers a run of the candidate that did not pass. */
class Sampler {
  failure?: StageResult;

  constructor(
    readonly plan: VerifierPlan,
    readonly record: VerifierRecord,
    private readonly run: RunStage,
  ) {}

  async sample(tree: TreeHash = this.record.tree): Promise<number | undefined> {
    const result = await this.run(this.plan.scoring, tree);
    if (result.status === 'passed') return result.score;
    if (tree === this.record.tree) this.failure = result;
    return undefined;
  }

  async samples(count: number): Promise<number[]> {
    const scores: number[] = [];
    for (let run = 0; run < count && !this.failure; run++) {
      const score = await this.sample();
      if (score !== undefined) scores.push(score);
    }
    return scores;
  }

  /** The record with what the further runs found. A tree that passes only some of the time does not pass. */
  conclude(samples: number[], evidence: Partial<Evidence>): VerifierRecord {
    const { plan, record, failure } = this;
    if (failure) {
      const summary = `It passed once, but not when it was run again. ${failure.summary}`;
      return recordOf(plan, record.tree, [...record.stages.slice(0, plan.scoring), { ...failure, summary }]);
    }
    if (samples.length === 0) return { ...record, evidence: { ...record.evidence, ...evidence } };
    const { score, interval } = evidence.noisy ? estimate(samples) : { score: this.worst(samples), interval: undefined };
    return { ...record, score, evidence: { ...record.evidence, samples, interval, ...evidence } };
  }

  private worst(samples: number[]): number {
    return this.plan.objective?.direction === 'minimize' ? Math.max(...samples) : Math.min(...samples);
  }
}

const differ = (samples: number[]) => new Set(samples).size > 1;

/** Runs a passing tree's scoring stage until there are `runs` scores, which tells whether the score is noisy. */
export async function repeat(
  plan: VerifierPlan,
  record: VerifierRecord,
  runs: number,
  run: RunStage,
): Promise<VerifierRecord> {
  if (ifGraded(record).status !== 'passed' || scoringStage(plan).judge !== 'code' || runs < 2) return record;
  const sampler = new Sampler(plan, record, run);
  const samples = [...(record.score === undefined ? [] : [record.score]), ...(await sampler.samples(runs - 1))];
  return sampler.conclude(samples, plan.objective ? { noisy: plan.noise.noisy ?? differ(samples) } : {});
}

/** How many runs a first incumbent gets, so that the episode knows its noise. */
export function probingRuns({ objective, noise }: VerifierPlan): number {
  return objective && noise.noisy !== false ? Math.min(STEADY_RUNS, noise.maxSamples) : 1;
}

/** Whether a record that was measured once looks good enough to be worth confirming. */
export function contends(plan: VerifierPlan, record: VerifierRecord, incumbent?: VerifierRecord): boolean {
  if (awaitsGrade(record) && scoringStage(plan).judge === 'person') return !incumbent || plan.objective !== undefined;
  const hopeful = ifGraded(record);
  const { objective, noise } = plan;
  const decided = incumbent && record.evidence.comparison?.against === incumbent.tree;
  if (!noise.noisy || decided || !objective || incumbent?.score === undefined || record.score === undefined) {
    return beats(hopeful, incumbent, objective);
  }
  if (hopeful.status !== 'passed' || record.tree === incumbent.tree) return false;
  // Timings of two hosts say nothing about each other: only runs side by side can tell.
  if (record.stages[plan.scoring]?.host !== incumbent.stages[plan.scoring]?.host) return true;
  return looksBetter(record.score, { score: incumbent.score, samples: incumbent.evidence.samples }, objective, noise);
}

async function confirmNoisy(sampler: Sampler, incumbent: VerifierRecord, objective: Objective) {
  const { plan, record } = sampler;
  const measured = await measureAgainst(
    (side) => sampler.sample(side === 'candidate' ? record.tree : incumbent.tree),
    objective,
    plan.noise,
    `${incumbent.tree} ${record.tree}`,
  );
  const comparison = {
    against: incumbent.tree,
    outcome: measured.outcome,
    incumbentScore: measured.incumbent.length > 0 ? estimate(measured.incumbent).score : (incumbent.score as number),
    incumbentSamples: measured.incumbent,
    errorRate: plan.noise.errorRate,
  };
  return sampler.conclude(measured.candidate, { noisy: true, comparison });
}

/**
 * Measures a contender again, since the run that made it one may have been lucky.
 * `plan.noise.noisy` is true or false if the spec says so or the episode has found noise, and otherwise undefined.
 */
export async function confirm(
  plan: VerifierPlan,
  record: VerifierRecord,
  incumbent: VerifierRecord | undefined,
  run: RunStage,
): Promise<VerifierRecord> {
  const { objective, noise } = plan;
  if (scoringStage(plan).judge !== 'code') return record;
  if (!objective || incumbent?.score === undefined) return repeat(plan, record, Math.max(2, probingRuns(plan)), run);
  if (record.evidence.comparison?.against === incumbent.tree) return record;

  const sampler = new Sampler(plan, record, run);
  if (noise.noisy) return confirmNoisy(sampler, incumbent, objective);

  const samples = [record.score as number, ...(await sampler.samples(1))];
  if (noise.noisy === undefined && differ(samples)) return confirmNoisy(sampler, incumbent, objective);
  const incumbentScore = incumbent.score;
  const better = samples.every((score) => lead(score, incumbentScore, objective.direction) > (objective.margin ?? 0));
  return sampler.conclude(samples, {
    noisy: false,
    comparison: { against: incumbent.tree, outcome: better ? 'better' : 'not-better', incumbentScore },
  });
}
