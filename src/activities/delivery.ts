import { callWebhook } from '../delivery/webhook.js';
import type { Announcement } from '../domain/course.js';
import type { BlobHash } from '../domain/hashes.js';
import type { Status } from '../domain/status.js';
import type { Host } from '../episode/host.js';
import { readFrozen } from '../episode/stored.js';

export function deliveryActivities(host: Host) {
  return {
    /** Tells the outside world of an event. A receiver may hear of it twice, and can tell by its number. */
    async announce(input: {
      frozen: BlobHash;
      announcement: Announcement;
      status: Status;
    }): Promise<{ pullRequest?: string }> {
      const { spec } = await readFrozen(host.blobs, input.frozen);
      if (spec.webhook) await callWebhook(spec.webhook, input.announcement, input.status);
      return {};
    },
  };
}
