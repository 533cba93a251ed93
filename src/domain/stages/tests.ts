import { z } from 'zod';
import { defineKind, runFields } from './kind.js';

export const tests = defineKind(z.strictObject({ kind: z.literal('tests'), ...runFields }), () => ({
  label: 'tests',
  judge: 'code',
  assurance: 'executable',
}));
