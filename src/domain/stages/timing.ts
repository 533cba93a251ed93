import { z } from 'zod';
import { defineKind, runFields } from './kind.js';

export const timing = defineKind(z.strictObject({ kind: z.literal('timing'), ...runFields }), () => ({
  label: 'timing',
  judge: 'code',
  assurance: 'executable',
}));
