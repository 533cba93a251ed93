import { continueAsNew, workflowInfo } from '@temporalio/workflow';
import type { Spend } from '../../domain/budget/money.js';
import type { BlobHash } from '../../domain/common/hashes.js';
import { plural } from '../../domain/common/text.js';
import { describeLeft } from '../../domain/memory/describe.js';
import type { RoundWork } from '../../domain/memory/distil.js';
import type { StateSummary } from '../../domain/memory/state.js';
import { type Conversation, newConversation } from '../../domain/search/conversation.js';
import { newOpenRound, type OpenRound } from '../../domain/search/open-round.js';
import { selectWinner } from '../../domain/verification/retention.js';
import { entryOf } from '../agent/agent.js';
import { type Ending, Loop } from '../agent/loop.js';
import { activities, releaseCopies } from '../shared/activities.js';
import { asMember, type ChildInput } from '../shared/child.js';
import type { Steering } from '../shared/steering.js';
import { Crew, type Footing } from './candidate.js';
import { Orchestra } from './orchestrator.js';

interface Search {
  context: BlobHash;
  conversation: Conversation;
  ledger: OpenRound;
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
  standing?: StateSummary;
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
    const { config, standing } = input;
    const { steering } = member;

    // 1. Build a context from the persistent state alone.
    const search = input.resumed ?? (await open(input, steering));
    const { conversation, ledger } = search;

    // 2. Search, and 3. verify each candidate as its builder ends.
    const crew = new Crew(input, ledger, conversation, member);
    const ending = await new Loop(
      config,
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
    const winner = selectWinner(eligible, standing.incumbent?.record, config.verifier.objective);
    if (winner) winner.fate = 'promoted';
    member.touch();

    // 5. Distil, archive and commit.
    const work = harvestOf(input, search, ending, spend, steering.now());
    const closing = {
      work,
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
      releaseCopies(config.id, ledger.hosts),
    ]);
    return { ...result, standing: next, messages: ledger.messages.map(({ number }) => number) };
  });
}

async function open(
  { config, standing, spentUsd, grace, roundsLeft }: RoundInput,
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
      frozen: config.frozen,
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
  return { context: context.blob, conversation, ledger: newOpenRound() };
}

function harvestOf(
  { standing }: RoundInput,
  { conversation, ledger }: Search,
  ending: Ending,
  spend: Spend,
  nowMs: number,
): RoundWork {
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
