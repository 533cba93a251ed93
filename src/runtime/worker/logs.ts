import { CancelledFailure, type Logger, type LogLevel } from '@temporalio/common';
import { type ActivityInterceptorsFactory, DefaultLogger } from '@temporalio/worker';
import { messageOf } from '../../domain/common/errors.js';
import { parseWorkflowId } from '../../domain/common/ids.js';
import { mask, secretsOf } from '../../platform/sandbox/index.js';

/** Temporal warns of this for the task queues that carry only activities, as a host's own does by design. */
const NO_WORKFLOWS = 'No workflows registered';

/** One JSON object a line on standard error, for Pawl's entries and Temporal's alike. */
export function jsonLogger(level: LogLevel, secretNames: string[], env: NodeJS.ProcessEnv): Logger {
  const secrets = secretsOf(secretNames, env);
  const plain = (key: string, value: unknown) => {
    // Whoever has a task's token can answer for the task.
    if (key === 'taskToken') return undefined;
    if (typeof value === 'bigint') return String(value);
    const shown = value instanceof Error ? messageOf(value) : value;
    return typeof shown === 'string' ? mask(shown, secrets) : shown;
  };
  return new DefaultLogger(level, ({ timestampNanos, level, message, meta }) => {
    if (message.startsWith(NO_WORKFLOWS)) return;
    const time = new Date(Number(timestampNanos / 1_000_000n));
    const episode = typeof meta?.workflowId === 'string' ? parseWorkflowId(meta.workflowId).episode : undefined;
    const entry = { time, level: level.toLowerCase(), message, episode, ...meta };
    process.stderr.write(`${JSON.stringify(entry, plain)}\n`);
  });
}

/** An entry for each call that ends well or is cancelled; Temporal makes one for a failure. None has a call's content. */
export const callLog: ActivityInterceptorsFactory = ({ log }) => ({
  inbound: {
    async execute(call, next) {
      const startMs = Date.now();
      try {
        const result = await next(call);
        log.info('Activity completed', { durationMs: Date.now() - startMs });
        return result;
      } catch (error) {
        if (error instanceof CancelledFailure) log.info('Activity cancelled', { durationMs: Date.now() - startMs });
        throw error;
      }
    },
  },
});
