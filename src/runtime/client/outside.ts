import { type ClientConnectConfig, loadClientConnectConfig } from '@temporalio/envconfig';
import { BadInput, messageOf } from '../../domain/common/errors.js';

export type { ClientConnectConfig as Target };

function load(overrideEnvVars: Record<string, string>): ClientConnectConfig {
  try {
    return loadClientConnectConfig({ overrideEnvVars });
  } catch (error) {
    // The library trips over a file that has no profile in it.
    if (!(error instanceof TypeError) || overrideEnvVars.TEMPORAL_PROFILE) throw error;
    return loadClientConnectConfig({ overrideEnvVars, disableFile: true });
  }
}

/** The server that Temporal's standard variables and profiles name. Without one, Pawl uses its embedded server. */
export function outsideServer(env: NodeJS.ProcessEnv): ClientConnectConfig | undefined {
  const overrideEnvVars = Object.fromEntries(
    Object.entries(env).filter((entry): entry is [string, string] => !!entry[1]),
  );
  try {
    const target = load(overrideEnvVars);
    return target.connectionOptions.address ? target : undefined;
  } catch (error) {
    throw new BadInput(`Temporal's settings cannot be used: ${messageOf(error)}. Check TEMPORAL_* and temporal.toml.`);
  }
}
