import { call, calls, say } from '../../src/stand-in/index.js';

/** The smallest scored problem: the score is the number in `value.txt`, and anything else there fails. */
export const SCORED = {
  files: {
    'value.txt': '1\n',
    'judge.sh':
      'grep -qE "^[0-9]+$" value.txt || { echo "not a number"; exit 1; }\necho "{\\"score\\": $(cat value.txt)}"\n',
  },
  spec: {
    goal: 'Raise the number.',
    verifier: { kind: 'command', run: 'sh judge.sh', direction: 'maximize' },
    noise: { noisy: false },
    budget: { rounds: 1 },
  },
};

export const approve = () => call('verdict', { verdict: 'approve', reason: 'It is what it says.' });
export const endRound = (input) => call('end_round', { summary: 'Done.', ...input });

/** Dispatches a builder for each candidate, with a shell command as its brief: `build({ greedy: 'echo 2 > value.txt' })`. */
export function build(commands, more) {
  return calls(
    ...Object.entries(commands).map(([candidate, brief]) => [
      'dispatch',
      { role: 'builder', candidate, brief, ...more },
    ]),
  );
}

export const setValue = (value) => `echo ${value} > value.txt`;

/** A builder that runs its brief as a shell command, and reports. */
export function runBrief(seen) {
  return seen.step === 0 ? call('bash', { command: seen.opening.split('## Brief\n').at(-1) }) : say('I ran it.');
}

/**
 * A script from the orchestrator's replies, one list a round, after which it ends the round. `rounds` may also be a
 * function of the round's number. Builders run their briefs and reviewers approve, unless `roles` says otherwise.
 */
export function play(rounds, roles = {}) {
  const orchestrator = (seen) => {
    const reply =
      (typeof rounds === 'function' ? rounds(seen.round) : rounds[seen.round - 1])?.[seen.step] ?? endRound();
    return typeof reply === 'function' ? reply(seen) : reply;
  };
  const cast = { orchestrator, builder: runBrief, reviewer: approve, ...roles };
  return (seen) => cast[seen.role](seen);
}

/** Holds a scripted reply back until the test lets it go. */
export function gate() {
  let arrive;
  let open;
  const reached = new Promise((resolve) => {
    arrive = resolve;
  });
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return {
    reached,
    open,
    hold: (reply) => {
      arrive();
      return opened.then(() => reply);
    },
  };
}

/** A reply that never comes. */
export const never = () => new Promise(() => {});

/** A builder that runs its brief and, if `stalls` picks it, then waits for ever for its next reply. */
export const stallingAfterBrief = (stalls) => (seen) => (seen.step > 0 && stalls(seen) ? never() : runBrief(seen));

export const fatesOf = ({ versions }) => Object.fromEntries(versions.map(({ id, fate }) => [id, fate]));
