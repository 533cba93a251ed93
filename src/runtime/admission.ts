import { ApplicationFailure } from '@temporalio/common';
import type { ActivityInterceptorsFactory } from '@temporalio/worker';
import type { Activities } from '../activities/index.js';
import { BadInput } from '../domain/errors.js';
import type { BlobHash } from '../domain/hashes.js';
import { Gate } from '../episode/gate.js';
import type { Host } from '../episode/host.js';
import type { Policy } from '../episode/policy.js';
import { readFrozen } from '../episode/stored.js';
import { parseSpec } from '../spec/index.js';

/** They run nothing and spend nothing, and an episode needs them in order to stop. Any other activity is checked. */
const BOOKKEEPING = new Set<string>([
  'begin',
  'amend',
  'buildContext',
  'inspect',
  'archiveRound',
] satisfies (keyof Activities)[]);

type Freeze = Activities['freeze'];

/** Refuses a spec that asks for more than `policy` grants, and the calls of an episode that another worker admitted. */
export function admission(host: Host, policy: Policy): ActivityInterceptorsFactory {
  const gate = new Gate(host, policy);

  async function admitSpec(input: unknown): Promise<void> {
    try {
      const refusals = await gate.checkStart(await parseSpec(input));
      if (refusals.length === 0) return;
      const fix = "Change the spec, or the worker's policy (`pawl worker --policy FILE`).";
      throw new BadInput(['The worker refuses this spec.', ...refusals.map((each) => `- ${each}`), fix].join('\n'));
    } catch (error) {
      throw error instanceof BadInput ? ApplicationFailure.nonRetryable(error.message, error.name) : error;
    }
  }

  /** The failure is retried, so the episode waits for a worker that grants more and loses nothing. */
  async function admitCall(frozen: BlobHash): Promise<void> {
    const [refusal] = gate.checkCall(await readFrozen(host.blobs, frozen));
    if (refusal)
      throw ApplicationFailure.retryable(`The worker ${host.taskQueue} refuses this episode. ${refusal}`, 'Policy');
  }

  return ({ info: { activityType } }) => ({
    inbound: {
      async execute(call, next) {
        if (activityType === 'freeze') {
          await admitSpec((call.args as Parameters<Freeze>)[0].input);
          const frozen = (await next(call)) as Awaited<ReturnType<Freeze>>;
          return { ...frozen, terms: { ...frozen.terms, maxUsd: policy.usd } };
        }
        const { frozen, recover } = (call.args[0] ?? {}) as { frozen?: BlobHash; recover?: boolean };
        const isBookkeeping = BOOKKEEPING.has(activityType) || (activityType === 'callModel' && recover);
        if (frozen && !isBookkeeping) await admitCall(frozen);
        return next(call);
      },
    },
  });
}
