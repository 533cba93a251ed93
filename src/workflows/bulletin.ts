import { defineSearchAttributeKey, type SearchAttributeUpdatePair } from '@temporalio/common';
import { setCurrentDetails, upsertSearchAttributes } from '@temporalio/workflow';
import type { Course } from '../domain/course.js';
import { detailsOf } from '../domain/overview.js';
import type { Status } from '../domain/status.js';
import { SEARCH_ATTRIBUTES } from '../domain/temporal.js';
import { clip, formatUsd, plural } from '../domain/text.js';
import { activities } from './calls.js';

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

  constructor(private readonly course: Course) {}

  /** `isFinal` also stores what `extend` goes on from. */
  post(status: Status, isFinal = false): Promise<void> {
    const { course } = this;
    setCurrentDetails(detailsOf(status));
    if (course.searchable) {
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
      origin: course.origin,
      ending: isFinal ? course : undefined,
    });
  }
}
