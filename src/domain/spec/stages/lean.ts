import { z } from 'zod';
import { defineKind, runFields } from './kind.js';

const names = z.array(z.string().min(1).max(500)).max(200);

export const lean = defineKind(
  z.strictObject({
    kind: z.literal('lean'),
    file: z.string().endsWith('.lean').describe('States the theorems in the base commit. Candidates prove them in it.'),
    theorems: names.min(1).optional().describe('Default: those of `file` that rest on `sorry` in the base commit.'),
    axioms: names
      .default(['propext', 'Classical.choice', 'Quot.sound'])
      .describe('The axioms of the base commit that a proof may use.'),
    ...runFields,
  }),
  (stage) => ({
    label: `lean ${stage.file}`,
    brief:
      `prove ${stage.theorems?.join(', ') ?? 'every theorem'} in ${stage.file} as it is stated now, ` +
      'without sorry, new axioms or native_decide',
    assurance: 'certificate',
    noisy: false,
    workPaths: [stage.file],
  }),
);
