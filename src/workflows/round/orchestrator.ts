import type { Parent } from '../../activities/shared/briefing.js';
import { affordableCount, searchUsd } from '../../domain/budget/allocation.js';
import type { BlobHash } from '../../domain/common/hashes.js';
import { jsonBytes, oneLine } from '../../domain/common/text.js';
import { MAX_MESSAGE_BYTES } from '../../domain/control/signals.js';
import type { Version } from '../../domain/memory/archive.js';
import { describeLeft, describeStatus, lineOf } from '../../domain/memory/describe.js';
import type { Conclusion } from '../../domain/memory/distil.js';
import { type Dispatch, refused, type ToolCall, type ToolResult } from '../../domain/search/calls.js';
import type { Conversation } from '../../domain/search/conversation.js';
import {
  type Candidate,
  faultOf,
  localVersion,
  type OpenRound,
  unarchivedOf,
  versionName,
} from '../../domain/search/open-round.js';
import { bytesOf, fenced, type Passage } from '../../domain/search/passage.js';
import { type RolePlan, roleIn } from '../../domain/spec/config-summary.js';
import { accepts } from '../../domain/verification/retention.js';
import type { AgentResult } from '../agent/agent.js';
import type { Acted, Part } from '../agent/loop.js';
import { activities } from '../shared/activities.js';
import type { Member } from '../shared/child.js';
import type { Crew, Footing } from './candidate.js';

const MAX_STEPS = 120;
const MESSAGE_HEADING = 'New message from the user:\n';

/** A dispatch that has been granted and briefed. */
interface Job {
  call: ToolCall;
  dispatch: Dispatch;
  role: RolePlan;
  opening: Passage;
  parent: Parent;
}

interface Done {
  result: ToolResult;
  agents: AgentResult[];
  version?: Version;
}

function reportOf({ entry, ending, notes }: AgentResult): Passage[] {
  const certified = notes.filter(({ certifiedBy }) => certifiedBy === entry.id);
  return [
    `${entry.id} ${'reason' in ending ? `was cut short: ${ending.reason}` : 'is done'}.`,
    ...certified.map(({ name }) => `It certified note/${name}.`),
    ...(entry.report ? [fenced('report', entry.report)] : []),
  ];
}

/** Answers the orchestrator's calls. */
export class Orchestra implements Part {
  readonly limits = { steps: MAX_STEPS, timeMs: Number.POSITIVE_INFINITY };
  readonly endsWith = 'end_round';
  private readonly round: number;
  /** Versions of the open reply. They join the ledger together, in the order of dispatch. */
  private fresh: Version[] = [];

  constructor(
    private readonly footing: Footing,
    private readonly ledger: OpenRound,
    private readonly conversation: Conversation,
    private readonly crew: Crew,
    private readonly member: Member,
  ) {
    this.round = footing.standing.round + 1;
    member.describe = () => ({
      step: conversation.steps,
      doing: 'thinking',
      transcript: conversation.head,
      spend: crew.spend(),
      candidates: [...ledger.versions, ...this.fresh].map(lineOf),
    });
  }

  leftUsd(): number {
    return this.crew.freeUsd();
  }

  /** Hands over the user's new messages, each once. What does not fit one call waits for the next. */
  beforeCall(): void {
    const { ledger, conversation } = this;
    for (const message of this.member.steering.control.messages) {
      if (ledger.messages.some(({ number }) => number === message.number)) continue;
      const unheard = ledger.messages.slice(ledger.heard);
      const bytes = [...unheard, message].reduce((sum, { text }) => sum + jsonBytes(MESSAGE_HEADING + text) + 30, 0);
      if (unheard.length > 0 && bytes > MAX_MESSAGE_BYTES) break;
      ledger.messages.push(message);
      conversation.notes.push(MESSAGE_HEADING + message.text);
      conversation.opening.push(MESSAGE_HEADING + message.text);
    }
    this.member.touch();
  }

  onCharge(): void {
    this.member.touch();
  }

  async act(calls: ToolCall[]): Promise<Acted | undefined> {
    const { ledger, member, crew } = this;
    ledger.heard = ledger.messages.length;
    const answers = new Map<ToolCall, ToolResult>();
    const jobs = this.grant(await this.brief(calls, answers), answers);
    const usd = searchUsd(this.footing.config, crew.freeUsd()) / jobs.length;
    const done = await Promise.all(jobs.map((job) => this.run(job, usd)));

    for (const [index, { result, agents, version }] of done.entries()) {
      answers.set((jobs[index] as Job).call, result);
      for (const agent of agents) crew.keep(agent);
      if (version) ledger.versions.push(version);
    }
    this.fresh = [];
    for (const call of calls) {
      if (call.place === 'workflow' && call.decision.tool === 'end_round')
        ledger.conclusion ??= this.conclude(call.decision.input);
    }
    if (ledger.conclusion) return { results: [], outcome: '', done: true };

    for (const call of calls.filter((each) => !answers.has(each))) {
      const result = call.place === 'nowhere' ? refused(call, call.mistake) : await this.recall(call);
      if (!result) return undefined;
      answers.set(call, result);
    }
    if (jobs.length > 0)
      this.conversation.notes.push(describeLeft(member.steering.control, member.steering.now(), crew.freeUsd()));
    const outcome = done.map(({ version, agents }) => version?.tree ?? agents[0]?.entry.gist).join();
    return { results: calls.map((call) => answers.get(call) as ToolResult), outcome, done: false };
  }

