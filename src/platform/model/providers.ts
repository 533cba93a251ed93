import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { positiveDuration } from '../../domain/common/duration.js';
import { BadInput } from '../../domain/common/errors.js';
import { readSettingsFile } from '../system/settings-file.js';

const DEFAULT_PROVIDER = 'anthropic';

const baseUrl = z.url({ protocol: /^https?$/ });

const providerSchema = z.strictObject({
  baseUrl,
  keyEnv: z
    .string()
    .regex(/^[A-Z_][A-Z\d_]*$/, "Give a variable's name in capitals, not its value")
    .optional(),
  without: z.array(z.enum(['thinking', 'effort', 'caching'])).default([]),
  silence: positiveDuration.default('20m'),
});

export type ProviderSettings = z.output<typeof providerSchema>;

export interface Provider extends ProviderSettings {
  name: string;
  /** Absent for a server that takes none. */
  key?: string;
}

/** Finds a provider by the name in a spec. Only the worker's own settings say where a key is sent. */
export type Providers = (name?: string) => Provider;

export async function readProviders(home: string, env: NodeJS.ProcessEnv): Promise<Providers> {
  const file = env.PAWL_PROVIDERS || join(home, 'providers.yaml');
  const listed =
    env.PAWL_PROVIDERS || existsSync(file)
      ? await readSettingsFile(file, 'the providers', z.record(z.string(), providerSchema))
      : {};
  const configured = new Map(Object.entries(listed));

  return (name = DEFAULT_PROVIDER) => {
    const settings = configured.get(name) ?? (name === DEFAULT_PROVIDER ? fromVariables(env) : undefined);
    if (!settings) {
      const known = [...new Set([DEFAULT_PROVIDER, ...configured.keys()])].join(', ');
      throw new BadInput(`The worker has no provider "${name}", only ${known}. Add it to ${file}.`);
    }
    return { ...settings, name, key: settings.keyEnv && keyIn(env, settings.keyEnv) };
  };
}

function fromVariables(env: NodeJS.ProcessEnv): ProviderSettings {
  const url = env.ANTHROPIC_BASE_URL?.trim() || 'https://api.anthropic.com';
  if (!baseUrl.safeParse(url).success) throw new BadInput('ANTHROPIC_BASE_URL must be an http:// or https:// URL.');
  return providerSchema.parse({ baseUrl: url, keyEnv: 'ANTHROPIC_API_KEY' });
}

function keyIn(env: NodeJS.ProcessEnv, variable: string): string {
  const key = env[variable]?.trim();
  if (!key) throw new BadInput(`${variable} is not set where the worker runs. Set it to your API key and start again.`);
  if (/[^!-~]/.test(key))
    throw new BadInput(`${variable} holds a space or a character that no key has. Copy it again.`);
  return key;
}
