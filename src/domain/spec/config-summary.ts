import type { ModelLimits } from '../budget/money.js';
import type { BlobHash } from '../common/hashes.js';
import type { Assurance, Objective } from '../verification/record.js';
import type { Base, Phase } from './config.js';
import type { NoiseSettings } from './spec.js';
import type { StageOf } from './stages/index.js';
import type { StageTraits } from './stages/kind.js';

export type Panel = Pick<StageOf<'review'>, 'graders' | 'scale' | 'allOrNothing'>;

export interface StagePlan extends Pick<StageTraits, 'label' | 'judge' | 'assurance'> {
  kind: string;
  taskQueue?: string;
  panel?: Panel;
}

/** A verifier as a workflow sees it: the order of its stages and how to read its score, but none of its commands. */
export interface VerifierPlan {
  name: 'verifier' | 'finalCheck';
  id: string;
  stages: StagePlan[];
  scoring: number;
  objective?: Objective;
  noise: NoiseSettings;
}

export interface RolePlan extends ModelLimits {
  phase: Phase;
  /** Its system prompt and tools, which every request repeats. */
  fixedBytes: number;
}

/** What workflows decide by: the small part of a `FrozenConfig`, with the hash under which activities find the rest. */
export interface ConfigSummary {
  id: string;
  frozen: BlobHash;
  base: Base;
  verifier: VerifierPlan;
  finalCheck?: VerifierPlan;
  review: boolean;
  assurance: Assurance;
  candidates: number;
  agents: { steps: number; timeMs: number; usd?: number };
  roles: Record<string, RolePlan>;
}

/** The role of that name. Names come from models, so `constructor` must not find anything. */
export function roleIn<T>(roles: Record<string, T>, name: string): T | undefined {
  return Object.hasOwn(roles, name) ? roles[name] : undefined;
}

export function branchOf(id: string): string {
  return `pawl/${id}`;
}
