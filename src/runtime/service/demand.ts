import type { Client } from '@temporalio/client';
import { readCheckpoint } from '../../archive/checkpoint.js';
import { isBeingRejected } from '../../domain/control/episode.js';
import { keys } from '../../platform/store/keys.js';
import type { Store } from '../../platform/store/store.js';
import { latestRun, OPEN_EPISODES } from '../client/runs.js';

/** `standby`: nothing advances, but someone paused an episode through the server, and will want to resume it there. */
export type Demand = 'work' | 'standby' | 'none';

/**
 * What the open episodes of this store need. The server's list lags behind a start, so the episodes that commands have
 * `named` are asked about directly.
 */
export async function demandOf(client: Client, store: Store, named: Set<string>): Promise<Demand> {
  const ids = new Set(named);
  for await (const { workflowId } of client.workflow.list({ query: OPEN_EPISODES })) ids.add(workflowId);
  let demand: Demand = 'none';
  for (const id of ids) {
    if (!named.has(id) && !(await store.has(keys.status(id)))) continue;
    const run = await latestRun(client, id);
    if (run.state !== 'open') continue;
    const checkpoint = await readCheckpoint(store, id);
    const episode = checkpoint?.runId === run.runId ? checkpoint?.episode : undefined;
    if (!episode?.paused || episode.stopped || isBeingRejected(episode)) return 'work';
    if (episode.paused === 'temporal') demand = 'standby';
  }
  return demand;
}
