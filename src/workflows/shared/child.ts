import {
  CancellationScope,
  getExternalWorkflowHandle,
  setCurrentDetails,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import { type Control, type Progress, reaches } from '../../domain/control/control.js';
import { progressDetails } from '../../domain/control/status-of.js';
import { Relay } from './relay.js';
import { controlSignal, progressSignal, Steering, type StopsAt } from './steering.js';

const MIN_REPORT_DELAY_MS = 1000;

export interface ChildInput {
  control: Control;
}

/** A workflow below the episode, as the episode reaches it and hears from it. */
export class Member {
  readonly steering: Steering;
  /** What it is doing and has spent. Set by whatever does the work. */
  describe?: () => Pick<Progress, 'step' | 'doing' | 'transcript' | 'spend' | 'candidates'>;
  private readonly relay: Relay;

  constructor(control: Control, stopsAt: StopsAt) {
    const { workflowId } = workflowInfo();
    const episode = getExternalWorkflowHandle(workflowId.split('/')[0] as string);
    const report = async () => {
      const { wait, children } = this.steering;
      if (this.describe)
        await episode.signal(progressSignal, { workflowId, ...this.describe(), wait, children: [...children] });
    };
    this.steering = new Steering(control, stopsAt, (urgent) => (urgent ? this.relay.touch(true) : this.touch()));
    // The episode cannot continue-as-new under an open round, so reports thin out as the round grows old.
    this.relay = new Relay(report, () => Math.max(MIN_REPORT_DELAY_MS, (Date.now() - control.openedAt) / 100));
    setHandler(controlSignal, (next) => this.follow(next), {
      description: "Internal. Send signals to the episode's workflow.",
    });
  }

  /** Tells the episode soon that `describe` has changed; in a pause at once, since the worker may be about to end. */
  touch(): void {
    if (this.describe) setCurrentDetails(progressDetails(this.describe()));
    this.relay.touch(this.steering.control.paused);
  }

  /** What has begun to stop goes on stopping, even if the budget is then extended. */
  follow(next: Control): void {
    const { number, order } = this.steering.control;
    if (next.number > number)
      this.steering.control = { ...next, order: reaches(order, next.order) ? order : next.order };
    if (next.paused) this.touch();
  }
}

/** Runs the body of a child workflow. Cancelling it by hand halts it and its children, and it still returns its result. */
export function asMember<T>(
  { control }: ChildInput,
  stopsAt: StopsAt,
  body: (member: Member) => Promise<T>,
): Promise<T> {
  const { cancelRequested } = CancellationScope.current();
  return CancellationScope.nonCancellable(async () => {
    const member = new Member(control, stopsAt);
    cancelRequested.catch(() =>
      member.follow({ ...member.steering.control, order: 'halted', number: Number.MAX_SAFE_INTEGER }),
    );
    const result = await body(member);
    if (member.describe) setCurrentDetails(progressDetails({ ...member.describe(), doing: 'finished' }));
    return result;
  });
}
