import * as Plot from '@observablehq/plot';
import { parseHTML } from 'linkedom';
import { Html } from './html.js';
import type { Tone } from './parts.js';

export const TONES: Tone[] = ['plain', 'bad', 'warn', 'good'];

/** Drawn here and not in the browser, so that the page needs no script. Colours come from the page's classes. */
export function draw(options: Plot.PlotOptions): Html {
  const svg = Plot.plot({ ...options, document: parseHTML('<html></html>').document });
  // The page's policy allows one style sheet.
  svg.querySelector('style')?.remove();
  return new Html(svg.outerHTML.replace(/ (?:transform|d|[cxy][xy12]?)="[^"<>]*"/g, shorten));
}

/** A tenth of a pixel is enough, and halves the size of a chart. */
function shorten(attribute: string): string {
  return attribute.replace(/(\.\d)\d+/g, '$1');
}
