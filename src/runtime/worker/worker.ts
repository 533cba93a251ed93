import { hostname } from 'node:os';
import {
  type ActivityInterceptorsFactory,
  NativeConnection,
  type NativeConnectionOptions,
  Worker,
} from '@temporalio/worker';
import type { Host } from '../../activities/host.js';
import { createActivities } from '../../activities/index.js';
import { TASK_QUEUE } from '../../domain/control/temporal.js';
// Loaded now, or the first model call would stall the worker's heartbeats while it loads.
import '../../platform/model/connect.js';
import { WORKFLOW_BUNDLE } from './sdk.js';

const TUNING = {
  // The sandbox queues commands. A slot that waits there must not keep a model call from starting.
  maxConcurrentActivityTaskExecutions: 2000,
  maxCachedWorkflows: 500,
  // They share one thread, and a task's time-out runs while it waits there behind the replays of others.
  maxConcurrentWorkflowTaskExecutions: 10,
  // A cancellation arrives with a heartbeat's answer.
  maxHeartbeatThrottleInterval: '300ms',
  // A dead worker's workflows move on after this long, and an agent, its round and its episode wait it out in turn.
  stickyQueueScheduleToStartTimeout: '1s',
} as const;

export interface WorkerOptions {
  host: Host;
  connectionOptions: NativeConnectionOptions;
  namespace?: string;
  identity?: string;
  /** How long `stop` lets calls in flight finish. After that they are cancelled, to be retried by the next worker. */
  drainMs?: number;
  /** Default: `createActivities(host)`. */
  activities?: object;
  /** Around each activity, outermost first. */
  interceptors?: ActivityInterceptorsFactory[];
  /** Serve only the verifier stages that name this task queue. */
  stageQueue?: string;
}

export interface RunningWorker {
  /** Rejects if the worker fails. */
  done: Promise<unknown>;
  isBusy(): boolean;
  stop(): Promise<void>;
}

async function createWorkers(connection: NativeConnection, options: WorkerOptions): Promise<Worker[]> {
  const { host, namespace = 'default', drainMs = 0, activities = createActivities(host) } = options;
  const { identity = `${process.pid}@${hostname()}`, stageQueue } = options;
  const interceptors = { activity: options.interceptors ?? [] };
  const shared = { ...TUNING, connection, namespace, identity, activities, interceptors, shutdownGraceTime: drainMs };
  // Among several hosts every call goes through the queue, so that one which this host refuses can reach another.
  const eager = { maxEagerActivityReservationsPerWorkflowTask: host.store.shared ? 0 : 16 };
  const main = stageQueue
    ? { taskQueue: stageQueue }
    : { taskQueue: TASK_QUEUE, workflowBundle: WORKFLOW_BUNDLE, ...eager };
  const workers = [await Worker.create({ ...shared, ...main })];
  if (host.taskQueue !== TASK_QUEUE) workers.push(await Worker.create({ ...shared, taskQueue: host.taskQueue }));
  return workers;
}

export async function startWorker(options: WorkerOptions): Promise<RunningWorker> {
  const connection = await NativeConnection.connect(options.connectionOptions);
  const workers = await createWorkers(connection, options).catch(async (error) => {
    await connection.close();
    throw error;
  });
  const runs = workers.map((worker) => worker.run());
  const closed = Promise.allSettled(runs).then(() => connection.close());
  return {
    done: Promise.all(runs),
    isBusy: () => workers.some((worker) => worker.getStatus().numInFlightActivities > 0),
    async stop() {
      for (const worker of workers) if (worker.getState() === 'RUNNING') worker.shutdown();
      await closed;
    },
  };
}
