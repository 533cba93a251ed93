import { expect, test } from 'vitest';
import { bindsTree, decideFate, needsReview, promoteBest } from '../../../src/domain/verification/fate.js';
import { recordOf } from '../../support/records.js';

const judge = { kind: 'command', judge: 'code' };
const plan = { objective: { direction: 'maximize' }, noise: {}, stages: [judge], scoring: 0 };
const incumbent = recordOf(5);
const [better, worse] = [recordOf(7), recordOf(3)];
const [failed, unscored] = ['failed', 'unscored'].map((status) => recordOf(undefined, { status }));
const ungraded = recordOf(7, {
  status: 'unscored',
  stages: [...better.stages, { assurance: 'human', status: 'not-run' }],
});
const [approve, revise, rethink] = ['approve', 'revise', 'rethink'].map((verdict) => ({ verdict, reason: '' }));
const rival = (score, fate) => ({ id: `r1/${score}`, record: recordOf(score), fate });
const before = (fate, verdict) => ({ fate, verdict, isOfThisRound: false });

// The version, what is known of it, its rivals, its fate, and whether a reviewer is asked.
test.for([
  ['is better and approved', { record: better, verdict: approve }, [], 'approved', true],
  ['is better, and reviews are off', { record: better, needsApproval: false }, [], 'approved', false],
  ['is sent back', { record: better, verdict: revise }, [], 'vetoed', true],
  ['is thrown out', { record: better, verdict: rethink }, [], 'vetoed', true],
  ['got no verdict', { record: better }, [], 'unfinished', true],
  ['is worse', { record: worse }, [], 'not-better', false],
  ['ties', { record: recordOf(5, { tree: 'other' }) }, [], 'not-better', false],
  ['is worse, whatever a reviewer says', { record: worse, verdict: approve }, [], 'not-better', false],
  ['fails', { record: failed }, [], 'failed', false],
  ['got no score', { record: unscored }, [], 'unfinished', false],
  ['was cut short', { record: better, cutShort: true }, [], 'unfinished', false],
  ['is behind an approved rival', { record: better }, [rival(9, 'approved')], 'not-better', false],
  ['is behind a vetoed rival', { record: better, verdict: approve }, [rival(9, 'vetoed')], 'approved', true],
  ['is ahead of an approved rival', { record: better, verdict: approve }, [rival(6, 'approved')], 'approved', true],
  ['needs a person', { record: ungraded, verdict: approve }, [], 'awaiting-grade', true],
  ['needs a person, but is vetoed', { record: ungraded, verdict: revise }, [], 'vetoed', true],
  ['repeats a loser', { record: worse, earlier: before('not-better') }, [], 'repeat', false],
  ['repeats a failure', { record: failed, earlier: before('failed') }, [], 'repeat', false],
  ['repeats a vetoed tree', { record: better, earlier: before('vetoed', revise) }, [], 'repeat', false],
  ['repeats one that awaits a grade', { record: ungraded, earlier: before('awaiting-grade') }, [], 'repeat', false],
  ['repeats a rival', { record: better, earlier: { fate: 'approved', isOfThisRound: true } }, [], 'repeat', false],
  [
    'was approved only in an earlier round',
    { record: better, earlier: before('approved', approve) },
    [],
    'unfinished',
    true,
  ],
  [
    'is approved again',
    { record: better, earlier: before('approved', approve), verdict: approve },
    [],
    'approved',
    true,
  ],
])('a version that %s', ([, known, rivals, fate, isReviewed]) => {
  const [assessment, contest] = [
    { needsApproval: true, ...known },
    { plan, incumbent, rivals },
  ];
  expect([decideFate(assessment, contest), needsReview(assessment, contest)]).toEqual([fate, isReviewed]);
});

test('only the best approved version is promoted', () => {
  const rivals = [rival(6, 'approved'), rival(9, 'vetoed'), rival(8, 'approved'), rival(10, 'unfinished')];
  const fates = promoteBest({ plan, incumbent, rivals }).map(({ fate }) => fate);
  expect(fates).toEqual(['approved', 'vetoed', 'promoted', 'unfinished']);
});

test('what got no answer binds nothing, also as format 1 stored it', () => {
  expect(bindsTree({ fate: 'failed', record: failed })).toBe(true);
  expect(bindsTree({ fate: 'vetoed', record: better, verdict: revise })).toBe(true);
  expect(bindsTree({ fate: 'unfinished', record: better })).toBe(false);
  expect(bindsTree({ fate: 'failed', record: unscored })).toBe(false);
  expect(bindsTree({ fate: 'vetoed', record: better })).toBe(false);
});
