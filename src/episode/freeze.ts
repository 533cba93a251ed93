import { checkPullRequest } from '../delivery/pull-request.js';
import type { Message } from '../domain/archive.js';
import { branchOf } from '../domain/charter.js';
import { MIN_STATE_BYTES, roomForState } from '../domain/context.js';
import { BadInput } from '../domain/errors.js';
import { FORMAT, type Frozen, type Role, type Site, type Work } from '../domain/frozen.js';
import type { Spec } from '../domain/spec.js';
import type { State } from '../domain/state.js';
import { parseSpec } from '../spec/index.js';
import { freezeVerification } from '../verifiers/index.js';
import type { Host } from './host.js';
import { withMcpTools } from './mcp.js';
import { freezeRoles, readBriefs } from './roles.js';
import { eachRound, listRounds, readRound } from './stored.js';

/** An earlier episode as it stood after `round`, or after its last round. */
async function lookBack(host: Host, id: string, round?: number): Promise<{ state: State; rounds: number[] }> {
  const rounds = (await listRounds(host.store, id)).filter((each) => each <= (round ?? each));
  const last = rounds.at(-1);
  if (last === undefined)
    throw new BadInput(`There is no episode ${id} with a baseline. \`pawl list\` shows them all.`);
  const archive = await readRound(host.store, id, round ?? last);
  if (!archive) throw new BadInput(`The episode ${id} has no round ${round}; its last is ${last}.`);
  return { state: await host.blobs.getJson<State>(archive.state), rounds };
}

async function inherit(host: Host, { fork, rulesFrom }: Spec): Promise<Frozen['inherited']> {
  const messages: Message[] = [];
  const parent = fork && (await lookBack(host, fork.episode, fork.round));
  if (parent) {
    for await (const round of eachRound(host.store, fork.episode, parent.rounds)) messages.push(...round.messages);
  }
  const teacher = rulesFrom ? await lookBack(host, rulesFrom) : parent;
  return { rules: teacher?.state.rules ?? [], messages };
}

/** Fixes the base commit. */
export async function freezeSite(host: Host, id: string, spec: Spec, signal: AbortSignal) {
  const { repo, push, fork } = spec;
  const missing = spec.sandbox.env.find((name) => host.env[name] === undefined);
  if (missing)
    throw new BadInput(`sandbox.env names ${missing}, but the worker has no such variable. Set it, or remove it.`);
  const from = fork &&
    !fork.ref && { episode: fork.episode, commit: (await lookBack(host, fork.episode, fork.round)).state.head };
  const ref = fork?.ref ?? spec.ref;
  const { base, destination, notices } = await host.workspaces.importBase({
    id,
    repo,
    ref,
    push,
    fork: from || undefined,
    signal,
  });
  return { site: { id, spec, base }, destination, notices };
}

/** Runs the set-up and fixes the verifier: all that it takes to verify a tree. */
export async function freezeWork(
  host: Host,
  site: Site,
  signal: AbortSignal,
): Promise<{ work: Work; notices: string[] }> {
  const notices = await host.workspaces.prepare(site, signal);
  return { work: { ...site, ...(await freezeVerification(host, site, signal)) }, notices };
}

/** Fixes everything that an episode depends on. Throws `BadInput` for whatever the user must change first. */
export async function freezeEpisode(
  host: Host,
  id: string,
  input: unknown,
  signal: AbortSignal,
): Promise<{ frozen: Frozen; notices: string[] }> {
  const spec = await parseSpec(input);
  const { site, destination, notices } = await freezeSite(host, id, spec, signal);
  const repository = await host.workspaces.repository(site);
  // What is quick to check comes before the set-up, which may take minutes.
  const [bareRoles, briefs, inherited] = await Promise.all([
    freezeRoles(host, site),
    readBriefs(),
    inherit(host, spec),
    repository.checkPush(destination, branchOf(id), signal),
    spec.pullRequest && checkPullRequest(host.env, destination),
  ]);
  const { work, notices: ofSetup } = await freezeWork(host, site, signal);
  const roles = await withMcpTools(host, site, bareRoles, signal);
  const excessBytes = MIN_STATE_BYTES - roomForState(spec.goal, roles.orchestrator as Role);
  if (excessBytes > 0) {
    throw new BadInput(
      `The goal and the orchestrator's prompt and tools leave too little room for the state. Shorten them by ${excessBytes} bytes.`,
    );
  }
  return {
    frozen: { ...work, format: FORMAT, input, destination, roles, briefs, inherited },
    notices: [...notices, ...ofSetup],
  };
}
