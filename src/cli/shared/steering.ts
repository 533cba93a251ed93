import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { BadInput } from '../../domain/common/errors.js';
import { type Extension, SIGNALS, type SignalName } from '../../domain/control/signals.js';
import { isOver, type Status } from '../../domain/control/status.js';
import { episodeId } from '../../domain/spec/spec.js';
import { Episodes } from '../../runtime/client/episodes.js';
import { Session } from '../../runtime/client/session.js';
import { placesOf } from '../../runtime/places.js';
import { credentialsOf } from '../../runtime/service/credentials.js';
import { canBeExtended, exhausted, STOP_REASONS, wayOn } from '../view/ending.js';
import { print, printJson } from '../view/terminal.js';
import { jsonOption } from './options.js';
import { variablesOf, workerNotices } from './worker-variables.js';

interface SteeringOptions {
  json?: boolean;
}

/** What every steering command takes. */
export function steering(command: Command): Command {
  return command.argument('<id>', 'the episode').addOption(jsonOption('the status afterwards'));
}

/** The same for one that takes words of the user's own. */
export function steeringWithText(command: Command, argument: string, description: string): Command {
  return steering(command)
    .argument(argument, description)
    .showHelpAfterError('Put -- before a text in which a word starts with a dash.');
}

/** Only `extend` reaches an episode that is over, and only with more of all that it ran out of. */
function refuseUnlessItGoesOn(status: Status, name: SignalName, input: unknown): void {
  const { id, state, error, stopReason, incumbent } = status;
  const over = `${id} has ${state}${stopReason ? `: ${STOP_REASONS[stopReason]}` : ''}.`;
  if (error && !status.rounds) throw new BadInput(`${over} ${error.message}`);
  if (name === 'reject' && incumbent?.candidate) {
    throw new BadInput(`${over} \`pawl fork ${id} --round ${incumbent.round - 1}\` goes on without its incumbent.`);
  }
  const isEnough = name === 'extend' && exhausted(status).every((limit) => (input as Extension)[limit]);
  if (!isEnough || !canBeExtended(status)) throw new BadInput(`${over} \`${wayOn(status)}\` goes on from there.`);
}

async function continueEnded(session: Session, episodes: Episodes, ended: Status, extend: unknown): Promise<string> {
  const { finalStatusOf, startEpisode } = await import('../../runtime/client/episode-calls.js');
  await startEpisode(session, ended.id, { extend }, ended.setting?.goal ?? '');
  // Until the store has the news, the next command would take the episode for ended.
  const stored = new AbortController();
  const watching = (async () => {
    while (!stored.signal.aborted && (await episodes.stored(ended.id))?.updatedAt === ended.updatedAt) await sleep(50);
    stored.abort();
  })();
  try {
    await finalStatusOf(session, episodes, ended.id, stored.signal);
  } catch (error) {
    if (!stored.signal.aborted) throw error;
  } finally {
    stored.abort();
    await watching;
  }
  return `The budget is extended, and it goes on. \`pawl watch ${ended.id}\` follows it.`;
}

/** Checks a signal, and delivers it even if nothing is running: a server and a worker are then started for it. */
export async function steer(id: string, name: SignalName, input: unknown, { json }: SteeringOptions): Promise<void> {
  const { error } = SIGNALS[name].input.safeParse(input);
  const [issue] = error?.issues ?? [];
  if (issue) throw new BadInput(`${issue.path.length > 0 ? `${String(issue.path[0])}: ` : ''}${issue.message}.`);
  const places = placesOf(process.env);
  const episodes = await Episodes.open(places);
  const stored = await episodes.stored(id);
  // One that the store lacks may have just been started. Rounds and agents are workflows too, but take no steering.
  if (!stored && !(episodeId.safeParse(id).success && (await episodes.isServed()))) throw episodes.unknown(id);
  const ended = stored && isOver(stored) ? stored : undefined;
  if (ended) refuseUnlessItGoesOn(ended, name, input);

  // Only a command that sets an episode going again speaks for the key that it is to use.
  const named = variablesOf(stored && (await episodes.frozen(stored))?.spec);
  const credentials = name === 'resume' || ended ? credentialsOf(places.env, named) : undefined;
  await Session.use(places, { worker: true, episode: id, credentials }, async (session) => {
    const { NotOpen, steerEpisode } = await import('../../runtime/client/episode-calls.js');
    const asking = ended ? continueEnded(session, episodes, ended, input) : steerEpisode(session, id, name, input);
    const answer = await asking.catch((thrown) => {
      throw thrown instanceof NotOpen && !stored ? episodes.unknown(id) : thrown;
    });
    print([...(credentials ? workerNotices(session, places.env) : []), answer]);
    if (json) printJson((await episodes.read(id)).status);
  });
}
