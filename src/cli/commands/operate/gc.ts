import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Command } from 'commander';
import { plural } from '../../../domain/common/text.js';
import { isOver } from '../../../domain/control/status.js';
import { entriesOf } from '../../../platform/sandbox/paths.js';
import { Episodes } from '../../../runtime/client/episodes.js';
import { demoPlaces, demosOf, type Places, placesOf } from '../../../runtime/places.js';
import { ensurePrograms, SANDBOX_PROGRAMS } from '../../../runtime/programs/programs.js';
import { jsonOption } from '../../shared/options.js';
import { print, printJson } from '../../view/terminal.js';

export function define(command: Command): void {
  command.addOption(jsonOption('the ids of the episodes that were freed and kept')).action(collect);
}

async function collectIn(places: Places): Promise<{ freed: string[]; kept: string[] }> {
  const episodes = await Episodes.open(places);
  const { statuses, unreadable } = await episodes.all();
  const [over, open] = [statuses.filter(isOver), statuses.filter((status) => !isOver(status))];
  const { openLocalHost } = await import('../../../runtime/worker/local-host.js');
  const { workspaces, sandbox } = await openLocalHost(places);
  try {
    for (const { id } of over) await workspaces.release(id);
    const configs = await Promise.all(open.map((status) => episodes.frozen(status)));
    // Of an episode that is still being set up or cannot be read, nobody knows what it uses.
    if (unreadable.length === 0 && configs.every((config) => config !== undefined))
      await workspaces.freeCaches(configs);
    if (open.length + unreadable.length === 0)
      await rm(join(places.home, 'held-out'), { recursive: true, force: true });
  } finally {
    await sandbox.close();
  }
  return { freed: over.map(({ id }) => id), kept: [...open.map(({ id }) => id), ...unreadable] };
}

async function collect({ json }: { json?: boolean }): Promise<void> {
  const places = placesOf(process.env);
  await ensurePrograms(places, SANDBOX_PROGRAMS);
  const { freed, kept } = await collectIn(places);
  for (const demo of entriesOf(demosOf(places))) {
    if (demo.isDirectory()) await collectIn(demoPlaces(places, demo.name));
  }
  if (json) return printJson({ freed, kept });
  const rest = kept.length > 0 ? ` Still open, and left alone: ${kept.join(', ')}.` : '';
  print([`Freed the working copies and caches of ${plural(freed.length, 'finished episode')}.${rest}`]);
}
