import { condition } from '@temporalio/workflow';
import { messageOf } from '../../domain/common/errors.js';
import {
  type Announcement,
  type Episode,
  hasStarted,
  notice,
  type StartedEpisode,
} from '../../domain/control/episode.js';
import type { Status } from '../../domain/control/status.js';
import { branchOf } from '../../domain/spec/config-summary.js';
import { activities } from '../shared/activities.js';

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
    private readonly episode: Episode,
    private readonly status: () => Status,
    private readonly onChange: () => void,
  ) {
    void this.run();
  }

  announce(event: Announcement['event']): void {
    const { episode } = this;
    if (episode.terms?.tells.webhook || episode.terms?.tells.pullRequest)
      episode.outbox = [...episode.outbox, { event, number: ++episode.counter }].slice(-MAX_OUTBOX);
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
    const { episode } = this;
    if (!hasStarted(episode)) return false;
    return episode.push.commit !== episode.standing.head || episode.outbox.length > 0 || this.pullRequestIsBehind;
  }

  private async run(): Promise<void> {
    const { episode } = this;
    for (let failures = 0; ; ) {
      await condition(() => this.closed || this.hasWork());
      if (this.closed) return;
      this.busy = true;
      const { resumes } = episode;
      const head = episode.standing?.head;
      await this.deliver();
      this.busy = false;
      failures = episode.push.problem || this.pullRequestIsBehind ? failures + 1 : 0;
      const isNews = () =>
        this.closed || episode.resumes !== resumes || episode.standing?.head !== head || episode.outbox.length > 0;
      if (failures > 0)
        await condition(isNews, Math.min(500 * 2 ** failures, MAX_RETRY_MS), { summary: 'deliver again' });
    }
  }

  private async deliver(): Promise<void> {
    const episode = this.episode as StartedEpisode;
    const { frozen } = episode.terms.config;
    const commit = episode.standing.head;
    const announcements = episode.outbox.splice(0);
    if (episode.push.commit !== commit) {
      const { problem } = await activities(`${commit.slice(0, 10)} to ${branchOf(episode.terms.config.id)}`)
        .push({ frozen, commit })
        .catch((error) => ({ problem: causeOf(error) }));
      episode.push = { ...episode.push, problem, commit: problem ? episode.push.commit : commit };
    }
    const { webhook, pullRequest } = episode.terms.tells;
    if (pullRequest) await this.updatePullRequest(episode);
    for (const announcement of webhook ? announcements : []) {
      await activities(`${announcement.event}, to the webhook`)
        .announce({ frozen, announcement, status: this.status() })
        .catch((error) => notice(episode, `The ${announcement.event} could not be announced. ${causeOf(error)}`));
    }
    this.onChange();
  }

  private async updatePullRequest(episode: StartedEpisode): Promise<void> {
    const status = this.status();
    // A promotion that is not pushed yet has a delivery of its own to come.
    if (episode.push.commit !== episode.standing.head) return;
    if (!status.incumbent?.candidate && !episode.push.pullRequest) {
      this.pullRequestIsBehind = false;
      return;
    }
    try {
      const once = activities('update the pull request', { retry: { maximumAttempts: 1 } });
      const pullRequest = await once.updatePullRequest({ frozen: episode.terms.config.frozen, status });
      episode.push = { ...episode.push, pullRequest };
      this.pullRequestIsBehind = false;
    } catch (error) {
      if (!this.pullRequestIsBehind) notice(episode, `The pull request is behind. ${causeOf(error)}`);
      this.pullRequestIsBehind = true;
    }
  }
}
