import type { ContentBlock, ContentBlockParam, Message, StopReason } from '@anthropic-ai/sdk/resources/messages';
import type { ModelReply, Stop } from './call.js';

const STOPS: Record<StopReason, Stop> = {
  end_turn: 'done',
  stop_sequence: 'done',
  tool_use: 'done',
  max_tokens: 'cut-off',
  schema_enforcement_failed: 'cut-off',
  pause_turn: 'paused',
  refusal: 'refused',
  model_context_window_exceeded: 'overflow',
};

export function readReply(message: Pick<Message, 'content' | 'stop_reason'>): ModelReply {
  // A reason that Pawl does not know gives no assurance that the reply is whole.
  const stop = STOPS[message.stop_reason ?? 'end_turn'] ?? 'cut-off';
  // The SDK turns cut-off JSON into an object that looks valid, so only a finished reply keeps its tool calls.
  const content = message.content.flatMap(toParam).filter(({ type }) => type !== 'tool_use' || stop === 'done');
  // Servers differ on the reason that they give with tool calls. The calls themselves decide.
  if (content.some(({ type }) => type === 'tool_use')) return { kind: 'reply', content, stop: 'tool-use' };
  // The API takes back neither an empty turn nor one that ends in thinking.
  if (content.at(-1)?.type !== 'text') content.push({ type: 'text', text: '(no reply)' });
  return { kind: 'reply', content, stop };
}

function toParam(block: ContentBlock): ContentBlockParam[] {
  switch (block.type) {
    case 'text':
      return block.text.trim() ? [{ type: 'text', text: block.text }] : [];
    case 'thinking':
      return block.signature ? [{ type: 'thinking', thinking: block.thinking, signature: block.signature }] : [];
    case 'redacted_thinking':
      return [{ type: 'redacted_thinking', data: block.data }];
    case 'tool_use':
      return [{ type: 'tool_use', id: block.id, name: block.name, input: isObject(block.input) ? block.input : {} }];
    default:
      // The other kinds come from server tools, and Pawl asks for none.
      return [];
  }
}

function isObject(value: unknown): boolean {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
