import { once } from 'node:events';
import type { Command } from 'commander';
import { BadInput } from '../domain/errors.js';
import { credentialsOf } from '../runtime/credentials.js';
import { outsideServer } from '../runtime/outside.js';
import { placesOf } from '../runtime/places.js';
import type { Owner } from '../runtime/service/launch.js';
import { type Lease, lease } from '../runtime/service/lease.js';
import { abortOnShutdown } from '../runtime/stop-signal.js';
import { integer } from './options.js';
import { print } from './view/terminal.js';

export function define(command: Command): void {
  command
    .option('--port <n>', "the server's port on loopback (default: 7233, or a free one)", integer(0, 65_535))
    .option('--ui-port <n>', "the UI's port on loopback (default: 8233, or a free one)", integer(0, 65_535))
    .action(up);
}

/** A service that a `pawl run` started will do, if it is where the user wants it. */
function checkService({ service, address, uiUrl }: Lease, { pid, port, uiPort }: Owner, home: string): void {
  if (service.owner && service.owner !== pid) {
    throw new BadInput(`\`pawl up\` runs for ${home} already, as process ${service.owner}.`);
  }
  if ((port && !address.endsWith(`:${port}`)) || (uiPort && !uiUrl?.endsWith(`:${uiPort}`))) {
    throw new BadInput(
      `This home's server runs already, at ${address}. Leave out the ports, or pause its episodes first.`,
    );
  }
}

/** Keeps the home's service up, and starts another if it dies. */
async function up(ports: Omit<Owner, 'pid'>): Promise<void> {
  const places = placesOf(process.env);
  const { home, env } = places;
  const outside = outsideServer(env)?.connectionOptions.address;
  if (outside) {
    throw new BadInput(
      `Temporal's settings name the server ${outside}. Use \`pawl worker\` for it, or unset TEMPORAL_ADDRESS.`,
    );
  }
  const owner = { ...ports, pid: process.pid };
  const signal = abortOnShutdown();
  while (!signal.aborted) {
    const held = await lease(places, { worker: true, credentials: credentialsOf(env) }, { owner });
    try {
      checkService(held, owner, home);
      print([`Pawl is ready: server ${held.address}, UI ${held.uiUrl}, data in ${home}. Ctrl-C ends it.`]);
      const over = AbortSignal.any([signal, held.lost]);
      if (!over.aborted) await once(over, 'abort');
    } finally {
      await held.release();
    }
  }
}
