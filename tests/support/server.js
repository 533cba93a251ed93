import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { compile } from '../../scripts/build.js';
import { startServer } from '../../src/runtime/server/server.js';
import { clearedEnv } from './programs.js';

export { bundleWorkflows } from '../../scripts/build.js';

/** A real Temporal server on free ports, with a client. Start one for a test file, and `stop` it after all. */
export async function startTestServer() {
  // The server's gate runs from dist.
  await compile();
  const home = await mkdtemp(join(tmpdir(), 'pawl-server-'));
  const server = await startServer({ home, env: clearedEnv(), port: 0, uiPort: 0 });
  const connectionOptions = { address: server.address };
  const connection = await Connection.connect(connectionOptions);
  return {
    address: server.address,
    uiUrl: server.uiUrl,
    connectionOptions,
    client: new Client({ connection }),
    async stop() {
      await connection.close();
      await server.stop();
      await rm(home, { recursive: true, force: true });
    },
  };
}
