import { join, resolve } from 'node:path';
import { BadInput } from '../../domain/common/errors.js';
import type { BlobHash, TreeHash } from '../../domain/common/hashes.js';
import { clip } from '../../domain/common/text.js';
import type { WorkspaceConfig } from '../../domain/spec/config.js';
import type { Objects } from '../git/objects.js';
import { type BaseRequest, type BaseResult, Repositories } from '../git/repositories.js';
import { Repository } from '../git/repository.js';
import type { Blobs } from '../store/blobs.js';
import { keys } from '../store/keys.js';
import type { Store } from '../store/store.js';
import { namesIn } from '../system/files.js';
import { discard, sweepTemporary, withTemporaryFolder } from '../system/temporary.js';
import { checkOut } from './checkout.js';
import { type Copy, type CopyDeps, copyAt } from './copy.js';
import { CopyLocks } from './copy-locks.js';
import { Refusal } from './disk.js';
import { restoreSeed } from './seed.js';
import { Setup, SetupFailed, shortHash } from './setup.js';
import { WorkingCopy } from './working-copy.js';

export interface CopyRequest {
  name: string;
  tree: TreeHash;
  /** What the agent started from, which is HEAD of its `.git`. Default: the tree that the copy was first made with. */
  start?: TreeHash;
  /** Whether `use` may change it. If not, nothing is checkpointed or rolled back. */
  mutates: boolean;
  signal: AbortSignal;
}

export interface CopyResult<T> {
  value: T;
  tree: TreeHash;
  /** The copy was rolled back or rebuilt first, so ignored files may be stale or gone. */
  restored: boolean;
  /** Why the checkpoint was refused, in words for the agent. The copy has been rolled back. */
  problem?: string;
}

const NEVER = new AbortController().signal;

/** As long as a temporary slot's name, which `plant` relies on. */
const slotName = (id: string, name: string) => `${slotPrefix(id)}${shortHash(name, 12)}`;
const slotPrefix = (id: string) => `${shortHash(id, 12)}-`;

/** This host's repositories, working copies and results of `setup`. */
export class Workspaces {
  private readonly slots: string;
  private readonly store: Store;
  private readonly deps: CopyDeps;
  private readonly repositories: Repositories;
  private readonly setup: Setup;
  private readonly locks = new CopyLocks();
  private readonly copies = new Map<string, WorkingCopy>();

  constructor({ home, store, blobs, sandbox, env }: CopyDeps & { home: string; store: Store; blobs: Blobs }) {
    this.slots = resolve(home, 'copies');
    this.store = store;
    this.deps = { sandbox, env };
    this.repositories = new Repositories(home, store, blobs, env);
    this.setup = new Setup(resolve(home, 'setup'), this.slots, this.deps);
  }

  importBase(request: BaseRequest): Promise<BaseResult> {
    return this.repositories.importBase(request);
  }

  /** Puts `ref` with its history, submodules and LFS files in the store, as a `repo` for any worker. */
  pack(repo: string, ref: string): Promise<BlobHash> {
    return this.repositories.pack(repo, ref);
  }

  /** Where the branch of such a spec goes, as a `push` that means the same without the repository at hand. */
  destination(addresses: { repo: string; push?: string }): Promise<string | undefined> {
    return this.repositories.destination(addresses);
  }

  async repository(config: WorkspaceConfig): Promise<Repository> {
    return new Repository(await this.objects(config), config.spec);
  }

  /** Runs `setup` on the base commit, unless its result is cached. Resolves to notices for the user. */
  async prepare(config: WorkspaceConfig, signal: AbortSignal): Promise<string[]> {
    try {
      const seed = await this.setup.seedFor(config, await this.objects(config), config.base.tree, signal);
      if (!seed?.dropped.length) return [];
      const files = clip(seed.dropped.join(', '), 300);
      return [`\`setup\` changes tracked files (${files}). Copies have them as committed; commit what they need.`];
    } catch (error) {
      if (!(error instanceof SetupFailed)) throw error;
      const fix = 'It runs in the sandbox on a clean checkout of the commit; make it work there.';
      throw new BadInput(`${error.message} ${fix} Its output:\n${error.output}`, { cause: error });
    }
  }

  /** Safe to retry: `use` starts from `request.tree`, whatever an earlier attempt did or is still doing. */
  useCopy<T>(config: WorkspaceConfig, request: CopyRequest, use: (copy: Copy) => Promise<T>): Promise<CopyResult<T>> {
    const { name, tree, start, mutates } = request;
    const slot = join(this.slots, slotName(config.id, name));
    return this.locks.take(slot, mutates, request.signal, async (signal) => {
      const objects = await this.objects(config);
      // An agent who starts from broken manifests needs a copy in which to mend them.
      const seedFor = (tree: TreeHash) =>
        this.setup.seedFor(config, objects, tree, signal).catch((error) => {
          if (!(error instanceof SetupFailed)) throw error;
          return this.setup.seedFor(config, objects, config.base.tree, signal);
        });
      const target = { objects, tree, start, seedFor, signal };
      const copy = this.copies.get(slot) ?? new WorkingCopy(slot, name);
      this.copies.set(slot, copy);

      const restored = await copy.bringTo(target);
      signal.throwIfAborted();
      if (mutates) copy.beginChange();
      const value = await use(copyAt(slot, config.spec, { ...this.deps, signal, history: objects.baseObjects }));
      signal.throwIfAborted();
      try {
        return { value, restored, tree: mutates ? await copy.checkpoint() : tree };
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        await copy.bringTo(target);
        return { value, restored, tree, problem: `This step's changes to files were undone. ${error.message}` };
      }
    });
  }

  /** A copy of its own for `use`: `tree` and what `setup` left, with no `.git`. Throws `SetupFailed`. */
  async useCheckout<T>(
    config: WorkspaceConfig,
    request: { tree: TreeHash; signal: AbortSignal },
    use: (copy: Copy) => Promise<T>,
  ) {
    const { tree, signal } = request;
    const { env } = this.deps;
    const objects = await this.objects(config);
    const seed = await this.setup.seedFor(config, objects, tree, signal);
    return withTemporaryFolder(this.slots, async (slot) => {
      if (seed) await restoreSeed(seed, slot, env);
      await checkOut(objects, tree, slot);
      signal.throwIfAborted();
      return use(copyAt(slot, config.spec, { ...this.deps, signal }));
    });
  }

  /** Removes the episode's working copies, and what killed workers left. */
  async release(id: string): Promise<void> {
    const slots = (await namesIn(this.slots))
      .filter((name) => name.startsWith(slotPrefix(id)))
      .map((name) => join(this.slots, name));
    const remove = async (slot: string) => {
      this.copies.delete(slot);
      await discard(slot);
    };
    await Promise.all(slots.map((slot) => this.locks.take(slot, true, NEVER, () => remove(slot))));
    await sweepTemporary(this.slots);
  }

  /** Forgets all of a throwaway id: its copies, its repository and its objects in the store. */
  async discard(id: string): Promise<void> {
    await Promise.all([this.release(id), this.repositories.remove(id), this.store.remove(keys.packs(id))]);
  }

  /** Frees the cached results of `setup`, but for those of `keep`. One that is needed again is made again. */
  freeCaches(keep: WorkspaceConfig[] = []): Promise<void> {
    return this.setup.free(keep);
  }

  private objects({ id, base }: WorkspaceConfig): Promise<Objects> {
    return this.repositories.open(id, base);
  }
}
