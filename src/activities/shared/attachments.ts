import type { Role } from '../../domain/spec/config.js';

export const MAX_HANDED_BYTES = 48_000;

/** How much of a model's window one result or attachment may take, in bytes. */
export function portionBytes({ model }: Role, mostBytes: number): number {
  return Math.min(mostBytes, Math.floor(model.contextTokens / 3));
}

export function joined(sections: (string | false | undefined)[]): string {
  return sections.filter(Boolean).join('\n\n');
}
