import { z } from 'zod';
import { defineKind, runFields } from './kind.js';

export const lean = defineKind(z.strictObject({ kind: z.literal('lean'), ...runFields }), () => ({
  label: 'lean',
  judge: 'code',
  assurance: 'certificate',
}));
