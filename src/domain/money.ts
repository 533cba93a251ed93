/** Dollars per million tokens. */
export interface Price {
  input: number;
  output: number;
  cacheRead: number;
  /** For an entry that lives five minutes. */
  cacheWrite: number;
  cacheWriteHour: number;
}

export interface Usage {
  /** Input that was neither read from the cache nor written to it. */
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens: number;
  /** All input written to the cache, whatever its lifetime. */
  cacheWriteTokens: number;
  /** The part of `cacheWriteTokens` that lives an hour. */
  cacheWriteHourTokens: number;
}

export interface Spend extends Usage {
  usd: number;
  calls: number;
}

export const NO_USAGE: Usage = {
  inputTokens: 0,
  outputTokens: 0,
  cacheReadTokens: 0,
  cacheWriteTokens: 0,
  cacheWriteHourTokens: 0,
};
export const NO_SPEND: Spend = { usd: 0, calls: 0, ...NO_USAGE };

export function costOf(usage: Usage, price: Price): number {
  const microUsd =
    usage.inputTokens * price.input +
    usage.outputTokens * price.output +
    usage.cacheReadTokens * price.cacheRead +
    (usage.cacheWriteTokens - usage.cacheWriteHourTokens) * price.cacheWrite +
    usage.cacheWriteHourTokens * price.cacheWriteHour;
  return microUsd / 1e6;
}

export function addSpend(...parts: Spend[]): Spend {
  const total = { ...NO_SPEND };
  for (const part of parts) for (const key of Object.keys(total) as (keyof Spend)[]) total[key] += part[key];
  return total;
}

export function promptTokens(usage: Usage): number {
  return usage.inputTokens + usage.cacheReadTokens + usage.cacheWriteTokens;
}
