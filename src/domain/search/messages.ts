import { jsonBytes, plural } from '../common/text.js';
import type { Message } from '../memory/archive.js';
import type { RolePlan } from '../spec/config-summary.js';
import type { Conversation } from './conversation.js';

export const MAX_MESSAGE_BYTES = 4000;
const HEADING = 'New message from the user:\n';
/** What a block of text costs in a request beside the text. */
const BLOCK_BYTES = 30;

/** How many messages, from the first, fit into `roomBytes`. One always does. */
function fitting(messages: Message[], roomBytes: number): number {
  let bytes = 0;
  const over = messages.findIndex(({ text }) => {
    bytes += jsonBytes(HEADING + text) + BLOCK_BYTES;
    return bytes > roomBytes;
  });
  return over === -1 ? messages.length : Math.max(1, over);
}

/** Adds the round's messages that the agent has not had to its next call, each once. */
export function passOnMessages(conversation: Conversation, messages: Message[], role: RolePlan): void {
  const { heard, steps } = conversation;
  const leads = role.phase === 'orchestrate';
  // The orchestrator's first request has a fixed bound. What does not fit there comes with its second.
  const due = leads && steps === 0 ? fitting(messages, MAX_MESSAGE_BYTES) : messages.length;
  if (due <= heard) return;
  // At about four bytes a token, that is half of the window.
  const shown = Math.max(heard, Math.min(due, fitting(messages, role.contextTokens * 2)));
  const texts = messages.slice(heard, shown).map(({ text }) => HEADING + text);
  if (shown < due) texts.push(`${plural(due - shown, 'new message')} from the user did not fit: recall "messages".`);

  for (const passages of [conversation.notes, conversation.opening]) {
    // A role agent's first message ends with its brief.
    if (!leads && steps === 0) passages.splice(heard, 0, ...texts);
    else passages.push(...texts);
  }
  conversation.heard = due;
}
