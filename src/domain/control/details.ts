/** Markdown for the Temporal UI, which shows lists well and tables badly. */
import { formatDuration } from '../common/duration.js';
import { formatScore, formatUsd, markdownText } from '../common/text.js';
import { describeStatus, lineOf } from '../memory/describe.js';
import { versionsSoFar } from '../search/open-round.js';
import type { Progress } from './progress.js';
import type { Status } from './status.js';

type Item = [label: string, text: string];

function listOf(items: Item[]): string {
  return items.map(([label, text]) => `- **${label}:** ${markdownText(text, 1000)}`).join('\n');
}

function describeBudget({ budget, spend, rounds, current }: Status): string {
  if (!budget) return 'not fixed yet';
  const time = `${formatDuration(budget.usedMs)} of ${formatDuration(budget.timeMs)}${budget.locked ? ' (locked)' : ''}`;
  const usd = `${formatUsd(spend.usd)}${budget.usd === null ? '' : ` of ${formatUsd(budget.usd)}`}`;
  const used = `${time}, ${usd}, ${rounds}${budget.rounds === null ? '' : ` of ${budget.rounds}`} rounds`;
  return current ? `${used}, not counting the open round. The query "status" counts it.` : used;
}

/** The episode at a glance. */
export function episodeDetails(status: Status): string {
  const { setting, incumbent, state } = status;
  const why = status.stopReason ?? status.waiting ?? status.error?.message;
  const held =
    incumbent &&
    `round ${incumbent.round}, ${describeStatus(incumbent.record)}, commit ${incumbent.commit.slice(0, 10)}`;
  return listOf([
    ['Goal', setting?.goal ?? ''],
    ['State', why ? `${state} (${why})` : state],
    ['Incumbent', held ?? 'none yet'],
    ['Budget', describeBudget(status)],
    ...status.recent
      .toReversed()
      .map(
        ({ round, promoted, usd, summary }): Item => [
          `Round ${round}`,
          `kept ${promoted ?? 'nothing'}, for ${formatUsd(usd)}. ${summary}`,
        ],
      ),
    ...status.notices.slice(-5).map(({ text }): Item => ['Notice', text]),
  ]);
}

/** A round, an agent or a verification at a glance. */
export function progressDetails({ step, doing, spend, round }: Progress): string {
  const candidates = round ? versionsSoFar(round).map(lineOf) : [];
  return listOf([
    [`Step ${step}`, doing || 'finished'],
    ['Spent', formatUsd(spend.usd)],
    ...candidates.map(
      ({ id, fate, score, summary }): Item => [
        markdownText(id, 100),
        `${fate}${score === undefined ? '' : `, score ${formatScore(score)}`}. ${summary}`,
      ],
    ),
  ]);
}
