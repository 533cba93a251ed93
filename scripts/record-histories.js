/** Records this version's fixtures for tests/replay. Those of other versions stay. See docs/upgrading.md. */
import { mkdirSync, rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { startVitest } from 'vitest/node';

// Stored data is named by its hash, so the paths in it cannot be changed afterwards. These are the same on any machine.
const folder = '/tmp/pawl-recording';
const timeoutMs = 20 * 60_000;

mkdirSync(folder, { recursive: true });
try {
  await startVitest('test', [], {
    config: false,
    root: fileURLToPath(new URL('..', import.meta.url)),
    include: ['tests/replay/record.js'],
    env: { TMPDIR: folder },
    watch: false,
    testTimeout: timeoutMs,
    hookTimeout: timeoutMs,
    expect: { poll: { timeout: timeoutMs } },
  });
} finally {
  rmSync(folder, { recursive: true, force: true });
}
