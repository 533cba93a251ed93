import { workflowInfo } from '@temporalio/workflow';
import { addSpend } from '../../domain/budget/money.js';
import type { TreeHash } from '../../domain/common/hashes.js';
import type { AgentEntry, Version } from '../../domain/memory/archive.js';
import type { ConfigSummary, Panel, StagePlan, VerifierPlan } from '../../domain/spec/config-summary.js';
import { confirm, contends, probe } from '../../domain/verification/confirmation.js';
import { combineGrades } from '../../domain/verification/grading.js';
import type { StageResult, VerifierRecord } from '../../domain/verification/record.js';
import {
  ifGraded,
  type RunStage,
  refusedRecord,
  runStages,
  scoringStage,
  stageResult,
} from '../../domain/verification/stages.js';
import { agent } from '../agent/agent.js';
import { Affinity, activities } from '../shared/activities.js';
import { asMember, type ChildInput, type Member } from '../shared/child.js';

export interface VerifyInput extends ChildInput {
  config: ConfigSummary;
  plan: VerifierPlan;
  tree: TreeHash;
  /** A `baseline` is the base commit, a `candidate` may replace the incumbent, and a `result` is only measured. */
  purpose: 'baseline' | 'candidate' | 'result';
  baseline?: VerifierRecord;
  incumbent?: VerifierRecord;
  /** A version of the open round with the same tree. */
  known?: Version;
  /** For graders. */
  usd: number;
}

export interface VerifyResult {
  record: VerifierRecord;
  /** The earlier version whose record this is. */
  known?: Pick<Version, 'id' | 'verdict' | 'fate'>;
  /** False if it was stopped, or a grader was cut short: the record then says nothing about the tree. */
  finished: boolean;
  graders: AgentEntry[];
  /** Hosts on which graders left working copies. */
  hosts: string[];
}

/** Runs stages for one verification: code as activities, graders as agents. */
class Bench {
  finished = true;
  /** How often a host died under it. */
  moves = 0;
  readonly graders: AgentEntry[] = [];
  readonly hosts: string[] = [];
  private readonly affinities = new Map<number, Affinity>();
  private readonly id = workflowInfo().workflowId;
  private step = 0;
  private doing = '';

  constructor(
    private readonly input: VerifyInput,
    private readonly member: Member,
  ) {
    member.describe = () => ({ step: this.step, doing: this.doing, spend: this.spend() });
  }

  readonly run: RunStage = async (index, tree) => {
    const stage = this.input.plan.stages[index] as StagePlan;
    if (stage.judge === 'person') return stageResult(stage, 'not-run', "It needs a person's grade.");
    this.step++;
    this.doing = `${stage.label}${this.whyAgain(tree)}`;
    this.member.touch();
    const result = await (stage.panel ? this.grade(stage, stage.panel, index) : this.sample(stage, index, tree));
    if (result) return result;
    this.finished = false;
    return stageResult(stage, 'unscored', 'It was cut short, for lack of time or dollars or by the user.');
  };

  private whyAgain(tree: TreeHash): string {
    const { plan, purpose, known } = this.input;
    if (tree !== this.input.tree) return ' (the incumbent, to compare)';
    if (this.step <= plan.stages.length && !known) return '';
    return purpose === 'baseline'
      ? ' (again, to find its noise; `noise.noisy` in the spec would say)'
      : ' (again, to confirm)';
  }

  private async sample(stage: StagePlan, index: number, tree: TreeHash): Promise<StageResult | undefined> {
    const { config, plan, baseline, incumbent } = this.input;
    const affinity = this.affinities.get(index) ?? new Affinity(undefined, stage.taskQueue);
    this.affinities.set(index, affinity);
    const { host } = affinity;
    const earlier = { baseline: baseline?.stages[index], incumbent: incumbent?.stages[index] };
    const sample = {
      frozen: config.frozen,
      verifier: plan.name,
      index,
      tree,
      agent: this.id,
      step: this.step,
      ...earlier,
    };
    const summary = `${this.id.split('/').at(-1)}: ${this.doing}`;
    const result = await this.member.steering.perform(() => affinity.call(summary, (on) => on.runStage(sample)));
    if (host && host !== affinity.host) this.moves++;
    return result;
  }

