import type { TreeHash } from '../../domain/common/hashes.js';
import type { FrozenConfig, Role } from '../../domain/spec/config.js';
import type { StageTraits } from '../../domain/spec/stages/kind.js';
import type { Host } from '../host.js';
import { joined } from '../shared/attachments.js';
import { judgingRoomBytes, type ShownChange, showChange } from '../shared/change/index.js';
import { showFiles } from './artifact.js';

const WHOLE_TREE = 'Grade the repository as it is in your copy. This is how it differs from where the work began:\n';

/** A grader sees the goal, the rubric and the artifact: no state, no brief and no report. */
export async function briefGrader(
  host: Host,
  frozen: FrozenConfig,
  { panel, question }: StageTraits,
  tree: TreeHash,
): Promise<ShownChange> {
  const repository = await host.workspaces.repository(frozen);
  const request = { from: frozen.base.tree, to: tree, roomBytes: judgingRoomBytes(frozen.roles.grader as Role) };
  const globs = question?.artifacts;
  const artifact = await (globs ? showFiles(repository, globs, request) : showChange(repository, request));
  const scale = `Give ${panel?.allOrNothing ? `either 0 or ${panel?.scale}` : `a score from 0 to ${panel?.scale}`}.`;
  const text = joined([
    `## Goal\n${frozen.spec.goal}`,
    `## Artifact\n${globs ? '' : WHOLE_TREE}${artifact.text}`,
    `## Rubric\n${question?.text}\n\n${scale}`,
  ]);
  return { ...artifact, text };
}
