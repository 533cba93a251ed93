import type { BetaMessageDeltaUsage } from '@anthropic-ai/sdk/resources/beta/messages';
import type {
  MessageCreateParamsBase,
  MessageStreamEvent,
  Usage as ReportedUsage,
} from '@anthropic-ai/sdk/resources/messages';
import { NO_USAGE, promptTokens, type Usage } from '../../domain/budget/money.js';
import type { ModelCall } from './call.js';

// Both err towards more tokens: text has about four bytes a token, and frontier models write under 150 a second.
const BYTES_PER_TOKEN = 2.5;
const TOKENS_PER_SECOND = 250;

type Counts = { [Name in keyof ReportedUsage]?: ReportedUsage[Name] | null };

/** Follows one call's stream, so that it can say what the call cost wherever it ends. */
export class UsageMeter {
  readonly #startedMs = performance.now();
  #counts: Counts | undefined;
  /** Compaction is billed, but left out of the top-level counts. */
  #compactions: Counts[] = [];
  #outputIsFinal = false;
  #streamedBytes = 0;

  constructor(
    private readonly request: MessageCreateParamsBase,
    private readonly cacheTtl: ModelCall['cacheTtl'],
  ) {}

  get replyBegan(): boolean {
    return this.#counts !== undefined;
  }

  get elapsedMs(): number {
    return performance.now() - this.#startedMs;
  }

  see(event: MessageStreamEvent): void {
    if (event.type === 'message_start') this.#counts = { ...event.message.usage };
    if (event.type === 'content_block_delta') this.#streamedBytes += Buffer.byteLength(textOf(event.delta));
    if (event.type === 'message_delta') {
      const { iterations, ...totals } = event.usage as Partial<BetaMessageDeltaUsage>;
      const given = Object.entries(totals).filter(([, value]) => value !== null);
      this.#counts = { ...this.#counts, ...Object.fromEntries(given) };
      this.#compactions = iterations?.filter(({ type }) => type === 'compaction') ?? [];
      this.#outputIsFinal = true;
    }
  }

  usage(): Usage {
    const reported = this.#sum([this.#counts ?? {}, ...this.#compactions]);
    // A server that reports nothing but zeros has not counted; that does not make the call free.
    if (this.#outputIsFinal && promptTokens(reported) + reported.outputTokens > 0) return reported;
    const input = promptTokens(reported) > 0 ? reported : this.#estimateInput();
    return { ...input, outputTokens: Math.max(reported.outputTokens, this.#estimateOutput()) };
  }

  /** As if nothing was cached and all of it was written, which is the dearest case. */
  #estimateInput(): Usage {
    const tokens = Math.ceil(Buffer.byteLength(JSON.stringify(this.request)) / BYTES_PER_TOKEN);
    return this.#sum([{ cache_creation_input_tokens: tokens }]);
  }

  /** Thinking is billed in full but streamed in summary or not at all, so time counts as well as bytes. */
  #estimateOutput(): number {
    const tokens = Math.max(this.#streamedBytes / BYTES_PER_TOKEN, (this.elapsedMs / 1000) * TOKENS_PER_SECOND);
    return Math.min(this.request.max_tokens, Math.ceil(tokens));
  }

  #sum(parts: Counts[]): Usage {
    const usage = { ...NO_USAGE };
    for (const part of parts) {
      const written = count(part.cache_creation_input_tokens);
      const forAnHour = part.cache_creation?.ephemeral_1h_input_tokens ?? (this.cacheTtl === '1h' ? written : 0);
      usage.inputTokens += count(part.input_tokens);
      usage.outputTokens += count(part.output_tokens);
      usage.cacheReadTokens += count(part.cache_read_input_tokens);
      usage.cacheWriteTokens += written;
      usage.cacheWriteHourTokens += Math.min(written, count(forAnHour));
    }
    return usage;
  }
}

/** One NaN or negative count from a server would disable every later check of the budget. */
function count(reported: unknown): number {
  return typeof reported === 'number' && reported > 0 && Number.isFinite(reported) ? reported : 0;
}

function textOf(delta: Extract<MessageStreamEvent, { type: 'content_block_delta' }>['delta']): string {
  if (delta.type === 'text_delta') return delta.text;
  if (delta.type === 'thinking_delta') return delta.thinking;
  return delta.type === 'input_json_delta' ? delta.partial_json : '';
}