  private async grade(stage: StagePlan, panel: Panel, index: number): Promise<StageResult | undefined> {
    const { config, plan, tree } = this.input;
    const { steering } = this.member;
    const address = { frozen: config.frozen, verifier: plan.name, index, tree };
    const opening = await steering.perform(() => activities('brief the graders').briefGraders(address));
    if (!opening) return undefined;
    const usd = (this.input.usd - this.spend().usd) / panel.graders;
    const first = this.graders.length + 1;
    const runGrader = async (number: number) => {
      const workflowId = `${this.id}/grader-${number}`;
      const copy = { name: workflowId.slice(config.id.length + 1), tree };
      const input = { config, role: 'grader', opening, usd, copy, stopsAt: 'halted' as const };
      const result = await steering.runChild(agent, { workflowId, summary: `grader ${number} grades it`, input });
      this.graders.push(result.entry);
      if (result.host) this.hosts.push(result.host);
      return result;
    };
    const results = await Promise.all(Array.from({ length: panel.graders }, (_, offset) => runGrader(first + offset)));
    if (results.some(({ ending }) => ending.kind === 'stopped' || ending.kind === 'out-of-dollars')) return undefined;
    return combineGrades(
      stage,
      panel,
      results.map(({ verdict }) => verdict),
    );
  }

  private spend() {
    return addSpend(...this.graders.map(({ spend }) => spend));
  }
}

async function verifyCandidate(
  input: VerifyInput,
  member: Member,
  bench: Bench,
): Promise<Pick<VerifyResult, 'record' | 'known'>> {
  const { config, plan, tree, incumbent } = input;
  const inspect = () => activities('check the changed paths').inspect({ frozen: config.frozen, tree });
  const { known, refusal } = input.known
    ? { known: input.known, refusal: undefined }
    : await member.steering.insist(inspect);
  if (refusal) return { record: refusedRecord(plan, tree, refusal) };

  const first = known?.record ?? (await runStages(plan, tree, bench.run));
  const repeated = known && { id: known.repeats ?? known.id, verdict: known.verdict, fate: known.fate };
  if (!contends(plan, first, incumbent)) return { record: first, known: repeated };
  for (;;) {
    // Timings are compared within one host, so a comparison that loses its host starts again.
    const { moves } = bench;
    const record = await confirm(plan, first, incumbent, bench.run);
    if (moves === bench.moves) return { record, known: repeated };
  }
}

/** The base commit is the user's own work. It needs no person's grade to set the score that others must beat. */
async function verifyBaseline({ plan, tree }: VerifyInput, bench: Bench): Promise<VerifierRecord> {
  const record = await runStages(plan, tree, bench.run);
  if (plan.name === 'finalCheck') return record;
  return probe(plan, plan.objective && scoringStage(plan).judge !== 'person' ? ifGraded(record) : record, bench.run);
}

/** Turns a tree into a record: stages in order, and for a would-be winner, fresh measurements. */
export function verify(input: VerifyInput): Promise<VerifyResult> {
  return asMember(input, 'halted', async (member) => {
    const bench = new Bench(input, member);
    const { purpose, plan, tree } = input;
    member.steering.failsOnBadInput = purpose === 'baseline';
    const found =
      purpose === 'candidate'
        ? await verifyCandidate(input, member, bench)
        : { record: await (purpose === 'baseline' ? verifyBaseline(input, bench) : runStages(plan, tree, bench.run)) };
    return { ...found, finished: bench.finished, graders: bench.graders, hosts: bench.hosts };
  });
}
