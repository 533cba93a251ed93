import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import type { ModelCall } from './call.js';

/** About 4,000 tokens, which every model caches. A shorter prefix saves a cent or two, too little to wait for. */
const MIN_PREFIX_BYTES = 16_000;
const MAX_WAIT_MS = 3000;
const CACHE_LIFE_MS = 5 * 60_000;

/**
 * A cache entry can be read only once the reply that writes it has begun. Agents that start together with the same
 * long prefix would each pay to write it, so all but the first wait a moment.
 */
export class Stagger {
  readonly #firsts = new LRUCache<string, Promise<void>>({ max: 1000, ttl: CACHE_LIFE_MS });

  /** Resolves when the call may go. The caller calls the result once its reply has begun or has failed. */
  async admit({ model, system, tools, messages }: ModelCall, signal?: AbortSignal): Promise<() => void> {
    let begun = () => {};
    if (messages.length > 1) return begun;
    const prefix = JSON.stringify([model.provider, model.model, tools, system]);
    if (prefix.length < MIN_PREFIX_BYTES) return begun;

    const key = createHash('sha256').update(prefix).digest('hex');
    const first = this.#firsts.get(key);
    if (first) {
      await Promise.race([first, sleep(MAX_WAIT_MS, undefined, { signal, ref: false }).catch(() => {})]);
      return begun;
    }
    this.#firsts.set(
      key,
      new Promise((resolve) => {
        begun = resolve;
      }),
    );
    return begun;
  }
}
