/** Many episodes at once on one worker and one repository. Each must end with its own work on its own branch. */
import { amount, figure } from '../rig/figures.js';
import { git } from '../rig/repository.js';
import { noteOf, STEADY } from '../rig/work.js';

async function isRight(repo, { id, stopReason, branch, incumbent }) {
  if (stopReason !== 'rounds' || incumbent?.round !== 1) return false;
  const note = noteOf(`${id}-1`, 1);
  const onBranch = await git(repo, 'show', `${branch}:notes.txt`).catch(() => undefined);
  return onBranch === note && incumbent.record.score === `${note}\n`.length;
}

export default async function measure(rig) {
  const [pawl, repo, count] = [await rig.pawl().up(), await rig.repository(), rig.scaled(100)];
  const startMs = performance.now();
  const outcomes = await pawl.runMany(repo, { steps: 1, prefixOf: ({ episode }) => episode }, count, STEADY);
  const took = amount((performance.now() - startMs) / 1000, 's');
  let right = 0;
  for (const { value, reason } of outcomes) {
    if (value && (await isRight(repo, value))) right++;
    else console.error(reason ?? value);
  }
  return [figure(`${count} episodes at once, in ${took}`, { value: right, unit: 'right', atLeast: count })];
}
