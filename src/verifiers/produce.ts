import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { toMs } from '../domain/common/duration.js';
import type { Copy } from '../platform/workspace/index.js';
import { type CommandFailure, workFailureOf } from './command-failure.js';
import { takeFiles } from './plain-files.js';
import type { StageContext } from './verifier.js';

interface Producer {
  produce?: string;
  timeout: string;
}

/** `dir` holds regular files only, at `paths`, and lasts until the stage ends. */
export type Outputs = { log: string } & (
  | { failure: CommandFailure }
  | { failure?: undefined; dir: string; paths: string[] }
);

/** Runs the stage's `produce`, if it has one. It is untimed, so it never needs the machine to itself. */
export async function produce(stage: Producer, copy: Copy): Promise<{ log: string; failure?: CommandFailure }> {
  if (stage.produce === undefined) return { log: '' };
  const result = await copy.run(stage.produce, { timeoutMs: toMs(stage.timeout), exclusive: false });
  return { log: result.output, failure: workFailureOf(result, '`produce`') };
}

/** Runs `produce` in a checkout of the candidate, of which nothing is left but the files that `patterns` name. */
export function produceOutputs(stage: Producer, patterns: readonly string[], context: StageContext): Promise<Outputs> {
  return context.checkout('candidate', async (copy): Promise<Outputs> => {
    const { log, failure } = await produce(stage, copy);
    if (failure) return { log, failure };
    const dir = await mkdtemp(join(context.scratch, 'outputs-'));
    const taken = await takeFiles(copy.dir, patterns, dir);
    if (taken.problem !== undefined) return { log, failure: { status: 'failed', summary: taken.problem } };
    return { log, dir, paths: taken.paths };
  });
}
