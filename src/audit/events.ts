import { arrayFromPayloads, defaultPayloadConverter, type Payload } from '@temporalio/common';
import type { History } from '@temporalio/common/proto-utils';
import type { Activities } from '../activities/index.js';
import type { AgentInput, AgentResult } from '../workflows/agent.js';
import type { VerifyInput, VerifyResult } from '../workflows/verify.js';

/** One run of one workflow. */
export interface Run {
  workflowId: string;
  runId: string;
}

type Call = {
  [Name in keyof Activities]: {
    kind: 'activity';
    name: Name;
    input: Parameters<Activities[Name]>[0];
    result: Awaited<ReturnType<Activities[Name]>>;
  };
}[keyof Activities];

type Outcome = { kind: 'workflow' } & (
  | { name: 'verify'; input: VerifyInput; result: VerifyResult }
  | { name: 'agent'; input: AgentInput; result: AgentResult }
  | { name: 'episode' | 'round' }
);

/** What happened in an episode: a finished activity or workflow, or a signal or update. */
export type Event = Call | Outcome | { kind: 'signal'; name: string; input: unknown };

export type Step = Event | { kind: 'history'; run: Run; history: History };

export type ReadHistory = (run: Run) => Promise<History>;

/** Pawl's workflows and activities take one argument. Anyone can send a signal, so one may hold no JSON at all. */
function firstOf(holder: { payloads?: Payload[] | null } | null | undefined): unknown {
  try {
    return arrayFromPayloads(defaultPayloadConverter, holder?.payloads)[0];
  } catch {
    return undefined;
  }
}

export function startOf({ events }: History) {
  const started = events?.[0]?.workflowExecutionStartedEventAttributes;
  return {
    name: started?.workflowType?.name,
    input: firstOf(started?.input),
    firstRunId: started?.firstExecutionRunId,
  };
}

async function* stepsOf(read: ReadHistory, history: History): AsyncGenerator<Step> {
  const events = history.events ?? [];
  for (const event of events) {
    const activity = event.activityTaskCompletedEventAttributes;
    if (activity) {
      const scheduled = events[Number(activity.scheduledEventId) - 1]?.activityTaskScheduledEventAttributes;
      const call = { name: scheduled?.activityType?.name, input: firstOf(scheduled?.input) };
      yield { kind: 'activity', ...call, result: firstOf(activity.result) } as Call;
    }
    const signal = event.workflowExecutionSignaledEventAttributes;
    if (signal) yield { kind: 'signal', name: `${signal.signalName}`, input: firstOf(signal.input) };
    const update = event.workflowExecutionUpdateAcceptedEventAttributes?.acceptedRequest?.input;
    if (update) yield { kind: 'signal', name: `${update.name}`, input: firstOf(update.args) };
    const child = event.childWorkflowExecutionStartedEventAttributes?.workflowExecution;
    if (child) yield* walk(read, [{ workflowId: `${child.workflowId}`, runId: `${child.runId}` }]);
    const completed = event.workflowExecutionCompletedEventAttributes;
    if (completed) yield { kind: 'workflow', ...startOf(history), result: firstOf(completed.result) } as Outcome;
  }
}

/**
 * All that happened in these runs, in the runs that they continued as, and in their descendants. A child comes whole
 * at the point where it started, so only one history for each level is in memory.
 */
export async function* walk(read: ReadHistory, firstRuns: Run[]): AsyncGenerator<Step> {
  for (const first of firstRuns) {
    for (let runId: string | null | undefined = first.runId; runId; ) {
      const run: Run = { workflowId: first.workflowId, runId };
      const history = await read(run);
      yield { kind: 'history', run, history };
      yield* stepsOf(read, history);
      runId = history.events?.at(-1)?.workflowExecutionContinuedAsNewEventAttributes?.newExecutionRunId;
    }
  }
}
