import { defineSearchAttributeKey, type SearchAttributeUpdatePair } from '@temporalio/common';
import { setCurrentDetails, upsertSearchAttributes } from '@temporalio/workflow';
import { clip, formatUsd, plural } from '../../domain/common/text.js';
import type { Episode } from '../../domain/control/episode.js';
import type { Status } from '../../domain/control/status.js';
import { detailsOf } from '../../domain/control/status-of.js';
import { SEARCH_ATTRIBUTES } from '../../domain/control/temporal.js';
import { activities } from '../shared/activities.js';

type Attributes = Record<(typeof SEARCH_ATTRIBUTES)[number]['name'], string | number | undefined>;

function attributesOf({ setting, state, rounds, incumbent, spend }: Status): Attributes {
  return {
    PawlRepository: setting && clip(setting.repo, 250),
    PawlState: state,
    PawlRound: rounds,
    PawlScore: incumbent?.record.score,
    PawlUsd: Math.round(spend.usd * 100) / 100,
  };
}

/** Puts an episode's status where people look: the store, the workflow's details and its search attributes. */
export class Bulletin {
  private posted: Partial<Attributes> = {};

  constructor(private readonly episode: Episode) {}

  /** `isFinal` also stores what `extend` goes on from. */
  post(status: Status, isFinal = false): Promise<void> {
    const { episode } = this;
    setCurrentDetails(detailsOf(status));
    if (episode.searchable) {
      const attributes = attributesOf(status);
      const changes = SEARCH_ATTRIBUTES.filter(({ name }) => attributes[name] !== this.posted[name]).map(
        ({ name, type }) => ({
          key: defineSearchAttributeKey(name, type),
          value: attributes[name] ?? null,
        }),
      );
      if (changes.length > 0) upsertSearchAttributes(changes as SearchAttributeUpdatePair[]);
      this.posted = attributes;
    }
    return activities(
      `${status.state}, ${plural(status.rounds, 'round')} done, ${formatUsd(status.spend.usd)}`,
    ).publish({
      status,
      origin: episode.origin,
      ending: isFinal ? episode : undefined,
    });
  }
}
