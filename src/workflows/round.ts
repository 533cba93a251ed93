import { continueAsNew, workflowInfo } from '@temporalio/workflow';
import { type Conversation, newConversation } from '../domain/conversation.js';
import { describeLeft } from '../domain/describe.js';
import type { Harvest } from '../domain/distil.js';
import type { BlobHash } from '../domain/hashes.js';
import { type Ledger, newLedger } from '../domain/ledger.js';
import type { Spend } from '../domain/money.js';
import { selectWinner } from '../domain/retention.js';
import type { Standing } from '../domain/state.js';
import { plural } from '../domain/text.js';
import { entryOf } from './agent.js';
import { activities, releaseCopies } from './calls.js';
import { asMember, type ChildInput } from './child.js';
import { type Ending, Loop } from './converse.js';
import { Crew, type Footing } from './crew.js';
import { Orchestra } from './orchestra.js';
import type { Steering } from './steering.js';

interface Search {
  context: BlobHash;
  conversation: Conversation;
  ledger: Ledger;
}

export interface RoundInput extends ChildInput, Footing {
  grace: boolean;
  /** Including this one. Null is no limit. */
  roundsLeft: number | null;
  /** Set by continue-as-new. */
  resumed?: Search;
}

export interface RoundResult {
  /** Absent if the orchestrator never got a reply: such a round does not count. */
  standing?: Standing;
  spend: Spend;
  ending: Ending;
  rejection?: string;
  /** The episode's cap, if the round could not afford to go on under it. */
  brokeAtUsd?: number;
  /** Whether it verified no tree that was new. */
  idle: boolean;
  /** The numbers of the user's messages that are now in the state. */
  messages: number[];
}

export function round(input: RoundInput): Promise<RoundResult> {
  return asMember(input, 'closing', async (member) => {
    const { charter, standing } = input;
    const { steering } = member;

    // 1. Build a context from the persistent state alone.
    const search = input.resumed ?? (await open(input, steering));
    const { conversation, ledger } = search;

    // 2. Search, and 3. verify each candidate as its builder ends.
    const crew = new Crew(input, ledger, conversation, member);
    const ending = await new Loop(
      charter,
      conversation,
      new Orchestra(input, ledger, conversation, crew, member),
      steering,
    ).run();
    if (ending.kind === 'history-full')
      return continueAsNew<typeof round>({ ...input, control: steering.control, resumed: search });
    const spend = crew.spend();
    const result = {
      spend,
      ending,
      rejection: ledger.rejection,
      brokeAtUsd: ending.kind === 'out-of-dollars' ? steering.control.usd : ledger.brokeAtUsd,
      idle: ledger.versions.every(({ repeats }) => repeats),
    };
    if (conversation.steps === 0) return { ...result, messages: [] };

    // 4. Select and retain.
    const eligible = steering.control.discard ? [] : ledger.versions;
    const winner = selectWinner(eligible, standing.incumbent?.record, charter.verifier.objective);
    if (winner) winner.fate = 'promoted';
    member.touch();

    // 5. Distil, archive and commit.
    const harvest = harvestOf(input, search, ending, spend, steering.now());
    const closing = {
      harvest,
      spend,
      grace: input.grace,
      context: search.context,
      usedMs: steering.now(),
      timeMs: Date.now(),
    };
    const [next] = await Promise.all([
      steering.insist(() =>
        activities(winner ? `${winner.id} is promoted` : 'the incumbent stands').archiveRound({
          ...crew.ground,
          closing,
        }),
      ),
      releaseCopies(charter.id, ledger.hosts),
    ]);
    return { ...result, standing: next, messages: ledger.messages.map(({ number }) => number) };
  });
}

async function open(
  { charter, standing, spentUsd, grace, roundsLeft }: RoundInput,
  steering: Steering,
): Promise<Search> {
  const { control } = steering;
  const startedAtMs = steering.now();
  const more = roundsLeft === null || grace ? undefined : roundsLeft - 1;
  const rounds =
    more === undefined
      ? ''
      : more > 0
        ? ` At most ${plural(more, 'more round')} can follow.`
        : ' No round follows unless the user extends it.';
  const budget = describeLeft(control, startedAtMs, control.usd - spentUsd) + rounds;
  const context = await steering.insist(() =>
    activities(`from the state after round ${standing.round}`).buildContext({
      frozen: charter.frozen,
      state: standing.state,
      grace,
      budget,
    }),
  );
  const conversation = newConversation(
    `${workflowInfo().workflowId}/orchestrator`,
    'orchestrator',
    context,
    startedAtMs,
  );
  return { context: context.blob, conversation, ledger: newLedger() };
}

function harvestOf(
  { standing }: RoundInput,
  { conversation, ledger }: Search,
  ending: Ending,
  spend: Spend,
  nowMs: number,
): Harvest {
  const { versions, lessons, notes, messages } = ledger;
  const cutShort = { summary: `The orchestrator was cut short: ${'reason' in ending ? ending.reason : ending.kind}.` };
  const conclusion = ledger.conclusion ?? cutShort;
  const orchestrator = entryOf({ ...conversation, report: undefined, gist: conclusion.summary }, ending);
  const agents = [orchestrator, ...ledger.agents.toSorted((a, b) => (a.id < b.id ? -1 : 1))];
  const durationMs = nowMs - conversation.startedAtMs;
  return {
    round: standing.round + 1,
    conclusion,
    agents,
    versions,
    lessons,
    notes,
    messages,
    usd: spend.usd,
    durationMs,
  };
}
