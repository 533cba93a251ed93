import { z } from 'zod';
import { overwrite, readAll, withFile } from './bounds.js';
import { defineTool, Mistake } from './tool.js';

const MAX_COUNTED = 100;

const withCrlf = (text: string) => text.replace(/\r?\n/g, '\r\n');

function placesOf(content: Buffer, text: string): number[] {
  const places: number[] = [];
  for (let at = content.indexOf(text); at !== -1 && places.length <= MAX_COUNTED; at = content.indexOf(text, at + 1)) {
    places.push(at);
  }
  return places;
}

/** Works on bytes, so that all outside the match stays as it was, whatever its encoding and line endings. */
export function replaceOnce(content: Buffer, old: string, replacement: string): Buffer {
  const found = content.includes(old) ? old : withCrlf(old);
  const [at, ...others] = placesOf(content, found);
  if (at === undefined) throw new Mistake('`old` was not found; read the file and copy the text exactly.');
  const count = others.length < MAX_COUNTED ? others.length + 1 : `more than ${MAX_COUNTED}`;
  if (others.length > 0) throw new Mistake(`Matched ${count} places; include more surrounding lines.`);
  const lineEnd = content.indexOf('\n', at);
  const isCrlf = content[(lineEnd === -1 ? content.lastIndexOf('\n') : lineEnd) - 1] === 0x0d;
  const start = isCrlf && found.startsWith('\n') ? at - 1 : at;
  const inserted = Buffer.from(isCrlf ? withCrlf(replacement) : replacement);
  return Buffer.concat([content.subarray(0, start), inserted, content.subarray(at + Buffer.byteLength(found))]);
}

export const edit = defineTool({
  place: 'copy',
  mutates: true,
  description: 'Replace the one exact match of `old` in a file.',
  input: z.object({ path: z.string(), old: z.string().min(1), new: z.string() }),
  label: ({ path }) => `edit ${path}`,
  async run(input, { copy }) {
    await withFile(copy, input.path, 'change', async (file, sizeBytes) =>
      overwrite(file, replaceOnce(await readAll(file, sizeBytes, input.path), input.old, input.new)),
    );
    return { text: `Edited ${input.path}.` };
  },
});
