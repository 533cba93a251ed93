import { z } from 'zod';
import { defineKind, direction } from './kind.js';

export const human = defineKind(
  z.strictObject({
    kind: z.literal('human'),
    ask: z.string().trim().min(1).max(1000).default('Does this change meet the goal?').describe('What to look at.'),
    direction: direction.optional().describe("Set it to make the person's score the record's score."),
    target: z.number().optional(),
  }),
  (stage) => ({
    label: 'a person',
    question: { text: stage.ask },
    assurance: 'human',
    objective: stage.direction && { direction: stage.direction, target: stage.target },
    noisy: false,
  }),
  'person',
);
