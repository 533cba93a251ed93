import { randomUUID } from 'node:crypto';
import { signalIn } from '../../src/archive/history.js';

export async function eventsOf(client, workflowId, runId) {
  return (await client.workflow.getHandle(workflowId, runId).fetchHistory()).events;
}

/** Whether the workflow has been sent a signal whose input holds `text`. */
export async function wasSignalled(client, workflowId, text) {
  return (await eventsOf(client, workflowId)).some((event) => JSON.stringify(signalIn(event) ?? '').includes(text));
}

/** As the UI's Reset button. `pick` chooses among the ids of the run's finished tasks. False if there is none yet. */
export async function reset(client, workflowId, pick = ([first]) => first) {
  const { runId } = await client.workflow.getHandle(workflowId).describe();
  const tasks = (await eventsOf(client, workflowId, runId)).filter(
    (event) => event.workflowTaskCompletedEventAttributes,
  );
  if (tasks.length === 0) return false;
  await client.workflowService.resetWorkflowExecution({
    namespace: 'default',
    workflowExecution: { workflowId, runId },
    workflowTaskFinishEventId: pick(tasks.map(({ eventId }) => eventId)),
    reason: 'A test pressed the button.',
    requestId: randomUUID(),
  });
  return true;
}
