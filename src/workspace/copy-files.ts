import type { BaseFiles, Objects } from '../git/objects.js';
import type { Disk } from './disk.js';
import type { Ignored } from './ignored.js';

/** What `setup` added to a checkout, by raw path. */
export interface Leftovers {
  /** Files, and folders with files in them. They are never part of a checkpoint. */
  paths: string[];
  /** Folders without files. They stay, and what agents put in them counts. */
  emptyFolders: string[];
}

/** A copy's files, with all that decides which of them belong in a checkpoint. */
export interface CopyFiles {
  objects: Objects;
  base: BaseFiles;
  disk: Disk;
  ignored: Ignored;
  leftovers: ReadonlySet<string>;
  emptyFolders: ReadonlySet<string>;
}
