import { clip } from '../domain/common/text.js';
import type { ReportData } from './data.js';
import { html } from './html.js';
import { fold, type ReportSection } from './parts.js';

const MAX_PREVIEW_BYTES = 64 * 1024;

export function files({ files: handed }: ReportData): ReportSection | undefined {
  if (handed.length === 0) return undefined;
  const rows = handed.map(({ name, content }) => {
    // As bytes of no type, so that a browser saves the file and never runs it.
    const href = `data:application/octet-stream;base64,${content.toString('base64')}`;
    const summary = html`<b>${name}</b><span class="aside">${Math.ceil(content.length / 1024)} KiB · <a download="${name}" href="${href}">Save</a></span>`;
    return fold(summary, html`<pre class="prose">${clip(content.toString(), MAX_PREVIEW_BYTES)}</pre>`, {
      kind: 'row',
    });
  });
  return {
    title: 'Files',
    note: 'What the verifier handed over for the incumbent.',
    body: html`<div class="card rows">${rows}</div>`,
  };
}
