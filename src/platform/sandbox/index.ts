export * from './command.js';
export { openSandbox } from './sandbox.js';
export { mask, secretsOf } from './secrets.js';
