import { once } from 'node:events';
import { call, calls, fault, say } from '../../src/stand-in/index.js';
import { temporaryFolder, writeFiles } from '../support/repository.js';
import { build, endRound, gate, play, runBrief, SCORED, setValue } from '../support/scripts.js';

/* Episodes that between them take every workflow through its main paths. Each takes the result of `useEpisodes`. */

export const HELD_OUT_TEXT = 'The answer key\n';
const PADDING = 'x'.repeat(1_450_000);

/** Makes a history so large that its workflow continues as new at the next chance. */
async function swell({ client }, workflowId) {
  for (let count = 0; count < 3; count++) await client.workflow.getHandle(workflowId).signal('padding', PADDING);
}

async function afterAbort({ signal }) {
  if (!signal.aborted) await once(signal, 'abort');
  return say('Too late.');
}

/**
 * Promotions under a veto, held-out data, a final check, continue-as-new at each level, an outage, a message, a pause,
 * two extensions after an end, a rejection and a grace round. Its models write `words` wherever they can.
 */
export async function steered(pawl, { words = 'Fine.' } = {}) {
  const id = 'steered';
  const handle = pawl.client.workflow.getHandle(id);
  const heldOut = temporaryFolder();
  writeFiles(heldOut, { 'key.txt': HELD_OUT_TEXT });
  const files = {
    ...SCORED.files,
    'judge.sh': `cat "$PAWL_HELD_OUT/key.txt"\n${SCORED.files['judge.sh'].replaceAll('value.txt', 'out.txt')}`,
    'final.sh': SCORED.files['judge.sh'],
  };
  const verifier = { ...SCORED.spec.verifier, produce: 'cp value.txt out.txt', outputs: ['out.txt'], heldOut };
  const finalCheck = { ...SCORED.spec.verifier, run: 'sh final.sh' };

  let outages = 1;
  const builder = async (seen) => {
    if (seen.step > 0) return say(words);
    if (seen.round > 1 || seen.agent !== 'builder-1') return runBrief(seen);
    if (outages-- > 0) return fault(529);
    await Promise.all(['', '/round-1', '/round-1/builder-1'].map((below) => swell(pawl, id + below)));
    await handle.executeUpdate('intervene', { args: ['Leave the judge alone.'] });
    await handle.signal('extend', { usd: 5 });
    for (const signal of ['pause', 'resume', 'unlock']) await handle.signal(signal);
    return calls(
      ['bash', { command: `${setValue(2)}; printf %s '${words}'; seq 1000 >&2` }],
      ['note', { name: 'hint', content: words }],
      ['remember', { rule: 'Count upwards.', because: words }],
      ['no_such_tool', { blob: words, state: words }],
    );
  };
  const rejectFirst = async (seen) => {
    if (seen.opening.includes('I rejected')) return build({ up: setValue(5) });
    await handle.signal('reject', 'Three is unlucky.');
    return afterAbort(seen);
  };
  const askForGrace = async (seen) => {
    await handle.signal('grace', '10m');
    return afterAbort(seen);
  };
  const script = play(
    [
      [build({ up: setValue(2), broken: setValue('none') }), endRound({ summary: words })],
      [calls(['recall', { ref: 'r1/up' }], ['dispatch', { role: 'builder', candidate: 'up', brief: setValue(3) }])],
      [rejectFirst],
      [call('recall', { ref: 'r0' }), askForGrace],
    ],
    { builder },
  );
  const episode = await pawl.start({ id, files, spec: { verifier, finalCheck, budget: { rounds: 2 } }, script });
  await episode.ended();
  for (const rounds of [1, 5]) {
    await episode.extend({ rounds });
    await episode.ended();
  }
  return episode;
}

/** Graders, a person's grades, a call that is lost with its worker, and `stop`. */
export async function graded(pawl) {
  const lost = gate();
  let attempts = 0;
  const builder = (seen) => (seen.round === 2 && attempts++ === 0 ? lost.hold(say('Too late.')) : runBrief(seen));
  const grader = ({ opening }) =>
    call('verdict', { verdict: 'approve', reason: 'Clear.', score: Number(/value.txt:\n(\d+)/.exec(opening)[1]) });
  const verifier = [
    { kind: 'review', rubric: 'Bigger is clearer.', artifacts: ['value.txt'], graders: 2 },
    { kind: 'human', ask: 'Is it tasteful?' },
  ];
  const script = play([[build({ loud: setValue(9), fine: setValue(5) })], [build({ bold: setValue(8) })]], {
    builder,
    grader,
  });
  const episode = await pawl.start({ id: 'graded', spec: { verifier, review: false, budget: { rounds: 2 } }, script });
  await lost.reached;
  await pawl.restartWorker();
  lost.open();
  await episode.until(({ awaitingGrade }) => awaitingGrade.length === 3);
  await episode.handle.executeUpdate('grade', { args: [{ candidate: 'r1/loud', passed: false }] });
  await episode.handle.signal('grade', { candidate: 'fine', passed: true });
  await episode.until(({ incumbent }) => incumbent.candidate === 'r1/fine');
  await episode.handle.signal('stop');
  await episode.ended();
  return episode;
}

/** A noisy score, so a winner is measured beside the incumbent. */
export function noisy(pawl) {
  const judge = 'echo "{\\"score\\": $(cat value.txt).$(od -An -N2 -tu2 /dev/urandom | tr -d " ")}"\n';
  const files = { ...SCORED.files, 'judge.sh': judge };
  const spec = { noise: { errorRate: 0.05 }, review: false };
  return pawl.run({ id: 'noisy', files, spec, script: play([[build({ up: setValue(5) })]]) });
}

/** A start that is refused. */
export async function refused(pawl) {
  const episode = await pawl.start({ id: 'refused', spec: { verifier: 'no-such-program' }, script: play([]) });
  await episode.failure();
  return episode;
}
