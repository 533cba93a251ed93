import fc from 'fast-check';
import { expect, test } from 'vitest';
import { admit, costOf, NO_USAGE } from '../../../src/domain/budget/money.js';

const price = { input: 4, output: 20, cacheRead: 0.2, cacheWrite: 5, cacheWriteHour: 8 };
const model = { price, contextTokens: 200_000, maxOutputTokens: 64_000 };

test('each kind of token is charged at its own price', () => {
  const usage = {
    inputTokens: 1e6,
    outputTokens: 1e5,
    cacheReadTokens: 1e7,
    cacheWriteTokens: 3e6,
    cacheWriteHourTokens: 1e6,
  };
  expect(costOf(usage, price)).toBe(4 + 2 + 2 + 10 + 8);
});

test('an admitted call costs no more than was left, however its input is cached', () => {
  const tokens = fc.nat(150_000);
  const fits = (leftUsd, inputTokens, cached, ttl) => {
    const outputTokens = admit(leftUsd, inputTokens, model, ttl);
    fc.pre(outputTokens !== undefined);
    const cacheReadTokens = Math.min(cached, inputTokens);
    const cacheWriteTokens = inputTokens - cacheReadTokens;
    const usage = {
      ...NO_USAGE,
      outputTokens,
      cacheReadTokens,
      cacheWriteTokens,
      cacheWriteHourTokens: ttl === '1h' ? cacheWriteTokens : 0,
    };
    expect(costOf(usage, price)).toBeLessThanOrEqual(leftUsd + 1e-9);
  };
  fc.assert(
    fc.property(fc.double({ min: -1, max: 3, noNaN: true }), tokens, tokens, fc.constantFrom('5m', '1h'), fits),
    { seed: 1 },
  );
});

test('`max_tokens` is lowered to fit, and a call with no room to say anything is not made', () => {
  expect([5, 0.25, 0.06].map((usd) => admit(usd, 10_000, model, '5m'))).toEqual([32_000, 10_000, undefined]);
});
