import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { packagePath } from '../../../src/paths.js';
import { DYNAMIC_CONFIG } from '../../../src/runtime/server/server.js';

test("the cluster's server has the settings of the embedded one, on which all other tests run", () => {
  const settings = Object.entries(parse(readFileSync(packagePath('temporal/dynamic-config.yaml'), 'utf8')));
  expect(Object.fromEntries(settings.map(([key, [{ value }]]) => [key, value]))).toEqual(DYNAMIC_CONFIG);
});
