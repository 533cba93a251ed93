import { z } from 'zod';

const UNIT_MS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 } as const;
const PART = /(\d+(?:\.\d+)?) ?(ms|s|m|h|d)/g;
const HINT = 'Write a duration with its unit, like 90s, 1h30m or 3d';
const MAX_DAYS = 365;

export function toMs(text: string): number {
  let total = 0;
  for (const [, amount, unit] of text.matchAll(PART)) total += Number(amount) * UNIT_MS[unit as keyof typeof UNIT_MS];
  return Math.round(total);
}

/** Stays text once parsed, so that a parsed spec is a valid spec. */
export const duration = z
  .string(HINT)
  .max(100, { error: HINT, abort: true })
  .regex(new RegExp(`^(?:${PART.source} ?)+$`), { error: HINT, abort: true })
  .refine((text) => toMs(text) <= MAX_DAYS * UNIT_MS.d, `A duration can be at most ${MAX_DAYS}d`);

export const positiveDuration = duration.refine((text) => !/^[0. a-z]+$/.test(text), 'Must be longer than zero');

/** The two largest units, such as `1h30m`. */
export function formatDuration(ms: number): string {
  if (ms < UNIT_MS.s) return ms < 1 ? '0s' : `${Math.floor(ms)}ms`;
  const units = (['d', 'h', 'm', 's'] as const).filter((unit) => ms >= UNIT_MS[unit]).slice(0, 2);
  let rest = ms;
  return units
    .map((unit) => {
      const count = Math.floor(rest / UNIT_MS[unit]);
      rest -= count * UNIT_MS[unit];
      return count > 0 ? `${count}${unit}` : '';
    })
    .join('');
}
