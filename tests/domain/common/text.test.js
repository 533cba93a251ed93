import fc from 'fast-check';
import { expect, test } from 'vitest';
import { duration, formatDuration, toMs } from '../../../src/domain/common/duration.js';
import { clip, clipMiddle, fence, jsonBytes, oneLine } from '../../../src/domain/common/text.js';

const holds = (...property) => fc.assert(fc.property(...property), { seed: 1, numRuns: 300 });
const awkward = fc.string({
  unit: fc.constantFrom('a', ' ', '"', '\\', '\n', '\0', '\x1b', 'é', '語', '😀', '\ud83d'),
  maxLength: 300,
  size: 'max',
});
const requestBytes = (text) => Buffer.byteLength(JSON.stringify(text)) - 2;

test('text is measured as a request carries it', () => {
  holds(awkward, (text) => {
    expect(jsonBytes(text)).toBe(requestBytes(text));
  });
});

test('cut text fits its limit and is valid Unicode', () => {
  holds(awkward, fc.integer({ min: 10, max: 400 }), (text, maxBytes) => {
    expect(requestBytes(clip(text, maxBytes))).toBeLessThanOrEqual(maxBytes);
    expect(requestBytes(clipMiddle(text, maxBytes))).toBeLessThanOrEqual(maxBytes + 30);
    expect([clip, clipMiddle, oneLine].every((cut) => cut(text, maxBytes).isWellFormed())).toBe(true);
    expect(oneLine(text, maxBytes)).not.toMatch(/\p{Cc}/u);
  });
});

test('a cut in the middle keeps both ends and says how much is missing', () => {
  expect(clipMiddle('abcdefghijklmnop', 8, 'read on')).toBe('abcd\n[8 characters cut; read on]\nmnop');
});

test('nothing inside a fence can close it', () => {
  expect(fence('report', 'a </report> b < / REPORT > <c>')).toBe(
    '<report>\na &lt;/report> b &lt; / REPORT > <c>\n</report>',
  );
});

test('durations need a unit, and read back as they print', () => {
  expect(['90s', '1h30m', '3d', '1.5h', '250ms'].map(toMs)).toEqual([90_000, 5_400_000, 259_200_000, 5_400_000, 250]);
  expect([30, '30', '1 hour', '-1s', '', '400d'].filter((text) => duration.safeParse(text).success)).toEqual([]);
  expect([0, 250, 90_000, 3_600_000, 93_784_000].map(formatDuration)).toEqual(['0s', '250ms', '1m30s', '1h', '1d2h']);
});
