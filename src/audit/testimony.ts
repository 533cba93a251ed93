import type { VerifierPlan } from '../domain/charter.js';
import type { Amendment } from '../domain/course.js';
import type { TreeHash } from '../domain/hashes.js';
import type { VerifierRecord } from '../domain/record.js';
import { SIGNALS } from '../domain/signals.js';
import { hashOf } from '../store/blobs.js';
import type { Event } from './events.js';

const digestOf = (fact: unknown[]) => hashOf(JSON.stringify(fact));

/** What the histories have shown so far. It keeps a hash of each fact, so a long episode takes little memory. */
export class Testimony {
  private readonly facts = new Set<string>();

  take(event: Event): void {
    if (event.kind === 'signal') this.takeSignal(event.name, event.input);
    else if (event.name === 'runStage') {
      const { verifier, index, tree } = event.input;
      this.add('run', verifier, index, tree, event.result);
      if (event.result.status === 'passed') this.add('sample', verifier, index, tree, event.result.score);
    } else if (event.name === 'verify' && event.result.finished) this.add('record', event.result.record);
    else if (event.name === 'agent' && event.result.verdict?.verdict === 'approve') {
      // A reviewer that the orchestrator dispatched stops when the round closes, and only advises.
      if (event.input.role === 'reviewer' && event.input.stopsAt === 'halted')
        this.add('approval', event.input.copy.tree);
    }
  }

  showsRecord(record: VerifierRecord): boolean {
    return this.has('record', record);
  }

  /** Replay does not compare what a workflow returned, so a passing record is traced to the runs that it came from. */
  showsRuns({ tree, stages, score, evidence }: VerifierRecord, plan: VerifierPlan): boolean {
    const ran = plan.stages.every(
      ({ judge }, index) => judge !== 'code' || this.has('run', plan.name, index, tree, stages[index]),
    );
    if (!ran || score === undefined || plan.stages[plan.scoring]?.judge !== 'code') return ran;
    const gave = (measured: TreeHash, samples: number[], summary: number) =>
      samples.every((sample) => this.has('sample', plan.name, plan.scoring, measured, sample)) &&
      Math.min(...samples) <= summary &&
      summary <= Math.max(...samples);
    const { samples = [score], comparison } = evidence;
    return (
      gave(tree, samples, score) &&
      (!comparison?.incumbentSamples?.length ||
        gave(comparison.against, comparison.incumbentSamples, comparison.incumbentScore))
    );
  }

  showsApproval(tree: TreeHash): boolean {
    return this.has('approval', tree);
  }

  /** Whether the user asked for it. A grade may name its candidate without the round. */
  showsRequest(amendment: Amendment): boolean {
    if (amendment.kind === 'reject') return this.has('reject', amendment.reason);
    const { candidate, passed, score } = amendment.grade;
    return [candidate, candidate.split('/')[1]].some((name) => this.has('grade', name, passed, score));
  }

  private takeSignal(name: string, input: unknown): void {
    if (name === 'reject') this.add('reject', SIGNALS.reject.input.safeParse(input).data);
    const grade = name === 'grade' && SIGNALS.grade.input.safeParse(input).data;
    if (grade) this.add('grade', grade.candidate, grade.passed, grade.score);
  }

  private add(...fact: unknown[]): void {
    this.facts.add(digestOf(fact));
  }

  private has(...fact: unknown[]): boolean {
    return this.facts.has(digestOf(fact));
  }
}
