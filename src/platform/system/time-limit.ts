import { createContext, Script } from 'node:vm';
import { BadInput } from '../../domain/common/errors.js';

/** A pattern or a parser ran out of time on its input. The message quotes none of that input. */
export class TooSlow extends BadInput {}

/** Only a script's time-out can interrupt a regular expression. The work itself runs in the caller's realm. */
const script = new Script('work()');
const context: { work?: () => unknown } = createContext({});

/**
 * Runs synchronous work whose time depends on a pattern or a text that Pawl did not write, and throws TooSlow with
 * `message` if it takes too long. `work` must have no side effects: it can be cut off anywhere, and run again.
 *
 * A call starts a thread, so give it many short texts at once. Calls inside `work` are free, and share its limit.
 */
export function withTimeLimit<T>(message: string, work: () => T, limitMs = 1000): T {
  if (context.work) return work();
  for (let timeout = limitMs; ; timeout *= 2) {
    const before = process.cpuUsage();
    try {
      context.work = work;
      return script.runInContext(context, { timeout });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
      // Time in which the process was suspended, or starved by others, says nothing about the work.
      if (process.cpuUsage(before).user / 1000 >= limitMs / 2) throw new TooSlow(message);
    } finally {
      context.work = undefined;
    }
  }
}
