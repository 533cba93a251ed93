import { join } from 'node:path';
import { isBlobHash, type TreeHash } from '../domain/common/hashes.js';
import type { VerificationConfig } from '../domain/spec/config.js';
import type { CodeStage } from '../domain/spec/stages/index.js';
import { repetitionOf } from '../domain/spec/summarize.js';
import type { Case, StageResult } from '../domain/verification/record.js';
import { secretsOf } from '../platform/sandbox/index.js';
import { removeFolder } from '../platform/system/files.js';
import { makeTemporaryFolder } from '../platform/system/temporary.js';
import { TooSlow } from '../platform/system/time-limit.js';
import { type Copy, type CopyRunOptions, SetupFailed, type Workspaces } from '../platform/workspace/index.js';
import { crossChecked } from './cross-checks/index.js';
import type { Deps } from './deps.js';
import { heldOutFolder } from './held-out.js';
import { verifierOf } from './kinds.js';
import { mountsFor, watchedFiles, watchForWrites } from './protection/read-only.js';
import { PathGuard, type ProtectionRules } from './protection/rules.js';
import { toResult } from './result.js';
import type { StageContext, StageOutcome } from './verifier.js';
import { listOf } from './wording.js';

export interface StageRun {
  /** One of the frozen stages. */
  stage: CodeStage;
  /** A tree that `inspectTree` let through. */
  tree: TreeHash;
  /** This stage's results in earlier records. Leave both out for the baseline. */
  baseline?: StageResult;
  incumbent?: StageResult;
  /** The tree that `incumbent` was found on. Default: the base commit's. */
  incumbentTree?: TreeHash;
  /** Keeps a kind that repeats itself to one run. */
  once?: boolean;
  /** Changes each checkout before the stage sees it. */
  alter?: (dir: string) => Promise<void>;
  signal: AbortSignal;
}

/** Runs one stage once. Safe to retry: it works in fresh checkouts, and stores only blobs. */
export async function runStage(deps: Deps, work: VerificationConfig, run: StageRun): Promise<StageResult> {
  const scratch = await makeTemporaryFolder(join(deps.home, 'stages'));
  try {
    const outcome = await crossChecked(deps, work, run, async (changed, useCheckout) => {
      const startMs = performance.now();
      const found = await judge(deps, work, changed, scratch, useCheckout);
      return { durationMs: Math.round(performance.now() - startMs), ...found };
    });
    return await toResult(deps.blobs, run.stage, outcome, secretsOf(work.spec.sandbox.env, deps.env));
  } finally {
    await removeFolder(scratch);
  }
}

async function judge(
  deps: Deps,
  work: VerificationConfig,
  run: StageRun,
  scratch: string,
  useCheckout: Workspaces['useCheckout'],
): Promise<StageOutcome> {
  const { stage, tree, signal } = run;
  const rules = await deps.blobs.getJson<ProtectionRules>(work.protection.rules);
  const guard = new PathGuard(rules);
  const heldOut = 'heldOut' in stage ? stage.heldOut : undefined;
  if (heldOut !== undefined && !isBlobHash(heldOut)) throw new Error('The stage was not frozen.');
  const casesOf = async (result?: StageResult) =>
    result && (result.allCases ? deps.blobs.getJson<Case[]>(result.allCases) : []);
  const written: string[] = [];
  const trees = { candidate: tree, incumbent: run.incumbentTree ?? work.base.tree, base: work.base.tree };

  const context: StageContext = {
    tree,
    baseTree: work.base.tree,
    incumbentTree: trees.incumbent,
    repetition: run.once ? undefined : repetitionOf(work, stage),
    repository: await deps.workspaces.repository(work),
    sandbox: deps.sandbox,
    signal,
    heldOut: heldOut && (await heldOutFolder(deps, heldOut)),
    scratch,
    judgeScripts: rules.scripts,
    belongsToJudge: (path) => guard.belongsToJudge(path),
    earlier: { baseline: await casesOf(run.baseline), incumbent: await casesOf(run.incumbent) },
    checkout: (which, use) =>
      useCheckout(work, { tree: trees[which], signal }, async (copy) => {
        await run.alter?.(copy.dir);
        const writes = watchForWrites(copy.dir, watchedFiles(rules));
        const readOnly = await mountsFor(copy.dir, rules);
        const value = await use(withDefaults(copy, { readOnly, exclusive: stage.exclusive, signal }));
        written.push(...writes().slice(0, 100));
        return value;
      }),
  };

  try {
    const outcome = await (await verifierOf(stage))(stage, context);
    if (written.length === 0) return outcome;
    // A judge with held-out data could spell that data in the names of the files that it touches.
    const which = heldOut ? '' : `: ${listOf(written)}`;
    const { property, log, privateLog } = outcome;
    return {
      status: 'failed',
      summary: `Protected files were changed while the stage ran${which}.`,
      property,
      log,
      privateLog,
    };
  } catch (error) {
    if (error instanceof TooSlow) {
      return { status: 'unscored', broken: true, summary: error.message, property: "The stage's results can be read." };
    }
    if (!(error instanceof SetupFailed)) throw error;
    const summary = 'The candidate changes a manifest, and `setup` fails with that change.';
    return { status: 'failed', summary, property: '`setup` succeeds on the candidate.', log: error.output };
  }
}

function withDefaults(copy: Copy, defaults: Partial<CopyRunOptions>): Copy {
  return {
    ...copy,
    run: (script, options) => copy.run(script, { ...defaults, ...options }),
    command: (script, options) => copy.command(script, { ...defaults, ...options }),
  };
}
