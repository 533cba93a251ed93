import { once } from 'node:events';
import type { Command } from 'commander';
import { duration, toMs } from '../domain/duration.js';
import { BadInput } from '../domain/errors.js';
import { outsideServer } from '../runtime/outside.js';
import { placesOf } from '../runtime/places.js';
import { ensurePrograms, SANDBOX_PROGRAMS } from '../runtime/programs.js';
import { abortOnShutdown } from '../runtime/stop-signal.js';
import { print } from './view/terminal.js';

export function define(command: Command): void {
  command
    .option('--drain <duration>', 'on SIGTERM, how long calls in flight may take to finish', '5s')
    .addHelpText('after', "\nTEMPORAL_ADDRESS, or Temporal's other standard variables and profiles, name the server.")
    .action(work);
}

async function work({ drain }: { drain: string }): Promise<void> {
  const { error } = duration.safeParse(drain);
  if (error) throw new BadInput(`--drain: ${error.issues[0]?.message}.`);
  const places = placesOf(process.env);
  const target = outsideServer(places.env);
  if (!target)
    throw new BadInput('Set TEMPORAL_ADDRESS to the server to work for, or use `pawl up` for the embedded one.');
  await ensurePrograms(places, SANDBOX_PROGRAMS);
  const [{ checkServer, clientFor }, { openLocalHost }, { installRuntime, startWorker }] = await Promise.all([
    import('../runtime/client.js'),
    import('../runtime/local-host.js'),
    import('../runtime/worker.js'),
  ]);
  const client = clientFor(target);
  await checkServer(client, target).finally(() => client.connection.close());

  installRuntime();
  const stopping = once(abortOnShutdown(), 'abort');
  const host = await openLocalHost(places);
  try {
    const worker = await startWorker({ host, ...target, drainMs: toMs(drain) });
    print([`Pawl's worker is ready: server ${target.connectionOptions.address}, data in ${places.home}.`]);
    await Promise.race([stopping, worker.done]).finally(worker.stop);
  } finally {
    await host.sandbox.close();
  }
}
