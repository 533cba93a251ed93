import { Context } from '@temporalio/activity';
import { SEARCH_ATTRIBUTES } from '../../domain/control/temporal.js';
import type { Spec } from '../../domain/spec/spec.js';

const ACTIVITY_TASKS = 2;

/** A notice for each task queue of a stage that nobody polls. It is no refusal, since a pool may grow from nothing. */
export async function unservedQueues({ verifier, finalCheck = [] }: Spec): Promise<string[]> {
  const { workflowService, options } = Context.current().client;
  const names = [...verifier, ...finalCheck].flatMap((stage) => ('taskQueue' in stage && stage.taskQueue) || []);
  const notices: string[] = [];
  for (const name of new Set(names)) {
    const queue = { namespace: options.namespace, taskQueue: { name }, taskQueueType: ACTIVITY_TASKS };
    if ((await workflowService.describeTaskQueue(queue)).pollers.length > 0) continue;
    notices.push(
      `No worker serves the task queue ${name}, so its stages wait for \`pawl worker --task-queue ${name}\`.`,
    );
  }
  return notices;
}

/** Setting an attribute that the server lacks would wedge the workflow. Asking needs no operator's rights. */
export function hasSearchAttributes(): Promise<boolean> {
  const query = SEARCH_ATTRIBUTES.map(({ name }) => `${name} IS NOT NULL`).join(' AND ');
  const counted = Context.current().client.workflow.count(query);
  return counted.then(
    () => true,
    () => false,
  );
}
