import { closest, distance } from 'fastest-levenshtein';
import { BadInput } from '../domain/common/errors.js';
import { oneLine } from '../domain/common/text.js';

/** Keys and list indices from the top of a spec down to one value. */
export type FieldPath = readonly PropertyKey[];

export interface Fault {
  place: FieldPath;
  /** The cause and the fix, in whole sentences. */
  message: string;
}

const MAX_LISTED = 20;

export class SpecError extends BadInput {
  constructor(
    readonly faults: readonly Fault[],
    source = 'The spec',
    lineOf: (place: FieldPath) => number | undefined = () => undefined,
  ) {
    const lines = faults.slice(0, MAX_LISTED).map(({ place, message }) => {
      const line = lineOf(place);
      const where = `${formatPlace(place)}${line ? ` (line ${line})` : ''}`;
      return `  ${oneLine(where ? `${where}: ${message}` : message, 600)}`;
    });
    if (faults.length > MAX_LISTED) lines.push(`  And ${faults.length - MAX_LISTED} more.`);
    super([`${source} is not valid:`, ...lines].join('\n'));
  }
}

/** Like `verifier[1].target`. */
function formatPlace(place: FieldPath): string {
  return place
    .map((step) => (typeof step === 'number' ? `[${step}]` : `.${oneLine(String(step), 60)}`))
    .join('')
    .replace(/^\./, '');
}

/** The choice that `word` is most likely a typo of, if any is near enough. */
export function nearest(word: string, choices: readonly string[]): string | undefined {
  if (choices.length === 0) return undefined;
  const plain = (text: string) =>
    text
      .slice(0, 100)
      .toLowerCase()
      .replace(/[\s_-]/g, '');
  const typed = plain(word);
  const known = choices.map(plain);
  const best = closest(typed, known);
  if (distance(typed, best) <= Math.min(3, Math.ceil(best.length / 3))) return choices[known.indexOf(best)];
  return choices.find((choice) => typed.length > 2 && plain(choice).startsWith(typed));
}

/** The fix for a `word` that is none of `choices`. */
export function suggest(word: string, choices: readonly string[]): string {
  const guess = nearest(word, choices);
  return guess === undefined ? `Use one of: ${choices.join(', ')}.` : `Did you mean "${guess}"?`;
}
