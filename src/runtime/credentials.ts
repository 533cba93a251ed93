export type Variables = Record<string, string>;

const CREDENTIAL = /^ANTHROPIC_|_(KEY|TOKEN)$|^SSH_AUTH_SOCK$/;
const isForAnthropic = (name: string) => name.startsWith('ANTHROPIC_');

/** What a command hands to a worker that is already running: its credentials, and the variables that a spec names. */
export function credentialsOf(env: NodeJS.ProcessEnv, named: string[] = []): Variables {
  const wanted = (name: string) => CREDENTIAL.test(name) || named.includes(name);
  const entries = Object.entries(env).filter((entry): entry is [string, string] => !!entry[1] && wanted(entry[0]));
  return Object.fromEntries(entries.filter(([name]) => env.ANTHROPIC_API_KEY || !isForAnthropic(name)));
}

/** Updates `env` and names what changed. A key and its base URL move together, so neither meets the other's partner. */
export function adoptCredentials(env: NodeJS.ProcessEnv, variables: Variables): string[] {
  const dropped = variables.ANTHROPIC_API_KEY
    ? Object.keys(env).filter((name) => isForAnthropic(name) && !(name in variables))
    : [];
  const changed = Object.keys(variables).filter((name) => env[name] !== variables[name]);
  for (const name of dropped) delete env[name];
  Object.assign(env, variables);
  return [...changed, ...dropped];
}
