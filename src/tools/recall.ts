import { z } from 'zod';
import { fence } from '../domain/common/text.js';
import { page } from './read.js';
import { defineTool, Mistake } from './tool.js';

export const recall = defineTool({
  place: 'memory',
  description:
    'Read the archive by `ref`: r3 (an ended round), r3/AGENT (a report), r3/CANDIDATE (record and diff), note/NAME, notes, rules, messages. Or `search` it for words.',
  input: z.object({ ref: z.string().optional(), search: z.string().optional(), offset: z.int().min(0).optional() }),
  label: ({ ref, search }) => `recall ${ref ?? search ?? ''}`,
  async run({ ref, search, offset }, memory) {
    if (!ref && !search?.trim()) throw new Mistake('Give `ref` or `search`.');
    const text = ref ? await memory.read(ref.trim()) : (await memory.search(search ?? '')).join('\n');
    if (text === undefined) throw new Mistake(`The archive has no ${ref}; try \`search\`.`);
    const shown = page(text || 'Nothing.', offset || 1, Number.POSITIVE_INFINITY, memory.maxOutputBytes - 100);
    return { text: fence('archive', shown) };
  },
});
