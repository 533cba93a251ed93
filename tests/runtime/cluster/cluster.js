import { rmSync } from 'node:fs';
import { globSync } from 'tinyglobby';
import { expect, onTestFinished } from 'vitest';
import { call, say, startStandIn } from '../../../src/stand-in/index.js';
import { newUser, until } from '../../support/cli.js';
import { git, makeRepository, temporaryFolder, writeFiles } from '../../support/repository.js';
import { build, gate, play, SCORED } from '../../support/scripts.js';

/**
 * For one test on `server`: a model, a remote that has SCORED's files, and hosts that share only a store.
 * Each host is a `pawl worker` process with a home of its own.
 */
export async function newCluster(server, { script, env: extra, files = SCORED.files }) {
  const model = await startStandIn({ script });
  onTestFinished(model.close);
  const env = { TEMPORAL_ADDRESS: server.address, PAWL_STORE: temporaryFolder(), ...extra };
  const checkout = makeRepository(files);
  const remote = temporaryFolder();
  git(remote, 'clone', '--quiet', '--bare', checkout.dir, '.');

  async function addHost({ args = [], policy, env: own } = {}) {
    const user = await newUser({ ...env, ...model.env, ...own });
    writeFiles(user.folder, { 'policy.yaml': JSON.stringify(policy ?? {}) });
    const process = user.pawl(['worker', ...(policy ? ['--policy', 'policy.yaml'] : []), ...args]);
    await until(() => process.printed().includes('is ready') || process.exitCode !== null);
    const [queue] = process.printed().match(/pawl@[^\s,"]+/) ?? expect.unreachable(process.printed());
    return {
      process,
      queue,
      home: user.home,
      log: () =>
        process
          .printed()
          .match(/^\{.*\}$/gm)
          .map((line) => JSON.parse(line)),
      /** As when a machine is lost, with its disk. */
      async destroy() {
        process.kill('SIGKILL');
        await process;
        rmSync(user.home, { recursive: true, maxRetries: 5 });
      },
    };
  }

  async function start(id, spec) {
    const input = { ...SCORED.spec, review: false, repo: `file://${remote}`, push: remote, ...spec };
    return server.client.workflow.start('episode', { taskQueue: 'pawl', workflowId: id, args: [input] });
  }

  return {
    env,
    model,
    checkout,
    remote,
    addHost,
    start,
    onBranch: (id, path) => git(remote, 'show', `pawl/${id}:${path}`),
  };
}

/** What each finished activity of that type returned in a workflow, in order. */
export async function resultsOf(server, workflowId, type) {
  const { events } = await server.client.workflow.getHandle(workflowId).fetchHistory();
  const typeOf = (id) => events[Number(id) - 1].activityTaskScheduledEventAttributes.activityType.name;
  return events
    .flatMap((event) => event.activityTaskCompletedEventAttributes ?? [])
    .filter(({ scheduledEventId }) => typeOf(scheduledEventId) === type)
    .map(({ result }) => JSON.parse(Buffer.from(result.payloads[0].data)));
}

/** A builder's host is lost in the middle of its fourth command. `env` names the store. */
export async function expectTakeover(server, env) {
  const fourth = gate();
  const steps = [
    'echo one >> steps.txt; touch "$HOME/first-host"',
    'echo two >> steps.txt',
    'echo three >> steps.txt',
    'echo four >> steps.txt; if [ -e "$HOME/first-host" ]; then touch "$HOME/busy"; sleep 1000; fi',
    'echo 2 > value.txt',
  ];
  const builder = ({ step }) => {
    const reply = step < steps.length ? call('bash', { command: steps[step] }) : say('Raised it.');
    return step === 3 ? fourth.hold(reply) : reply;
  };
  const script = play([[build({ up: 'Raise it.' })]], { builder });
  const cluster = await newCluster(server, { script, env });
  const hosts = await Promise.all([cluster.addHost(), cluster.addHost()]);
  const episode = await cluster.start('takeover');
  const placesOfSteps = async () =>
    (await resultsOf(server, 'takeover/round-1/builder-1', 'useCopy')).map(({ host }) => host);

  await fourth.reached;
  const [owner] = await placesOfSteps();
  const [lost, heir] = hosts[0].queue === owner ? hosts : hosts.toReversed();
  fourth.open();
  await until(() => globSync('copies/**/busy', { cwd: lost.home, dot: true }).length > 0);
  await lost.destroy();

  expect(await episode.result()).toMatchObject({ state: 'ended', incumbent: { round: 1, record: { score: 2 } } });
  expect(await placesOfSteps()).toEqual([lost, lost, lost, heir, heir].map(({ queue }) => queue));
  expect(cluster.onBranch('takeover', 'steps.txt')).toBe('one\ntwo\nthree\nfour');
  expect(cluster.onBranch('takeover', 'value.txt')).toBe('2');
  const asked = cluster.model.requests.filter(({ role }) => role === 'builder');
  expect(asked.map(({ step }) => step)).toEqual([0, 1, 2, 3, 4, 5]);
  expect(asked[4].results[0].text).toContain('rebuilt');
  expect(cluster.model.rejections).toEqual([]);
  return cluster;
}
