import { createHash } from 'node:crypto';
import { type Block, type Body, blocksOf, type CacheControl, countTokens, render } from './body.js';

/** How many blocks, its own included, a breakpoint searches for an earlier cache entry. */
const LOOKBACK_BLOCKS = 20;

/** The prompt up to the end of one block. */
export interface Prefix {
  /** Present where a breakpoint can see it. Hashing at every block would slow a long conversation down. */
  hash?: string;
  tokens: number;
  inMessages: boolean;
  breakpoint?: CacheControl;
}

/** A request as the model gets it: tools, system prompt and messages in one sequence, whatever their JSON looked like. */
export interface Prompt {
  prefixes: Prefix[];
  tokens: number;
  hash: string;
  /** The hash of all that precedes each assistant turn, by its index in `messages`. */
  before: Map<number, string>;
}

interface Piece {
  label: string;
  text: string;
  breakpoint?: CacheControl | null;
  /** Its message's index, if it is in one. */
  turn?: number;
}

export function readPrompt(body: Body): Prompt {
  const pieces = piecesOf(body);
  const last = pieces.at(-1);
  if (last && body.cache_control) last.breakpoint = body.cache_control;
  const breakpoints = pieces.flatMap(({ breakpoint }, at) => (breakpoint ? [at] : []));

  const running = createHash('sha1');
  const hashSoFar = () => running.copy().digest('base64');
  const before = new Map<number, string>();
  let tokens = 0;
  const prefixes = pieces.map(({ label, text, breakpoint, turn }, at): Prefix => {
    const inMessages = turn !== undefined;
    if (inMessages && body.messages[turn]?.role === 'assistant' && !before.has(turn)) before.set(turn, hashSoFar());
    running.update(`${label} ${text.length} ${text}`);
    tokens += countTokens(text);
    const seen = breakpoints.some((mark) => at <= mark && at > mark - LOOKBACK_BLOCKS);
    return { hash: seen ? hashSoFar() : undefined, tokens, inMessages, breakpoint: breakpoint ?? undefined };
  });
  return { prefixes, tokens, hash: hashSoFar(), before };
}

/** Binds a thinking block to its own text and to the prompt that it answered. */
export function sign(promptHash: string, thinking: string): string {
  return createHash('sha1').update(promptHash).update(thinking).digest('base64');
}

function piecesOf({ tools = [], system, messages }: Body): Piece[] {
  const pieces = tools.map(
    ({ cache_control, ...tool }): Piece => ({ label: 'tool', text: JSON.stringify(tool), breakpoint: cache_control }),
  );
  const add = (role: string, block: Block, turn?: number) => {
    const label = `${role} ${block.type} ${block.id ?? block.tool_use_id ?? block.signature} ${block.is_error === true}`;
    pieces.push({ label, text: render(block), breakpoint: block.cache_control, turn });
  };
  // The Claude Agent SDK passes a header as a system block. Counting it as prompt could spoil that client's cache unfairly.
  for (const block of blocksOf(system))
    if (!block.text?.startsWith('x-anthropic-billing-header:')) add('system', block);
  for (const [turn, { role, content }] of messages.entries())
    for (const block of blocksOf(content)) add(role, block, turn);
  return pieces;
}
