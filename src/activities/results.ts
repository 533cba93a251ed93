import { hashOf } from '../store/blobs.js';
import { keys } from '../store/keys.js';
import { getJson, type Store } from '../store/store.js';

/** Where a call's result is kept: under its episode, agent and step, and bound to the rest of its input. */
export function resultKey(agent: string, step: number, input: object): string {
  const [id = '', ...path] = agent.split('/');
  return `${keys.results(id)}/${path.join('+')}+${step}+${hashOf(JSON.stringify(input)).slice(-16)}`;
}

/** An activity stores its result here before it returns, and its retry looks here first. */
export class Results {
  private readonly running = new Map<string, Promise<unknown>>();
  /** Results that could not be stored, as on a full disk. They may have been paid for. */
  private readonly unsaved = new Map<string, unknown>();

  constructor(private readonly store: Store) {}

  /** Waits for any earlier attempt in this process, and does the work only if none left a result worth keeping. */
  async once<T>(key: string, work: () => Promise<T>, keep: (result: T) => boolean = () => true): Promise<T> {
    const attempt = Promise.allSettled([this.running.get(key)]).then(() => this.attempt(key, work, keep));
    this.running.set(key, attempt);
    try {
      return await attempt;
    } finally {
      if (this.running.get(key) === attempt) this.running.delete(key);
    }
  }

  private async attempt<T>(key: string, work: () => Promise<T>, keep: (result: T) => boolean): Promise<T> {
    const stored = await getJson<T>(this.store, key);
    if (stored !== undefined) return stored;
    const result = (this.unsaved.get(key) as T | undefined) ?? (await work());
    if (keep(result)) {
      this.unsaved.set(key, result);
      await this.store.put(key, JSON.stringify(result));
      this.unsaved.delete(key);
    }
    return result;
  }
}
