import { z } from 'zod';
import { plural } from '../../common/text.js';
import { defineKind, globs } from './kind.js';

export const review = defineKind(
  z.strictObject({
    kind: z.literal('review'),
    rubric: z.string().trim().min(1).max(8000).describe('What the graders look for, and what each score means.'),
    artifacts: globs.optional().describe('The files to grade. Default: the change since the base commit.'),
    graders: z.int().min(1).max(9).default(3).describe('How many, each in a fresh context.'),
    scale: z.number().positive().default(10).describe('The highest score. The lowest is 0.'),
    allOrNothing: z.boolean().default(false).describe('Full marks from every grader passes; anything else is 0.'),
    margin: z.number().nonnegative().optional().describe('A lead this small is a tie. Default: a tenth of `scale`.'),
    target: z.number().optional().describe('Default: `scale`.'),
  }),
  (stage) => ({
    label: `review by ${plural(stage.graders, 'grader')}`,
    brief: `${plural(stage.graders, 'independent grade')} from 0 to ${stage.scale}, by a rubric; ${stage.allOrNothing ? 'anything short of full marks from all fails' : 'the median counts'}`,
    panel: { graders: stage.graders, scale: stage.scale, allOrNothing: stage.allOrNothing },
    question: { text: stage.rubric, artifacts: stage.artifacts },
    assurance: 'review',
    objective: { direction: 'maximize', target: stage.target ?? stage.scale, margin: stage.margin ?? stage.scale / 10 },
    noisy: false,
  }),
  'graders',
);
