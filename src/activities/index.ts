import type { Host } from '../episode/host.js';
import { deliveryActivities } from './delivery.js';
import { episodeActivities } from './episode.js';
import { modelActivities } from './model.js';
import { Results } from './results.js';
import { roundActivities } from './round.js';
import { toolActivities } from './tools.js';
import { verificationActivities } from './verification.js';
import { wrapAll } from './wrap.js';

export function createActivities(host: Host) {
  const results = new Results(host.store);
  return wrapAll({
    ...episodeActivities(host),
    ...roundActivities(host),
    ...modelActivities(host, results),
    ...toolActivities(host, results),
    ...verificationActivities(host, results),
    ...deliveryActivities(host),
  });
}

export type Activities = ReturnType<typeof createActivities>;
