import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { historyFromJSON } from '@temporalio/common/proto-utils';
import { inCurrentFormat } from '../episode/stored.js';
import { Repositories } from '../git/repositories.js';
import { Blobs } from '../store/blobs.js';
import { FolderStore } from '../store/folder.js';
import { type Run, type Step, walk } from './events.js';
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

/** An export, opened as a Pawl home of its own in `home`. Nothing in the export is written to. */
export class Folder {
  readonly store: FolderStore;
  readonly blobs: Blobs;

  static async open(path: string, home: string): Promise<Folder> {
    const manifest = JSON.parse(await readFile(join(path, paths.manifest), 'utf8'));
    return new Folder(path, home, manifestSchema.parse(inCurrentFormat({ format: 0, ...manifest })));
  }

  private constructor(
    private readonly path: string,
    readonly home: string,
    readonly manifest: Manifest,
  ) {
    this.store = new Overlay(join(home, 'store'), new FolderStore(path));
    this.blobs = new Blobs(this.store);
  }

  steps(): AsyncGenerator<Step> {
    const { id: workflowId, runs } = this.manifest;
    const read = async (run: Run) =>
      historyFromJSON(JSON.parse(await readFile(join(this.path, paths.history(run)), 'utf8')));
    return walk(
      read,
      runs.map((runId) => ({ workflowId, runId })),
    );
  }

  /** Git checks the id of every object on the way in. */
  async unbundle(env: NodeJS.ProcessEnv) {
    const { id } = this.manifest;
    const repositories = new Repositories(this.home, this.store, this.blobs, env);
    const repo = await this.blobs.upload(join(this.path, paths.bundle));
    const { base } = await repositories.importBase({ id, repo, ref: 'HEAD' });
    return repositories.open(id, base);
  }
}
