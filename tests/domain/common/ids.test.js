import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  childWorkflowId,
  parseReference,
  parseWorkflowId,
  referenceTo,
  roundWorkflowId,
} from '../../../src/domain/common/ids.js';

const word = fc.oneof(fc.stringMatching(/^[a-z0-9][a-z0-9._-]{0,12}$/), fc.constantFrom('round-7', 'r2'));

test('every id and reference gives back what it was made of', () => {
  const property = fc.property(word, fc.nat(), fc.array(word, { maxLength: 2 }), (episode, round, names) => {
    const id = names.reduce(childWorkflowId, roundWorkflowId(episode, round));
    const name = names.join('/');
    expect(parseWorkflowId(id)).toEqual({ episode, round, name, path: id.slice(episode.length + 1) });
    expect(parseWorkflowId(episode)).toEqual({ episode, round: 0, name: '', path: '' });
    if (round < 1e9) expect(parseReference(referenceTo(id))).toEqual({ round, name });
  });
  fc.assert(property, { seed: 1 });
});

test('text that names no round is all name', () => {
  for (const text of ['greedy', 'r3x', 'note/r3', 'rules']) expect(parseReference(text)).toEqual({ name: text });
});
