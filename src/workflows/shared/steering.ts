import {
  ActivityFailure,
  ApplicationFailure,
  CancellationScope,
  condition,
  defineSignal,
  startChild,
} from '@temporalio/workflow';
import { oneLine } from '../../domain/common/text.js';
import {
  type Control,
  type Order,
  type Progress,
  reaches,
  readClock,
  type Wait,
} from '../../domain/control/control.js';
import { WORKFLOW_TASK_TIMEOUT } from '../../domain/control/temporal.js';
import { timeoutOf } from './activities.js';

/** Between Pawl's own workflows: `control` goes down, `progress` goes up to the episode. */
export const controlSignal = defineSignal<[Control]>('control');
export const progressSignal = defineSignal<[Progress]>('progress');

export type StopsAt = Exclude<Order, 'open'>;

export interface Child<Input> {
  workflowId: string;
  summary: string;
  input: Omit<Input, 'control'>;
  /** Only a round needs the user's messages. */
  hearsMessages?: boolean;
}

const MAX_FAULT_WAIT_MS = 30_000;

export function isBadInput(error: unknown): boolean {
  if (error instanceof ApplicationFailure && error.type === 'BadInput') return true;
  return error instanceof Error && isBadInput(error.cause);
}

/**
 * Makes one workflow obey the episode's control: its calls wait out a pause, stop when told, outlast faults, and its
 * children hear of every change. Children are told to stop, never cancelled, so each returns what it spent and built.
 */
export class Steering {
  wait?: Wait;
  readonly children = new Set<string>();
  /** Before the baseline, bad input fails the episode. After it, such as on a worker that lacks a variable, it can be mended. */
  failsOnBadInput = false;

  constructor(
    public control: Control,
    private readonly stopsAt: StopsAt,
    /** `urgent` is true when the change alters the episode's state. */
    private readonly onChange: (urgent: boolean) => void,
  ) {}

  isStopped(at = this.stopsAt): boolean {
    return reaches(this.control.order, at);
  }

  /** Budget time. */
  now(): number {
    return readClock(this.control.clock, Date.now());
  }

  /** Waits out a pause. False if it is time to stop instead. */
  async ready(at = this.stopsAt): Promise<boolean> {
    await condition(() => !this.control.paused || this.isStopped(at));
    return !this.isStopped(at);
  }

  /** Runs an activity, and cancels it when it is time to stop. Undefined if that left no result. */
  async perform<T>(work: () => Promise<T>, at = this.stopsAt): Promise<T | undefined> {
    return this.outlastFaults(
      async () => {
        if (!(await this.ready(at))) return undefined;
        const scope = new CancellationScope();
        let done = false;
        void condition(() => done || this.isStopped(at)).then(() => done || scope.cancel());
        return scope.run(work).finally(() => {
          done = true;
        });
      },
      () => this.isStopped(at),
    );
  }

  /** Runs an activity that neither a pause nor a stop may skip, since it keeps what has been won. */
  insist<T>(work: () => Promise<T>): Promise<T> {
    return this.outlastFaults(work, () => false) as Promise<T>;
  }

  /** Sleeps on a durable timer, with the reason in the status until `setWait` clears it. `resume` cuts it short. */
  async sleep(wait: Wait, ms: number, wakes = () => this.isStopped()): Promise<void> {
    const { resumes } = this.control;
    this.setWait(wait);
    await condition(() => wakes() || this.control.resumes !== resumes, Math.max(1, ms), {
      summary: oneLine(wait.reason, 160),
    });
  }

  setWait(wait: Wait | undefined): void {
    if (wait?.reason === this.wait?.reason) return;
    this.wait = wait;
    this.onChange(true);
  }

  async runChild<Input extends { control: Control }, Result>(
    workflow: (input: Input) => Promise<Result>,
    { workflowId, summary, input, hearsMessages }: Child<Input>,
  ): Promise<Result> {
    let sent = this.control;
    const handed = () => (hearsMessages ? sent : { ...sent, messages: [] });
    const isOpen = () => this.children.has(workflowId);
    this.children.add(workflowId);
    this.onChange(false);
    const child = await startChild<(input: { control: Control }) => Promise<Result>>(workflow.name, {
      workflowId,
      args: [{ ...input, control: handed() }],
      staticSummary: oneLine(summary, 160),
      workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT,
    });
    const forward = async () => {
      for (;;) {
        await condition(() => !isOpen() || this.control !== sent);
        if (!isOpen()) return;
        sent = this.control;
        // It fails only if the child has just ended.
        await child.signal(controlSignal, handed()).catch(() => {});
      }
    };
    void forward();
    const result = await child.result();
    this.children.delete(workflowId);
    this.onChange(false);
    return result;
  }

  /** Temporal retries a brief fault. A lasting one, such as a full disk, is put in the status and tried until it ends. */
  private async outlastFaults<T>(attempt: () => Promise<T>, givesUp: () => boolean): Promise<T | undefined> {
    for (let faults = 0; ; faults++) {
      try {
        const result = await attempt();
        if (faults > 0) this.setWait(undefined);
        return result;
      } catch (error) {
        if (givesUp()) return undefined;
        if (!(error instanceof ActivityFailure) || (this.failsOnBadInput && isBadInput(error))) throw error;
        const reason = timeoutOf(error)
          ? 'A worker stopped answering.'
          : oneLine(error.cause?.message ?? error.message, 500);
        await this.sleep({ reason, forModel: false }, Math.min(500 * 2 ** faults, MAX_FAULT_WAIT_MS), givesUp);
      }
    }
  }
}
