import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { call, say } from '../../src/stand-in/index.js';
import { approve, build, endRound, SCORED, setValue } from './scripts.js';

/** Round 3 opens with a rejection of what round 2 won. */
const REJECTING_ROUND = 3;
const MESSAGE_HEADING = 'New message from the user:\n';

/** Only a whole reply reports tokens read from the cache, so their sum counts the replies that were charged. */
export const REPLY_USAGE = { inputTokens: 10, outputTokens: 10, cacheReadTokens: 1000 };

/** Each round has a winner and a rival that is worse or broken. Their commands append to a file, and take a while. */
function reply({ role, round, step, opening }) {
  if (role === 'reviewer') return approve();
  if (role === 'builder') {
    const brief = opening.split('## Brief\n').at(-1);
    const steps = [`echo 'round ${round}' >> log.txt; sleep 0.2`, `echo '${brief}' >> log.txt; ${brief}`];
    return step < steps.length ? call('bash', { command: steps[step] }) : say('I ran it.');
  }
  if (step === 0) return build({ up: setValue(round + 1), rival: setValue(round % 2 ? 0 : 'broken') });
  return endRound({
    rules: [{ rule: `${'Walk Read Test Plan Rest Look'.split(' ')[round % 6]} first.`, because: 'up won.' }],
  });
}

/** What the user does while the first builder of a round waits for its first reply. */
function steer({ signal, untilSignalled }, round, rounds) {
  // A message that reached the round only after the review would have the winner reviewed twice.
  const tell = async (text) => {
    await signal('intervene', text);
    await untilSignalled(`round-${round}`, text);
  };
  const pause = async () => {
    await signal('pause');
    await sleep(300);
    await signal('resume');
  };
  return Promise.all([
    round === 1 && signal('extend', { rounds: 1 }),
    round % 2 === 0 && pause(),
    round < rounds && round + 1 !== REJECTING_ROUND && tell(`Mind round ${round}.`),
  ]);
}

/** An episode whose outcome follows from its script alone, however long each step takes. */
export function scriptedEpisode(rounds, rig) {
  const sent = new Map();
  const onlyOnce = (key, send) => sent.get(key) ?? sent.set(key, send()).get(key);
  const heard = new Map();
  const awaitsRejection = ({ role, round, opening }) =>
    role === 'orchestrator' && round === REJECTING_ROUND && !opening.includes('I rejected');
  return {
    files: { ...SCORED.files, 'log.txt': '' },
    spec: { budget: { rounds: rounds - 1, usd: 10_000 } },
    /** Such a call is never answered. */
    awaitsRejection,
    async script(seen) {
      const { agent, role, round, step } = seen;
      if (awaitsRejection(seen)) {
        await onlyOnce('reject', () => rig().signal('reject', 'It is not what I meant.'));
        if (!seen.signal.aborted) await once(seen.signal, 'abort');
      } else if (role === 'orchestrator') heard.set(round, seen.text.split(MESSAGE_HEADING).slice(1));
      if (agent === 'builder-1' && step === 0) await onlyOnce(round, () => steer(rig(), round, rounds));
      return { ...reply(seen), usage: REPLY_USAGE, latencyMs: 100 };
    },
    /** The user's messages as they reached the orchestrator. */
    heard: () => [...heard.values()].flat().map((text) => text.split('\n')[0]),
  };
}

/** All that must not depend on kills, faults or timing. */
export async function outcomeOf(rig, final) {
  const rounds = await Promise.all(Array.from({ length: final.rounds + 1 }, (_, number) => rig.round(number)));
  const { rules, messages } = await rig.blobs.getJson(rounds.at(-1).state);
  return {
    ending: [final.state, final.stopReason, final.rounds, final.budget.rounds],
    incumbent: [final.incumbent.candidate, final.incumbent.record.tree, final.incumbent.record.score],
    commits: rig.repo.git('log', '--format=%T %s', `pawl/${rig.id}`).split('\n'),
    log: rig.onBranch('log.txt').split('\n'),
    versions: rounds.flatMap(({ versions }) =>
      versions.map(({ id, tree, fate, record }) => [id, tree, fate, record.status, record.score]),
    ),
    steps: rounds.flatMap(({ agents }) => agents.map(({ id, steps }) => [id, steps])),
    rules,
    messages: messages.map(({ text }) => text),
    chargedReplies: final.spend.cacheReadTokens / REPLY_USAGE.cacheReadTokens,
  };
}
