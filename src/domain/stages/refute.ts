import { z } from 'zod';
import { defineKind, runFields } from './kind.js';

export const refute = defineKind(z.strictObject({ kind: z.literal('refute'), ...runFields }), () => ({
  label: 'refute',
  judge: 'code',
  assurance: 'executable',
}));
