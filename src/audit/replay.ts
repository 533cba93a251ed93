import type { History } from '@temporalio/common/proto-utils';
import { type ReplayWorkerOptions, Worker } from '@temporalio/worker';
import { oneLine } from '../domain/text.js';
import { WORKFLOW_BUNDLE } from '../runtime/worker.js';

export interface Recorded {
  workflowId: string;
  history: History;
}

/** A workflow that no worker has taken up has decided nothing yet, and cannot be replayed. */
async function* withDecisions(histories: AsyncIterable<Recorded> | Iterable<Recorded>): AsyncGenerator<Recorded> {
  for await (const recorded of histories) {
    if (recorded.history.events?.some((event) => event.workflowTaskCompletedEventAttributes)) yield recorded;
  }
}

/** Runs the workflows on each history in turn, with no server, and tells of each on which they would decide otherwise. */
export async function replay(
  histories: AsyncIterable<Recorded> | Iterable<Recorded>,
  workflowBundle: ReplayWorkerOptions['workflowBundle'] = WORKFLOW_BUNDLE,
): Promise<string[]> {
  const problems: string[] = [];
  for await (const { workflowId, error } of Worker.runReplayHistories({ workflowBundle }, withDecisions(histories))) {
    if (error) problems.push(`The history of ${workflowId} does not replay. ${oneLine(error.message, 600)}`);
  }
  return problems;
}
