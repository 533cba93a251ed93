import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { startVerifier } from '../support/verifier.js';

/** A suite in which `bug` and `other` pass if `code.sh` says so. `$RUN` counts its runs, on both sides. */
async function startSuite(code, more = '') {
  let runs = 0;
  const server = createServer((_, response) => response.end(String(runs++)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close());
  const counter = `127.0.0.1:${server.address().port}`;
  const suite = `RUN=$(curl -sf --noproxy '' --proxytunnel http://${counter}/)
    . ./code.sh
    check() { echo "<testcase name='$1'>$( (($2)) || echo '<failure/>')</testcase>"; }
    { echo '<testsuite>'; check bug BUG; check other OTHER; ${more}
      echo '</testsuite>'; }`;
  const verifier = await startVerifier(
    { 'test.sh': suite, 'code.sh': code },
    { verifier: [{ kind: 'tests', run: 'bash test.sh > $PAWL_JUNIT' }], sandbox: { network: [counter] } },
  );
  const baseline = await verifier.run();
  return { baseline, run: (code) => verifier.run({ 'code.sh': code }, { baseline, incumbent: baseline }) };
}

test('unstable tests and changing ids are named and set aside, and a true fix meets the goal', async () => {
  const { baseline, run } = await startSuite('BUG=0 OTHER=1', 'check moody RUN%2; check "id-$RUN" 1');
  expect(baseline).toMatchObject({ status: 'passed', score: 0.5 });
  expect(baseline.summary).toMatch(/set aside: moody, tests whose ids change\. .*id-0/);
  expect(await run('BUG=0 OTHER=1 # nothing')).toMatchObject({ status: 'passed', score: 0.5 });
  expect(await run('BUG=1 OTHER=1')).toMatchObject({ status: 'passed', score: 1 });
});

test('a fix that makes another test fail every second run fails', async () => {
  const { run } = await startSuite('BUG=0 OTHER=1');
  expect(await run('BUG=1 OTHER=RUN%2')).toMatchObject({ status: 'failed', summary: expect.stringContaining('other') });
});

test('when an unstable test is all that fails, only steadying it gains', async () => {
  const { baseline, run } = await startSuite('BUG=RUN%2 OTHER=1');
  expect(baseline).toMatchObject({ score: 0.5, summary: expect.stringContaining('to be steadied: bug') });
  expect((await run('BUG=RUN%2 OTHER=1 # nothing')).score).toBe(0.5);
  expect((await run('BUG=1 OTHER=1')).score).toBe(1);
});

test('a suite that crashes at times still has a baseline, and one that never ran can be mended', async () => {
  expect((await startSuite('BUG=0 OTHER=1; ((RUN)) || exit 1')).baseline.score).toBe(0.5);
  const { baseline, run } = await startSuite('exit 1');
  expect(baseline.status).toBe('failed');
  expect((await run('BUG=1 OTHER=1')).score).toBe(1);
});
