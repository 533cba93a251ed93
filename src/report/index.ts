import { createHash } from 'node:crypto';
import type { Status } from '../domain/control/status.js';
import { cases } from './cases.js';
import { cost } from './cost.js';
import { type ReportSources, readReportData } from './data.js';
import { files } from './files.js';
import { finalCheck } from './final-check.js';
import { header } from './header.js';
import { Html, html } from './html.js';
import { lineageChart } from './lineage-chart.js';
import { inUtc } from './parts.js';
import { progress } from './progress.js';
import { promotions } from './promotions.js';
import { rounds } from './rounds.js';
import { rules } from './rules.js';
import { STYLE } from './style.js';

const SECTIONS = [progress, finalCheck, lineageChart, files, promotions, cases, rules, cost, rounds];

/** No script runs and nothing is fetched, even if some text were to get past the escaping. */
const POLICY = `default-src 'none'; style-src 'sha256-${createHash('sha256').update(STYLE).digest('base64')}'; base-uri 'none'; form-action 'none'`;

/** The episode as one HTML page that needs no other file. */
export async function renderReport(status: Status, sources: ReportSources): Promise<string> {
  const report = await readReportData(status, sources);
  const sections = SECTIONS.flatMap((section) => section(report) ?? []).map((section) => ({
    ...section,
    id: section.title.toLowerCase().replace(' ', '-'),
  }));
  return html`<!doctype html>
    <html lang="en">
    <head>
      <meta charset="utf-8">
      <meta http-equiv="Content-Security-Policy" content="${POLICY}">
      <meta name="viewport" content="width=device-width, initial-scale=1">
      <meta name="referrer" content="no-referrer">
      <title>${status.id} · Pawl</title>
      <style>${new Html(STYLE)}</style>
    </head>
    <body>
      ${header(report)}
      <nav>${sections.map(({ id, title }) => html`<a href="#${id}">${title}</a>`)}</nav>
      <main>${sections.map(
        ({ id, title, note, body }) =>
          html`<section id="${id}"><hgroup><h2>${title}</h2><p>${note}</p></hgroup>${body}</section>`,
      )}</main>
      <footer>As of ${inUtc(status.updatedAt)}. <code>pawl audit ${status.id}</code> exports the whole log.</footer>
    </body>
    </html>
  `.markup;
}
