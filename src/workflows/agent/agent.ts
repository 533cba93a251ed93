import { continueAsNew, workflowInfo } from '@temporalio/workflow';
import type { Answered } from '../../activities/agent/tools.js';
import type { BlobHash, TreeHash } from '../../domain/common/hashes.js';
import { oneLine } from '../../domain/common/text.js';
import type { AgentEntry, Verdict } from '../../domain/memory/archive.js';
import { appendCapped, CAPS } from '../../domain/memory/state.js';
import { type Additions, refused, type ToolCall, type Unarchived } from '../../domain/search/calls.js';
import { type Conversation, newConversation } from '../../domain/search/conversation.js';
import type { Passage } from '../../domain/search/passage.js';
import type { ConfigSummary } from '../../domain/spec/config-summary.js';
import { Affinity, activities } from '../shared/activities.js';
import { asMember, type ChildInput, type Member } from '../shared/child.js';
import type { StopsAt } from '../shared/steering.js';
import { type Acted, type Ending, Loop, type Part } from './loop.js';

const MAX_LESSONS = 8;

/** What an agent has made. */
interface Handiwork extends Additions {
  /** Its latest checkpoint. */
  tree: TreeHash;
  /** The host that has its working copy. */
  host?: string;
  verdict?: Verdict;
}

export interface AgentInput extends ChildInput {
  config: ConfigSummary;
  role: string;
  opening: Passage;
  /** Its slice of the episode's dollars. */
  usd: number;
  /** `start` is what `git diff` compares with there. Default: `tree`. */
  copy: { name: string; tree: TreeHash; start?: TreeHash; host?: string };
  /** What it can recall. A grader has none. */
  memory?: { state: BlobHash; unarchived: Unarchived };
  /** Those who judge what was built go on while the round closes. */
  stopsAt: StopsAt;
  /** Set by continue-as-new. */
  resumed?: { conversation: Conversation; made: Handiwork };
}

export interface AgentResult extends Handiwork {
  entry: AgentEntry;
  ending: Ending;
}

/** `ID/round-3/builder-2` as agents and the archive name it: `r3/builder-2`. */
export function referenceTo(workflowId: string): string {
  return workflowId.replace(/^[^/]*\/round-/, 'r');
}

export function entryOf(conversation: Conversation, ending: Ending): AgentEntry {
  const { agent, role, head, report, steps, spend } = conversation;
  const gist = oneLine('reason' in ending ? `Cut short: ${ending.reason}` : (conversation.gist ?? ''), 160);
  return { id: referenceTo(agent), role, transcript: head, report, gist, steps, spend };
}

/** Runs a role agent's tool calls one after another, each from the checkpoint that the one before left. */
class Hands implements Part {
  readonly limits;
  readonly endsWith;
  private doing = 'thinking';

  constructor(
    private readonly input: AgentInput,
    private readonly conversation: Conversation,
    private readonly made: Handiwork,
    private readonly member: Member,
  ) {
    const { config, role } = input;
    this.limits = config.agents;
    this.endsWith = config.roles[role]?.phase.endsWith('review') ? 'verdict' : undefined;
    member.describe = () => ({
      step: conversation.steps,
      doing: this.doing,
      transcript: conversation.head,
      spend: conversation.spend,
    });
  }

  leftUsd(): number {
    return this.input.usd - this.conversation.spend.usd;
  }

  beforeCall(): void {
    this.show('thinking');
  }

  onCharge(): void {
    this.member.touch();
  }

  async act(calls: ToolCall[]): Promise<Acted | undefined> {
    const { made } = this;
    const answers: Answered[] = [];
    for (const call of calls) {
      if (call.place === 'workflow' && call.decision.tool === 'verdict') {
        made.verdict = call.decision.input;
        return { results: [], outcome: '', done: true };
      }
      this.show(call.label);
      const answer = await this.run(call);
      if (!answer) return undefined;
      made.lessons = [...made.lessons, ...(answer.lessons ?? [])].slice(-MAX_LESSONS);
      made.notes = appendCapped(made.notes, answer.notes ?? [], CAPS.notes, ({ name }) => name);
      answers.push(answer);
    }
    const outcome = `${answers.map(({ fingerprint }) => fingerprint).join()} ${made.tree}`;
    return { results: answers.map(({ result }) => result), outcome, done: false };
  }

  private async run(call: ToolCall): Promise<Answered | undefined> {
    const { input, made, member } = this;
    const { agent, role, steps: step, head } = this.conversation;
    const address = { frozen: input.config.frozen, agent, role, step, head: head as BlobHash, callId: call.id };
    const summary = `${agent.split('/').at(-1)}: ${call.label}`;

    if (call.place === 'copy') {
      const copyCall = {
        ...address,
        copy: input.copy.name,
        tree: made.tree,
        start: input.copy.start ?? input.copy.tree,
        host: made.host,
      };
      const answer = await member.steering.perform(() =>
        new Affinity(made.host).call(summary, (on) => on.useCopy(copyCall)),
      );
      if (answer) Object.assign(made, { tree: answer.tree, host: answer.host });
      return answer;
    }
    if (call.place === 'memory' && input.memory) {
      const { state, unarchived } = input.memory;
      const deskCall = {
        ...address,
        state,
        unarchived: { ...unarchived, notes: [...unarchived.notes, ...made.notes] },
      };
      return member.steering.perform(() => activities(summary).useMemory(deskCall));
    }
    return {
      result: refused(call, call.place === 'nowhere' ? call.mistake : 'That tool is not for this task.'),
      fingerprint: '',
    };
  }

  private show(doing: string): void {
    this.doing = doing;
    this.member.touch();
  }
}

/** One conversation of one role, in a working copy of its own. */
export function agent(input: AgentInput): Promise<AgentResult> {
  return asMember(input, input.stopsAt, async (member) => {
    const { steering } = member;
    const { conversation, made } = input.resumed ?? {
      conversation: newConversation(workflowInfo().workflowId, input.role, input.opening, steering.now()),
      made: { tree: input.copy.tree, host: input.copy.host, lessons: [], notes: [] } as Handiwork,
    };
    const ending = await new Loop(
      input.config,
      conversation,
      new Hands(input, conversation, made, member),
      steering,
    ).run();
    if (ending.kind === 'history-full') {
      return continueAsNew<typeof agent>({ ...input, control: steering.control, resumed: { conversation, made } });
    }
    return { ...made, ending, entry: entryOf(conversation, ending) };
  });
}
