export type { Copy, RunOptions } from './copy.js';
export { SetupFailed } from './setup.js';
export { type CopyRequest, type CopyResult, Workspaces } from './workspaces.js';
