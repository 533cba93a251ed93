import type { TreeHash } from '../../domain/common/hashes.js';
import { activities } from '../shared/activities.js';
import type { RoundContext } from './round-context.js';

/** Rivals that would have the same files graded are verified in turn, so that the second keeps the first one's grade. */
export async function inGradingTurn<T>(round: RoundContext, tree: TreeHash, verify: () => Promise<T>): Promise<T> {
  const { frozen, verifier } = round.input.config;
  const graded = verifier.stages.flatMap(({ panel }, index) => (panel ? [index] : []));
  if (graded.length === 0) return verify();
  const addresses = graded.map((index) => ({ frozen, verifier: verifier.name, index, tree }));
  const identify = () => activities('find the files to grade').identifyArtifacts(addresses);
  const artifacts = (await round.runner.activity(identify, 'halted')) ?? [];
  const verified = Promise.all(artifacts.map((artifact) => round.gradings.get(artifact))).then(verify);
  for (const artifact of artifacts) round.gradings.set(artifact, verified);
  return verified;
}
