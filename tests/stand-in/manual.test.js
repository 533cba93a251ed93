import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { expect, test, vi } from 'vitest';
import { manualScript } from '../../src/stand-in/manual.js';
import { temporaryFolder, writeFiles } from '../support/repository.js';
import { start } from './support.js';

const until = (check) => vi.waitUntil(check, { timeout: 60_000 });
const beside = (request, ending) => request.replace('request.md', ending);

async function startManual(files = {}) {
  const folder = temporaryFolder();
  writeFiles(folder, files);
  const written = [];
  const script = await manualScript(folder, (file) => written.push(file));
  return { ...(await start({ script })), folder, written };
}

test('a request is written out to read, and a faulty reply can be mended', async () => {
  const { post, written } = await startManual();
  const tools = [{ name: 'bash', description: 'Runs a command.', input_schema: { type: 'object' } }];
  const pending = post({ system: 'You build.', tools }, { headers: { 'x-pawl-agent': 'trial/round-1/builder-1' } });
  const request = await until(() => written[0]);
  expect(readFileSync(request, 'utf8')).toMatch(/You build.*Runs a command.*Go\..*0001-builder-1.reply.yaml/s);

  writeFileSync(beside(request, 'reply.yaml'), 'txet: Looking.');
  await until(() => existsSync(beside(request, 'error.txt')));
  expect(readFileSync(beside(request, 'error.txt'), 'utf8')).toContain('txet');

  writeFileSync(
    beside(request, 'reply.yaml'),
    '\ufefftext: Looking.\r\ncalls: [{name: bash, input: {command: ls}}]\r\n',
  );
  expect((await pending).content).toMatchObject([{ text: 'Looking.' }, { name: 'bash', input: { command: 'ls' } }]);
  expect(existsSync(beside(request, 'error.txt'))).toBe(false);
});

test('a request that is sent again waits for the same reply file', async () => {
  const { post, written } = await startManual();
  const impatience = new AbortController();
  const first = post({}, { signal: impatience.signal });
  const request = await until(() => written[0]);
  impatience.abort();
  await expect(first).rejects.toThrow('aborted');
  writeFileSync(beside(request, 'reply.yaml'), '{"text": "Done."}');
  expect((await post()).content).toEqual([{ type: 'text', text: 'Done.' }]);
  expect(written).toHaveLength(1);
});

test("files stay in the folder, and an earlier session's replies answer nothing", async () => {
  const { post, folder, written } = await startManual({ '0007-builder-1.reply.yaml': 'text: Old.' });
  const pending = post({}, { headers: { 'x-pawl-agent': 'trial/round-1/../../up' } });
  const request = await until(() => written[0]);
  expect([dirname(request), basename(request)]).toEqual([folder, '0008--up.request.md']);
  writeFileSync(beside(request, 'reply.yaml'), 'text: New.');
  expect((await pending).content[0].text).toBe('New.');
});
