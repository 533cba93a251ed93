import { z } from 'zod';
import { defineKind, runFields } from './kind.js';

export const findings = defineKind(z.strictObject({ kind: z.literal('findings'), ...runFields }), () => ({
  label: 'findings',
  judge: 'code',
  assurance: 'executable',
}));
