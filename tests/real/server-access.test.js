import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { useBrowser } from '../support/browser.js';
import {
  listeningPorts,
  processTree,
  startOwnServer,
  startWithoutNamespace,
  untilUiIsConnected,
} from '../support/own-server.js';
import { temporaryFolder } from '../support/repository.js';

const LIST = '/api/v1/namespaces/default/workflows';
const browser = useBrowser();
const onLinux = test.runIf(process.platform === 'linux');

/** Chromium points every name below `localhost` at this machine, as a foreign site's DNS server can. */
const rebound = (port) => `http://foreign.localhost:${port}`;

test("the owner's browser reads episodes, and a foreign page in it neither reads nor starts one", async () => {
  const { client, port, uiPort } = await startOwnServer(await temporaryFolder());
  await client.workflow.start('episode', { workflowId: 'private', taskQueue: 'pawl' });
  const ui = `http://localhost:${uiPort}`;
  await untilUiIsConnected({ uiUrl: ui });
  const site = createServer((_, response) => {
    response.setHeader('content-type', 'text/html').end(`<a href="${ui}">UI</a><iframe src="${ui}"></iframe>`);
  });
  await once(site.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void site.close());

  const page = await browser.open(`${rebound(uiPort)}${LIST}`);
  expect(await page.innerText('body')).toContain('answers only at localhost');
  await expect(browser.open(rebound(port))).rejects.toThrow('net::ERR_');

  // Any user can serve a page on another port of localhost, and that page can set the UI's CSRF cookie.
  await page.goto(`http://localhost:${site.address().port}`);
  expect(await page.frameLocator('iframe').locator('body').innerText()).toContain('only to its own pages');
  await page.evaluate(async (url) => {
    await cookieStore.set('_csrf', 'any');
    const body = JSON.stringify({ workflowType: { name: 'episode' }, taskQueue: { name: 'pawl' } });
    const post = { method: 'POST', body, credentials: 'include' };
    await fetch(url, { ...post, mode: 'no-cors' });
    await fetch(url, { ...post, headers: { 'x-csrf-token': 'any' } }).catch(() => {});
  }, `${ui}${LIST}/intruder`);
  await expect(client.workflow.getHandle('intruder').describe()).rejects.toThrow('not found');

  await page.getByRole('link', { name: 'UI' }).click();
  await page.getByRole('link', { name: 'private', exact: true }).first().waitFor();
});

onLinux('without a namespace, as on macOS, no port serves a foreign page', async () => {
  const { pid, uiUrl } = await startWithoutNamespace(await temporaryFolder());
  await untilUiIsConnected({ uiUrl });
  const page = await browser.open(uiUrl);
  await page.getByRole('heading', { name: /^0 Workflows$/ }).waitFor();
  const outcomes = [];
  for (const port of listeningPorts(processTree(pid))) {
    const tab = await browser.open('about:blank');
    const visit = tab.goto(`${rebound(port)}${LIST}`, { timeout: 5000 });
    outcomes.push(await visit.then((answer) => `${answer.status()}`).catch((error) => error.message));
  }
  for (const outcome of outcomes) expect(outcome).toMatch(/^403$|net::ERR_|Timeout/);
  expect(outcomes.filter((outcome) => outcome.includes('ERR_UNSAFE_PORT'))).toHaveLength(2);
});
