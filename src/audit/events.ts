import { arrayFromPayloads, defaultPayloadConverter, type Payload } from '@temporalio/common';
import type { History } from '@temporalio/common/proto-utils';
import type { Activities } from '../activities/index.js';
import type { AgentInput, AgentResult } from '../workflows/agent/agent.js';
import type { VerifyInput, VerifyResult } from '../workflows/verify/verify.js';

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

type FinishedWorkflow = { kind: 'workflow' } & (
  | { name: 'verify'; input: VerifyInput; result: VerifyResult }
  | { name: 'agent'; input: AgentInput; result: AgentResult }
  | { name: 'episode' | 'round' }
);

/** What happened in an episode: a finished activity or workflow, or a signal or update. */
export type Event = Call | FinishedWorkflow | { kind: 'signal'; name: string; input: unknown };

export interface Recorded {
  run: Run;
  history: History;
}

export type Step = Event | ({ kind: 'history' } & Recorded);

/** Reads a few runs side by side. */
export type ReadRuns = (runs: Run[]) => Promise<Recorded[]>;

const RUNS_AT_ONCE = 8;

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

function childOf(event: NonNullable<History['events']>[number]): Run | undefined {
  const child = event.childWorkflowExecutionStartedEventAttributes?.workflowExecution;
  return child ? { workflowId: `${child.workflowId}`, runId: `${child.runId}` } : undefined;
}

async function* readInBatches(read: ReadRuns, runs: Run[]): AsyncGenerator<Recorded, void> {
  for (let start = 0; start < runs.length; start += RUNS_AT_ONCE)
    yield* await read(runs.slice(start, start + RUNS_AT_ONCE));
}

async function* stepsOf(read: ReadRuns, history: History): AsyncGenerator<Step> {
  const events = history.events ?? [];
  const children = readInBatches(
    read,
    events.flatMap((event) => childOf(event) ?? []),
  );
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
    if (childOf(event)) yield* stepsFrom(read, (await children.next()).value as Recorded);
    const completed = event.workflowExecutionCompletedEventAttributes;
    if (completed)
      yield { kind: 'workflow', ...startOf(history), result: firstOf(completed.result) } as FinishedWorkflow;
  }
}

async function readNext(read: ReadRuns, { run, history }: Recorded): Promise<Recorded | undefined> {
  const runId = history.events?.at(-1)?.workflowExecutionContinuedAsNewEventAttributes?.newExecutionRunId;
  return runId ? (await read([{ ...run, runId }]))[0] : undefined;
}

/** One run, and those that it continued as. */
async function* stepsFrom(read: ReadRuns, first: Recorded): AsyncGenerator<Step> {
  for (let recorded: Recorded | undefined = first; recorded; recorded = await readNext(read, recorded)) {
    yield { kind: 'history', ...recorded };
    yield* stepsOf(read, recorded.history);
  }
}

/**
 * All that happened in these runs of an episode, in the runs that they continued as, and in their descendants. A child
 * comes whole at the point where it started, so only a few histories for each level are in memory.
 */
export async function* walk(read: ReadRuns, workflowId: string, runIds: string[]): AsyncGenerator<Step> {
  for (const runId of runIds) {
    for (const first of await read([{ workflowId, runId }])) yield* stepsFrom(read, first);
  }
}
