import { APIConnectionTimeoutError, APIError } from '@anthropic-ai/sdk';
import { messageOf } from '../../domain/common/errors.js';
import { oneLine } from '../../domain/common/text.js';
import type { ModelFailure } from './call.js';
import type { Provider } from './providers.js';

const MAX_REASON_BYTES = 400;

/** An error event in mid-stream has a type and no status. Any type not listed here is the server's own fault. */
const STATUS_OF_TYPE: Record<string, number> = {
  invalid_request_error: 400,
  authentication_error: 401,
  billing_error: 402,
  permission_error: 403,
  not_found_error: 404,
  request_too_large: 413,
  rate_limit_error: 429,
  overloaded_error: 529,
};

/** Codes that come with a 400 although the account is at fault, not the request. */
const ACCOUNT_CODE = /spend_limit|on_hold|^cmek_|key_creator/;
// These two causes have no code of their own, so their text is all there is to go by.
const ACCOUNT_TEXT = /credit balance|usage limit|spend limit|organization has been disabled/i;
const OVERFLOW_TEXT = /(prompt|input) is too long|context[ _](window|size|length|limit)/i;

/** Sorts whatever a call threw, other than its own abort. */
export function readFailure(error: unknown, provider: Provider): ModelFailure {
  const detail = describeError(error, provider);
  if (error instanceof APIConnectionTimeoutError) {
    return { kind: 'wait', reason: `Provider ${provider.name} did not answer in time: ${detail}` };
  }
  if (!isAnswer(error))
    return { kind: 'wait', reason: `The connection to provider ${provider.name} failed: ${detail}` };

  const status = error.status ?? STATUS_OF_TYPE[error.type ?? ''] ?? 500;
  // In mid-stream the headers are those of a request that began well, and say nothing about this error.
  const headers = error.status ? error.headers : undefined;
  const wait = (what: string, fix = ''): ModelFailure => ({
    kind: 'wait',
    reason: `Provider ${provider.name} ${what}: ${detail}${fix}`,
    retryAfterMs: headers && retryAfterMs(headers),
  });

  if (status === 401 || status === 403) {
    return wait(
      'refused the key',
      `. Restore it, or set a new ${provider.keyEnv ?? 'key'} and use \`pawl resume\` (a \`pawl worker\` must be restarted with it).`,
    );
  }
  const account = ACCOUNT_CODE.test(error.errorCode ?? '') || (status === 400 && ACCOUNT_TEXT.test(error.message));
  if (status === 402 || error.type === 'billing_error' || account) {
    return wait('has stopped the account', '. Check its credit and spend limits.');
  }
  if (status === 429) return wait('is limiting the rate');
  if (status === 413 || (status === 400 && OVERFLOW_TEXT.test(error.message))) return { kind: 'overflow' };

  const advice = headers?.get('x-should-retry');
  const passing = [408, 409, 499].includes(status) || (status >= 500 && status !== 501);
  if (advice === 'true' || (passing && advice !== 'false')) return wait(status === 529 ? 'is overloaded' : 'failed');
  return { kind: 'rejected', reason: `Provider ${provider.name} rejected the request: ${detail}` };
}

/** Whether the server itself reported this error, as opposed to a connection that failed or a stream that broke. */
export function isAnswer(error: unknown): error is APIError {
  return error instanceof APIError && error.headers !== undefined;
}

/** One line, from the deepest cause. Servers and libraries quote keys and URLs, so both kinds of secret are masked. */
export function describeError(error: unknown, provider: Provider): string {
  let cause = error;
  while (cause instanceof Error && cause.cause instanceof Error) cause = cause.cause;
  if (cause instanceof AggregateError) cause = cause.errors[0];
  const secrets = [provider.key, new URL(provider.baseUrl).password];
  const masked = secrets.reduce<string>(
    (text, secret) => (secret ? text.replaceAll(secret, '***') : text),
    messageOf(cause),
  );
  return oneLine(masked, MAX_REASON_BYTES).replace(/\.$/, '');
}

function retryAfterMs(headers: Headers): number | undefined {
  const after = headers.get('retry-after') ?? '';
  const readings = [Number(headers.get('retry-after-ms')), Number(after) * 1000, Date.parse(after) - Date.now()];
  const delayMs = readings.find((reading) => reading > 0 && Number.isFinite(reading));
  return delayMs && Math.ceil(delayMs);
}
