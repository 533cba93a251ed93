import { z } from 'zod';
import { defineKind, runFields } from './kind.js';

export const refute = defineKind(
  z.strictObject({
    kind: z.literal('refute'),
    claims: z.string().min(1).default('claims.txt').describe('The file in which a proof states its checkable claims.'),
    points: z.int().min(100).max(1_000_000).default(6000).describe('How many points to try for each claim.'),
    seed: z.int32().default(0).describe('Chooses the random points.'),
    solver: z.boolean().default(true).describe('Also ask Z3 for a counterexample.'),
    ...runFields,
  }),
  (stage) => ({
    label: `refute ${stage.claims}`,
    brief: `seeks counterexamples to the claims that the proof states in ${stage.claims}`,
    // The author picks the claims and a search can miss, so passing is never enough to accept a proof.
    assurance: 'self',
    noisy: false,
    workPaths: [stage.claims],
  }),
);
