import { describe, expect, test } from 'vitest';
import { call } from '../../src/stand-in/index.js';
import { assistant, start, user } from './support.js';

const text = (value, ttl) => ({ type: 'text', text: value, cache_control: ttl && { type: 'ephemeral', ttl } });
const use = (id, input = {}) => ({ type: 'tool_use', id, name: 'bash', input });
const result = (id, fields) => ({ type: 'tool_result', tool_use_id: id, content: 'ok', ...fields });
const after = (...turns) => ({ messages: [user('Go.'), ...turns] });
const tool = (name, type = 'object') => ({ name, input_schema: { type } });

test.each([
  ['a call without its result', after(assistant([use('a'), use('b')]), user([result('a')])), /without tool_result/],
  ['a result a turn late', after(assistant([use('a')]), user('Hm'), assistant('Hm'), user([result('a')])), /without/],
  ['text before a result', after(assistant([use('a')]), user([text('Note'), result('a')])), /without tool_result/],
  ['a result without its call', after(assistant('Hm'), user([result('a')])), /unexpected tool_use_id/],
  ['two results for a call', after(assistant([use('a')]), user([result('a'), result('a')])), /unexpected/],
  ['one id for two calls', after(assistant([use('a'), use('a')]), user([result('a')])), /unique/],
  ['a list as input', after(assistant([use('a', [])]), user([result('a')])), /must be an object/],
  ['an empty error', after(assistant([use('a')]), user([result('a', { is_error: true, content: '' })])), /is_error/],
  ['blank text in a result', after(assistant([use('a')]), user([result('a', { content: [text('')] })])), /non-empty/],
  ['blank text', after(assistant(' \n'), user('Hm')), /non-empty/],
  ['an empty turn', after(assistant([]), user('Hm')), /non-empty/],
  ['a blank system block', { system: [text('')] }, /non-empty/],
  ['no messages', { messages: [] }, /^messages/],
  ['a lone surrogate', after(user('\ud83d')), /surrogate/],
  ['a prefill', after(assistant('The answer is')), /prefill/],
  ['a temperature', { temperature: 0 }, /temperature/],
  ['a forced tool', { tools: [tool('bash')], tool_choice: { type: 'any' } }, /tool_choice/],
  ['two tools of one name', { tools: [tool('bash'), tool('bash')] }, /unique/],
  ['a tool name with a dot', { tools: [tool('my.tool')] }, /^tools.0.name/],
  ['a tool whose input is no object', { tools: [tool('bash', 'string')] }, /input_schema/],
  ['five breakpoints', { system: Array(5).fill(text('Hm', '5m')) }, /At most 4/],
  ['a long life after a short one', { system: [text('Hm', '5m'), text('Hm', '1h')] }, /1h/],
  ['max_tokens past the limit', { max_tokens: 128_001 }, /max_tokens/],
  ['a prompt past the window', { system: 'word'.repeat(1000) }, /prompt is too long: 1001 tokens > 1000/],
])('refuses %s, without asking the script', async (_name, body, reason) => {
  const { standIn, post } = await start({ contextTokens: 1000 });
  const { status, error } = await post(body);
  expect([status, error.type]).toEqual([400, 'invalid_request_error']);
  expect(standIn.rejections).toEqual([expect.stringMatching(reason)]);
  expect(standIn.requests).toEqual([]);
});

test('serves a client that sends fields and turns which Pawl does not', async () => {
  const { standIn, post } = await start();
  const reply = await post({
    ...after({ role: 'system', content: 'Reminder' }, assistant([use('a')]), user([result('a')]), user('\\ud83d 😀')),
    metadata: { user_id: 'someone' },
    tools: [{ type: 'web_search_20250305', name: 'web_search' }],
  });
  expect(reply).toMatchObject({ status: 200, content: [{ type: 'text', text: 'Done.' }], stop_reason: 'end_turn' });
  expect(standIn.requests[0]).toMatchObject({
    round: 0,
    step: 1,
    opening: 'Go.',
    results: [{ text: 'ok', isError: false }],
    notes: ['\\ud83d 😀'],
  });
});

test('takes back a paused turn as the last message', async () => {
  const { post } = await start({ script: () => ({ content: [text('So far')], stop: 'pause_turn' }) });
  expect((await post(after(assistant((await post()).content)))).status).toBe(200);
});

test('cuts off a reply that is longer than max_tokens', async () => {
  const { post } = await start({ script: () => call('write', { content: 'word'.repeat(100) }) });
  expect(await post({ max_tokens: 50 })).toMatchObject({ stop_reason: 'max_tokens', usage: { output_tokens: 50 } });
});

test('a script that throws gives an error that no client retries, and can be read afterwards', async () => {
  const { standIn, post } = await start({ script: () => JSON.parse('{') });
  expect((await post()).status).toBe(400);
  expect(standIn.rejections).toEqual([expect.stringContaining('SyntaxError')]);
});

test('counts requests that it does not keep', async () => {
  const { standIn, post } = await start({ keepRequests: false });
  await post();
  await post();
  expect(standIn).toMatchObject({ requests: [], totals: { calls: 2, inputTokens: 2 } });
});

describe('a thinking block', () => {
  const first = { thinking: { type: 'adaptive' }, system: 'Build.', tools: [tool('bash')] };

  test.each([
    ['nothing', 200, (body) => body],
    ['only the breakpoints', 200, (body) => ({ ...body, system: [text('Build.', '1h')] })],
    ['the system prompt', 400, (body) => ({ ...body, system: 'Build!' })],
    ['the tools', 400, (body) => ({ ...body, tools: [tool('bash'), tool('read')] })],
    ['an earlier message', 400, (body) => ({ ...body, messages: body.messages.with(0, user('Stop.')) })],
    ['its own text', 400, (body) => JSON.parse(JSON.stringify(body).replace('I wonder', 'I know'))],
  ])('after a change to %s gets status %i', async (_name, status, change) => {
    const { post } = await start({ script: () => ({ content: [text('Done.')], thinking: 'I wonder' }) });
    const { content } = await post(first);
    expect((await post(change({ ...first, ...after(assistant(content), user('More.')) }))).status).toBe(status);
  });
});
