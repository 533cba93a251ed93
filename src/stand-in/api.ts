import type { IncomingMessage, ServerResponse } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { NO_USAGE, type Usage } from '../domain/budget/money.js';
import { PromptCache } from './cache.js';
import { composeMessage } from './message.js';
import { describeModel } from './models.js';
import { readPrompt } from './prompt.js';
import type { ScriptedReply } from './replies.js';
import { parseBody, type RequestLimits, violations } from './rules.js';
import { type Seen, see } from './seen.js';
import { sendError, sendJson, sendMessage, streamMessage } from './wire.js';

export type Script = (seen: Seen) => ScriptedReply | Promise<ScriptedReply>;

export interface ApiSettings extends RequestLimits {
  script: Script;
  /** The only key that is accepted. Default: any key. */
  key?: string;
  /** The only models that exist, or `false` for a server without `/v1/models`. Default: any name is a model. */
  models?: string[] | false;
  /** Whether a reply starts with a signed thinking block when the request asks for thinking. */
  thinking: boolean;
  /** The delay before each reply's first byte, unless the reply has its own. */
  latencyMs: number;
  /** The clock by which cache entries expire, in milliseconds. */
  now(): number;
  minCacheTokens: number;
  /** Whether to fill `requests`, which for one conversation grows with the square of its length. */
  keepRequests: boolean;
}

/** The Messages API's routes, and a log of what they served. */
export class MessagesApi {
  /** Each request that reached the script. */
  readonly requests: Seen[] = [];
  /** Why each 400 was given, other than by the script's wish: a request that breaks a rule, or a script that threw. */
  readonly rejections: string[] = [];
  /** Over all requests that reached the script, whether or not they are kept. */
  readonly totals: { calls: number; bytes: number } & Usage = { calls: 0, bytes: 0, ...NO_USAGE };
  readonly #cache: PromptCache;
  readonly #paused = new Set<string>();

  constructor(private readonly settings: ApiSettings) {
    this.#cache = new PromptCache(settings.now, settings.minCacheTokens);
  }

  async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const hangUp = new AbortController();
    response.once('close', () => response.writableFinished || hangUp.abort());
    try {
      await this.#route(request, response, hangUp.signal);
    } catch (error) {
      // A 400 ends the caller's conversation; a 500 would have it retry a broken script for ever.
      if (!hangUp.signal.aborted) this.#reject(response, `The script failed: ${(error as Error).stack ?? error}`);
    }
  }

  async #route(request: IncomingMessage, response: ServerResponse, signal: AbortSignal): Promise<void> {
    const { key, models } = this.settings;
    const given = request.headers['x-api-key'] ?? request.headers.authorization?.replace(/^Bearer /, '');
    if (!given || (key && given !== key)) return sendError(response, { status: 401, message: 'invalid API key' });

    const route = `${request.method} ${request.url?.split('?')[0]}`;
    if (route === 'POST /v1/messages') return this.#answer(request, response, signal);
    if (route === 'GET /v1/models' && models !== false) {
      return sendJson(response, {
        data: (models ?? []).map((id) => describeModel(id, this.settings)),
        has_more: false,
      });
    }
    const id = decodeURIComponent(/^GET \/v1\/models\/(.+)/.exec(route)?.[1] ?? '');
    if (id && models !== false && this.#serves(id)) return sendJson(response, describeModel(id, this.settings));
    sendError(response, { status: 404, message: `Not found: ${route}` });
  }

  async #answer(request: IncomingMessage, response: ServerResponse, signal: AbortSignal): Promise<void> {
    const raw = await buffer(request);
    const body = parseBody(raw.toString());
    if (typeof body === 'string') return this.#reject(response, body);
    if (!this.#serves(body.model)) return sendError(response, { status: 404, message: `model: ${body.model}` });
    const prompt = readPrompt(body);
    const [objection] = violations(body, prompt, this.settings, this.#paused);
    if (objection) return this.#reject(response, objection);

    const seen = see({ body, bytes: raw.length, headers: request.headers, signal });
    if (this.settings.keepRequests) this.requests.push(seen);
    this.totals.calls += 1;
    this.totals.bytes += seen.bytes;
    const cacheUsage = this.#cache.cacheUsage(body, prompt);

    const reply = await this.settings.script(seen);
    if (!reply?.content)
      throw new Error(`It gave no reply to ${seen.agent} at step ${seen.step} of round ${seen.round}.`);
    const latencyMs = reply.latencyMs ?? this.settings.latencyMs;
    if (latencyMs > 0) await sleep(latencyMs, undefined, { signal });
    if (reply.error && !reply.streamFault) return sendError(response, reply.error);

    const thinks = this.settings.thinking && (body.thinking?.type ?? 'disabled') !== 'disabled';
    const message = composeMessage(reply, { body, prompt, input: cacheUsage.usage, thinks });
    cacheUsage.commit();
    if (message.stop === 'pause_turn') this.#paused.add(prompt.hash);
    seen.usage = message.usage;
    for (const name of Object.keys(message.usage) as (keyof Usage)[]) this.totals[name] += message.usage[name];
    return body.stream ? streamMessage(response, message, reply, signal) : sendMessage(response, message);
  }

  #serves(model: string): boolean {
    return !this.settings.models || this.settings.models.includes(model);
  }

  #reject(response: ServerResponse, message: string): void {
    this.rejections.push(message);
    if (response.headersSent) response.destroy();
    else sendError(response, { status: 400, message });
  }
}
