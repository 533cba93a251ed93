import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { TreeHash } from '../../domain/common/hashes.js';
import { FORMAT, type WorkspaceConfig } from '../../domain/spec/config.js';
import type { Objects } from '../git/objects.js';
import { MINUTE_MS } from '../git/run.js';
import { differences } from '../git/tree.js';
import { describeExit, succeeded } from '../sandbox/index.js';
import { hashOf } from '../store/blobs.js';
import { namesIn, unlessMissing } from '../system/files.js';
import { SharedRuns } from '../system/shared-runs.js';
import { discard, settle, sweepTemporary, withTemporaryFolder } from '../system/temporary.js';
import { checkOut } from './checkout.js';
import { type CopyDeps, copyAt, variablesOf } from './copy.js';
import { Refusal } from './disk.js';
import { isManifest } from './manifests.js';
import { readSeed, restoreSeed, type Seed, saveSeed } from './seed.js';
import { writeThrowawayGit } from './throwaway-git.js';

const TIMEOUT_MS = 60 * MINUTE_MS;
const MAX_OUTPUT_BYTES = 8000;
/** Of the seeds for trees with other manifests than the base's, for each base. The least recently used go. */
const MAX_VARIANTS = 8;

export class SetupFailed extends Error {
  override readonly name = 'SetupFailed';

  constructor(
    how: string,
    readonly output: string,
  ) {
    super(`\`setup\` ${how}.`);
  }
}

export const shortHash = (text: string, length: number) => hashOf(text).slice(-length);

/** Runs `setup` and caches what it leaves. A seed gets its name only when it is whole. */
export class Setup {
  private readonly runs = new SharedRuns<Seed>();

  constructor(
    private readonly folder: string,
    /** Where `setup` runs: beside the copies, which `plant` relies on. */
    private readonly slots: string,
    private readonly deps: CopyDeps,
  ) {}

  /** What to put under `tree` in a new copy. Undefined if the spec has no `setup`. Throws `SetupFailed`. */
  async seedFor(
    config: WorkspaceConfig,
    objects: Objects,
    tree: TreeHash,
    signal: AbortSignal,
  ): Promise<Seed | undefined> {
    if (!config.spec.setup) return undefined;
    const key = this.keyOf(config);
    const seed = await this.cached(key, signal, (signal) =>
      this.run(key, { config, objects, tree: config.base.tree, signal }),
    );
    const changes = differences((await objects.baseFiles()).tree, await objects.tree(tree));
    if (!changes.some(({ path }) => isManifest(path))) return seed;
    // This run can execute any file of the tree, so what it leaves must seed no other tree.
    const variant = `${key}-${shortHash(JSON.stringify([tree, config.spec.sandbox.network]), 16)}`;
    return this.cached(variant, signal, async (signal) => {
      await this.trimVariants(key);
      await this.run(variant, { config, objects, tree, signal, seed });
    });
  }

  /** Frees every seed but those of `configs`. */
  async free(configs: WorkspaceConfig[]): Promise<void> {
    const kept = configs.map((config) => this.keyOf(config));
    await sweepTemporary(this.folder);
    for (const name of await namesIn(this.folder)) {
      const key = /^[0-9a-f]{32}/.exec(name)?.[0];
      if (key && !kept.includes(key)) await discard(join(this.folder, name));
    }
  }

  private keyOf({ spec, base }: WorkspaceConfig): string {
    const { env } = this.deps;
    const machine = [process.platform, process.arch, process.versions.modules];
    const inputs = [FORMAT, machine, base.tree, spec.setup, spec.sandbox.mounts, variablesOf(spec, env)];
    return shortHash(JSON.stringify(inputs), 32);
  }

  private cached(name: string, signal: AbortSignal, make: (signal: AbortSignal) => Promise<void>): Promise<Seed> {
    const folder = join(this.folder, name);
    return this.runs.join(name, signal, async (signal) => {
      const seed = (await readSeed(folder)) ?? (await make(signal).then(() => readSeed(folder)));
      if (!seed) throw new Error(`The result of \`setup\` in ${folder} was freed as soon as it was made.`);
      return seed;
    });
  }

  /** With a `seed` to start from, the tree is a model's work, and gets only the network that agents get. */
  private run(
    name: string,
    job: { config: WorkspaceConfig; objects: Objects; tree: TreeHash; signal: AbortSignal; seed?: Seed },
  ) {
    const { config, objects, tree, signal, seed } = job;
    const { spec } = config;
    const { env } = this.deps;
    return withTemporaryFolder(this.slots, async (slot) => {
      if (seed) await restoreSeed(seed, slot, env);
      await checkOut(objects, tree, slot);
      await writeThrowawayGit(objects, tree, slot, []);
      const copy = copyAt(slot, spec, { ...this.deps, signal, history: objects.baseObjects });
      const result = await copy.run(spec.setup ?? '', {
        network: seed ? spec.sandbox.network : ['*', ...spec.sandbox.network],
        services: [],
        timeoutMs: TIMEOUT_MS,
        maxOutputBytes: MAX_OUTPUT_BYTES,
      });
      if (!succeeded(result)) throw new SetupFailed(describeExit(result.exit), result.output);
      await withTemporaryFolder(this.folder, async (folder) => {
        await saveSeed(objects, await objects.tree(tree), slot, folder).catch((error) => {
          throw error instanceof Refusal ? new SetupFailed('left files that cannot be copied', error.message) : error;
        });
        await settle(folder, join(this.folder, name));
      });
    });
  }

  private async trimVariants(key: string): Promise<void> {
    const names = (await namesIn(this.folder)).filter((name) => name.startsWith(`${key}-`));
    const variants = await Promise.all(
      names.map(async (name) => {
        const folder = join(this.folder, name);
        return { folder, usedMs: (await unlessMissing(stat(folder)))?.mtimeMs ?? 0 };
      }),
    );
    const stale = variants.sort((a, b) => b.usedMs - a.usedMs).slice(MAX_VARIANTS - 1);
    for (const { folder } of stale) await discard(folder);
  }
}
