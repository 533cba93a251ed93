import type { Sandbox } from '../sandbox/index.js';
import type { Blobs } from '../store/blobs.js';
import type { Workspaces } from '../workspace/index.js';

/** The part of a host that verification uses. */
export interface Deps {
  home: string;
  env: NodeJS.ProcessEnv;
  blobs: Blobs;
  sandbox: Sandbox;
  workspaces: Workspaces;
}
