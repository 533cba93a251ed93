import { z } from 'zod';
import { defineTool, lessonFields } from './tool.js';

export const remember = defineTool({
  place: 'memory',
  description: 'Keep a short, lasting rule for your role in later rounds. It is retired when its `paths` are gone.',
  input: z.object(lessonFields),
  label: ({ rule }) => `remember: ${rule}`,
  run: async (lesson, { role }) => ({ text: 'Remembered.', lessons: [{ ...lesson, role }] }),
});
