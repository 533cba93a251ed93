export { agent } from './agent.js';
export { episode } from './episode.js';
export { round } from './round.js';
export { verify } from './verify.js';
