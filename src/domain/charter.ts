import { toMs } from './duration.js';
import type { Base, Frozen, FrozenVerifier, Phase, Role } from './frozen.js';
import type { BlobHash } from './hashes.js';
import type { Tariff } from './money.js';
import type { Assurance, Objective } from './record.js';
import type { NoiseSettings, Spec } from './spec.js';
import { type Stage, type StageOf, scoringIndex, traitsOf } from './stages/index.js';
import type { StageTraits } from './stages/kind.js';
import { jsonBytes, oneLine } from './text.js';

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

export interface RolePlan extends Tariff {
  phase: Phase;
  /** Its system prompt and tools, which every request repeats. */
  fixedBytes: number;
}

/** What workflows decide by: the small part of a `Frozen`, with the hash under which activities find the rest. */
export interface Charter {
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

function planStage(stage: Stage): StagePlan {
  const { label, judge, assurance } = traitsOf(stage);
  const plan = { kind: stage.kind, label: oneLine(label, 80), judge, assurance };
  if (stage.kind === 'review') {
    return { ...plan, panel: { graders: stage.graders, scale: stage.scale, allOrNothing: stage.allOrNothing } };
  }
  return 'taskQueue' in stage ? { ...plan, taskQueue: stage.taskQueue } : plan;
}

export function planVerifier(name: VerifierPlan['name'], { id, stages }: FrozenVerifier, spec: Spec): VerifierPlan {
  const scoring = scoringIndex(stages);
  const { objective, noisy, judge } = traitsOf(stages[scoring] as Stage);
  return {
    name,
    id,
    stages: stages.map(planStage),
    scoring,
    objective: objective && { ...objective, margin: Math.max(objective.margin ?? 0, spec.noise.minGain) },
    noise: { ...spec.noise, noisy: judge === 'code' ? (spec.noise.noisy ?? noisy) : false },
  };
}

export function fixedBytesOf({ system, tools }: Role): number {
  return jsonBytes(system) + jsonBytes(JSON.stringify(tools).replaceAll('"', "'"));
}

function planRole(role: Role): RolePlan {
  const { price, contextTokens, maxOutputTokens } = role.model;
  return { phase: role.phase, price, contextTokens, maxOutputTokens, fixedBytes: fixedBytesOf(role) };
}

export function charterOf(frozen: Frozen, hash: BlobHash): Charter {
  const { spec } = frozen;
  return {
    id: frozen.id,
    frozen: hash,
    base: frozen.base,
    verifier: planVerifier('verifier', frozen.verifier, spec),
    finalCheck: frozen.finalCheck && planVerifier('finalCheck', frozen.finalCheck, spec),
    review: spec.review,
    assurance: spec.assurance,
    candidates: spec.search.candidates,
    agents: { steps: spec.agents.steps, timeMs: toMs(spec.agents.time), usd: spec.agents.usd },
    roles: Object.fromEntries(Object.entries(frozen.roles).map(([name, role]) => [name, planRole(role)])),
  };
}

/** The role of that name. Names come from models, so `constructor` must not find anything. */
export function roleIn<T>(roles: Record<string, T>, name: string): T | undefined {
  return Object.hasOwn(roles, name) ? roles[name] : undefined;
}

export function branchOf(id: string): string {
  return `pawl/${id}`;
}
