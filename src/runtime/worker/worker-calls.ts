/** The worker's side of src/workflows/shared/worker-calls.ts, and of the `status` query. */
import { setTimeout as sleep } from 'node:timers/promises';
import { defaultPayloadConverter, type Payload, type PayloadCodec } from '@temporalio/common';
import type { InjectedSinks } from '@temporalio/worker';
import { liveStatusOf, readStatus } from '../../archive/checkpoint.js';
import { type Episode, newEpisode } from '../../domain/control/episode.js';
import { statusOf } from '../../domain/control/status-of.js';
import { EPISODE_PAYLOAD } from '../../domain/control/temporal.js';
import { FORMAT } from '../../domain/spec/config.js';
import type { Store } from '../../platform/store/store.js';
import type { WorkerCalls } from '../../workflows/shared/worker-calls.js';
import type { Heartbeats } from './heartbeats.js';
import type { RunReplacer } from './replace-runs.js';
import type { StatusWriter } from './status-writer.js';

/** A workflow's task waits for these calls, and has five seconds in all. */
const MAX_WAIT_MS = 2500;

async function waitBriefly(work: Promise<unknown>): Promise<void> {
  const waiting = new AbortController();
  await Promise.race([work, sleep(MAX_WAIT_MS, undefined, waiting)]).finally(() => waiting.abort());
}

export function workerCalls(
  writer: StatusWriter,
  heartbeats: Heartbeats,
  replacer: RunReplacer,
): InjectedSinks<{ worker: WorkerCalls }> {
  return {
    worker: {
      // The task waits, so that the store has a signal before its sender is answered, and a commit before it is pushed.
      saveEpisode: {
        fn({ workflowId, runId, historyLength }, episode) {
          const giveWay = async () => {
            if (episode.state)
              await replacer.terminate({ workflowId, runId }, 'Another run has gone on from the store.');
          };
          return waitBriefly(writer.saveEpisode({ format: FORMAT, runId, historyLength, episode }, giveWay));
        },
      },
      saveProgress: { fn: (info, progress) => void writer.saveProgress(progress, info.firstExecutionRunId) },
      cancelling: { fn: ({ workflowId }) => heartbeats.hurry(workflowId) },
      replace: {
        fn: (info, version) => waitBriefly(replacer.replace(info, info.workflowType, version)),
        callDuringReplay: true,
      },
    },
  };
}

/** Turns the episode with which a workflow answers the `status` query into its status, with the store's live progress. */
export function statusCodec(store: Store): PayloadCodec {
  const complete = async (payload: Payload) => {
    const episode = defaultPayloadConverter.fromPayload<Episode | Pick<Episode, 'id'>>(payload);
    const status =
      'owner' in episode
        ? await liveStatusOf(store, episode)
        : ((await readStatus(store, episode.id)) ?? statusOf(newEpisode(episode.id, '', Date.now()), [], Date.now()));
    return defaultPayloadConverter.toPayload(status);
  };
  return {
    encode: (payloads) =>
      Promise.all(payloads.map((each) => (each.metadata?.[EPISODE_PAYLOAD] ? complete(each) : each))),
    decode: async (payloads) => payloads,
  };
}
