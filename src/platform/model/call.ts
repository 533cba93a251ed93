import type { ContentBlockParam, MessageParam } from '@anthropic-ai/sdk/resources/messages';
import type { Usage } from '../../domain/budget/money.js';
import type { FrozenModel, ToolDefinition } from '../../domain/spec/config.js';
import type { ModelChoice, Spec } from '../../domain/spec/spec.js';

export interface ModelCall {
  model: FrozenModel;
  system: string;
  tools: ToolDefinition[];
  /** Without cache breakpoints. Only ever append to it: a thinking block is bound to all that came before. */
  messages: MessageParam[];
  /** Lowered to the model's own limit. */
  maxTokens: number;
  cacheTtl: '5m' | '1h';
  /** Who asks, such as `ID/round-3/builder-2`. With `role`, it goes into headers for a gateway's logs. */
  agent: string;
  role: string;
}

export type Stop = 'done' | 'tool-use' | 'cut-off' | 'paused' | 'refused' | 'overflow';

export interface ModelReply {
  kind: 'reply';
  /** Never empty, and safe to send back. It holds tool calls if and only if `stop` is `tool-use`. */
  content: ContentBlockParam[];
  stop: Stop;
}

export type ModelFailure =
  /** A rate limit, an overload, an outage, a revoked key or a spend limit: the same request may succeed later. */
  | { kind: 'wait'; reason: string; retryAfterMs?: number }
  /** The conversation does not fit the context window. */
  | { kind: 'overflow' }
  /** This request can never succeed. */
  | { kind: 'rejected'; reason: string }
  | { kind: 'aborted' };

/** `usage` is what the server reported, with a conservative estimate for whatever it had no chance to report. */
export type CallResult = { usage: Usage } & (ModelReply | ModelFailure);

export interface Models {
  /** Throws `BadInput` for a missing or refused key, an unknown model or provider, or a model without a price. */
  freeze(choice: ModelChoice, prices: Spec['prices']): Promise<FrozenModel>;
  /** One attempt. Whatever the server or the network does comes back as an outcome. */
  call(call: ModelCall, signal?: AbortSignal): Promise<CallResult>;
}
