import { workflowInfo } from '@temporalio/workflow';
import { agentCapUsd } from '../../domain/budget/allocation.js';
import { addSpend, type Spend } from '../../domain/budget/money.js';
import type { TreeHash } from '../../domain/common/hashes.js';
import type { AgentEntry, Verdict, Version } from '../../domain/memory/archive.js';
import { appendCapped, CAPS, type StateSummary } from '../../domain/memory/state.js';
import type { Conversation } from '../../domain/search/conversation.js';
import { type OpenRound, unarchivedOf } from '../../domain/search/open-round.js';
import type { ConfigSummary } from '../../domain/spec/config-summary.js';
import { contends } from '../../domain/verification/confirmation.js';
import type { VerifierRecord } from '../../domain/verification/record.js';
import { outscores, selectWinner } from '../../domain/verification/retention.js';
import { awaitsGrade } from '../../domain/verification/stages.js';
import { type AgentInput, type AgentResult, agent } from '../agent/agent.js';
import { activities } from '../shared/activities.js';
import type { Member } from '../shared/child.js';
import { verify } from '../verify/verify.js';

/** What a round stands on. */
export interface Footing {
  config: ConfigSummary;
  standing: Pick<StateSummary, 'state' | 'round' | 'baseline' | 'incumbent' | 'noisy'>;
  /** By the episode before this round. */
  spentUsd: number;
}

type Finding = Pick<Version, 'record' | 'verdict' | 'fate' | 'repeats'>;

/** Runs a round's children, lends them its dollars, and judges what they build. */
export class Crew {
  private lentUsd = 0;
  /** Builders of the open reply whose work has yet to be judged. They share what is left for judging. */
  unjudged = 0;
  private readonly judging = new Map<TreeHash, Promise<Version>>();

  constructor(
    private readonly footing: Footing,
    private readonly ledger: OpenRound,
    private readonly conversation: Conversation,
    private readonly member: Member,
  ) {}

  get ground() {
    return { frozen: this.footing.config.frozen, state: this.footing.standing.state };
  }

  get incumbentTree(): TreeHash {
    const { incumbent, baseline } = this.footing.standing;
    return (incumbent?.record ?? baseline).tree;
  }

  spend(): Spend {
    return addSpend(this.ledger.spend, this.conversation.spend);
  }

  /** Neither spent nor lent. */
  freeUsd(): number {
    return this.member.steering.control.usd - this.footing.spentUsd - this.spend().usd - this.lentUsd;
  }

  async runAgent(
    name: string,
    summary: string,
    input: Omit<AgentInput, 'control' | 'config' | 'memory'>,
  ): Promise<AgentResult> {
    const { ledger } = this;
    const { config, standing } = this.footing;
    const usd = Math.min(input.usd, agentCapUsd(config, this.member.steering.control.usd));
    const memory = { state: standing.state, unarchived: unarchivedOf(ledger) };
    const result = await this.lend(usd, () =>
      this.member.steering.runChild(agent, {
        workflowId: this.idOf(name),
        summary,
        input: { ...input, config, usd, memory },
      }),
    );
    if (result.ending.kind === 'rejected')
      ledger.rejection = `The ${input.role} cannot be called. ${result.ending.reason}`;
    this.enter([result.entry], result.host ? [result.host] : []);
    return result;
  }

  /** Keeps what an agent learned. Called in the order of dispatch, so that the state does not depend on who was quicker. */
  keep({ lessons, notes }: AgentResult): void {
    const { ledger } = this;
    ledger.lessons = [...ledger.lessons, ...lessons].slice(-CAPS.notes);
    ledger.notes = appendCapped(ledger.notes, notes, CAPS.notes, ({ name }) => name);
  }

  /** Rivals that built the same tree are judged in turn, so that the second gets the first one's record and verdict. */
  judge(draft: Omit<Version, keyof Finding>, reviews: AgentResult[]): Promise<Version> {
    const earlier = this.judging.get(draft.tree) ?? this.ledger.versions.findLast(({ tree }) => tree === draft.tree);
    const judged = Promise.resolve(earlier).then(async (known) => {
      const finding = await this.find(draft, known?.fate === 'unfinished' ? undefined : known, reviews);
      this.unjudged--;
      return { ...draft, ...finding };
    });
    this.judging.set(draft.tree, judged);
    return judged;
  }

