import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { packagePath } from '../../src/paths.js';
import { temporaryFolder, writeFiles } from '../support/repository.js';

describe('the judge', () => {
  /** 26 circles of radius 1/16 that touch each other and the sides. Every number is exact in binary. */
  const TOUCHING = Array.from({ length: 26 }, (_, i) => [(i % 8) / 8 + 1 / 16, Math.floor(i / 8) / 8 + 1 / 16, 1 / 16]);
  const withLast = (circle) => JSON.stringify(TOUCHING.slice(0, -1)).replace(/]$/, `,${circle}]`);

  function judge(packing) {
    const cwd = temporaryFolder();
    if (packing !== undefined) writeFiles(cwd, { 'packing.json': packing });
    return execa(process.execPath, [packagePath('examples/circles/repo/judge.mjs')], { cwd, reject: false });
  }

  test('accepts circles that touch, and scores the sum of their radii', async () => {
    expect(JSON.parse((await judge(JSON.stringify(TOUCHING))).stdout).score).toBe(26 / 16);
  });

  test.each([
    ['an overlap that floating point cannot see', withLast('[0.125,0.0625,5e-324]'), /overlap/],
    ['an overhang that floating point cannot see', withLast('[1,0.9,1e-300]'), /leaves the square/],
    ['a huge circle', withLast('[0.5,0.5,1e308]'), /leaves the square/],
    ['NaN, as JSON.stringify writes it', withLast('[null,null,0.1]'), /finite/],
    ['NaN, as Python writes it', withLast('[NaN,NaN,0.1]'), /Cannot read/],
    ['infinity', withLast('[0.8,0.8,1e999]'), /finite/],
    ['a number in quotes', withLast('[0.8,0.8,"0.1"]'), /finite/],
    ['a missing radius', withLast('[0.8,0.8]'), /three/],
    ['a negative radius', withLast('[0.8,0.8,-0.1]'), /positive/],
    ['a 27th circle', withLast('[0.8,0.8,0.1],[0.2,0.8,0.1]'), /26 circles/],
    ['a score in place of circles', '{"score": 3, "length": 26}', /26 circles/],
    ['a missing file', undefined, /Cannot read/],
  ])('rejects %s', async (_name, packing, reason) => {
    expect(await judge(packing)).toMatchObject({ exitCode: 1, stdout: expect.stringMatching(reason) });
  });
});
