import { resolve } from 'node:path';
import { BadInput } from '../../domain/common/errors.js';
import { removeFolder } from '../system/files.js';
import { makeTemporaryFolder } from '../system/temporary.js';
import { type Command, describeExit, type Network, type Sandbox, type Spawned, type Turn } from './command.js';
import { Group } from './group.js';
import { HostLock } from './host-lock.js';
import type { Jail, JailSettings } from './jail.js';
import { readLimits } from './limits.js';
import { maskedText } from './output.js';
import { type System, surveySystem } from './system.js';
import { Turns } from './turns.js';

/** Not under TMPDIR or a home, which differ between the processes that must share it. */
const LOCK_FOLDER = '/tmp/pawl-lock';
/** Toolchains and credential files come and go in the days that a worker runs. */
const SURVEY_LIFETIME_MS = 60_000;

/** Throws BadInput, with the fix, if no command could run. */
export async function openSandbox(options: { home: string; env: NodeJS.ProcessEnv }): Promise<Sandbox> {
  const { home, env } = options;
  const limits = readLimits(env);
  const turns = new Turns(limits.commands, new HostLock(resolve(env.PAWL_LOCK_DIR || LOCK_FOLDER)));
  const folder = await makeTemporaryFolder(resolve(home, 'sandbox'));
  let survey: { system: System; timeMs: number } | undefined;
  const system = () => {
    if (!survey || Date.now() - survey.timeMs > SURVEY_LIFETIME_MS) {
      survey = { system: surveySystem(home, env), timeMs: Date.now() };
    }
    return survey.system;
  };
  const settings = { env, limits, folder, system };
  try {
    return new JailedSandbox(await openJail(settings), turns, settings);
  } catch (error) {
    await removeFolder(folder);
    throw error;
  }
}

async function openJail(settings: JailSettings): Promise<Jail> {
  if (process.platform === 'linux') return (await import('./linux/bubblewrap.js')).openBubblewrap(settings);
  if (process.platform === 'darwin') return (await import('./seatbelt.js')).openSeatbelt(settings);
  throw new BadInput(`Pawl has no sandbox for ${process.platform}. Run it on Linux; on Windows, inside WSL 2.`);
}

class JailedSandbox implements Sandbox {
  readonly #jail: Jail;
  readonly #turns: Turns;
  readonly #settings: JailSettings;
  readonly #groups = new Set<Group>();
  #closed = false;

  constructor(jail: Jail, turns: Turns, settings: JailSettings) {
    this.#jail = jail;
    this.#turns = turns;
    this.#settings = settings;
  }

  run(command: Command) {
    return this.#turns.take(command, () =>
      this.#inGroup(networkOf(command), async (group) => (await group.start(command)).ended),
    );
  }

  withNetwork<T>(use: (network: Network) => Promise<T>, turn: Turn = {}) {
    return this.#turns.share(turn, () =>
      this.#inGroup({ hosts: [], shared: true }, (group) => {
        const start = (command: Command) => group.start({ ...command, signal: command.signal ?? turn.signal });
        return use({ start, run: async (command) => (await start(command)).ended });
      }),
    );
  }

  spawn(command: Command) {
    return new Promise<Spawned>((resolve, reject) => {
      const ended = this.#inGroup(networkOf(command), async (group) => {
        const { stdin, stdout, ...member } = await group.start(command, 'duplex');
        if (!stdin || !stdout) {
          const { exit, output } = await member.ended;
          throw new BadInput(`The server ${describeExit(exit)}.\n${output}`);
        }
        const masked = stdout.pipe(maskedText(command.secrets ?? [], 'bytes'));
        const stop = async () => {
          await member.stop();
          // The pipe closes only once it has been read to its end.
          masked.resume();
          return ended;
        };
        resolve({ stdin: stdin.on('error', () => {}), stdout: masked, ended, stop });
        return member.ended;
      });
      ended.catch(reject);
    });
  }

  async close() {
    this.#closed = true;
    await Promise.all([...this.#groups].map((group) => group.close()));
    await this.#jail.close();
    await removeFolder(this.#settings.folder);
  }

  /** Work that `close` cut short throws, so that it is never taken for a command that failed. */
  async #inGroup<T>(network: Parameters<Jail['openSegment']>[0], work: (group: Group) => Promise<T>): Promise<T> {
    this.#checkOpen();
    const group = new Group(await this.#jail.openSegment(network), this.#settings);
    this.#groups.add(group);
    try {
      this.#checkOpen();
      const result = await work(group);
      this.#checkOpen();
      return result;
    } finally {
      await group.close();
      this.#groups.delete(group);
    }
  }

  #checkOpen(): void {
    if (this.#closed) throw new Error('The sandbox has been closed.');
  }
}

function networkOf({ network = [], services = [] }: Command) {
  return { hosts: network === 'open' ? ['*'] : network, shared: services.length > 0 };
}
