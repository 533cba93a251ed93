import { updatePullRequest } from '../delivery/pull-request.js';
import { callWebhook } from '../delivery/webhook.js';
import type { RoundArchive } from '../domain/archive.js';
import type { Announcement } from '../domain/course.js';
import type { BlobHash } from '../domain/hashes.js';
import type { Status } from '../domain/status.js';
import type { Host } from '../episode/host.js';
import { eachRound, readFrozen } from '../episode/stored.js';

export function deliveryActivities(host: Host) {
  return {
    /** Tells the webhook of an event. A receiver may hear of it twice, and can tell by its number. */
    async announce(input: { frozen: BlobHash; announcement: Announcement; status: Status }): Promise<void> {
      const { spec } = await readFrozen(host.blobs, input.frozen);
      if (spec.webhook) await callWebhook(spec.webhook, input.announcement, input.status);
    },

    /** Gives the pull request's address, once there is one. */
    async updatePullRequest({ frozen, status }: { frozen: BlobHash; status: Status }): Promise<string | undefined> {
      // The path is capped, so this reads a few rounds however long the episode is.
      const changedIn = [...new Set(status.path.map(({ round }) => round))];
      const rounds: RoundArchive[] = [];
      for await (const round of eachRound(host.store, status.id, changedIn)) rounds.push(round);
      return updatePullRequest(host.env, await readFrozen(host.blobs, frozen), { status, rounds });
    },
  };
}
