export * from './command.js';
export { observeLockWaits } from './lock-waits.js';
export { openSandbox } from './sandbox.js';
export { mask, secretsOf } from './secrets.js';
