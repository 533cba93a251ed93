import type { Context } from '@temporalio/activity';
import type { ActivityInterceptorsFactory } from '@temporalio/worker';

/** The server has a cancellation only once the workflow's task is done, and heartbeats are 300 ms apart at least. */
const AFTER_CANCELLING_MS = [50, 400, 750, 1500];

/** Heartbeats come from a timer, so a silent command or a model that thinks for minutes is never taken for dead. */
export class Heartbeats {
  private readonly running = new Set<Context>();

  constructor(private readonly intervalMs: number) {}

  readonly interceptor: ActivityInterceptorsFactory = (context) => ({
    inbound: {
      execute: async (call, next) => {
        const timer = setInterval(() => context.heartbeat(), this.intervalMs);
        this.running.add(context);
        try {
          return await next(call);
        } finally {
          clearInterval(timer);
          this.running.delete(context);
        }
      },
    },
  });

  /** A cancellation arrives with the answer to a heartbeat, so a few extra ones make `stop` quick. */
  hurry(workflowId: string): void {
    const beat = () => {
      for (const context of this.running)
        if (context.info.workflowExecution?.workflowId === workflowId) context.heartbeat();
    };
    for (const ms of AFTER_CANCELLING_MS) setTimeout(beat, ms).unref();
  }
}
