import { existsSync } from 'node:fs';
import { mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { constants, deflate, inflate } from 'node:zlib';
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import type { TreeHash } from '../../domain/common/hashes.js';
import { keys } from '../store/keys.js';
import type { Store } from '../store/store.js';
import { unlessMissing } from '../system/files.js';
import { temporaryIn } from '../system/temporary.js';
import { Bare, checked, type Imported } from './bare.js';
import { replacementsIn } from './overlay.js';
import {
  EMPTY_FOLDER,
  filesOf,
  type GitEntry,
  MODE,
  type ObjectType,
  objectHeader,
  oidOf,
  type PathEntry,
} from './tree.js';

/** The folder of an episode's repository that holds the base commit's history, and never anything else. */
export const BASE_FOLDER = 'base';

const PARALLEL_TRANSFERS = 16;

export interface BaseTreeFiles {
  tree: GitEntry;
  /** Submodules and files in Git LFS: what a copy holds at these paths, in place of the tree's placeholder. */
  fixed: ReadonlyMap<string, GitEntry>;
}

const loosePath = (oid: string) => `objects/${checked(oid).slice(0, 2)}/${oid.slice(2)}`;

/**
 * The objects of one episode. All that it adds to the base is loose, and with a shared store each such object is
 * there under the same name before it is here. So another host fetches only what it needs, and in any order.
 */
export class Objects extends Bare {
  /** Objects that are on this host with all that they name. */
  private readonly complete = new LRUCache<string, true>({ max: 10_000 });
  private readonly transfer = pLimit(PARALLEL_TRANSFERS);
  private inBase?: Set<string>;
  private known?: BaseTreeFiles;

  constructor(
    gitDir: string,
    env: NodeJS.ProcessEnv,
    private readonly id: string,
    private readonly store: Store,
    readonly base: Imported,
  ) {
    super(gitDir, env);
  }

  /** All that agents may read of the repository. */
  get baseObjects(): string {
    return join(this.gitDir, BASE_FOLDER, 'objects');
  }

  async baseFiles(): Promise<BaseTreeFiles> {
    if (this.known) return this.known;
    const tree = await super.tree(this.base.tree);
    const overlay = this.base.overlay ? await super.tree(this.base.overlay) : EMPTY_FOLDER;
    const submodules = filesOf(tree).filter(([, { mode }]) => mode === MODE.submodule);
    const fixed = new Map([
      ...submodules.map(([path]): PathEntry => [path, EMPTY_FOLDER]),
      ...replacementsIn(tree, overlay),
    ]);
    this.known = { tree, fixed };
    return this.known;
  }

  isLoose(oid: string): boolean {
    return existsSync(join(this.gitDir, loosePath(oid)));
  }

  override async tree(oid: TreeHash): Promise<GitEntry> {
    if (oid === this.known?.tree.oid) return this.known.tree;
    await this.fetch(oid);
    return super.tree(oid);
  }

  async write(type: ObjectType, content: Buffer): Promise<string> {
    const oid = oidOf(type, content);
    if (this.isLoose(oid)) return oid;
    const object = Buffer.concat([objectHeader(type, content.length), content]);
    await this.put(loosePath(oid), await promisify(deflate)(object, { level: constants.Z_BEST_SPEED }));
    return oid;
  }

  /** Writes a file of the repository, durably and all at once. */
  async put(path: string, content: Uint8Array | string): Promise<void> {
    if (this.store.shared && path.startsWith('objects/')) await this.store.put(this.keyOf(path), content);
    await this.putHere(path, content);
  }

  /** Brings these objects, and all that they name, from other hosts. */
  async fetch(...oids: string[]): Promise<void> {
    if (!this.store.shared) return;
    this.inBase ??= new Set([this.base.commit, ...oidsIn((await this.baseFiles()).tree)]);
    const { inBase } = this;
    const seen = new Set<string>();
    const isNew = (oid: string) => !inBase.has(oid) && !this.complete.has(oid) && !seen.has(oid) && seen.add(oid);
    let lacking = false;
    const visit = async ({ oid, isFile }: Named): Promise<void> => {
      if (!isNew(oid) || (isFile && this.isLoose(oid))) return;
      const object = await this.transfer(() => this.load(oid, isFile));
      if (object) await Promise.all(object.map(visit));
      else lacking = true;
    };
    await Promise.all(oids.map((oid) => visit({ oid, isFile: false })));
    // What the store lacks may be in the base's history. If it is not, git says so when it is asked for it.
    if (!lacking) for (const oid of seen) this.complete.set(oid, true);
  }

  private async load(oid: string, isFile: boolean): Promise<Named[] | undefined> {
    const path = loosePath(oid);
    const here = await unlessMissing(readFile(join(this.gitDir, path)));
    const deflated = here ?? (await this.store.get(this.keyOf(path)));
    if (!deflated) return undefined;
    const object = await promisify(inflate)(deflated);
    const type = object.toString('latin1', 0, object.indexOf(' ')) as ObjectType;
    const content = object.subarray(object.indexOf(0) + 1);
    if (oidOf(type, content) !== oid) throw new Error(`The store's ${this.keyOf(path)} is damaged.`);
    if (!here) await this.putHere(path, deflated);
    if (isFile) return [];
    return type === 'tree' ? namedByTree(content) : namedByCommit(content);
  }

  private keyOf(path: string): string {
    return `${keys.packs(this.id)}/${path}`;
  }

  /** The partial file is not beside its final place, where git would take it for a broken ref or object. */
  private async putHere(path: string, content: Uint8Array | string): Promise<void> {
    const partial = temporaryIn(this.gitDir);
    const file = join(this.gitDir, path);
    try {
      await Promise.all([writeFile(partial, content, { flush: true }), mkdir(dirname(file), { recursive: true })]);
      await rename(partial, file);
    } catch (error) {
      await rm(partial, { force: true });
      throw error;
    }
  }
}

interface Named {
  oid: string;
  isFile: boolean;
}

function oidsIn(entry: GitEntry): string[] {
  return [entry.oid, ...[...entry.entries.values()].flatMap(oidsIn)];
}

function namedByTree(content: Buffer): Named[] {
  return [...content.toString('latin1').matchAll(/(\d+) [^\0]+\0(.{20})/gs)]
    .filter(([, mode]) => mode !== MODE.submodule)
    .map(([, mode, oid = '']) => ({
      oid: Buffer.from(oid, 'latin1').toString('hex'),
      isFile: Number(mode) !== Number(MODE.folder),
    }));
}

function namedByCommit(content: Buffer): Named[] {
  const header = content.toString('latin1', 0, content.indexOf('\n\n'));
  return [...header.matchAll(/^(?:tree|parent) (\w+)$/gm)].map(([, oid = '']) => ({ oid, isFile: false }));
}
