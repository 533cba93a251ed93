import type { Command } from 'commander';
import { BadInput } from '../../../domain/common/errors.js';
import { keys } from '../../../platform/store/keys.js';
import { Episodes } from '../../../runtime/client/episodes.js';
import { placesHolding } from '../../../runtime/places.js';
import { integer, jsonOption } from '../../shared/options.js';
import { print, printJson } from '../../view/terminal.js';

export function define(command: Command): void {
  command
    .argument('<id>', 'the episode')
    .option(
      '--round <n>',
      'what the orchestrator of this round saw (default: the state after the last round)',
      integer(1),
    )
    .addOption(jsonOption('the text and the state behind it'))
    .action(showState);
}

async function showState(id: string, { round, json }: { round?: number; json?: boolean }): Promise<void> {
  const episodes = await Episodes.open(placesHolding(id, process.env));
  const { status } = await episodes.read(id);
  const context = round && (await episodes.round(status, round)).context;
  const source = await episodes.round(status, round ? round - 1 : status.rounds);
  if (round && !context) throw new BadInput(`Round ${round} ended before its orchestrator saw anything. Name another.`);
  const text = await (context
    ? episodes.blobs.get(context)
    : episodes.store.get(`${keys.round(id, source.round)}/state.md`));
  if (json)
    printJson({ id, round: source.round + 1, text: String(text), state: await episodes.blobs.getJson(source.state) });
  else print([String(text)]);
}
