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
import { NO_SPEND } from '../../domain/budget/money.js';
import { oneLine } from '../../domain/common/text.js';
import { type Control, type Order, type Progress, setClock } from '../../domain/control/control.js';
import { capUsd, deadlineMs, type Episode, hasStarted, notice, orderFor } from '../../domain/control/episode.js';
import { readSignal } from '../../domain/control/signal-handlers.js';
import { SIGNALS, type SignalName } from '../../domain/control/signals.js';
import type { Status } from '../../domain/control/status.js';
import { type Ending, statusOf } from '../../domain/control/status-of.js';
import { historyIsNearlyFull } from '../shared/activities.js';
import { Relay } from '../shared/relay.js';
import { progressSignal, Steering } from '../shared/steering.js';
import { Bulletin } from './bulletin.js';
import { Courier } from './delivery.js';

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

  constructor(readonly episode: Episode) {
    this.steering = new Steering(this.control(), 'halted', () => this.refresh());
    this.bulletin = new Bulletin(episode);
    // As with the reports of children, a long round is told of less and less often.
    const delayMs = () => Math.max(MIN_POST_DELAY_MS, (Date.now() - this.openedAt) / 20);
    this.relay = new Relay(() => this.bulletin.post(this.status()), delayMs);
    this.courier = new Courier(
      episode,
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
        if ('refusal' in signal) notice(this.episode, `The signal ${name} was ignored. ${signal.refusal}`);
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
      notice(this.episode, `The signal ${oneLine(name, 80)} was ignored. The signals are ${known}.`);
      this.refresh();
    });
    this.refresh();
  }

  status(): Status {
    return statusOf(this.id, this.episode, { now: Date.now(), progress: this.progress(), ending: this.ending });
  }

  /** Call after any change: it sets the clock, numbers a new control if one is due, and has the status posted. */
  refresh(): void {
    const { episode, steering } = this;
    const waits = this.progress().flatMap(({ wait }) => wait ?? []);
    const isRunning = !this.ending && !episode.paused && !waits.some(({ forModel }) => forModel);
    episode.clock = setClock(episode.clock, isRunning, Date.now());

    const control = this.control();
    if (JSON.stringify({ ...control, number: 0 }) !== JSON.stringify({ ...steering.control, number: 0 })) {
      steering.control = { ...control, number: ++episode.counter };
    }
    const state = episode.paused ? 'paused' : waits.length > 0 ? 'waiting' : 'running';
    const round = episode.standing?.round ?? 0;
    if (state === 'waiting' && this.announcedWaitIn !== round) {
      // Once a round, since a rate limit can come and go every minute.
      this.announcedWaitIn = round;
      this.courier.announce('waiting');
    }
    const headline = `${state} ${episode.standing?.state} ${episode.terms !== undefined}`;
    // A paused episode may soon have no worker, so what it has to tell cannot wait.
    this.relay.touch(episode.paused || headline !== this.headline);
    this.headline = headline;
  }

  /** Runs a round with the deadline and the allowance on durable timers. */
  async overseeRound<T>(run: () => Promise<T>): Promise<T> {
    const { episode, steering } = this;
    const openedAt = Date.now();
    Object.assign(this, { isRoundOpen: true, openedAt });
    this.refresh();
    let isOver = false;
    const keepTime = async () => {
      while (!isOver && hasStarted(episode)) {
        const { control } = steering;
        const { order, forMs } = orderFor(episode, Date.now());
        const summary = order === 'open' ? 'wait for the deadline' : 'wait for the round to close';
        const isOutdated = () => isOver || steering.control !== control;
        if (forMs === undefined || episode.clock.since === undefined) await condition(isOutdated);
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
    const { episode } = this;
    await this.courier.close();
    await this.courier.flush();
    await this.relay.close();
    // A child that failed could not return what it spent, so its last report stands.
    episode.spend = this.status().spend;
    this.steering.children.clear();
    this.ending = ending;
    this.refresh();
    this.courier.announce('end');
    if (episode.outbox.length > 0) await this.courier.flush();
    if (episode.inbox.length > 0)
      notice(episode, 'A message came too late for the orchestrator. `pawl extend` would deliver it.');
    const status = this.status();
    await this.steering.insist(() => this.bulletin.post(status, true));
    return status;
  }

  private read(name: SignalName, input: unknown) {
    if (this.ending) return { refusal: 'The episode has ended. `pawl extend` continues it.' };
    const candidates = this.progress().flatMap((progress) => progress.candidates ?? []);
    const ungraded = candidates.filter(({ fate }) => fate === 'awaiting-grade').map(({ id }) => id);
    return readSignal(this.episode, name, input, { now: Date.now(), ungraded });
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
    const { episode } = this;
    if (!this.isRoundOpen || !hasStarted(episode)) return episode.stopped ? 'halted' : 'open';
    const { order } = orderFor(episode, Date.now());
    // The episode can only continue-as-new between rounds, and the server ends a workflow whose history is full.
    return order === 'open' && historyIsNearlyFull() ? 'closing' : order;
  }

  private control(): Control {
    const { episode } = this;
    return {
      number: episode.counter,
      order: this.order(),
      discard: episode.amendments.some(({ kind }) => kind === 'reject'),
      paused: episode.paused,
      clock: episode.clock,
      deadlineMs: this.isRoundOpen ? deadlineMs(episode) : Number.MAX_SAFE_INTEGER,
      usd: capUsd(episode),
      resumes: episode.resumes,
      messages: [...episode.inbox],
      openedAt: this.openedAt,
    };
  }
}
