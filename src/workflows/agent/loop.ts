import type { Answer, Question, Reply } from '../../activities/agent/model.js';
import { addSpend, admit, costOf, NO_SPEND, promptTokens, reservation } from '../../domain/budget/money.js';
import type { ToolCall, ToolResult } from '../../domain/search/calls.js';
import {
  backoffMs,
  type Conversation,
  cacheTtlOf,
  inputTokens,
  needsSummary,
  recordStep,
  startAfresh,
  stumble,
  warningFor,
} from '../../domain/search/conversation.js';
import type { ConfigSummary, RolePlan } from '../../domain/spec/config-summary.js';
import { activities, historyIsLong, timeoutOf } from '../shared/activities.js';
import type { Steering } from '../shared/steering.js';

export interface Acted {
  results: ToolResult[];
  /** Equal when the same calls had the same effect. */
  outcome: string;
  /** One of the calls ends the conversation. */
  done: boolean;
}

/** What differs between the orchestrator and a role agent. */
export interface Part {
  limits: { steps: number; timeMs: number };
  leftUsd(): number;
  /** The tool that ends the conversation. Without one, a reply with no tool call does. */
  endsWith?: string;
  beforeCall(): void;
  onCharge(): void;
  /** Undefined if it was stopped on the way. */
  act(calls: ToolCall[]): Promise<Acted | undefined>;
}

export type Ending =
  { kind: 'done' | 'history-full' } | { kind: 'stopped' | 'out-of-dollars' | 'cut-off' | 'rejected'; reason: string };

const STOPPED: Ending = { kind: 'stopped', reason: 'the round was closing' };
const cutOff = (reason: string): Ending => ({ kind: 'cut-off', reason });

/** The one agent loop. It changes `conversation` in place, so that its caller can continue-as-new and come back. */
export class Loop {
  private readonly role: RolePlan;

  constructor(
    private readonly config: ConfigSummary,
    private readonly conversation: Conversation,
    private readonly part: Part,
    private readonly steering: Steering,
  ) {
    this.role = config.roles[conversation.role] as RolePlan;
  }

  async run(): Promise<Ending> {
    for (;;) {
      if (!(await this.steering.ready())) return STOPPED;
      if (historyIsLong()) return { kind: 'history-full' };
      const ending = this.checkLimits() ?? (await this.step());
      if (ending) return ending;
    }
  }

  private checkLimits(): Ending | undefined {
    const { conversation, part, role, steering } = this;
    const elapsedMs = steering.now() - conversation.startedAtMs;
    if (conversation.steps >= part.limits.steps) return cutOff('it ran out of steps');
    if (elapsedMs >= part.limits.timeMs) return cutOff('it ran out of time');

    const timeMs = Math.min(part.limits.timeMs - elapsedMs, steering.control.deadlineMs - steering.now());
    const left = { steps: part.limits.steps - conversation.steps, timeMs, usd: part.leftUsd() };
    const callUsd = reservation(inputTokens(conversation, role), 0, role, cacheTtlOf(role));
    const warning = conversation.warned ? undefined : warningFor(left, conversation, elapsedMs, callUsd);
    if (warning) {
      conversation.notes.push(
        `${warning} Finish now, and ${part.endsWith ? `call ${part.endsWith}` : 'give your report'}.`,
      );
      conversation.warned = true;
    }
    return undefined;
  }

  private async step(): Promise<Ending | undefined> {
    const { conversation, part, role, steering } = this;
    part.beforeCall();
    const tokens = inputTokens(conversation, role);
    const maxTokens = admit(part.leftUsd(), tokens, role, cacheTtlOf(role));
    if (!maxTokens) return { kind: 'out-of-dollars', reason: 'it ran out of dollars' };

    const { agent, steps: step, head, results, notes } = conversation;
    const summarize = needsSummary(conversation, role);
    const afresh = conversation.turns === 0;
    const question = {
      frozen: this.config.frozen,
      agent,
      role: conversation.role,
      step,
      head,
      afresh,
      results,
      notes,
      summarize,
      maxTokens,
    };
    const answer = await this.ask(question);
    if (!answer) return STOPPED;

    // Nobody saw what a lost call used, so it is charged all that it could have cost.
    const charge =
      answer.kind === 'lost'
        ? { usd: reservation(tokens, maxTokens, role, cacheTtlOf(role)) }
        : { usd: costOf(answer.usage, role.price), ...answer.usage };
    conversation.spend = addSpend(conversation.spend, { ...NO_SPEND, ...charge, calls: 1 });
    part.onCharge();
    if (answer.kind === 'wait') {
      const waitMs = Math.max(answer.retryAfterMs ?? 0, backoffMs(conversation.waits++));
      await steering.sleep({ reason: answer.reason, forModel: true }, waitMs);
      return undefined;
    }
    conversation.waits = 0;
    steering.setWait(undefined);

    if (answer.kind === 'reply') return this.take(answer, summarize);
    if (answer.kind === 'rejected') return { kind: 'rejected', reason: answer.reason };
    if (answer.kind === 'overflow') {
      if (afresh) return { kind: 'rejected', reason: "Its first message does not fit the model's context window." };
      startAfresh(conversation);
    }
    return undefined;
  }

  private async ask(question: Question): Promise<Answer | undefined> {
    const name = question.agent.split('/').at(-1);
    const summary = `${name}: step ${question.step + 1}${question.summarize ? ', a summary' : ''}`;
    const answer = await this.steering.perform(() =>
      activities(summary, { retry: { maximumAttempts: 1 } })
        .callModel(question)
        .catch((error) => {
          if (!timeoutOf(error)) throw error;
          return 'unanswered' as const;
        }),
    );
    if (answer !== 'unanswered') return answer;
    const seek = (recover: Question['recover']) => () =>
      activities(`${name}: look for the lost reply`).callModel({ ...question, recover });
    // Even one that is told to stop must find out what to charge.
    return (await this.steering.perform(seek('wait'))) ?? this.steering.insist(seek('look'));
  }

  private async take(reply: Reply, isSummary: boolean): Promise<Ending | undefined> {
    const { conversation, part } = this;
    const { head, usage, stop, calls, text, gist } = reply;
    Object.assign(conversation, { head, tokens: promptTokens(usage) + usage.outputTokens, results: [], notes: [] });
    conversation.steps++;
    conversation.turns++;

    if (stop === 'refused') return cutOff('the model refused to go on');
    if (isSummary || stop === 'overflow') {
      startAfresh(conversation, isSummary ? text : undefined);
      return isSummary || stumble(conversation) ? undefined : cutOff('its replies kept outgrowing the context window');
    }
    if (stop === 'paused') return undefined;
    if (stop === 'cut-off') {
      const nudge = 'Your reply was cut off, so none of its tool calls ran. Take smaller steps.';
      return stumble(conversation, nudge) ? undefined : cutOff('its replies kept being cut off');
    }
    if (calls.length === 0) {
      Object.assign(conversation, { report: text, gist });
      if (!part.endsWith) return { kind: 'done' };
      const nudge = `Text alone does nothing here. Call a tool; ${part.endsWith} is how you finish.`;
      return stumble(conversation, nudge) ? undefined : cutOff(`it never called ${part.endsWith}`);
    }

    const acted = await part.act(calls);
    if (!acted) return STOPPED;
    if (acted.done) {
      Object.assign(conversation, { report: text, gist });
      return { kind: 'done' };
    }
    conversation.results = acted.results;
    return recordStep(conversation, calls, acted.outcome) ? undefined : cutOff('it kept repeating itself');
  }
}
