import type { TreeHash } from '../../domain/common/hashes.js';
import { clipMiddle, fence } from '../../domain/common/text.js';
import type { FrozenConfig, Role } from '../../domain/spec/config.js';
import type { Host } from '../host.js';

export const MAX_HANDED_BYTES = 48_000;

/** How much of a model's window one result or attachment may take, in bytes. */
export function portionBytes({ model }: Role, mostBytes: number): number {
  return Math.min(mostBytes, Math.floor(model.contextTokens / 3));
}

export function joined(sections: (string | false | undefined)[]): string {
  return sections.filter(Boolean).join('\n\n');
}

/** The list of files comes first, so that a long diff cannot push a file out of sight. */
export async function describeChange(
  host: Host,
  frozen: FrozenConfig,
  role: Role,
  from: TreeHash,
  to: TreeHash,
): Promise<string> {
  const repository = await host.workspaces.repository(frozen);
  const maxBytes = portionBytes(role, MAX_HANDED_BYTES);
  const [changes, diff] = await Promise.all([repository.changes(from, to), repository.diff(from, to, { maxBytes })]);
  const files = changes.map(({ status, path }) => `${status} ${path}`).join('\n');
  return fence('change', `${clipMiddle(files, maxBytes / 4)}\n\n${diff || 'No file differs.'}`);
}
