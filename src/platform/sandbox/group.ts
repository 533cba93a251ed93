import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { removeFolder } from '../system/files.js';
import type { Command, CommandResult, Started } from './command.js';
import type { Jailed, JailSettings, Segment, Wiring } from './jail.js';
import { begin, unrunnable } from './running.js';
import { makeScratch, type Scratch } from './scratch.js';
import { mask } from './secrets.js';
import { startService, stopService } from './services.js';

export type Member = Started & Partial<Pick<Jailed, 'stdin' | 'stdout'>>;

/** The processes on one private network, and the folders made for them. Closing it ends and removes them all. */
export class Group {
  readonly #segment: Segment;
  readonly #settings: JailSettings;
  readonly #members = new Set<Promise<Started>>();
  readonly #folders: string[] = [];
  #closed?: Promise<void>;

  constructor(segment: Segment, settings: JailSettings) {
    this.#segment = segment;
    this.#settings = settings;
  }

  /** Starts the command's services, then the command. The services end with it. */
  async start(command: Command, wiring: Wiring = command.onStdoutLine ? 'apart' : 'merged'): Promise<Member> {
    const scratch = this.#scratch(command.scratch);
    const stoppers: (() => Promise<string>)[] = [];
    const finish = async (result: CommandResult): Promise<CommandResult> => {
      const notes = [...(await Promise.all(stoppers.map((stop) => stop()))), this.#refusals()];
      return { ...result, output: result.output + mask(notes.join(''), command.secrets ?? []) };
    };
    for (const service of command.services ?? []) {
      // The command's HOME has the dependencies; a /tmp of its own makes every start a fresh one.
      const own = { home: scratch.home, tmp: this.#scratch().tmp };
      const start = (part: Command) => this.#launch(part, own, 'merged');
      const outcome = await startService(service, command, { start, limits: this.#settings.limits });
      if ('failure' in outcome) {
        const ended = finish(outcome.failure);
        return { ended, stop: () => ended };
      }
      stoppers.push(() => stopService(service, outcome.running));
    }
    const member = await this.#launch(command, scratch, wiring);
    const ended = member.ended.then(finish);
    ended.catch(() => {});
    return { ...member, ended, stop: () => member.stop().then(() => ended) };
  }

  close(): Promise<void> {
    this.#closed ??= (async () => {
      await Promise.allSettled([...this.#members].map(async (member) => (await member).stop()));
      await this.#segment.close();
      await Promise.all(this.#folders.map(removeFolder));
    })();
    return this.#closed;
  }

  #launch(command: Command, scratch: Scratch, wiring: Wiring): Promise<Member> {
    const member = (async () => {
      if (this.#closed) throw new Error('This network has been closed.');
      const jailed = unrunnable(command) ?? (await this.#segment.launch(command, scratch, wiring));
      return { ...begin(jailed, command, this.#settings.limits), stdin: jailed.stdin, stdout: jailed.stdout };
    })();
    const forget = () => this.#members.delete(member);
    this.#members.add(member);
    member.then(({ ended }) => ended).then(forget, forget);
    return member;
  }

  #scratch(kept?: string): Scratch {
    const folder = kept ?? join(this.#settings.folder, randomUUID());
    if (!kept) this.#folders.push(folder);
    return makeScratch(folder, this.#settings.system().userHome);
  }

  #refusals(): string {
    const hosts = [...this.#segment.refused].join(', ');
    return hosts && `\n[The sandbox refused to connect to ${hosts}: not in the spec's sandbox.network.]\n`;
  }
}
