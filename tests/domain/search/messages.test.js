import fc from 'fast-check';
import { expect, test } from 'vitest';
import { newConversation } from '../../../src/domain/search/conversation.js';
import { passOnMessages } from '../../../src/domain/search/messages.js';

const batches = fc.array(fc.array(fc.integer({ min: 1, max: 3990 }), { maxLength: 8 }), { minLength: 2, maxLength: 6 });

/** What each call adds, when a batch of messages of these sizes arrives before it. */
function callsOf(role, sizes) {
  const conversation = newConversation('a', 'role', 'The brief', 0);
  const messages = [];
  const calls = sizes.map((batch) => {
    for (const size of batch) messages.push({ text: `#${messages.length} `.padEnd(size, 'x') });
    passOnMessages(conversation, messages, role);
    conversation.steps++;
    return conversation.notes.splice(0);
  });
  return { calls, messages };
}

test('every agent gets each message once and in order, and only the orchestrator ever waits a call for one', () => {
  const property = fc.property(batches, fc.constantFrom('orchestrate', 'build'), (sizes, phase) => {
    const { calls, messages } = callsOf({ phase, contextTokens: 200_000 }, sizes);
    const numbers = (notes) => notes.flatMap((note) => /\n#(\d+) /.exec(note)?.[1] ?? []).map(Number);
    expect(numbers(calls.flat())).toEqual([...messages.keys()]);
    if (phase === 'build') expect([numbers(calls[0]).length, calls[0].at(-1)]).toEqual([sizes[0].length, 'The brief']);
    else expect(calls[0].slice(1).join('').length).toBeLessThan(4100);
  });
  fc.assert(property, { seed: 1 });
});

test('what would fill a small window is pointed to instead', () => {
  const { calls } = callsOf({ phase: 'build', contextTokens: 4000 }, [[], [3000, 3000, 3000, 3000], [10]]);
  expect(calls[1].map((note) => note.slice(0, 30))).toEqual([
    'New message from the user:\n#0 ',
    'New message from the user:\n#1 ',
    '2 new messages from the user d',
  ]);
  expect(calls[2]).toEqual([expect.stringContaining('recall "messages"')]);
});
