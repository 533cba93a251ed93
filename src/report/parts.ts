/** The small pieces that every section is made of. */

import { formatScore } from '../domain/common/text.js';
import type { Fate } from '../domain/control/status.js';
import { describeSize, type Gain, isShown } from '../domain/verification/gain.js';
import type { VerifierRecord } from '../domain/verification/record.js';
import { type Content, type Html, html } from './html.js';

export interface ReportSection {
  title: string;
  /** One line on how to read it. */
  note?: Content;
  body: Content;
}

/** A class that sets the colour. */
export type Tone = 'good' | 'plain' | 'warn' | 'bad';

const FATES: Record<Fate, [Tone, string]> = {
  promoted: ['good', 'promoted'],
  approved: ['plain', 'runner-up'],
  'not-better': ['plain', 'not better'],
  repeat: ['plain', 'repeat'],
  unfinished: ['plain', 'cut short'],
  'awaiting-grade': ['warn', 'ungraded'],
  vetoed: ['warn', 'vetoed'],
  failed: ['bad', 'failed'],
};

export function fateOf({ id, fate, rejected }: { id: string; fate: Fate; rejected?: string }): {
  tone: Tone;
  word: string;
} {
  if (id === 'base') return { tone: FATES[fate][0], word: 'baseline' };
  const [tone, word] = rejected === undefined ? FATES[fate] : (['warn', 'rejected'] as const);
  return { tone, word };
}

export const badge = ({ tone, word }: { tone: Tone; word: string }) => html`<span class="badge ${tone}">${word}</span>`;

/** The id of a candidate's record on the page. Its name is a model's, so it is encoded. */
export const anchorOf = (id: string) =>
  `c-${id.replace(/[^\w.]/g, (character) => `-${character.charCodeAt(0)}-`).replace('-47-', '-')}`;

export const linkTo = (id: string) => html`<a href="#${anchorOf(id)}">${id}</a>`;

export function scoreOf({ score, status }: Pick<VerifierRecord, 'score' | 'status'>): string {
  return score === undefined ? status : formatScore(score);
}

/** Where room is short. */
export const shortScore = (score: number) => formatScore(Number(score.toPrecision(5)));

export const inUtc = (isoTime: string) => `${isoTime.slice(0, 16).replace('T', ' ')} UTC`;

/** A gain, with its interval if it has one. */
export function change(gain: Gain | undefined): Content {
  return gain && badge({ tone: isShown(gain) ? 'good' : gain.size < 0 ? 'bad' : 'plain', word: describeSize(gain) });
}

/** A heading that starts with `>` is for a column of numbers. A wide table scrolls by itself, never the page. */
export function table(head: (string | Html)[], rows: Content[][], kind = ''): Html {
  const isNumber = head.map((title) => typeof title === 'string' && title.startsWith('>'));
  const cell = (content: Content, column: number) =>
    isNumber[column] ? html`<td class="number">${content}</td>` : html`<td>${content}</td>`;
  const titles = head.map((title, column) =>
    isNumber[column] ? html`<th class="number">${String(title).slice(1)}</th>` : html`<th>${title}</th>`,
  );
  return html`<div class="scroll"><table class="${kind}">
    <thead><tr>${titles}</tr></thead><tbody>${rows.map((row) => html`<tr>${row.map(cell)}</tr>`)}</tbody>
  </table></div>`;
}

/** Terms with their values. A term without one is left out. */
export function facts(entries: Record<string, Content>): Html {
  const given = Object.entries(entries).filter(([, value]) => (Array.isArray(value) ? value.length > 0 : value));
  return html`<dl>${given.map(([term, value]) => html`<dt>${term}</dt><dd>${value}</dd>`)}</dl>`;
}

export function fold(summary: Content, body: Content, { open = false, kind = 'more' } = {}): Html {
  return html`<details class="${kind}"${open && ' open'}><summary>${summary}</summary><div>${body}</div></details>`;
}

const GROUP = 25;

/** The latest items as they are, and earlier ones folded in groups, which a browser does not lay out until asked. */
export function latestFirst<T extends { round: number }>(items: T[], show: (item: T) => Content): Content {
  const latest = items.toReversed();
  return Array.from({ length: Math.ceil(latest.length / GROUP) }, (_, index) => {
    const group = latest.slice(index * GROUP, (index + 1) * GROUP);
    const title = `Rounds ${group.at(-1)?.round} to ${group[0]?.round}`;
    return index === 0 ? group.map(show) : fold(title, group.map(show), { kind: 'group' });
  });
}
