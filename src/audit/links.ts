import type { Payload } from '@temporalio/common';
import type { BlobHash } from '../domain/common/hashes.js';
import { hashOf } from '../platform/store/blobs.js';
import type { Recorded } from './events.js';
import { paths } from './layout.js';

/** What another history says of a run: its parent's, or that of the run which continued as it. */
interface Expected {
  input: BlobHash;
  /** Absent unless its parent saw it complete. */
  result?: BlobHash;
}

function digestOf(holder: { payloads?: Payload[] | null } | null | undefined): BlobHash {
  return hashOf((holder?.payloads ?? []).map(({ data }) => hashOf(data ?? '')).join());
}

/** Replay takes each history alone. This checks that they fit together, given them in the order of `walk`. */
export class Links {
  readonly problems: string[] = [];
  /** The path of each history so far. */
  readonly files = new Set<string>();
  /** Whether the episode's latest run so far completed or failed. */
  ended = false;
  private readonly expected = new Map<string, Expected>();

  constructor(private readonly episode: string) {}

  take({ run, history }: Recorded): void {
    const path = paths.history(run);
    if (this.files.has(path)) throw new Error(`The run ${run.runId} is named twice.`);
    this.files.add(path);
    const events = history.events ?? [];
    const [started, last] = [events[0]?.workflowExecutionStartedEventAttributes, events.at(-1)];
    const completed = last?.workflowExecutionCompletedEventAttributes;
    const continued = last?.workflowExecutionContinuedAsNewEventAttributes;
    const { input, result } = this.expected.get(run.runId) ?? {};
    this.expected.delete(run.runId);

    if (started?.originalExecutionRunId !== run.runId) this.problems.push(`${path} is the history of another run.`);
    else if (input && input !== digestOf(started.input))
      this.problems.push(`${path} does not start from the input that it was given.`);
    else if (result && !continued && result !== digestOf(completed?.result))
      this.problems.push(`${path} does not end in the result that its parent got.`);

    if (continued) this.expected.set(`${continued.newExecutionRunId}`, { input: digestOf(continued.input), result });
    if (run.workflowId === this.episode)
      this.ended = Boolean(completed ?? last?.workflowExecutionFailedEventAttributes);
    this.expectChildren(events);
  }

  private expectChildren(events: NonNullable<Recorded['history']['events']>): void {
    const byInitiation = new Map<number, Expected>();
    for (const event of events) {
      const started = event.childWorkflowExecutionStartedEventAttributes;
      if (started) {
        const eventId = Number(started.initiatedEventId);
        const child = {
          input: digestOf(events[eventId - 1]?.startChildWorkflowExecutionInitiatedEventAttributes?.input),
        };
        byInitiation.set(eventId, child);
        this.expected.set(`${started.workflowExecution?.runId}`, child);
      }
      const completed = event.childWorkflowExecutionCompletedEventAttributes;
      const child = completed && byInitiation.get(Number(completed.initiatedEventId));
      if (child) child.result = digestOf(completed.result);
    }
  }
}
