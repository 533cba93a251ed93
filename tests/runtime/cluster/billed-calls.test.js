import { expect, onTestFinished, test } from 'vitest';
import { steadyPort } from '../../support/chaos-rig.js';
import { newUser, until } from '../../support/cli.js';
import { build, play } from '../../support/scripts.js';
import { startTestServer } from '../../support/server.js';
import { newCluster } from './cluster.js';

test('an outside server gets a heartbeat every five seconds, and a query from a terminal every ten, at most', async () => {
  const server = await startTestServer();
  onTestFinished(server.stop);
  const cluster = await newCluster(server, { script: play([[build({ slow: 'sleep 11' })]]) });
  const port = await steadyPort();
  await cluster.addHost({ args: ['--metrics', `${port}`] });
  const { json } = await newUser(cluster.env);
  const startMs = performance.now();
  await cluster.start('billed');
  await until(() => cluster.model.requests.length > 0);
  expect(await json(['watch', 'billed'])).toMatchObject({ state: 'ended' });

  const seconds = (performance.now() - startMs) / 1000;
  const metrics = await (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
  const countOf = (operation) =>
    [...metrics.matchAll(new RegExp(`^temporal_request_total.*"${operation}".* (\\d+)$`, 'gm'))].reduce(
      (sum, [, count]) => sum + Number(count),
      0,
    );
  const [heartbeats, queries] = ['RecordActivityTaskHeartbeat', 'RespondQueryTaskCompleted'].map(countOf);
  expect(Math.min(heartbeats, queries)).toBeGreaterThan(0);
  expect(heartbeats).toBeLessThanOrEqual(seconds / 5);
  expect(queries).toBeLessThanOrEqual(1 + seconds / 10);
});
