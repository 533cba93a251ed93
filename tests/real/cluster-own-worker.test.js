import { expect, onTestFinished, test } from 'vitest';
import { startStandIn } from '../../src/stand-in/index.js';
import { newCluster } from '../runtime/cluster/cluster.js';
import { newUser, until } from '../support/cli.js';
import { writeFiles } from '../support/repository.js';
import { build, endRound, gate, play, SCORED, setValue } from '../support/scripts.js';
import { startTestServer } from '../support/server.js';

test("the worker that `pawl run` starts for an outside server leaves other people's episodes to other workers", async () => {
  const server = await startTestServer();
  onTestFinished(server.stop);
  const cluster = await newCluster(server, { script: play([[build({ up: setValue(2) })]]) });
  const thinking = gate();
  const usersAccount = await startStandIn({ script: () => thinking.hold(endRound()) });
  onTestFinished(usersAccount.close);
  const user = await newUser({ ...cluster.env, ...usersAccount.env, TOKEN: 'a-token' });
  const spec = { ...SCORED.spec, repo: cluster.checkout.dir, sandbox: { env: ['TOKEN'] } };
  writeFiles(user.folder, { 'pawl.yaml': JSON.stringify(spec) });
  await user.json(['run', '--id', 'mine', '--detach']);
  await thinking.reached;

  const episode = await cluster.start('theirs');
  await until(async () => (await episode.query('status')).waiting?.includes("only its user's own"));
  await cluster.addHost();
  expect(await episode.result()).toMatchObject({ incumbent: { record: { score: 2 } } });
  expect(usersAccount.requests.map(({ episode }) => episode)).toEqual(['mine']);
});
