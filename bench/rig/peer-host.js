/** The least program that hosts the peer. It imports nothing else, since its memory and start-up are the peer's. */
import { query } from '@anthropic-ai/claude-agent-sdk';

const { count, ...request } = JSON.parse(process.argv[2]);

async function runSession() {
  for await (const message of query(request)) {
    if (message.type === 'result' && message.is_error) throw new Error(JSON.stringify(message));
  }
}

await Promise.all(Array.from({ length: count }, runSession));
