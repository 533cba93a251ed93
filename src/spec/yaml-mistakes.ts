/** YAML that parses, but not as what its author meant. */
import { type Document, isPair, isScalar, type Node, type Pair, type Scalar, visit } from 'yaml';

export const MAX_ALIASES = 100;
export const QUOTE = 'Put a value in quotes if it holds ": " or " #", or starts with one of * ! & @ % ` { [.';
export const CURLY_QUOTES = 'These quotes are curly, as word processors make them. Type straight ones.';

/** Keys whose values are sentences for a reader, where line breaks and punctuation do no harm. */
const PROSE_KEYS = new Set<unknown>(['goal', 'rubric', 'ask']);

interface YamlMistake {
  offset: number;
  message: string;
}

export function firstMistake(document: Document, text: string): YamlMistake | undefined {
  let mistake: YamlMistake | undefined;
  const found = (node: Node, message: string | undefined) => {
    if (message === undefined) return undefined;
    mistake = { offset: node.range?.[0] ?? 0, message };
    return visit.BREAK;
  };
  let aliases = 0;
  const anchors = new Set<string | undefined>();
  visit(document, {
    Seq: (_, { anchor }) => void anchors.add(anchor),
    Map(_, { anchor, items }) {
      anchors.add(anchor);
      const keys = new Set<unknown>();
      for (const key of items.map(({ key }) => key).filter(isScalar)) {
        if (keys.has(key.value)) return found(key, 'This key is given twice. Remove one of the two.');
        keys.add(key.value);
      }
      return undefined;
    },
    Scalar(side, node, path) {
      anchors.add(node.anchor);
      const parent = path.at(-1);
      return found(node, slipIn(node, side === 'value' && isPair(parent) ? parent : undefined, text));
    },
    Alias(_, node) {
      if (!anchors.has(node.source)) return found(node, `*${node.source} is read as an alias. ${QUOTE}`);
      return found(
        node,
        ++aliases > MAX_ALIASES ? `A spec has at most ${MAX_ALIASES} aliases. Write some out.` : undefined,
      );
    },
  });
  return mistake;
}

/** `pair` is the one whose value this is, if it is neither a key nor an item of a list. */
function slipIn({ tag, type, range, comment }: Scalar, pair: Pair | undefined, text: string): string | undefined {
  if (tag === '!') return 'YAML drops the "!" before this. Put the whole value in quotes.';
  if (type !== 'PLAIN' || !range) return undefined;
  const written = text.slice(range[0], range[1]);
  const key = isScalar(pair?.key) ? pair.key : undefined;
  if (PROSE_KEYS.has(key?.value)) {
    const isCut = /^\S/.test(comment ?? '') && /^ +#/.test(text.slice(range[1], range[2]));
    return isCut ? 'The text would end early, because " #" starts a comment. Put it in quotes.' : undefined;
  }
  if (/^[“”„‘’]/.test(written)) return CURLY_QUOTES;
  if (/^[–—•]/.test(written)) return 'An item of a list starts with a plain hyphen and a space.';
  const startsBelowKey = key?.range && text.slice(key.range[1], range[0]).includes('\n');
  if (!startsBelowKey || !written.includes('\n')) return undefined;
  return 'YAML would join these lines into one. For a list, start each with "- ". For one long value, put ">" after the key.';
}
