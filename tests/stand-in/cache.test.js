import { expect, test } from 'vitest';
import { say } from '../../src/stand-in/index.js';
import { start, user } from './support.js';

const MINUTE_MS = 60_000;

/** A block of exactly that many tokens, with a breakpoint if it has a life. */
const block = (tokens, ttl, word = 'word') => ({
  type: 'text',
  text: word.repeat(tokens),
  cache_control: ttl && { type: 'ephemeral', ttl },
});

async function startClocked(options) {
  const clock = { minutes: 0 };
  const { post } = await start({ now: () => clock.minutes * MINUTE_MS, ...options });
  async function bill(body) {
    const { usage } = await post(body);
    return {
      read: usage.cache_read_input_tokens,
      written: usage.cache_creation_input_tokens,
      plain: usage.input_tokens,
    };
  }
  return { clock, bill, post };
}

const PREFIX = { system: [block(1000, '5m')] };

test('a prefix is written once, then read; what follows it is plain input', async () => {
  const { bill } = await startClocked();
  expect(await bill(PREFIX)).toEqual({ read: 0, written: 1000, plain: 1 });
  expect(await bill({ ...PREFIX, messages: [user([block(7)])] })).toEqual({ read: 1000, written: 0, plain: 7 });
});

test('nothing is cached without a breakpoint, or below the minimum length', async () => {
  const { bill } = await startClocked();
  for (const system of [[block(1000)], [block(511, '5m')]]) {
    await bill({ system });
    expect(await bill({ system })).toMatchObject({ read: 0, written: 0 });
  }
});

test.each([
  ['5m', 5],
  ['1h', 60],
])('an entry of %s lives that long from its last use', async (ttl, life) => {
  const { clock, bill } = await startClocked();
  const reads = [];
  for (const wait of [0, life - 1, life - 1, life]) {
    clock.minutes += wait;
    reads.push((await bill({ system: [block(1000, ttl)] })).read);
  }
  expect(reads).toEqual([0, 1000, 1000, 0]);
});

test('writes are split by their life', async () => {
  const { post } = await startClocked();
  const { usage } = await post({ system: [block(1000, '1h'), block(200, '5m')] });
  expect(usage.cache_creation).toEqual({ ephemeral_1h_input_tokens: 1000, ephemeral_5m_input_tokens: 200 });
});

test.each([
  [19, 1000],
  [20, 0],
])('from a breakpoint %i blocks on, %i tokens are found', async (distance, read) => {
  const { bill } = await startClocked();
  await bill(PREFIX);
  const system = [block(1000), ...Array(distance - 1).fill(block(1)), block(1, '5m')];
  expect((await bill({ system })).read).toBe(read);
});

test.each([
  ['nothing', {}, 1500],
  ['the effort', { output_config: { effort: 'low' } }, 1000],
  ['a message', { messages: [user([block(500, '5m', 'else')])] }, 1000],
  ['the tools', { tools: [{ name: 'bash' }] }, 0],
  ['the model', { model: 'other' }, 0],
])('a change to %s keeps what comes before it', async (_name, change, read) => {
  const { bill } = await startClocked();
  const body = { ...PREFIX, messages: [user([block(500, '5m')])] };
  await bill(body);
  expect((await bill({ ...body, ...change })).read).toBe(read);
});

test('a top-level cache_control marks the last block', async () => {
  const { bill } = await startClocked();
  expect((await bill({ system: [block(1000)], cache_control: { type: 'ephemeral' } })).written).toBe(1001);
});

test('an entry cannot be read before the reply that writes it begins', async () => {
  const waiting = [];
  const script = () =>
    new Promise((resolve) => {
      if (waiting.push(resolve) === 2) for (const answer of waiting) answer(say('Done.'));
    });
  const { bill } = await startClocked({ script });
  expect(await Promise.all([bill(PREFIX), bill(PREFIX)])).toMatchObject([{ written: 1000 }, { written: 1000 }]);
});
