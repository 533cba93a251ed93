import { onTestFinished } from 'vitest';
import { say, startStandIn } from '../../src/stand-in/index.js';

export const user = (content) => ({ role: 'user', content });
export const assistant = (content) => ({ role: 'assistant', content });

/** A stand-in, and a client that shares no code with Pawl's: no streaming, no x-pawl headers, the older key header. */
export async function start(options) {
  const standIn = await startStandIn({ script: () => say('Done.'), ...options });
  onTestFinished(standIn.close);
  async function post(body, { signal, headers } = {}) {
    const response = await fetch(`${standIn.url}/v1/messages?beta=true`, {
      method: 'POST',
      headers: { 'x-api-key': 'any', ...headers },
      body: JSON.stringify({ model: 'any', max_tokens: 1000, messages: [user('Go.')], ...body }),
      signal,
    });
    return { status: response.status, ...(await response.json()) };
  }
  return { standIn, post };
}
