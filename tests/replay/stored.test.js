import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { FORMAT } from '../../src/domain/spec/config.js';
import { newUser } from '../support/cli.js';
import { useEpisodes } from '../support/episode.js';
import { writeFiles } from '../support/repository.js';
import { build, play, setValue } from '../support/scripts.js';
import { recordings } from './fixtures.js';

const pawl = useEpisodes();
const homes = recordings('home');

function unpack(files) {
  for (const folder of ['store', 'repositories']) rmSync(join(pawl.home, folder), { recursive: true, force: true });
  const entries = Object.entries(files).map(([path, text]) => [path, Buffer.from(text, 'latin1')]);
  writeFiles(pawl.home, Object.fromEntries(entries));
}

test('there is a stored episode of every format so far', () => {
  const formats = homes.map(([, files]) => JSON.parse(files['store/episodes/stored/status.json']).format);
  expect(new Set(formats)).toEqual(new Set(Array.from({ length: FORMAT }, (_, index) => index + 1)));
});

test.for(homes)('an episode that version %s stored can be read, forked and extended', async ([, files]) => {
  unpack(files);
  const user = await newUser({ PAWL_HOME: pawl.home });
  const [status, state, log] = await Promise.all([
    user.json(['status', 'stored']),
    user.pawl(['state', 'stored']),
    user.pawl(['log', 'stored', 'r1/builder-1']),
  ]);
  expect(status).toMatchObject({ state: 'ended', incumbent: { candidate: 'r1/up', record: { score: 2 } } });
  expect(state.all).toContain('Count upwards.');
  expect(log.all).toContain(setValue(2));

  const fork = await pawl.run({ spec: { fork: { episode: 'stored' } }, script: play([]) });
  expect(fork.final.baseline.score).toBe(2);

  // A start under a taken id is refused, and leaves a handle by which to extend the episode that has it.
  const episode = await pawl.start({ id: 'stored', script: play([[], [build({ up: setValue(3) })]]) });
  expect(await episode.failure()).toContain('pawl extend');
  await episode.extend({ rounds: 1 });
  expect(await episode.ended()).toMatchObject({ rounds: 2, incumbent: { round: 2, record: { score: 3 } } });
  expect(episode.asked('orchestrator')[0].opening).toContain('Count upwards.');
});
