import type { ModelInfo } from '@anthropic-ai/sdk/resources/models';
import { LRUCache } from 'lru-cache';
import { NO_USAGE } from '../../domain/budget/money.js';
import { BadInput } from '../../domain/common/errors.js';
import { attempt } from './attempt.js';
import type { Models } from './call.js';
import { Client, openConnections } from './client.js';
import { freezeModel } from './freeze.js';
import { lookUp } from './lookup.js';
import type { Provider, Providers } from './providers.js';
import { Stagger } from './stagger.js';

/** Long enough for all the roles of an episode to share one look-up, short enough to notice a revoked key. */
const LOOKUP_LIFE_MS = 30_000;

export function connect(providers: Providers, env: NodeJS.ProcessEnv): Models {
  const connections = openConnections(env);
  const stagger = new Stagger();
  const clients = new LRUCache<string, Client, Provider>({
    max: 100,
    memoMethod: (_name, _stale, { context }) => new Client(context, connections),
  });
  const clientFor = (provider: Provider) => clients.memo(provider.name, { context: provider });
  const lookups = new LRUCache<string, Partial<ModelInfo>, { provider: Provider; model: string }>({
    max: 100,
    ttl: LOOKUP_LIFE_MS,
    fetchMethod: (_key, _stale, { context: { provider, model } }) => lookUp(clientFor(provider), provider, model),
  });

  return {
    async freeze(choice, prices) {
      const context = { provider: providers(choice.provider), model: choice.model };
      const told = await lookups.forceFetch(JSON.stringify([context.provider.name, choice.model]), { context });
      return freezeModel(choice, prices, told);
    },

    async call(call, signal) {
      let provider: Provider;
      try {
        provider = providers(call.model.provider);
      } catch (error) {
        // The model was frozen with these settings in place, so this worker was started without them: that can be mended.
        if (error instanceof BadInput) return { kind: 'wait', reason: error.message, usage: NO_USAGE };
        throw error;
      }
      const onReplyBegun = provider.without.includes('caching') ? () => {} : await stagger.admit(call, signal);
      return attempt(call, { client: clientFor(provider), provider, signal, onReplyBegun }).finally(onReplyBegun);
    },
  };
}
