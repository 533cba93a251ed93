import { Context } from '@temporalio/activity';
import { inCurrentFormat, type Origin, readFrozen } from '../../archive/documents.js';
import { BadInput } from '../../domain/common/errors.js';
import type { BlobHash } from '../../domain/common/hashes.js';
import { type Amendment, budgetOf, type Episode, type Terms } from '../../domain/control/episode.js';
import type { Status } from '../../domain/control/status.js';
import { SEARCH_ATTRIBUTES } from '../../domain/control/temporal.js';
import type { State, StateSummary } from '../../domain/memory/state.js';
import { FORMAT } from '../../domain/spec/config.js';
import { branchOf } from '../../domain/spec/config-summary.js';
import { episodeId } from '../../domain/spec/spec.js';
import { summarizeConfig } from '../../domain/spec/summarize.js';
import { keys } from '../../platform/store/keys.js';
import { getJson, putJson } from '../../platform/store/store.js';
import type { Host } from '../host.js';
import { cancellation } from '../shared/wrap.js';
import { amend } from './amend.js';
import { type Beginning, begin } from './begin.js';
import { type Closing, closeRound } from './close-round.js';
import { freezeEpisode } from './freeze.js';
import { unservedQueues } from './queues.js';

interface Ending {
  format: number;
  episode: Episode;
}

/** A workflow's id can be any text, and it is about to become a key in the store. */
function checkId(id: string): void {
  const { error } = episodeId.safeParse(id);
  if (error) throw new BadInput(`${error.issues[0]?.message}. Choose another id.`);
}

export function episodeActivities(host: Host) {
  const { store, blobs } = host;
  const originOf = (id: string) => getJson<Origin>(store, keys.origin(id));

  return {
    async freeze({ id, input }: { id: string; input: unknown }): Promise<{ terms: Terms; notices: string[] }> {
      checkId(id);
      if (await originOf(id)) {
        throw new BadInput(
          `There is already an episode ${id}. Continue it with \`pawl extend ${id}\`, or choose another id.`,
        );
      }
      await store.remove(keys.results(id));
      const { frozen, notices } = await freezeEpisode(host, id, input, cancellation());
      const { spec, base, protection, destination, roles } = frozen;
      const config = summarizeConfig(frozen, await blobs.putJson(frozen));
      const setting = {
        frozen: config.frozen,
        goal: spec.goal,
        repo: spec.repo,
        baseCommit: base.commit,
        objective: config.verifier.objective,
        models: Object.fromEntries(Object.entries(roles).map(([name, { model }]) => [name, model.model])),
        protected: protection.description,
      };
      const tells = { webhook: spec.webhook !== undefined, pullRequest: spec.pullRequest };
      return {
        terms: { config, budget: budgetOf(spec.budget), setting, destination, tells },
        notices: [...notices, ...(await unservedQueues(spec))],
      };
    },

    /** Setting an attribute that the server lacks would wedge the workflow. Asking needs no operator's rights. */
    async hasSearchAttributes(): Promise<boolean> {
      const query = SEARCH_ATTRIBUTES.map(({ name }) => `${name} IS NOT NULL`).join(' AND ');
      return Context.current()
        .client.workflow.count(query)
        .then(
          () => true,
          () => false,
        );
    },

    async begin(input: Beginning): Promise<StateSummary> {
      return begin(host, await readFrozen(blobs, input.frozen), input);
    },

    async archiveRound(input: { frozen: BlobHash; state: BlobHash; closing: Closing }): Promise<StateSummary> {
      const [frozen, state] = await Promise.all([readFrozen(blobs, input.frozen), blobs.getJson<State>(input.state)]);
      return closeRound(host, frozen, state, input.closing);
    },

    async amend(input: {
      frozen: BlobHash;
      standing: StateSummary;
      amendment: Amendment;
      timeMs: number;
    }): Promise<StateSummary> {
      return amend(host, await readFrozen(blobs, input.frozen), input.standing, input.amendment, input.timeMs);
    },

    /** Safe to retry: pushing a commit that is already there changes nothing. */
    async push(input: { frozen: BlobHash; commit: string }): Promise<{ problem?: string }> {
      const frozen = await readFrozen(blobs, input.frozen);
      const repository = await host.workspaces.repository(frozen);
      const pushed = await repository.push({
        destination: frozen.destination,
        branch: branchOf(frozen.id),
        commit: input.commit,
        signal: cancellation(),
      });
      return pushed.ok ? {} : { problem: pushed.problem };
    },

    /** With `ending`, also what `extend` goes on from. A start that was refused its id must not overwrite the episode that has it. */
    async publish({ status, origin, ending }: { status: Status; origin: string; ending?: Episode }): Promise<void> {
      const { id } = status;
      if (!episodeId.safeParse(id).success || ((await originOf(id))?.runId ?? origin) !== origin) return;
      if (ending) {
        await putJson(store, keys.ending(id), { format: FORMAT, episode: ending } satisfies Ending);
        await store.remove(keys.results(id));
      }
      await putJson(store, keys.status(id), status);
    },

    async reopen({ id }: { id: string }): Promise<Episode> {
      checkId(id);
      const [ending, status] = await Promise.all([
        getJson<Ending>(store, keys.ending(id)),
        getJson<Status>(store, keys.status(id)),
      ]);
      if (!ending?.episode.standing || ending.episode.standing.round !== status?.rounds) {
        throw new BadInput(
          `There is no ended episode ${id} to extend. \`pawl fork\` starts a new one from any archived round.`,
        );
      }
      return inCurrentFormat(ending).episode;
    },
  };
}
