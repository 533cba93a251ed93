import { z } from 'zod';
import { oneLine } from '../domain/common/text.js';
import { defineTool, shortName } from './tool.js';

export const note = defineTool({
  place: 'memory',
  description: 'Save a working note that any agent can recall, in later rounds too.',
  input: z.object({ name: shortName, content: z.string().trim().min(1).max(100_000) }),
  label: ({ name }) => `note ${name}`,
  async run({ name, content }, memory) {
    const text = await memory.store(content);
    // Writing the same text again neither voids a certificate nor makes its author a stranger to it.
    const same = memory.notes.find((known) => known.text.blob === text.blob);
    const saved = { author: memory.agent, ...same, name, text, gist: oneLine(content, 100) };
    return { text: `Saved as note/${name}.`, notes: [saved] };
  },
});
