import { inCurrentFormat, readFrozen, readRound } from '../../archive/documents.js';
import { BadInput } from '../../domain/common/errors.js';
import { isOver, type Status } from '../../domain/control/status.js';
import type { RoundArchive } from '../../domain/memory/archive.js';
import type { FrozenConfig } from '../../domain/spec/config.js';
import { Blobs } from '../../platform/store/blobs.js';
import { keys } from '../../platform/store/keys.js';
import { getJson, type Store } from '../../platform/store/store.js';
import { openStore, storeLocation } from '../open-store.js';
import type { Places } from '../places.js';
import { ask } from '../service/protocol.js';
import { Registry } from '../service/registry.js';
import { outsideServer } from './outside.js';

export interface Reading {
  status: Status;
  /** Whether a worker answered. If none did, an open episode stands still. */
  live: boolean;
}

/** Reads episodes. It starts nothing, so it works when nothing is running and never advances an episode. */
export class Episodes {
  readonly blobs: Blobs;

  static async open(places: Places): Promise<Episodes> {
    return new Episodes(places, await openStore(places));
  }

  private constructor(
    private readonly places: Places,
    readonly store: Store,
  ) {
    this.blobs = new Blobs(store);
  }

  async stored(id: string): Promise<Status | undefined> {
    if (id.includes('/') || id === '..') return undefined;
    const status = await getJson<Status>(this.store, keys.status(id));
    return status && inCurrentFormat(status);
  }

  async all(): Promise<Status[]> {
    const statuses: Status[] = [];
    for (const id of await this.store.list(keys.episodes)) {
      const status = await this.stored(id);
      if (status) statuses.push(status);
    }
    return statuses.sort((a, b) => a.startedAt.localeCompare(b.startedAt));
  }

  /** The worker's answer if there is one, and else what the store has. */
  async read(id: string): Promise<Reading> {
    const stored = await this.stored(id);
    const answer = stored && isOver(stored) ? undefined : await this.query(id);
    const status = answer ?? (await this.stored(id));
    if (!status) throw this.unknown(id);
    return { status, live: answer !== undefined };
  }

  /** Whether any server might be running episodes of this home. */
  async isServed(): Promise<boolean> {
    return Boolean(outsideServer(this.places.env) ?? (await new Registry(this.places).find()));
  }

  unknown(id: string): BadInput {
    return new BadInput(`There is no episode "${id}" in ${storeLocation(this.places)}. See \`pawl list\`.`);
  }

  async frozen({ setting }: Status): Promise<FrozenConfig | undefined> {
    return setting && readFrozen(this.blobs, setting.frozen);
  }

  async round(status: Status, round: number): Promise<RoundArchive> {
    const { id, rounds, error } = status;
    const archive = await readRound(this.store, id, round);
    if (archive) return archive;
    if (isOver(status) && round === 0) {
      throw new BadInput(`${id} never got past its start. ${error?.message ?? '`pawl run` starts afresh.'}`);
    }
    throw new BadInput(
      `Round ${round} of ${id} has not finished. ${rounds > 0 ? `Name one up to ${rounds}.` : 'None has yet.'}`,
    );
  }

  /** Where the files are that the verifier made of the incumbent for the user, such as findings. */
  async handedFiles({ id, incumbent, rounds }: Status): Promise<string[]> {
    if (!incumbent?.record.stages.some(({ files }) => files)) return [];
    for (let round = rounds; round >= 0; round--) {
      const folder = `${keys.round(id, round)}/files`;
      const names = await this.store.list(folder);
      if (names.length > 0) return names.map((name) => `${storeLocation(this.places)}/${folder}/${name}`);
    }
    return [];
  }

  private async query(id: string): Promise<Status | undefined> {
    const outside = outsideServer(this.places.env);
    if (outside) {
      const [{ clientFor }, { liveStatus }] = await Promise.all([import('./client.js'), import('./episode-calls.js')]);
      const client = clientFor(outside);
      return liveStatus(client, id).finally(() => client.connection.close());
    }
    // The service has a client ready. Loading one here would take most of the command's time.
    const service = await new Registry(this.places).find();
    const answer = service && (await ask<Status | undefined>(service, { kind: 'status', id }));
    answer?.socket.destroy();
    return answer?.value;
  }
}
