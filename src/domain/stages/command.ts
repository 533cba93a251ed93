import { z } from 'zod';
import { defineKind, direction, globs, heldOutFolder, runFields, shellCommand } from './kind.js';

export const command = defineKind(
  z.strictObject({
    kind: z.literal('command'),
    run: shellCommand.describe('The judge. Exit 0 passes.'),
    direction: direction.optional().describe('Needed for a score.'),
    target: z.number().optional().describe('The goal is accepted at this score or better.'),
    metric: z.string().min(1).optional().describe('A regular expression that captures the score, and any time unit.'),
    combine: z.enum(['sum', 'mean', 'geomean', 'median', 'min', 'max', 'first', 'last']).optional(),
    produce: shellCommand.optional().describe("Runs the candidate's code first, once and untimed."),
    outputs: globs.optional().describe("The files of `produce` that the judge gets, on top of the base commit's."),
    heldOut: heldOutFolder.optional(),
    ...runFields,
  }),
  (stage) => ({
    label: stage.run,
    judge: 'code',
    assurance: 'executable',
    objective: stage.direction && { direction: stage.direction, target: stage.target },
    judgeCommands: [stage.run],
    workCommands: stage.produce ? [stage.produce] : [],
  }),
);
