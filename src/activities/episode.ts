import { Context } from '@temporalio/activity';
import { branchOf } from '../domain/charter.js';
import { type Amendment, budgetOf, type Course, type Terms } from '../domain/course.js';
import { BadInput } from '../domain/errors.js';
import { FORMAT } from '../domain/frozen.js';
import type { BlobHash } from '../domain/hashes.js';
import { charterOf } from '../domain/plan.js';
import { episodeId } from '../domain/spec.js';
import type { Standing } from '../domain/state.js';
import type { Status } from '../domain/status.js';
import { SEARCH_ATTRIBUTES } from '../domain/temporal.js';
import { amend } from '../episode/amend.js';
import { type Beginning, begin } from '../episode/begin.js';
import { freezeEpisode } from '../episode/freeze.js';
import type { Host } from '../episode/host.js';
import { inCurrentFormat, type Origin, readFrozen } from '../episode/stored.js';
import { keys } from '../store/keys.js';
import { getJson, putJson } from '../store/store.js';
import { unservedQueues } from './queues.js';
import { cancellation } from './wrap.js';

interface Ending {
  format: number;
  course: Course;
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
      const charter = charterOf(frozen, await blobs.putJson(frozen));
      const setting = {
        frozen: charter.frozen,
        goal: spec.goal,
        repo: spec.repo,
        baseCommit: base.commit,
        objective: charter.verifier.objective,
        models: Object.fromEntries(Object.entries(roles).map(([name, { model }]) => [name, model.model])),
        protected: protection.description,
      };
      const tells = { webhook: spec.webhook !== undefined, pullRequest: spec.pullRequest };
      return {
        terms: { charter, budget: budgetOf(spec.budget), setting, destination, tells },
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

    async begin(input: Beginning): Promise<Standing> {
      return begin(host, await readFrozen(blobs, input.frozen), input);
    },

    async amend(input: {
      frozen: BlobHash;
      standing: Standing;
      amendment: Amendment;
      timeMs: number;
    }): Promise<Standing> {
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
    async publish({ status, origin, ending }: { status: Status; origin: string; ending?: Course }): Promise<void> {
      const { id } = status;
      if (!episodeId.safeParse(id).success || ((await originOf(id))?.runId ?? origin) !== origin) return;
      if (ending) {
        await putJson(store, keys.ending(id), { format: FORMAT, course: ending } satisfies Ending);
        await store.remove(keys.results(id));
      }
      await putJson(store, keys.status(id), status);
    },

    async reopen({ id }: { id: string }): Promise<Course> {
      checkId(id);
      const [ending, status] = await Promise.all([
        getJson<Ending>(store, keys.ending(id)),
        getJson<Status>(store, keys.status(id)),
      ]);
      if (!ending?.course.standing || ending.course.standing.round !== status?.rounds) {
        throw new BadInput(
          `There is no ended episode ${id} to extend. \`pawl fork\` starts a new one from any archived round.`,
        );
      }
      return inCurrentFormat(ending).course;
    },
  };
}
