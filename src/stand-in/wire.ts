import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Usage } from '../domain/budget/money.js';
import type { Block } from './body.js';
import type { ResponseMessage } from './message.js';
import type { ApiError, ScriptedReply } from './replies.js';

const ERROR_TYPES: Record<number, string> = {
  400: 'invalid_request_error',
  401: 'authentication_error',
  402: 'billing_error',
  403: 'permission_error',
  404: 'not_found_error',
  413: 'request_too_large',
  429: 'rate_limit_error',
  504: 'timeout_error',
  529: 'overloaded_error',
};

export function sendJson(response: ServerResponse, value: unknown, status = 200, headers = {}): void {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(value));
}

export function sendError(response: ServerResponse, error: ApiError): void {
  sendJson(response, errorBody(error), error.status, error.headers);
}

export function sendMessage(response: ServerResponse, message: ResponseMessage): void {
  sendJson(response, {
    ...envelope(message),
    content: message.content,
    stop_reason: message.stop,
    usage: totals(message),
  });
}

export async function streamMessage(
  response: ServerResponse,
  message: ResponseMessage,
  { silenceMs, streamFault, error }: ScriptedReply,
  signal: AbortSignal,
): Promise<void> {
  const opening = { ...envelope(message), usage: wireUsage({ ...message.usage, outputTokens: 0 }) };
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  response.write(event('message_start', { message: opening }) + event('ping'));
  if (silenceMs) await sleep(silenceMs, undefined, { signal });

  const cutAt = streamFault || message.stop === 'max_tokens' ? message.content.length - 1 : undefined;
  const events = message.content.flatMap((block, index) => blockEvents(block, index, index === cutAt));
  if (!streamFault) {
    const delta = { stop_reason: message.stop, stop_sequence: null };
    response.end(events.join('') + event('message_delta', { delta, usage: totals(message) }) + event('message_stop'));
    return;
  }
  const unfinished = events.slice(0, -1).join('');
  if (streamFault === 'mid-stream') response.end(unfinished + event('error', errorBody(error ?? { status: 529 })));
  if (streamFault === 'early-end') response.end(unfinished);
  if (streamFault === 'reset') response.write(unfinished, () => response.destroy());
  if (streamFault === 'hang') response.write(unfinished);
}

function blockEvents(block: Block, index: number, cut: boolean): string[] {
  const shown = (text = '') => (cut ? text.slice(0, Math.ceil(text.length * 0.75)) : text);
  const around = (start: object, ...deltas: object[]) => [
    event('content_block_start', { index, content_block: { ...block, ...start } }),
    ...deltas.map((delta) => event('content_block_delta', { index, delta })),
    event('content_block_stop', { index }),
  ];
  if (block.type === 'tool_use') {
    return around({ input: {} }, { type: 'input_json_delta', partial_json: shown(JSON.stringify(block.input)) });
  }
  if (block.type === 'thinking') {
    const signature = cut ? [] : [{ type: 'signature_delta', signature: block.signature }];
    return around(
      { thinking: '', signature: '' },
      { type: 'thinking_delta', thinking: shown(block.thinking) },
      ...signature,
    );
  }
  return around({ text: '' }, { type: 'text_delta', text: shown(block.text) });
}

function event(type: string, fields: object = {}): string {
  return `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;
}

function errorBody({ status, type = ERROR_TYPES[status] ?? 'api_error', message = type, code }: ApiError) {
  return { type: 'error', error: { type, message, details: code && { error_code: code } } };
}

function envelope({ id, model }: ResponseMessage) {
  return { id, type: 'message', role: 'assistant', model, content: [], stop_reason: null, stop_sequence: null };
}

function totals({ usage, compaction }: ResponseMessage) {
  const iterations = compaction && [
    { type: 'compaction', ...wireUsage(compaction) },
    { type: 'message', ...wireUsage(usage) },
  ];
  return { ...wireUsage(usage), iterations };
}

function wireUsage(usage: Usage) {
  return {
    input_tokens: usage.inputTokens,
    output_tokens: usage.outputTokens,
    cache_read_input_tokens: usage.cacheReadTokens,
    cache_creation_input_tokens: usage.cacheWriteTokens,
    cache_creation: {
      ephemeral_5m_input_tokens: usage.cacheWriteTokens - usage.cacheWriteHourTokens,
      ephemeral_1h_input_tokens: usage.cacheWriteHourTokens,
    },
  };
}
