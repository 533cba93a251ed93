import { readFileSync } from 'node:fs';
import { historyFromJSON } from '@temporalio/common/proto-utils';
import { beforeAll, describe, expect, test } from 'vitest';
import { bundleWorkflows } from '../../scripts/build.js';
import { replay } from '../../src/audit/replay.js';
import { SIGNALS } from '../../src/domain/control/signals.js';
import { WORKFLOW_BUNDLE } from '../../src/runtime/worker/sdk.js';
import { recordings } from './fixtures.js';

const recorded = recordings('histories');
const parsed = (histories) => histories.map((each) => ({ ...each, history: historyFromJSON(each.history) }));
const all = recorded.flatMap(([, histories]) => histories);

beforeAll(bundleWorkflows);

test.for(recorded)('an episode that version %s started can go on under this code', async ([, histories]) => {
  expect(await replay(parsed(histories)), 'See docs/upgrading.md.').toEqual([]);
});

test('a change that would break a running episode is found', async () => {
  const code = readFileSync(WORKFLOW_BUNDLE.codePath, 'utf8');
  const changed = code.replace('.buildContext(', '.briefAgent(');
  const round = all.find(({ workflowId }) => workflowId === 'noisy/round-1');
  expect(await replay(parsed([round]), { code: changed })).toEqual([expect.stringContaining('nondeterminism')]);
});

describe('the recordings cover', () => {
  const attributes = (kind) =>
    all.flatMap(({ history }) => history.events.flatMap((event) => event[`${kind}EventAttributes`] ?? []));
  const typesOf = (kind) => new Set(attributes(kind).map(({ workflowType }) => workflowType.name));

  test('every workflow, and each that continues as new', () => {
    expect(typesOf('workflowExecutionStarted')).toEqual(new Set(['episode', 'round', 'agent', 'verify']));
    expect(typesOf('workflowExecutionContinuedAsNew')).toEqual(new Set(['episode', 'round', 'agent']));
  });

  test('every signal', () => {
    const names = [
      ...attributes('workflowExecutionSignaled').map(({ signalName }) => signalName),
      ...attributes('workflowExecutionUpdateAccepted').map(({ acceptedRequest }) => acceptedRequest.input.name),
    ];
    expect(names).toEqual(expect.arrayContaining(Object.keys(SIGNALS)));
  });

  test('failures, cancelled calls, timers and graders', () => {
    for (const kind of ['activityTaskFailed', 'activityTaskCancelRequested', 'timerFired', 'workflowExecutionFailed'])
      expect(attributes(kind), kind).not.toEqual([]);
    expect(all.map(({ workflowId }) => workflowId)).toContain('graded/round-1/verify-fine/grader-2');
  });
});