  private async find(
    { id, tree }: Omit<Version, keyof Finding>,
    local: Version | undefined,
    reviews: AgentResult[],
  ): Promise<Finding> {
    const { config, standing } = this.footing;
    const name = id.split('/')[1] as string;
    const incumbent = standing.incumbent?.record;
    const { verifier } = config;
    const noisy = standing.noisy || this.ledger.versions.some(({ record }) => record.evidence.noisy);
    const plan = { ...verifier, noise: { ...verifier.noise, noisy: verifier.noise.noisy ?? (noisy || undefined) } };
    const usd = plan.stages.some(({ panel }) => panel) ? this.judgingUsd() * (config.review ? 0.75 : 1) : 0;
    const input = {
      config,
      plan,
      tree,
      purpose: 'candidate' as const,
      baseline: standing.baseline,
      incumbent,
      known: local,
      usd,
    };
    const { record, known, finished, graders, hosts } = await this.lend(usd, () =>
      this.member.steering.runChild(verify, {
        workflowId: this.idOf(`verify-${name}`),
        summary: `verify ${name}`,
        input,
      }),
    );
    this.enter(graders, hosts);

    const found = { record, repeats: known?.id, verdict: known?.verdict };
    if (!finished) return { ...found, fate: 'unfinished' };
    const best = selectWinner(this.ledger.versions, incumbent, plan.objective)?.record;
    const wins = contends(plan, record, incumbent) && (!best || outscores(record, best, plan.objective));
    if (known) {
      const isSettled = known.fate === 'awaiting-grade' || (known.verdict && known.verdict.verdict !== 'approve');
      if (!wins || isSettled || (local && local.fate !== 'vetoed')) return { ...found, fate: 'repeat' };
    }
    if (!wins) return { ...found, fate: record.status === 'passed' || awaitsGrade(record) ? 'not-better' : 'failed' };

    const verdict = config.review ? (known?.verdict ?? (await this.review(name, record, reviews))) : undefined;
    if (config.review && verdict?.verdict !== 'approve') return { ...found, verdict, fate: 'vetoed' };
    return { ...found, verdict, fate: awaitsGrade(record) ? 'awaiting-grade' : 'approved' };
  }

  /** The veto. */
  private async review(name: string, record: VerifierRecord, reviews: AgentResult[]): Promise<Verdict | undefined> {
    const brief = { ...this.ground, unarchived: unarchivedOf(this.ledger), record };
    const opening = await this.member.steering.perform(
      () => activities(`${name} would win`).briefReviewer(brief),
      'halted',
    );
    if (!opening) return undefined;
    const copy = { name: this.copyName(`review-${name}`), tree: record.tree, start: this.incumbentTree };
    const input = { role: 'reviewer', opening, usd: this.judgingUsd(), copy, stopsAt: 'halted' as const };
    const result = await this.runAgent(`review-${name}`, `review ${name} (may veto)`, input);
    reviews.push(result);
    return result.verdict;
  }

  copyName(name: string): string {
    return `round-${this.footing.standing.round + 1}/${name}`;
  }

  private idOf(name: string): string {
    return `${workflowInfo().workflowId}/${name}`;
  }

  private judgingUsd(): number {
    return Math.max(0, this.freeUsd()) / Math.max(1, this.unjudged);
  }

  private async lend<T>(usd: number, run: () => Promise<T>): Promise<T> {
    this.lentUsd += usd;
    const result = await run();
    this.lentUsd -= usd;
    return result;
  }

  private enter(entries: AgentEntry[], hosts: string[]): void {
    const { ledger } = this;
    ledger.agents.push(...entries);
    ledger.spend = addSpend(ledger.spend, ...entries.map(({ spend }) => spend));
    ledger.hosts = [...new Set([...ledger.hosts, ...hosts])];
    this.member.touch();
  }
}
