import { describeScores, gainOf } from '../domain/verification/gain.js';
import type { Promotion, ReportData } from './data.js';
import { type Content, html } from './html.js';
import { anchorOf, badge, change, fateOf, fold, latestFirst, type ReportSection, scoreOf } from './parts.js';
import { candidateDetails } from './record.js';

const OPEN_LINES = 60;
const KINDS: Record<string, string> = { '+': 'added', '-': 'removed', '@': 'hunk' };

/** One file's part of a patch. Lines of a kind share an element, which keeps a long diff light. */
function fileDiff(patch: string): Content {
  const [title = '', ...lines] = patch.replace(/\n$/, '').split(/\r?\n/);
  const start = lines.findIndex((line) => line.startsWith('@@'));
  const header = start < 0 ? lines : lines.slice(0, start);
  const runs = [
    { kind: 'hunk', lines: header.filter((line) => !/^(index |--- |\+\+\+ |similarity |rename to )/.test(line)) },
  ];
  for (const line of lines.slice(header.length)) {
    const kind = KINDS[line.charAt(0)] ?? 'same';
    const run = runs.at(-1);
    if (run?.kind === kind) run.lines.push(line);
    else runs.push({ kind, lines: [line] });
  }
  const count = (kind: string) => runs.reduce((sum, run) => sum + (run.kind === kind ? run.lines.length : 0), 0);
  const renamed = header.find((line) => line.startsWith('rename to '))?.slice('rename to '.length);
  // The title is `a/PATH b/PATH`, and a path may hold spaces.
  const path = renamed ?? title.slice(Math.ceil(title.length / 2)).replace('b/', '');
  return fold(
    html`<code>${path}</code> <span class="good">+${count('added')}</span> <span class="bad">−${count('removed')}</span>`,
    html`<pre class="diff"><code>${runs.map((run) => html`<span class="${run.kind}">${run.lines.join('\n')}</span>`)}</code></pre>`,
    { open: lines.length <= OPEN_LINES, kind: 'file' },
  );
}

export function promotions({ promotions: all, status }: ReportData): ReportSection | undefined {
  if (all.length === 0) return undefined;
  const show = ({ candidate, commit, before, diff, isCut }: Promotion) => {
    const { id, record, rejected } = candidate;
    const gain = gainOf(record, before, status.setting?.objective);
    const scores = gain?.pairs
      ? html`<b>${describeScores(gain)}</b>`
      : html`${scoreOf(before)} → <b>${scoreOf(record)}</b>`;
    const summary = html`<b>${id}</b>${rejected !== undefined && badge(fateOf(candidate))}
      <span class="aside">${scores} ${change(gain)}</span>`;
    const hashes = { Commit: html`<code>${commit}</code>`, Verifier: html`<code>${record.verifier.id}</code>` };
    const cut =
      isCut && html`<small>This diff is cut short. <code>git show ${commit.slice(0, 10)}</code> has all of it.</small>`;
    const patches = diff.split(/(?<=^|\n)diff --git /).slice(1);
    const body = html`<div id="${anchorOf(id)}">${candidateDetails(candidate, hashes)}${patches.map(fileDiff)}${cut}</div>`;
    return fold(summary, body, { open: id === status.incumbent?.candidate, kind: 'row' });
  };
  return {
    title: 'Promotions',
    note: `Each is one commit on ${status.branch}, latest first.`,
    body: html`<div class="card rows">${latestFirst(all, show)}</div>`,
  };
}
