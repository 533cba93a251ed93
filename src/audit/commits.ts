import type { CommitHash } from '../domain/common/hashes.js';
import type { Base } from '../domain/spec/config.js';
import { checked } from '../platform/git/bare.js';
import type { LoggedCommit, Repository } from '../platform/git/index.js';
import type { Objects } from '../platform/git/objects.js';
import { orFailure, ProgramFailed } from '../platform/git/run.js';
import type { Inventory } from './inventory.js';
import { paths } from './layout.js';

type Candidates = Inventory['candidates'];

/** Bundles the branch, and a commit on the base for each other candidate, so that every record has its tree. */
export async function writeCommits(
  repository: Repository,
  { base, head, branch }: { base: Base; head: CommitHash; branch: LoggedCommit[] },
  candidates: Candidates,
  file: string,
): Promise<void> {
  const onBranch = new Set([base.tree, ...branch.map(({ tree }) => tree)]);
  const others: CommitHash[] = [];
  for (const [tree, message] of candidates) {
    if (!onBranch.has(tree)) others.push(await repository.commit({ tree, parents: [base.commit], message, timeMs: 0 }));
  }
  await repository.bundle(file, [...others, head]);
}

/** A clone of the bundle must give the branch that was checked, and every file of every candidate must be there. */
export async function checkCommits(objects: Objects, head: CommitHash, candidates: Candidates, file: string) {
  const problems: string[] = [];
  const heads = await objects.git(['bundle', 'list-heads', file, 'HEAD']);
  if (heads.toString() !== `${head} HEAD\n`) problems.push(`A clone of ${paths.bundle} would not give commit ${head}.`);
  const input = [head, ...candidates.keys()].map((oid) => `${checked(oid)}\n`).join('');
  const listed = await orFailure(objects.git(['rev-list', '--objects', '--quiet', '--stdin'], { input }));
  if (listed instanceof ProgramFailed) problems.push(`${paths.bundle} lacks part of a candidate. ${listed.reason}`);
  return problems;
}
