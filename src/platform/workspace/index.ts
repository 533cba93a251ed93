export type { Copy, CopyRunOptions } from './copy.js';
export { SetupFailed } from './setup.js';
export { type CopyRequest, type CopyResult, Workspaces } from './workspaces.js';
