import { expect, test } from 'vitest';
import { newUser, until } from '../support/cli.js';
import { writeFiles } from '../support/repository.js';

test('pawl stand-in prints its address and each request, and serves the reply that is written for it', async () => {
  const { pawl, folder } = await newUser();
  const command = pawl(['stand-in', '--manual', 'my requests']);
  const url = await until(() => /ANTHROPIC_BASE_URL=(\S+)/.exec(command.printed())?.[1]);
  const pending = fetch(`${url}/v1/messages`, {
    method: 'POST',
    headers: { 'x-api-key': 'any' },
    body: JSON.stringify({ model: 'any', max_tokens: 100, messages: [{ role: 'user', content: 'Go.' }] }),
  });
  await until(() => command.printed().includes('my requests/0001-client.request.md'));
  writeFiles(folder, { 'my requests/0001-client.reply.yaml': 'text: Done.' });
  expect((await (await pending).json()).content).toEqual([{ type: 'text', text: 'Done.' }]);

  const second = await pawl(['stand-in', '--manual', 'other', '--port', new URL(url).port]);
  expect(second).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('EADDRINUSE') });
});
