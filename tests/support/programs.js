import { placesOf } from '../../src/runtime/places.js';
import { ensurePrograms } from '../../src/runtime/programs/programs.js';

/** Pawl's real cache folder, so that what tests install is installed once. */
export const { cache } = placesOf(process.env);

await ensurePrograms({ cache, env: process.env });

/** An environment with Pawl's programs on PATH and nothing else of the developer's: no key, no profile, no proxy. */
export function clearedEnv(extra = {}) {
  return { PATH: process.env.PATH, LANG: 'C.UTF-8', ...extra };
}
