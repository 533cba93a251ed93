import type { Models } from './call.js';
import { readProviders } from './providers.js';

export type { ContentBlockParam, MessageParam } from '@anthropic-ai/sdk/resources/messages';
export type { CallResult, ModelCall, Models, Stop } from './call.js';
export { defaultModel } from './catalogue.js';

/** Needs no key until a model is frozen or called. Reads `env` and the providers' file, and nothing else. */
export async function openModels({ home, env }: { home: string; env: NodeJS.ProcessEnv }): Promise<Models> {
  const providers = await readProviders(home, env);
  // The SDK takes a fifth of a second to load, which a host that only verifies need not spend.
  let connecting: Promise<Models> | undefined;
  const connected = () => {
    connecting ??= import('./connect.js').then(({ connect }) => connect(providers, env));
    return connecting;
  };
  return {
    freeze: async (choice, prices) => (await connected()).freeze(choice, prices),
    call: async (call, signal) => (await connected()).call(call, signal),
  };
}
