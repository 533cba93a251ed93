import { mkdir, mkdtemp, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { type Client, isGrpcServiceError } from '@temporalio/client';
import { type History, historyToJSON } from '@temporalio/common/proto-utils';
import { BadInput } from '../domain/errors.js';
import { FORMAT } from '../domain/frozen.js';
import type { BlobHash, CommitHash } from '../domain/hashes.js';
import { type Origin, readFrozen } from '../episode/stored.js';
import { namesIn, writeFiles } from '../git/files.js';
import { Repository } from '../git/index.js';
import { Repositories } from '../git/repositories.js';
import { packagePath } from '../paths.js';
import type { Places } from '../runtime/places.js';
import { Blobs } from '../store/blobs.js';
import { keys } from '../store/keys.js';
import { getJson, type Store } from '../store/store.js';
import { type Run, startOf, walk } from './events.js';
import { Inventory } from './inventory.js';
import { type Manifest, paths } from './layout.js';
import { seal } from './seal.js';

const NOT_FOUND = 5;

export interface Source extends Pick<Places, 'home' | 'env'> {
  store: Store;
  /** Calls the server. No worker is needed. */
  ask<T>(call: (client: Client) => Promise<T>): Promise<T>;
}

export interface Exported {
  id: string;
  folder: string;
  digest: BlobHash;
  head: CommitHash;
  histories: number;
  blobs: number;
  commits: number;
}

function isNotFound(error: unknown): boolean {
  if (isGrpcServiceError(error)) return error.code === NOT_FOUND;
  return error instanceof Error && isNotFound(error.cause);
}

async function fetchHistory(source: Source, { workflowId, runId }: Run): Promise<History> {
  try {
    return await source.ask((client) => client.workflow.getHandle(workflowId, runId || undefined).fetchHistory());
  } catch (error) {
    if (!isNotFound(error)) throw error;
    throw new BadInput(
      `The server has no history of ${workflowId}. Use the server that ran the episode; its namespace's retention must outlast the episode.`,
    );
  }
}

/** An extension is a new start of the same id, with no link from the run before. A start that was refused is left out. */
async function firstRunsOf(source: Source, workflowId: string, origin: Origin): Promise<string[]> {
  const listed = await source.ask(async (client) => {
    const runIds: string[] = [];
    for await (const { runId } of client.workflow.list({ query: `WorkflowId = "${workflowId}"` })) runIds.push(runId);
    return runIds;
  });
  const extensions = new Map<string, number>();
  // The list lags a little, so the latest run is asked for too.
  const latest = startOf(await fetchHistory(source, { workflowId, runId: '' })).firstRunId;
  for (const runId of new Set([...listed, `${latest}`])) {
    const history = await fetchHistory(source, { workflowId, runId });
    const { input, firstRunId } = startOf(history);
    const { seconds, nanos } = history.events?.[0]?.eventTime ?? {};
    const isExtension = input instanceof Object && 'extend' in input && !('goal' in input);
    if (runId === firstRunId && isExtension) extensions.set(runId, Number(seconds) + Number(nanos ?? 0) / 1e9);
  }
  return [origin.runId, ...[...extensions].sort(([, a], [, b]) => a - b).map(([runId]) => runId)];
}

/** The branch, and a commit on the base for each other candidate, so that every record has its tree. */
async function writeCommits(source: Source, blobs: Blobs, origin: Origin, inventory: Inventory, folder: string) {
  const { id, base, spec } = await readFrozen(blobs, origin.frozen);
  const repositories = new Repositories(source.home, source.store, blobs, source.env);
  const repository = new Repository(await repositories.open(id, base), spec);
  const head = inventory.head ?? base.commit;
  const branch = await repository.log(head);
  const onBranch = new Set([base.tree, ...branch.map(({ tree }) => tree)]);
  const others: CommitHash[] = [];
  for (const [tree, message] of inventory.candidates) {
    if (!onBranch.has(tree)) others.push(await repository.commit({ tree, parents: [base.commit], message, timeMs: 0 }));
  }
  await repository.bundle(join(folder, paths.bundle), [...others, head]);
  for (const commit of branch) inventory.takeCommit(commit);
  return { head, commits: branch.length };
}

async function fill(source: Source, id: string, origin: Origin, folder: string): Promise<Omit<Exported, 'folder'>> {
  const blobs = new Blobs(source.store);
  const inventory = new Inventory(blobs);
  const runs = await firstRunsOf(source, id, origin);
  const firstRuns = runs.map((runId) => ({ workflowId: id, runId }));
  let histories = 0;
  for await (const step of walk((run) => fetchHistory(source, run), firstRuns)) {
    if (step.kind !== 'history') await inventory.take(step);
    else {
      await writeFiles(folder, { [paths.history(step.run)]: historyToJSON(step.history) });
      histories++;
    }
  }
  const { head, commits } = await writeCommits(source, blobs, origin, inventory, folder);
  for (const [path, hash] of inventory.files) {
    await mkdir(dirname(join(folder, path)), { recursive: true });
    await blobs.download(hash, join(folder, path));
  }
  const { version } = JSON.parse(await readFile(packagePath('package.json'), 'utf8'));
  const manifest: Manifest = { format: FORMAT, pawl: version, id, runs, head };
  await writeFile(join(folder, paths.manifest), `${JSON.stringify(manifest, null, 2)}\n`);
  return { id, digest: await seal(folder), head, histories, blobs: new Set(inventory.files.values()).size, commits };
}

/** Writes an episode's audit log, as far as it has got, to a new folder. The folder appears whole or not at all. */
export async function exportEpisode(source: Source, id: string, folder: string): Promise<Exported> {
  const origin = await getJson<Origin>(source.store, keys.origin(id));
  if (!origin) throw new BadInput(`${id} has no baseline, so there is nothing to audit. See \`pawl status ${id}\`.`);
  const isTaken = await namesIn(folder).then(
    (names) => names.length > 0,
    () => true,
  );
  if (isTaken) throw new BadInput(`${folder} is there already, and is not an empty folder. Name another with --out.`);
  await mkdir(dirname(folder), { recursive: true });
  // Only its owner can open such a folder, which suits the held-out data in it.
  const partial = await mkdtemp(`${folder}.partial-`);
  try {
    const exported = await fill(source, id, origin, partial);
    await rename(partial, folder);
    return { ...exported, folder };
  } finally {
    await rm(partial, { recursive: true, force: true });
  }
}
