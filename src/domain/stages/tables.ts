import { z } from 'zod';
import { defineKind, runFields } from './kind.js';

export const tables = defineKind(z.strictObject({ kind: z.literal('tables'), ...runFields }), () => ({
  label: 'tables',
  judge: 'code',
  assurance: 'executable',
}));
