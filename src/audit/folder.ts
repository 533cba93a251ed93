import { join } from 'node:path';
import { historyFromJSON } from '@temporalio/common/proto-utils';
import { inCurrentFormat, readFrozen } from '../archive/documents.js';
import { BadInput, messageOf } from '../domain/common/errors.js';
import type { BlobHash } from '../domain/common/hashes.js';
import type { WorkflowRun } from '../domain/control/progress.js';
import type { FrozenConfig } from '../domain/spec/config.js';
import type { Objects } from '../platform/git/objects.js';
import { Repositories } from '../platform/git/repositories.js';
import { Blobs } from '../platform/store/blobs.js';
import { FolderStore } from '../platform/store/folder.js';
import { keys } from '../platform/store/keys.js';
import { type AuditStep, walk } from './events.js';
import { type Manifest, manifestSchema, paths } from './layout.js';

/** Reads an export's blobs where they are, and keeps what is written apart from them. */
class Overlay extends FolderStore {
  constructor(
    root: string,
    private readonly below: FolderStore,
  ) {
    super(root);
  }

  override async get(key: string) {
    return (await super.get(key)) ?? this.below.get(key);
  }

  override async download(key: string, file: string) {
    return (await super.download(key, file)) || this.below.download(key, file);
  }
}

/** The store's own error would send the reader looking for a worker. */
class ExportedBlobs extends Blobs {
  constructor(private readonly files: FolderStore) {
    super(files);
  }

  override get(hash: BlobHash) {
    return fileOf(this.files, keys.blob(hash));
  }
}

async function fileOf(files: FolderStore, path: string): Promise<Buffer> {
  const content = await files.get(path);
  if (!content) throw new Error(`${path} is missing.`);
  return content;
}

async function parseFile<T>(files: FolderStore, path: string, parse: (json: object) => T): Promise<T> {
  const text = (await fileOf(files, path)).toString();
  try {
    return parse(JSON.parse(text));
  } catch (error) {
    throw error instanceof BadInput ? error : new Error(`${path} cannot be read: ${messageOf(error)}`);
  }
}

/** An export, opened as a Pawl home of its own in `home`. Nothing in the export is written to. */
export class Folder {
  readonly store: FolderStore;
  readonly blobs: Blobs;
  readonly bundle: string;

  static async open(path: string, home: string): Promise<Folder> {
    const files = new FolderStore(path);
    const parse = (json: object) => manifestSchema.parse(inCurrentFormat({ format: 0, ...json }));
    return new Folder(files, home, await parseFile(files, paths.manifest, parse));
  }

  private constructor(
    private readonly files: FolderStore,
    readonly home: string,
    readonly manifest: Manifest,
  ) {
    this.store = new Overlay(join(home, 'store'), files);
    this.blobs = new ExportedBlobs(this.store);
    this.bundle = join(files.root, paths.bundle);
  }

  steps(): AsyncGenerator<AuditStep> {
    const read = async (run: WorkflowRun) => ({
      run,
      history: await parseFile(this.files, paths.history(run), historyFromJSON),
    });
    return walk((runs) => Promise.all(runs.map(read)), this.manifest.id, this.manifest.runs);
  }

  async frozen(): Promise<FrozenConfig> {
    for await (const step of this.steps()) {
      if (step.kind === 'activity' && step.name === 'freeze') return readFrozen(this.blobs, step.result.config.frozen);
    }
    throw new Error('No history shows the start of the episode.');
  }

  /** Git checks the id of every object on the way in. */
  async unbundle(env: NodeJS.ProcessEnv): Promise<Objects> {
    const { id } = this.manifest;
    const repositories = new Repositories(this.home, this.store, this.blobs, env);
    const repo = await this.blobs.upload(this.bundle);
    const imported = await repositories.importBase({ id, repo, ref: 'HEAD' }).catch((error) => {
      const reason = error instanceof BadInput ? 'It is not a bundle with a base commit.' : messageOf(error);
      throw new Error(`${paths.bundle} cannot be read: ${reason}`);
    });
    return repositories.open(id, imported.base);
  }
}
