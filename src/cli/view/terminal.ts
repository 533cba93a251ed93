import { styleText } from 'node:util';
import { stripEscapeCodes } from '../../platform/system/escape-codes.js';

/** Text that cannot move the cursor, restyle or reorder what is on a terminal. Line breaks and tabs stay. */
export function printable(text: string): string {
  return stripEscapeCodes(text).replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu, '');
}

export type Style = 'bold' | 'dim' | 'green' | 'red' | 'yellow' | 'cyan';

/** Views are made of these. Only `render` adds escape codes, so no text can bring its own. */
export type Span = string | { text: string; style: Style };
export type Line = Span | Span[];

export const styled = (style: Style, text: string): Span => ({ text, style });

export function isTerminal(stream: NodeJS.WriteStream): boolean {
  return Boolean(stream.isTTY) && process.env.TERM !== 'dumb';
}

const textOf = (span: Span) => (typeof span === 'string' ? span : span.text);

/** Lines longer than `width` are cut. */
export function render(lines: Line[], stream: NodeJS.WriteStream, width = 0): string {
  const colour = isTerminal(stream) && !process.env.NO_COLOR;
  const renderLine = (line: Line) => {
    let room = width || Number.POSITIVE_INFINITY;
    const paint = (span: Span) => {
      const text = printable(textOf(span)).slice(0, room);
      room -= text.length;
      return colour && typeof span !== 'string' ? styleText(span.style, text, { validateStream: false }) : text;
    };
    return [line].flat().map(paint).join('').trimEnd();
  };
  return lines.map(renderLine).join('\n');
}

let json: 'unwanted' | 'owed' | 'printed' = 'unwanted';

/** From now on, standard output holds one JSON document and nothing else. */
export function reserveOutputForJson(): void {
  json = 'owed';
}

export const owesJson = () => json === 'owed';

/** Where lines for a person go. */
export function screen(): NodeJS.WriteStream {
  return json === 'unwanted' ? process.stdout : process.stderr;
}

export function print(lines: Line[], stream = screen()): void {
  if (lines.length > 0) stream.write(`${render(lines, stream)}\n`);
}

/** The one document of `--json`. JSON itself leaves some control characters as they are. */
export function printJson(value: unknown): void {
  json = 'printed';
  const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  process.stdout.write(`${JSON.stringify(value, null, 2).replace(/[\x7f-\x9f\p{Bidi_Control}]/gu, escaped)}\n`);
}

/** Rows with their columns aligned. A column with nothing in it takes no room. */
export function table(rows: Span[][]): Line[] {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, textOf(cell).length);
  }
  const padded = (cell: Span, width = 0) => (width > 0 ? [cell, ' '.repeat(width - textOf(cell).length + 2)] : []);
  return rows.map((row) => row.flatMap((cell, column) => padded(cell, widths[column])));
}
