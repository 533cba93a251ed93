import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parse } from 'yaml';
import { z } from 'zod';
import { positiveDuration } from '../domain/duration.js';
import { BadInput, messageOf } from '../domain/errors.js';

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
  const configured = await readSettings(file, { required: Boolean(env.PAWL_PROVIDERS) });

  return (name = DEFAULT_PROVIDER) => {
    const settings = configured.get(name) ?? (name === DEFAULT_PROVIDER ? fromVariables(env) : undefined);
    if (!settings) {
      const known = [...new Set([DEFAULT_PROVIDER, ...configured.keys()])].join(', ');
      throw new BadInput(`The worker has no provider "${name}", only ${known}. Add it to ${file}.`);
    }
    return { ...settings, name, key: settings.keyEnv && keyIn(env, settings.keyEnv) };
  };
}

async function readSettings(file: string, { required }: { required: boolean }): Promise<Map<string, ProviderSettings>> {
  let document: unknown;
  try {
    // Pretty errors quote the line, which may hold a key that was pasted there by mistake.
    document = parse(await readFile(file, 'utf8'), { prettyErrors: false });
  } catch (error) {
    if (!required && (error as NodeJS.ErrnoException).code === 'ENOENT') return new Map();
    throw new BadInput(`Cannot read the providers in ${file}: ${messageOf(error)}`);
  }
  const parsed = z.record(z.string(), providerSchema).safeParse(document ?? {});
  if (!parsed.success) throw new BadInput(`Fix the providers in ${file}:\n${z.prettifyError(parsed.error)}`);
  return new Map(Object.entries(parsed.data));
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
