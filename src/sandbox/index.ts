export * from './command.js';
export { mask, secretsOf } from './secrets.js';
