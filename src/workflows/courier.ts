import { condition } from '@temporalio/workflow';
import { branchOf } from '../domain/charter.js';
import { type Announcement, type Course, isUnderway, notice, type Underway } from '../domain/course.js';
import { messageOf } from '../domain/errors.js';
import type { Status } from '../domain/status.js';
import { activities } from './calls.js';

const MAX_OUTBOX = 20;
/** Even at this pace, days of failures under one long round leave room in the episode's history. */
const MAX_RETRY_MS = 10 * 60_000;
const LAST_TRIES = 3;

const causeOf = (error: unknown) => messageOf((error instanceof Error && error.cause) || error);

/** Pushes the branch and tells the outside world, beside the rounds: neither a rejected push nor a dead webhook holds them up. */
export class Courier {
  private busy = false;
  private closed = false;
  /** Like a push, the pull request is tried again until it catches up. */
  private pullRequestIsBehind = false;

  constructor(
    private readonly course: Course,
    private readonly status: () => Status,
    private readonly onChange: () => void,
  ) {
    void this.run();
  }

  announce(event: Announcement['event']): void {
    const { course } = this;
    if (course.terms?.tells.webhook || course.terms?.tells.pullRequest)
      course.outbox = [...course.outbox, { event, number: ++course.counter }].slice(-MAX_OUTBOX);
  }

  /** Starts nothing more, and waits for what is on its way. */
  async close(): Promise<void> {
    this.closed = true;
    await condition(() => !this.busy);
  }

  /** For the end of the episode, after `close`. */
  async flush(): Promise<void> {
    for (let tries = 0; tries < LAST_TRIES && this.hasWork(); tries++) await this.deliver();
  }

  private hasWork(): boolean {
    const { course } = this;
    if (!isUnderway(course)) return false;
    return course.push.commit !== course.standing.head || course.outbox.length > 0 || this.pullRequestIsBehind;
  }

  private async run(): Promise<void> {
    const { course } = this;
    for (let failures = 0; ; ) {
      await condition(() => this.closed || this.hasWork());
      if (this.closed) return;
      this.busy = true;
      const { resumes } = course;
      const head = course.standing?.head;
      await this.deliver();
      this.busy = false;
      failures = course.push.problem || this.pullRequestIsBehind ? failures + 1 : 0;
      const isNews = () =>
        this.closed || course.resumes !== resumes || course.standing?.head !== head || course.outbox.length > 0;
      if (failures > 0)
        await condition(isNews, Math.min(500 * 2 ** failures, MAX_RETRY_MS), { summary: 'deliver again' });
    }
  }

  private async deliver(): Promise<void> {
    const course = this.course as Underway;
    const { frozen } = course.terms.charter;
    const commit = course.standing.head;
    const announcements = course.outbox.splice(0);
    if (course.push.commit !== commit) {
      const { problem } = await activities(`${commit.slice(0, 10)} to ${branchOf(course.terms.charter.id)}`)
        .push({ frozen, commit })
        .catch((error) => ({ problem: causeOf(error) }));
      course.push = { ...course.push, problem, commit: problem ? course.push.commit : commit };
    }
    const { webhook, pullRequest } = course.terms.tells;
    if (pullRequest) await this.updatePullRequest(course);
    for (const announcement of webhook ? announcements : []) {
      await activities(`${announcement.event}, to the webhook`)
        .announce({ frozen, announcement, status: this.status() })
        .catch((error) => notice(course, `The ${announcement.event} could not be announced. ${causeOf(error)}`));
    }
    this.onChange();
  }

  private async updatePullRequest(course: Underway): Promise<void> {
    const status = this.status();
    // A promotion that is not pushed yet has a delivery of its own to come.
    if (course.push.commit !== course.standing.head) return;
    if (!status.incumbent?.candidate && !course.push.pullRequest) {
      this.pullRequestIsBehind = false;
      return;
    }
    try {
      const once = activities('update the pull request', { retry: { maximumAttempts: 1 } });
      const pullRequest = await once.updatePullRequest({ frozen: course.terms.charter.frozen, status });
      course.push = { ...course.push, pullRequest };
      this.pullRequestIsBehind = false;
    } catch (error) {
      if (!this.pullRequestIsBehind) notice(course, `The pull request is behind. ${causeOf(error)}`);
      this.pullRequestIsBehind = true;
    }
  }
}
