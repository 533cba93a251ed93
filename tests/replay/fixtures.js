import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { packagePath } from '../../src/paths.js';

export const FIXTURES = packagePath('tests/fixtures/histories');

/** What each version of Pawl recorded of one kind, `histories` or `home`, as `[version, content]`. */
export function recordings(kind) {
  const ending = `.${kind}.json.gz`;
  return readdirSync(FIXTURES)
    .filter((name) => name.endsWith(ending))
    .map((name) => [name.slice(0, -ending.length), JSON.parse(gunzipSync(readFileSync(join(FIXTURES, name))))]);
}

/** Every string in a history, with payloads decoded. */
export function textOf(history) {
  return JSON.stringify(history, (key, value) => (key === 'data' ? Buffer.from(value, 'base64').toString() : value));
}
