import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { BadInput } from '../domain/errors.js';
import { credentialsOf } from '../runtime/credentials.js';
import { outsideServer } from '../runtime/outside.js';
import { type Places, placesOf } from '../runtime/places.js';
import { ensurePrograms } from '../runtime/programs.js';
import type { Ports } from '../runtime/service/engine.js';
import { leaseFrom } from '../runtime/service/lease.js';
import type { Grant } from '../runtime/service/protocol.js';
import { type Registration, Registry } from '../runtime/service/registry.js';
import { Service } from '../runtime/service/service.js';
import { abortOnShutdown } from '../runtime/stop-signal.js';
import { integer } from './options.js';
import { print } from './view/terminal.js';

export function define(command: Command): void {
  command
    .option('--port <n>', "the server's port on loopback (default: 7233, or a free one)", integer(0, 65_535))
    .option('--ui-port <n>', "the UI's port on loopback (default: 8233, or a free one)", integer(0, 65_535))
    .action(up);
}

function announce({ address, uiUrl }: Grant, { home }: Places): void {
  print([`Pawl is ready: server ${address}, UI ${uiUrl}, data in ${home}. Ctrl-C ends it.`]);
}

/** Keeps up the service that a `pawl run` started, until that dies or this command is ended. */
async function join(service: Registration, places: Places, { port, uiPort }: Ports, signal: AbortSignal) {
  const lease = await leaseFrom(service, { worker: true, credentials: credentialsOf(places.env) });
  if (!lease) return sleep(50);
  try {
    const isElsewhere =
      (port && !lease.address.endsWith(`:${port}`)) || (uiPort && !lease.uiUrl?.endsWith(`:${uiPort}`));
    if (isElsewhere) {
      throw new BadInput(
        `This home's server runs already, at ${lease.address}. Leave out the ports, or pause its episodes first.`,
      );
    }
    announce(lease, places);
    const over = AbortSignal.any([signal, lease.lost]);
    if (!over.aborted) await once(over, 'abort');
  } finally {
    await lease.release();
  }
}

async function up(ports: Ports): Promise<void> {
  const places = placesOf(process.env);
  const outside = outsideServer(places.env)?.connectionOptions.address;
  if (outside) {
    throw new BadInput(
      `Temporal's settings name the server ${outside}. Use \`pawl worker\` for it, or unset TEMPORAL_ADDRESS.`,
    );
  }
  await ensurePrograms(places);
  const signal = abortOnShutdown();
  while (!signal.aborted) {
    const service = await Service.start(places, { ...ports, foreground: true, signal });
    if (service) {
      service.provide({ worker: true }).then(
        (grant) => announce(grant, places),
        (error) => service.end(error),
      );
      return service.run();
    }
    const other = await new Registry(places).find();
    if (other?.foreground) throw new BadInput(`\`pawl up\` runs for ${places.home} already, as process ${other.pid}.`);
    if (other) await join(other, places, ports, signal);
  }
}
