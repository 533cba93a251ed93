import { stripVTControlCharacters, styleText } from 'node:util';

/** Text that cannot move the cursor, restyle or reorder what is on a terminal. Line breaks and tabs stay. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu, '');
}

export type Style = 'bold' | 'dim' | 'green' | 'red' | 'yellow' | 'cyan';

/** Views are made of these. Only `render` adds escape codes, so no text can bring its own. */
export type Span = string | { text: string; style: Style };
export type Line = Span | Span[];

export const styled = (style: Style, text: string): Span => ({ text, style });

export function isTerminal(stream: NodeJS.WriteStream): boolean {
  return Boolean(stream.isTTY) && process.env.TERM !== 'dumb';
}

export function render(lines: Line[], stream: NodeJS.WriteStream): string {
  const colour = isTerminal(stream) && !process.env.NO_COLOR;
  const paint = (span: Span) => {
    if (typeof span === 'string') return printable(span);
    return colour ? styleText(span.style, printable(span.text), { validateStream: false }) : printable(span.text);
  };
  return lines.map((line) => [line].flat().map(paint).join('').trimEnd()).join('\n');
}

export function print(lines: Line[], stream: NodeJS.WriteStream = process.stdout): void {
  if (lines.length > 0) stream.write(`${render(lines, stream)}\n`);
}

/** The one document of `--json`. JSON itself leaves some control characters as they are. */
export function printJson(value: unknown): void {
  const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  process.stdout.write(`${JSON.stringify(value, null, 2).replace(/[\x7f-\x9f\p{Bidi_Control}]/gu, escaped)}\n`);
}

const textOf = (span: Span) => (typeof span === 'string' ? span : span.text);

/** Rows with their columns aligned. */
export function table(rows: Span[][], indent = ''): Line[] {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, textOf(cell).length);
  }
  const gap = (cell: Span, column: number) => ' '.repeat((widths[column] ?? 0) - textOf(cell).length + 2);
  return rows.map((row) => [indent, ...row.flatMap((cell, column) => [cell, gap(cell, column)])]);
}
