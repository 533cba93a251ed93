import { z } from 'zod';
import { defineTool, Mistake, prose } from './tool.js';

export const certify = defineTool({
  place: 'memory',
  description: "Certify that another agent's note is correct, after you have checked all of it.",
  input: z.object({ note: z.string(), reason: prose(1000) }),
  label: ({ note }) => `certify ${note}`,
  async run(input, { notes, agent }) {
    const note = notes.find(({ name }) => name === input.note.replace(/^note\//, ''));
    if (!note) throw new Mistake(`There is no note ${input.note}; recall "notes" lists them.`);
    if (note.author === agent) throw new Mistake('You wrote this note, so someone else must certify it.');
    if (note.certifiedBy) return { text: `${note.certifiedBy} has certified it already.` };
    return { text: 'Certified.', notes: [{ ...note, certifiedBy: agent }] };
  },
});
