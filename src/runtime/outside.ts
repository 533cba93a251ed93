import { type ClientConnectConfig, loadClientConnectConfig } from '@temporalio/envconfig';
import { BadInput, messageOf } from '../domain/errors.js';

export type { ClientConnectConfig as Target };

/** The server that Temporal's standard variables and profiles name. Without one, Pawl uses its embedded server. */
export function outsideServer(env: NodeJS.ProcessEnv): ClientConnectConfig | undefined {
  const overrideEnvVars = Object.fromEntries(
    Object.entries(env).filter((entry): entry is [string, string] => !!entry[1]),
  );
  try {
    const target = loadClientConnectConfig({ overrideEnvVars });
    return target.connectionOptions.address ? target : undefined;
  } catch (error) {
    throw new BadInput(`Temporal's settings cannot be used: ${messageOf(error)}. Check TEMPORAL_* and temporal.toml.`);
  }
}
