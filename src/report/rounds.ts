import { formatDuration } from '../domain/common/duration.js';
import { clip, formatUsd, oneLine } from '../domain/common/text.js';
import type { Status } from '../domain/control/status.js';
import type { RoundArchive } from '../domain/memory/archive.js';
import { type ReportData, type ReportedCandidate, wasPromoted } from './data.js';
import { type Content, html } from './html.js';
import { anchorOf, badge, facts, fateOf, fold, latestFirst, linkTo, type ReportSection, scoreOf } from './parts.js';
import { candidateDetails } from './record.js';

function heading(round: number, summary: string, candidates: Parameters<typeof fateOf>[0][], cost = ''): Content {
  const dots = candidates.map((candidate) => html`<i class="${fateOf(candidate).tone}"></i>`);
  return html`<b>Round ${round}</b><span class="gist">${oneLine(summary, 160)}</span><span class="aside">${dots} ${cost}</span>`;
}

function entry(candidate: ReportedCandidate): Content {
  const { id, record } = candidate;
  const result = html`${badge(fateOf(candidate))} ${record.score !== undefined && scoreOf(record)}`;
  if (wasPromoted(candidate) && id !== 'base')
    return html`<div class="candidate"><h3>${linkTo(id)} ${result}</h3></div>`;
  return html`<div class="candidate" id="${anchorOf(id)}"><h3>${id} ${result}</h3>${candidateDetails(candidate)}</div>`;
}

function inProgress({ current }: Status): Content {
  if (!current) return undefined;
  const body = [
    facts(Object.fromEntries(current.agents.map(({ name, doing }) => [name, doing]))),
    current.candidates.map(
      (line) =>
        html`<div class="candidate"><h3>${line.id} ${badge(fateOf(line))} ${scoreOf(line)}</h3><p>${line.summary}</p></div>`,
    ),
  ];
  return fold(heading(current.round, 'In progress', current.candidates), body, { open: true, kind: 'row' });
}

export function rounds(report: ReportData): ReportSection | undefined {
  const { status } = report;
  if (report.rounds.length === 0 && !status.current) return undefined;
  const byId = new Map(report.candidates.map((candidate) => [candidate.id, candidate]));
  const list = (texts: string[]) => texts.map((text) => html`<p>${clip(text, 600)}</p>`);
  const show = ({ round, grace, summary, versions, spend, durationMs, messages, ...told }: RoundArchive) => {
    const candidates = versions.flatMap(({ id }) => byId.get(id) ?? []);
    const cost = `${formatDuration(durationMs)} · ${formatUsd(spend.usd)}`;
    const words = facts({
      'You said': list(messages.map(({ text }) => text)),
      Summary: round > 0 && clip(summary, 2000),
      Hypotheses: list(told.hypotheses),
      Failures: list(told.failures),
      Next: list(told.next),
    });
    const title = heading(round, `${grace ? 'Grace round. ' : ''}${summary}`, candidates, cost);
    return fold(title, [words, candidates.map(entry)], { open: status.rounds === 0, kind: 'row' });
  };
  return {
    title: 'Rounds',
    note: "Summaries are the orchestrator's own words. Records are the verifier's.",
    body: html`<div class="card rows">${inProgress(status)}${latestFirst(report.rounds, show)}</div>`,
  };
}
