import type { TreeHash } from '../../domain/common/hashes.js';
import { clipMiddle, fence } from '../../domain/common/text.js';
import type { FrozenConfig, Role } from '../../domain/spec/config.js';
import type { StageTraits } from '../../domain/spec/stages/kind.js';
import { filterPaths, globMatcher } from '../../platform/system/globs.js';
import type { Host } from '../host.js';
import { describeChange, joined, MAX_HANDED_BYTES, portionBytes } from '../shared/attachments.js';

async function describeFiles(
  host: Host,
  frozen: FrozenConfig,
  role: Role,
  tree: TreeHash,
  globs: string[],
): Promise<string> {
  const repository = await host.workspaces.repository(frozen);
  const paths = filterPaths(
    (await repository.listFiles(tree)).map(({ path }) => path),
    globMatcher(globs),
  );
  const shown = paths.slice(0, 20);
  const maxBytes = portionBytes(role, MAX_HANDED_BYTES) / shown.length;
  const files = shown.map(async (path) => {
    const text = new TextDecoder().decode(await repository.readFile(tree, path));
    return fence('artifact', `${path}:\n${clipMiddle(text, maxBytes, 'read the file for the rest')}`);
  });
  const more = paths.length > shown.length && `${paths.length - shown.length} more files match ${globs.join(', ')}.`;
  return joined([...(await Promise.all(files)), more]) || `No file matches ${globs.join(', ')}.`;
}

/** A grader sees the goal, the rubric and the artifact: no state, no brief and no report. */
export async function briefGrader(
  host: Host,
  frozen: FrozenConfig,
  { panel, question }: StageTraits,
  tree: TreeHash,
): Promise<string> {
  const role = frozen.roles.grader as Role;
  const artifact = question?.artifacts
    ? await describeFiles(host, frozen, role, tree, question.artifacts)
    : `Grade the repository as it is in your copy. This is how it differs from where the work began:\n${await describeChange(host, frozen, role, frozen.base.tree, tree)}`;
  const scale = `Give ${panel?.allOrNothing ? `either 0 or ${panel?.scale}` : `a score from 0 to ${panel?.scale}`}.`;
  return joined([
    `## Goal\n${frozen.spec.goal}`,
    `## Artifact\n${artifact}`,
    `## Rubric\n${question?.text}\n\n${scale}`,
  ]);
}
