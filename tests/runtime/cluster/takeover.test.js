import { onTestFinished, test } from 'vitest';
import { startTestServer } from '../../support/server.js';
import { expectTakeover } from './cluster.js';

test('steps stay on one host, and when it is lost with its disk another goes on from the last finished one', async () => {
  const server = await startTestServer();
  onTestFinished(server.stop);
  await expectTakeover(server);
});
