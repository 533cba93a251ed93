/** What a command asks of an episode's workflow. Each call survives a crash of the server or the worker. */
import { randomUUID } from 'node:crypto';
import {
  type Client,
  TerminatedFailure,
  WorkflowExecutionAlreadyStartedError,
  WorkflowFailedError,
  WorkflowNotFoundError,
  WorkflowUpdateFailedError,
} from '@temporalio/client';
import { BadInput, messageOf } from '../../domain/common/errors.js';
import { oneLine } from '../../domain/common/text.js';
import type { SignalName } from '../../domain/control/signals.js';
import type { Status } from '../../domain/control/status.js';
import { TASK_QUEUE, WORKFLOW_TASK_TIMEOUT } from '../../domain/control/temporal.js';
import { keys } from '../../platform/store/keys.js';
import { putJson } from '../../platform/store/store.js';
import { queryStatus, within } from './client.js';
import type { Episodes } from './episodes.js';
import type { Session } from './session.js';

const DESCRIBE_TIMEOUT_MS = 3000;

/** Starts a run, unless one of this id is open. `input` is a spec, or `{extend}` for an episode that has ended. */
export async function startEpisode(session: Session, id: string, input: object, goal: string): Promise<void> {
  try {
    await session.persist((client) =>
      client.workflow.start('episode', {
        workflowId: id,
        taskQueue: TASK_QUEUE,
        args: [input],
        staticSummary: oneLine(goal, 200),
        workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT,
      }),
    );
  } catch (error) {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
  }
}

export class NotOpen extends BadInput {
  constructor(id: string) {
    super(
      `The Temporal server has no open episode "${id}". It has just ended, was terminated or belongs to another server. ` +
        `See \`pawl status ${id}\`; \`pawl fork ${id}\` goes on from what it has kept.`,
    );
  }
}

/** A workflow that is terminated runs no more code, so its own last status says that it goes on. */
function asTerminated(last: Status): Status {
  const message = `It was terminated in Temporal. \`pawl fork ${last.id}\` goes on from what it has kept.`;
  return { ...last, state: 'failed', error: { message, badInput: false }, current: undefined, waiting: undefined };
}

/** Undefined if no worker answers in time. */
export async function liveStatus(client: Client, id: string): Promise<Status | undefined> {
  const describe = () => client.workflow.getHandle(id).describe();
  const [status, run] = await Promise.all([
    queryStatus(client, id),
    within(client, DESCRIBE_TIMEOUT_MS, [], describe).catch(() => undefined),
  ]);
  return status && run?.status.name === 'TERMINATED' ? asTerminated(status) : status;
}

/** As an update, which the episode may refuse, and whose answer this returns. With no worker to ask, as a signal. */
export async function steerEpisode(session: Session, id: string, name: SignalName, input?: unknown): Promise<string> {
  const args: [unknown] | [] = input === undefined ? [] : [input];
  const updateId = randomUUID();
  try {
    if (!session.lease && !(await queryStatus(session.client, id))) {
      await session.client.workflow.getHandle(id).signal(name, ...args);
      return 'No worker answers. The signal waits for the next one.';
    }
    return await session.persist((client) =>
      client.workflow.getHandle(id).executeUpdate<string, [unknown]>(name, { args: args as [unknown], updateId }),
    );
  } catch (error) {
    if (error instanceof WorkflowUpdateFailedError) throw new BadInput(messageOf(error.cause));
    throw error instanceof WorkflowNotFoundError ? new NotOpen(id) : error;
  }
}

/** The status with which the episode ends or fails. */
export async function finalStatusOf(
  session: Session,
  episodes: Episodes,
  id: string,
  signal: AbortSignal,
): Promise<Status> {
  try {
    return await session.persist((client) => client.workflow.getHandle(id).result(), signal);
  } catch (error) {
    if (!(error instanceof WorkflowFailedError)) throw error instanceof WorkflowNotFoundError ? new NotOpen(id) : error;
    const stored = await episodes.stored(id);
    if (stored?.state === 'failed') return stored;
    if (stored && stored.state !== 'ended' && error.cause instanceof TerminatedFailure) {
      const last = asTerminated(stored);
      await putJson(episodes.store, keys.status(id), last);
      return last;
    }
    const isBadInput = (error.cause as { type?: string } | undefined)?.type === 'BadInput';
    if (isBadInput) throw new BadInput(messageOf(error.cause));
    throw new Error(
      `${id} did not end in order: ${messageOf(error.cause)}\n\`pawl fork ${id}\` goes on from what it has kept.`,
    );
  }
}
