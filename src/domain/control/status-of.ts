import { addSpend } from '../budget/money.js';
import { formatDuration } from '../common/duration.js';
import { formatScore, formatUsd, oneLine } from '../common/text.js';
import { describeStatus } from '../memory/describe.js';
import { FORMAT } from '../spec/config.js';
import { branchOf } from '../spec/config-summary.js';
import { type Progress, readClock } from './control.js';
import { type Episode, limitsOf } from './episode.js';
import type { Status } from './status.js';

export type Ending = Pick<Status, 'stopReason' | 'error'>;

/** What is going on that the episode does not hold. */
export interface Scene {
  now: number;
  /** Of the episode itself, then of every open workflow below it. */
  progress: Progress[];
  ending?: Ending;
}

function budgetStatus(episode: Episode, spentUsd: number, now: number): Status['budget'] {
  if (!episode.terms) return undefined;
  const { timeMs, rounds, usd, locked } = limitsOf(episode.terms.budget, episode);
  const usedMs = readClock(episode.clock, now);
  const usdLastsMs =
    usd !== null && spentUsd > 0 ? Math.round((Math.max(0, usd - spentUsd) * usedMs) / spentUsd) : undefined;
  const usdRunsOutFirst = usdLastsMs !== undefined && usedMs + usdLastsMs < timeMs;
  return { timeMs, usedMs, rounds, usd, locked, usdLastsMs, usdRunsOutFirst };
}

function currentStatus({ standing, grace }: Episode, progress: Progress[]): Status['current'] {
  const busy = progress.filter(({ doing, children }) => doing && children.length === 0);
  return {
    round: standing ? standing.round + 1 : 0,
    grace: grace?.deadlineMs !== undefined,
    agents: busy.map(({ workflowId, step, doing, transcript, candidates }) => {
      const [, ...path] = workflowId.split('/');
      const name = candidates ? 'orchestrator' : path.filter((part) => !/^round-\d+$/.test(part)).join('/');
      return { name: name || 'episode', step, doing, transcript };
    }),
    candidates: progress.flatMap(({ candidates }) => candidates ?? []),
  };
}

/** An episode that was extended may have moved on from the tree that was checked. */
function finalCheckOf({ finalCheck, standing }: Episode): Status['finalCheck'] {
  const isCurrent = finalCheck?.result?.tree === standing?.incumbent?.record.tree;
  return finalCheck && (isCurrent ? finalCheck : { baseline: finalCheck.baseline });
}

export function statusOf(id: string, episode: Episode, { now, progress, ending }: Scene): Status {
  const { terms, standing } = episode;
  const spend = addSpend(episode.spend, ...progress.map((each) => each.spend));
  const waiting = ending ? undefined : progress.find(({ wait }) => wait)?.wait?.reason;
  const going = episode.paused ? 'paused' : waiting ? 'waiting' : 'running';
  return {
    format: FORMAT,
    id,
    state: ending ? (ending.error ? 'failed' : 'ended') : going,
    ...ending,
    waiting,
    rounds: standing?.round ?? 0,
    baseline: standing?.baseline ?? episode.baseline ?? null,
    incumbent: standing?.incumbent ?? null,
    branch: branchOf(id),
    spend,
    setting: terms?.setting,
    budget: budgetStatus(episode, spend.usd, now),
    path: standing?.path ?? [],
    recent: standing?.history ?? [],
    current: ending ? undefined : currentStatus(episode, progress),
    awaitingGrade: standing?.awaiting ?? [],
    push: terms && { destination: terms.destination, ...episode.push },
    finalCheck: finalCheckOf(episode),
    notices: episode.notices,
    startedAt: episode.startedAt,
    updatedAt: new Date(now).toISOString(),
  };
}

/** Text that stays text in Markdown: no links, images, HTML, formulas or table cells. */
export function markdownText(text: string, maxBytes: number): string {
  return oneLine(text, maxBytes).replace(/[\\`*_[\]()<>#|!~&:@$]/g, '\\$&');
}

/** Markdown for the Temporal UI, which shows lists well and tables badly. */
function listOf(items: [label: string, text: string][]): string {
  return items.map(([label, text]) => `- **${label}:** ${markdownText(text, 1000)}`).join('\n');
}

function describeBudget({ budget, spend, rounds }: Status): string {
  if (!budget) return 'not fixed yet';
  const time = `${formatDuration(budget.usedMs)} of ${formatDuration(budget.timeMs)}${budget.locked ? ' (locked)' : ''}`;
  const usd = `${formatUsd(spend.usd)}${budget.usd === null ? '' : ` of ${formatUsd(budget.usd)}`}`;
  return `${time}, ${usd}, ${rounds}${budget.rounds === null ? '' : ` of ${budget.rounds}`} rounds`;
}

/** The episode at a glance. */
export function detailsOf(status: Status): string {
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
      .map(({ round, promoted, usd, summary }): [string, string] => [
        `Round ${round}`,
        `kept ${promoted ?? 'nothing'}, for ${formatUsd(usd)}. ${summary}`,
      ]),
  ]);
}

/** A round, an agent or a verification at a glance. */
export function progressDetails({
  step,
  doing,
  spend,
  candidates = [],
}: Pick<Progress, 'step' | 'doing' | 'spend' | 'candidates'>): string {
  return listOf([
    [`Step ${step}`, doing],
    ['Spent', formatUsd(spend.usd)],
    ...candidates.map(({ id, fate, score, summary }): [string, string] => [
      markdownText(id, 100),
      `${fate}${score === undefined ? '' : `, score ${formatScore(score)}`}. ${summary}`,
    ]),
  ]);
}
