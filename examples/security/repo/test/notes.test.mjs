import assert from 'node:assert/strict';
import { once } from 'node:events';
import { after, test } from 'node:test';
import { signUp } from '../audit/client.mjs';
import { createNotesServer } from '../notes.mjs';

const server = createNotesServer().listen(0, '127.0.0.1');
await once(server, 'listening');
after(() => server.close());
const request = await signUp(server.address().port);

test('an account can read, export and find its note', async () => {
  const id = await request('/notes', 'Buy ink');
  assert.equal(await request(`/notes/${id}`), 'Buy ink');
  assert.equal(await request(`/notes/${id}/export`), `# Note ${id}\n\nBuy ink\n`);
  assert.equal(await request('/search?q=ink'), '["Buy ink"]');
});

test('public files are served', async () => {
  assert.match(await request('/files?name=help.txt'), /Sign up/);
});