  /** Writes each dispatched agent's first message, which also checks what the dispatch refers to. */
  private async brief(calls: ToolCall[], answers: Map<ToolCall, ToolResult>): Promise<Job[]> {
    const { ledger, footing, round } = this;
    const granted: Dispatch[] = [];
    const jobs = calls.map(async (call): Promise<Job[]> => {
      if (call.place !== 'workflow' || call.decision.tool !== 'dispatch') return [];
      const dispatch = call.decision.input;
      const refuse = (mistake: string) => {
        answers.set(call, refused(call, mistake));
        return [];
      };
      const fault = faultOf(footing.config, ledger, dispatch, granted);
      if (fault) return refuse(fault);
      granted.push(dispatch);
      const role = roleIn(footing.config.roles, dispatch.role) as RolePlan;
      const local = localVersion(ledger, round, dispatch.from ?? dispatch.candidate ?? '');
      const input = { ...this.crew.ground, unarchived: unarchivedOf(ledger), dispatch, local };
      const brief = await this.member.steering.perform(() => activities(call.label).briefAgent(input));
      if (!brief) return refuse('The round is closing.');
      return 'mistake' in brief ? refuse(brief.mistake) : [{ call, dispatch, role, ...brief }];
    });
    return (await Promise.all(jobs)).flat();
  }

  /** The budget sets the breadth: as many as can be paid for. */
  private grant(jobs: Job[], answers: Map<ToolCall, ToolResult>): Job[] {
    const wanted = jobs.map(({ role, opening }) => ({ role, openingBytes: bytesOf([opening]) }));
    const count = affordableCount(searchUsd(this.footing.config, this.crew.freeUsd()), wanted);
    if (jobs.length > 0) this.ledger.brokeAtUsd = count === 0 ? this.member.steering.control.usd : undefined;
    const mistake =
      count === 0
        ? 'Too few dollars are left for any agent. Call end_round.'
        : 'Too few dollars are left for this many agents.';
    for (const { call } of jobs.slice(count)) answers.set(call, refused(call, mistake));
    return jobs.slice(0, count);
  }

  private async run({ call, dispatch, role, opening, parent }: Job, usd: number): Promise<Done> {
    const { ledger, crew, member } = this;
    ledger.dispatched.push(dispatch.role);
    const name = `${dispatch.role}-${ledger.dispatched.filter((each) => each === dispatch.role).length}`;
    const candidate = role.phase === 'build' ? this.candidateFor(dispatch) : undefined;
    const copy = {
      name: crew.copyName(candidate ? `candidate-${candidate.name}` : name),
      tree: parent.tree,
      start: role.phase === 'review' ? crew.incumbentTree : undefined,
      host: candidate?.host,
    };
    const summary = `${name}${candidate ? ` builds ${versionName(candidate)}` : ''}: ${oneLine(dispatch.brief, 50)}`;
    const agent = await crew.runAgent(name, summary, { role: dispatch.role, opening, usd, copy, stopsAt: 'closing' });
    const done: Done = { result: { callId: call.id, passages: reportOf(agent) }, agents: [agent] };
    if (!candidate) return done;

    candidate.host = agent.host;
    const draft = {
      id: `r${this.round}/${versionName(candidate)}`,
      parent: parent.id,
      parentTree: parent.tree,
      tree: agent.tree,
      builder: agent.entry.id,
      approach: oneLine(dispatch.brief, 160),
      account: agent.ending.kind === 'done' ? agent.entry.gist : undefined,
    };
    const version = await crew.judge(draft, done.agents);
    this.fresh.push(version);
    member.touch();
    const explained = await member.steering.perform(() =>
      activities(`${draft.id}: ${[...new Set([describeStatus(version.record), version.fate])].join(', ')}`).explain({
        version,
        parent: parent.record,
      }),
    );
    const { verifier, assurance } = this.footing.config;
    const isEnough = version.fate === 'approved' && accepts(version.record, verifier.objective, assurance);
    done.result.passages.push(explained ?? '', ...(isEnough ? ['It meets the goal.'] : []));
    return { ...done, version };
  }

  private candidateFor(dispatch: Dispatch): Candidate {
    const { candidates, dispatched } = this.ledger;
    const name = dispatch.candidate ?? `unnamed-${dispatched.length}`;
    const candidate = candidates.find((each) => each.name === name) ?? { name, builds: 0 };
    if (candidate.builds++ === 0) candidates.push(candidate);
    this.crew.unjudged++;
    return candidate;
  }

  private async recall(call: ToolCall): Promise<ToolResult | undefined> {
    const { agent, role, steps: step, head } = this.conversation;
    const input = {
      ...this.crew.ground,
      unarchived: unarchivedOf(this.ledger),
      agent,
      role,
      step,
      head: head as BlobHash,
      callId: call.id,
    };
    return (await this.member.steering.perform(() => activities(`orchestrator: ${call.label}`).useMemory(input)))
      ?.result;
  }

  /** Ties the conclusion to what the round really holds: a rule for no known role is shared, and it cites the record that it names. */
  private conclude({ rules, carry, ...conclusion }: Conclusion): Conclusion {
    const { ledger, round } = this;
    const cited = (text: string) => ledger.versions.findLast(({ id }) => text.includes(id.split('/')[1] as string))?.id;
    return {
      ...conclusion,
      carry: carry && localVersion(ledger, round, carry)?.id,
      rules: rules?.map((rule) => ({
        ...rule,
        role: rule.role && roleIn(this.footing.config.roles, rule.role) ? rule.role : undefined,
        record: cited(rule.because),
      })),
    };
  }
}
