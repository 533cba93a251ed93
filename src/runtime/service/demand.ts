import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import type { Status } from '../../domain/control/status.js';
import { keys } from '../../platform/store/keys.js';
import { getJson, type Store } from '../../platform/store/store.js';
import { queryStatus } from '../client/client.js';

const OPEN_EPISODES = "WorkflowType = 'episode' AND ExecutionStatus = 'Running'";

async function isOpen(client: Client, id: string): Promise<boolean> {
  try {
    return (await client.workflow.getHandle(id).describe()).status.name === 'RUNNING';
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return false;
    throw error;
  }
}

/**
 * Whether some episode of this store is open and not paused. The server's list lags behind a start, so the episodes
 * that commands have `named` are asked about directly.
 */
export async function hasActiveEpisode(client: Client, store: Store, named: Set<string>): Promise<boolean> {
  const ids = new Set(named);
  for await (const { workflowId } of client.workflow.list({ query: OPEN_EPISODES })) ids.add(workflowId);
  for (const id of ids) {
    const stored = await getJson<Status>(store, keys.status(id));
    if ((!stored && !named.has(id)) || !(await isOpen(client, id))) continue;
    // Readers must find the pause in the store, and the store may not know yet of a resume.
    if (stored?.state !== 'paused' || (await queryStatus(client, id))?.state !== 'paused') return true;
  }
  return false;
}
