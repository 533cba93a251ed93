import { NO_USAGE } from '../../domain/budget/money.js';
import { toMs } from '../../domain/common/duration.js';
import type { CallResult, ModelCall } from './call.js';
import type { Client } from './client.js';
import { isAnswer, readFailure } from './failure.js';
import { UsageMeter } from './meter.js';
import type { Provider } from './providers.js';
import { readReply } from './reply.js';
import { buildRequest } from './request.js';

/** A connection that fails sooner, with no reply begun, reached no model. Connecting itself times out at 10 s. */
const UNREACHED_MS = 15_000;

interface Attempt {
  client: Client;
  provider: Provider;
  signal?: AbortSignal;
  onReplyBegun(): void;
}

/** Sends one request, once. The workflow does the retrying, so that its history shows every attempt. */
export async function attempt(
  call: ModelCall,
  { client, provider, signal, onReplyBegun }: Attempt,
): Promise<CallResult> {
  if (signal?.aborted) return { kind: 'aborted', usage: NO_USAGE };
  const request = buildRequest(call, provider);
  const headers = { 'x-pawl-agent': encodeURI(call.agent), 'x-pawl-role': encodeURI(call.role) };
  const meter = new UsageMeter(request, call.cacheTtl);
  try {
    const message = await client.messages
      .stream(request, { signal, headers })
      .once('streamEvent', onReplyBegun)
      .on('streamEvent', (event) => meter.see(event))
      .finalMessage();
    return { ...readReply(message), usage: meter.usage() };
  } catch (error) {
    if (signal?.aborted) return { kind: 'aborted', usage: meter.usage() };
    return { ...readFailure(error, provider), usage: mayBeBilled(error, meter, provider) ? meter.usage() : NO_USAGE };
  }
}

/** An outage must not drain the budget by estimates, so a request that was turned away costs nothing. */
function mayBeBilled(error: unknown, meter: UsageMeter, { silence }: Provider): boolean {
  if (meter.replyBegan) return true;
  return !isAnswer(error) && meter.elapsedMs >= Math.min(UNREACHED_MS, 0.9 * toMs(silence));
}
