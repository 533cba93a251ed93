/** What typing and pasting leave in a value, and would make it mean something else. */
import type { Fault, FieldPath } from './faults.js';

type TextRule = [pattern: RegExp, message: string];

const IN_ANY_TEXT: TextRule[] = [
  [/\bsk-ant-[\w-]{20}/, 'This holds an API key, which would be kept in the history. Set it on the worker instead.'],
  [/\0/, 'This holds a NUL character. Remove it.'],
];

const IN_COMMAND: TextRule[] = [
  [/\u00a0/, 'This holds a no-break space, at which a shell does not split words. Type a plain space.'],
  // Only before the first plain quote, comment or here-document, inside which they may be meant.
  [/^[^'"#<]*?(?<![^\s=])[“„‘]/, 'This holds curly quotes, which a shell takes for letters. Type straight ones.'],
  [/^[^'"#<]*? [–—]\w/, 'An option here starts with a long dash, as word processors make them. Type "-" or "--".'],
];

const ONE_OF_A_LIST: TextRule = [/^[^{]*, /, 'This is read as one item. Write a list, like [first, second].'];

const IN_GLOB: TextRule[] = [
  [/^!?(~?\/|\.\.\/)/, "This matches nothing. Write it from the repository's top folder, like `data/**`."],
  [/\\(\w|\*\*)/, 'This matches nothing. Separate folders with "/".'],
  [/[\u200b\u2060\ufeff]/, 'This holds an invisible character, so it matches nothing. Type it afresh.'],
  [/\* \S/, ONE_OF_A_LIST[1]],
  ONE_OF_A_LIST,
];

const IN_HOST: TextRule[] = [ONE_OF_A_LIST, [/\//, 'Give a host alone, like `example.com`, with no scheme or path.']];

const COMMAND_KEYS = ['setup', 'run', 'produce', 'ready', 'build', 'start', 'plant', 'control', 'oracle'];

/** By the key that a value, or the list that it is in, stands under. */
const RULES = new Map<unknown, TextRule[]>([
  ...COMMAND_KEYS.map((key) => [key, IN_COMMAND] as const),
  ['protect', IN_GLOB],
  ['editable', IN_GLOB],
  ['network', IN_HOST],
]);

export function* textFaults(value: unknown, place: FieldPath = []): Generator<Fault> {
  if (typeof value === 'object' && value !== null) {
    for (const [key, child] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
      yield* textFaults(child, [...place, key]);
    }
  }
  if (typeof value !== 'string') return;
  const rules = [...IN_ANY_TEXT, ...(RULES.get(place.findLast((step) => typeof step === 'string')) ?? [])];
  const broken = rules.find(([pattern]) => pattern.test(value));
  if (broken) yield { place, message: broken[1] };
}
