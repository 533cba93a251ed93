import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, onTestFinished, test } from 'vitest';
import script from '../../examples/circles/script.js';
import { packagePath } from '../../src/paths.js';
import { call, calls, say, startStandIn } from '../../src/stand-in/index.js';
import { newUser } from '../support/cli.js';
import { git, temporaryFolder, writeFiles } from '../support/repository.js';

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

describe('the demo', () => {
  test("keeps only real gains, and never touches the user's key, server, store or git hooks", async () => {
    const usersModel = await startStandIn({ script: () => say('This would have cost money.') });
    onTestFinished(usersModel.close);
    const { pawl, folder } = await newUser({ ...usersModel.env, TEMPORAL_ADDRESS: new URL(usersModel.url).host });
    writeFiles(folder, {
      '.gitconfig': `[core]\n  hooksPath = ${folder}/hooks\n`,
      'hooks/pre-commit': { executable: '#!/bin/sh\nexit 1\n' },
      'not-a-store': '',
    });

    const env = { PAWL_STORE: join(folder, 'not-a-store') };
    const { exitCode, stdout, stderr } = await pawl(['demo', '--json'], { env });
    expect(exitCode, stderr).toBe(0);
    expect(usersModel.totals.calls).toBe(0);

    const { stopReason, recent, path, branch, setting, incumbent } = JSON.parse(stdout);
    const candidates = Object.fromEntries(recent.flatMap((round) => round.candidates).map((line) => [line.id, line]));
    expect(stopReason).toBe('target');
    expect(candidates).toMatchObject({
      'r1/grid': { status: 'passed' },
      'r1/springs': { fate: 'failed', summary: expect.stringMatching(/overlap|leaves the square/) },
      'r1/springs.2': { fate: 'promoted' },
      'r2/hexagonal': { status: 'passed', fate: 'not-better' },
      'r2/loosen-judge': { fate: 'failed', summary: expect.stringContaining('judge.mjs') },
      'r3/hopping': { fate: 'promoted' },
    });
    expect(path.map(({ round }) => round)).toEqual([0, 1, 3]);
    for (const line of [
      /replies are scripted/,
      /2\.08 → .* → 2\.63/,
      branch,
      /Temporal UI.* up/,
      /Real run.*pawl\.yaml/,
    ]) {
      expect(stderr).toMatch(line);
    }

    await git(setting.repo, 'switch', branch);
    const inRepo = execa({ cwd: setting.repo });
    await inRepo`${process.execPath} pack.mjs`;
    expect(JSON.parse((await inRepo`${process.execPath} judge.mjs`).stdout).score).toBe(incumbent.record.score);
    expect(await git(setting.repo, 'status', '--porcelain')).toBe('');
  });

  test('its last builder knows of the rule only from the request', () => {
    const answer = script({ say, call, calls });
    const { brief } = answer({ role: 'orchestrator', round: 3, step: 0 }).content[0].input;
    const { rule } = answer({ role: 'orchestrator', round: 1, step: 2 }).content[0].input.rules[0];
    const changes = (opening) => JSON.stringify(answer({ role: 'builder', round: 3, step: 0, system: '', opening }));
    expect(changes(`${rule}\n${brief}`)).toContain('fit(circles)');
    expect(changes(brief)).not.toContain('fit(circles)');
  });

  test('an unknown example is bad input that lists the known ones', async () => {
    const { pawl } = await newUser();
    expect(await pawl(['demo', 'squares'])).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('circles') });
  });
});
