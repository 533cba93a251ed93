import {
  ApplicationFailure,
  condition,
  defineQuery,
  defineSignal,
  defineUpdate,
  setDefaultSignalHandler,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import { type Control, type Order, type Progress, setClock } from '../domain/control.js';
import { type Course, capUsd, deadlineMs, isUnderway, notice, orderFor } from '../domain/course.js';
import { NO_SPEND } from '../domain/money.js';
import { type Ending, statusOf } from '../domain/overview.js';
import { SIGNALS, type SignalName } from '../domain/signals.js';
import type { Status } from '../domain/status.js';
import { readSignal } from '../domain/steer.js';
import { oneLine } from '../domain/text.js';
import { Bulletin } from './bulletin.js';
import { historyIsNearlyFull } from './calls.js';
import { Courier } from './courier.js';
import { Relay } from './relay.js';
import { progressSignal, Steering } from './steering.js';

const MIN_POST_DELAY_MS = 5000;

/** The episode's side of control: it hears the user and its descendants, keeps the clock, and shows the status. */
export class Helm {
  readonly id = workflowInfo().workflowId;
  readonly steering: Steering;
  readonly courier: Courier;
  /** What the episode itself is busy with. */
  doing = '';
  ending?: Ending;
  private isRoundOpen = false;
  private openedAt = Date.now();
  /** What must be posted at once when it changes. */
  private headline?: string;
  private announcedWaitIn?: number;
  private readonly reports = new Map<string, Progress>();
  private readonly bulletin: Bulletin;
  private readonly relay: Relay;

  constructor(readonly course: Course) {
    this.steering = new Steering(this.control(), 'halted', () => this.refresh());
    this.bulletin = new Bulletin(course);
    // As with the reports of children, a long round is told of less and less often.
    const delayMs = () => Math.max(MIN_POST_DELAY_MS, (Date.now() - this.openedAt) / 20);
    this.relay = new Relay(() => this.bulletin.post(this.status()), delayMs);
    this.courier = new Courier(
      course,
      () => this.status(),
      () => this.refresh(),
    );
    setHandler(defineQuery<Status>('status'), () => this.status(), {
      description: 'The incumbent, the budget and what is going on.',
    });
  }

  /** Signals that came before this wait for it, so none is lost. */
  listen(): void {
    for (const name of Object.keys(SIGNALS) as SignalName[]) {
      const { description } = SIGNALS[name];
      const follow = (input: unknown) => {
        const signal = this.read(name, input);
        if ('refusal' in signal) notice(this.course, `The signal ${name} was ignored. ${signal.refusal}`);
        const outcome = 'follow' in signal ? signal.follow() : signal.refusal;
        this.refresh();
        return outcome;
      };
      const validator = (input: unknown) => {
        const signal = this.read(name, input);
        if ('refusal' in signal) throw ApplicationFailure.nonRetryable(signal.refusal, 'BadInput');
      };
      setHandler(defineSignal<[unknown]>(name), (input) => void follow(input), { description });
      setHandler(defineUpdate<string, [unknown]>(name), follow, { description, validator });
    }
    setHandler(
      progressSignal,
      (progress) => {
        this.reports.set(progress.workflowId, progress);
        this.refresh();
      },
      { description: "Internal: sent by the episode's own children." },
    );
    setDefaultSignalHandler((name) => {
      const known = Object.keys(SIGNALS).join(', ');
      notice(this.course, `The signal ${oneLine(name, 80)} was ignored. The signals are ${known}.`);
      this.refresh();
    });
    this.refresh();
  }

  status(): Status {
    return statusOf(this.id, this.course, { now: Date.now(), progress: this.progress(), ending: this.ending });
  }

  /** Call after any change: it sets the clock, numbers a new control if one is due, and has the status posted. */
  refresh(): void {
    const { course, steering } = this;
    const waits = this.progress().flatMap(({ wait }) => wait ?? []);
    const isRunning = !this.ending && !course.paused && !waits.some(({ forModel }) => forModel);
    course.clock = setClock(course.clock, isRunning, Date.now());

    const control = this.control();
    if (JSON.stringify({ ...control, number: 0 }) !== JSON.stringify({ ...steering.control, number: 0 })) {
      steering.control = { ...control, number: ++course.counter };
    }
    const state = course.paused ? 'paused' : waits.length > 0 ? 'waiting' : 'running';
    const round = course.standing?.round ?? 0;
    if (state === 'waiting' && this.announcedWaitIn !== round) {
      // Once a round, since a rate limit can come and go every minute.
      this.announcedWaitIn = round;
      this.courier.announce('waiting');
    }
    const headline = `${state} ${course.standing?.state} ${course.terms !== undefined}`;
    // A paused episode may soon have no worker, so what it has to tell cannot wait.
    this.relay.touch(course.paused || headline !== this.headline);
    this.headline = headline;
  }

  /** Runs a round with the deadline and the allowance on durable timers. */
  async overseeRound<T>(run: () => Promise<T>): Promise<T> {
    const { course, steering } = this;
    const openedAt = Date.now();
    Object.assign(this, { isRoundOpen: true, openedAt });
    this.refresh();
    let isOver = false;
    const keepTime = async () => {
      while (!isOver && isUnderway(course)) {
        const { control } = steering;
        const { order, forMs } = orderFor(course, Date.now());
        const summary = order === 'open' ? 'wait for the deadline' : 'wait for the round to close';
        const isOutdated = () => isOver || steering.control !== control;
        if (forMs === undefined || course.clock.since === undefined) await condition(isOutdated);
        else if (!(await condition(isOutdated, forMs, { summary }))) this.refresh();
      }
    };
    void keepTime();
    const result = await run();
    isOver = true;
    this.isRoundOpen = false;
    this.reports.clear();
    return result;
  }

  /** Lets what runs in the background finish, before continue-as-new or the end. */
  async drain(): Promise<void> {
    await Promise.all([this.relay.close(), this.courier.close()]);
  }

  async end(ending: Ending): Promise<Status> {
    const { course } = this;
    await this.courier.close();
    await this.courier.flush();
    await this.relay.close();
    // A child that failed could not return what it spent, so its last report stands.
    course.spend = this.status().spend;
    this.steering.children.clear();
    this.ending = ending;
    this.refresh();
    this.courier.announce('end');
    if (course.outbox.length > 0) await this.courier.flush();
    if (course.inbox.length > 0)
      notice(course, 'A message came too late for the orchestrator. `pawl extend` would deliver it.');
    const status = this.status();
    await this.steering.insist(() => this.bulletin.post(status, true));
    return status;
  }

  private read(name: SignalName, input: unknown) {
    if (this.ending) return { refusal: 'The episode has ended. `pawl extend` continues it.' };
    const candidates = this.progress().flatMap((progress) => progress.candidates ?? []);
    const ungraded = candidates.filter(({ fate }) => fate === 'awaiting-grade').map(({ id }) => id);
    return readSignal(this.course, name, input, { now: Date.now(), ungraded });
  }

  /** The episode's own, then the latest report of each workflow that is still open below it. */
  private progress(): Progress[] {
    const { wait, children } = this.steering;
    const below = (progress: Progress): Progress[] => [
      progress,
      ...progress.children.flatMap((id) => this.reports.get(id) ?? []).flatMap(below),
    ];
    return below({ workflowId: this.id, step: 0, doing: this.doing, spend: NO_SPEND, wait, children: [...children] });
  }

  private order(): Order {
    const { course } = this;
    if (!this.isRoundOpen || !isUnderway(course)) return course.stopped ? 'halted' : 'open';
    const { order } = orderFor(course, Date.now());
    // The episode can only continue-as-new between rounds, and the server ends a workflow whose history is full.
    return order === 'open' && historyIsNearlyFull() ? 'closing' : order;
  }

  private control(): Control {
    const { course } = this;
    return {
      number: course.counter,
      order: this.order(),
      discard: course.amendments.some(({ kind }) => kind === 'reject'),
      paused: course.paused,
      clock: course.clock,
      deadlineMs: this.isRoundOpen ? deadlineMs(course) : Number.MAX_SAFE_INTEGER,
      usd: capUsd(course),
      resumes: course.resumes,
      messages: [...course.inbox],
      openedAt: this.openedAt,
    };
  }
}
