import type { Version } from '../domain/archive.js';
import type { Dispatch, Shelf } from '../domain/calls.js';
import { renderState } from '../domain/context.js';
import { describeCaseChanges, describeVersion } from '../domain/describe.js';
import type { BlobHash } from '../domain/hashes.js';
import type { Passage, StoredText } from '../domain/passage.js';
import type { VerifierRecord } from '../domain/record.js';
import type { Standing, State } from '../domain/state.js';
import { Briefing, type Parent } from '../episode/briefing.js';
import { casesOf } from '../episode/cases.js';
import { type Closing, closeRound } from '../episode/close.js';
import type { Host } from '../episode/host.js';
import { readFrozen } from '../episode/stored.js';
import { storeText, toPassage } from '../episode/transcript.js';
import { keys } from '../store/keys.js';

/** The episode as a round found it. */
interface Ground {
  frozen: BlobHash;
  state: BlobHash;
}

export function roundActivities(host: Host) {
  const read = (ground: Ground) =>
    Promise.all([readFrozen(host.blobs, ground.frozen), host.blobs.getJson<State>(ground.state)]);

  return {
    /** The orchestrator's first message. */
    async buildContext(input: Ground & { grace: boolean; budget: string }): Promise<StoredText> {
      const [frozen, state] = await read(input);
      // The round before is archived, so nothing will retry its calls.
      await host.store.remove(keys.results(frozen.id));
      const now = `## This is round ${state.round + 1}\n${input.budget}${input.grace ? `\n${frozen.briefs.grace}` : ''}`;
      return storeText(host.blobs, `${renderState(state, frozen)}\n\n${now}`);
    },

    async briefAgent(
      input: Ground & { shelf: Shelf; dispatch: Dispatch; local?: Version },
    ): Promise<{ opening: Passage; parent: Parent } | { mistake: string }> {
      const brief = await new Briefing(host, ...(await read(input)), input.shelf).forDispatch(
        input.dispatch,
        input.local,
      );
      return 'mistake' in brief ? brief : { opening: await toPassage(host.blobs, brief.text), parent: brief.parent };
    },

    async briefReviewer(input: Ground & { shelf: Shelf; record: VerifierRecord }): Promise<Passage> {
      return toPassage(host.blobs, await new Briefing(host, ...(await read(input)), input.shelf).forVeto(input.record));
    },

    /** A version's record, and which cases changed since its parent. */
    async explain({ version, parent }: { version: Version; parent: VerifierRecord }): Promise<Passage> {
      const [before, after] = await Promise.all([casesOf(host.blobs, parent), casesOf(host.blobs, version.record)]);
      const changes = after.length > 0 ? describeCaseChanges(before, after) : [];
      return toPassage(host.blobs, describeVersion(version, changes));
    },

    async archiveRound(input: Ground & { closing: Closing }): Promise<Standing> {
      return closeRound(host, ...(await read(input)), input.closing);
    },
  };
}
