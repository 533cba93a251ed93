import type { Host } from '../../activities/host.js';
import { verifyHere } from '../../activities/verify-here.js';
import { BadInput } from '../../domain/common/errors.js';
import { type Stage, scoringIndex, traitsOf } from '../../domain/spec/stages/index.js';
import { smallestGain } from '../../domain/verification/noise.js';
import type { VerifierRecord } from '../../domain/verification/record.js';
import { accepts } from '../../domain/verification/retention.js';
import { SetupFailed } from '../../platform/workspace/index.js';
import { parseSpec } from '../../spec/index.js';
import { field } from '../view/phrases.js';
import { recordScreen } from '../view/record.js';
import { print, styled } from '../view/terminal.js';
import { untilInterrupted } from './interrupt.js';
import type { Project, WrittenStage } from './projects/index.js';

/** Enough to show whether a score is noisy, and roughly how much. */
const NOISE_RUNS = 5;

/** The part of a spec that `pawl init` writes. */
export interface Proposal {
  goal: string;
  preset?: string;
  setup: string[];
  verifier: WrittenStage[];
  protect?: string[];
}

/** Where proposals are tried. */
export interface TrialContext {
  host: Host;
  repo: string;
}

export interface Trial {
  proposal: Proposal;
  /** Absent if it never came to the verifier. */
  record?: VerifierRecord;
  /** Why the set-up or the verifier cannot do its job. */
  fault?: string;
  isSetupFault?: boolean;
  /** The commit already meets the goal, so a run would have nothing to do. */
  isMet?: boolean;
}

export const commandOf = (stage: WrittenStage) => (typeof stage === 'string' ? stage : String(stage.run ?? stage.kind));

/** The spec as a run would get it. An empty list is a key left out. */
export function inputOf(proposal: Proposal, repo: string): object {
  const given = Object.entries(proposal).filter(([, value]) => value?.length);
  return JSON.parse(JSON.stringify({ ...Object.fromEntries(given), repo }));
}

/** Runs the set-up and the verifier in the sandbox as a run would, and shows how that went. `fork` picks the commit. */
export async function tryOut({ host, repo }: TrialContext, proposal: Proposal, fork?: string): Promise<Trial> {
  const input = { ...inputOf(proposal, repo), fork: fork ? { episode: fork } : undefined };
  const spec = await parseSpec(input);
  const scoring = traitsOf(spec.verifier[scoringIndex(spec.verifier)] as Stage);
  const repeat = scoring.objective && scoring.noisy !== false ? NOISE_RUNS : 1;
  const setup = proposal.setup.map((step) => styled('dim', step));
  print(['', ...field('Set-up', ...setup), ...field('Trying', ...proposal.verifier.map(commandOf))]);
  try {
    const { record } = await untilInterrupted((signal) => verifyHere(host, input, { repeat, signal }));
    const { samples, noisy } = record.evidence;
    print(recordScreen({ ...record, property: '' }, samples && noisy ? smallestGain(samples, spec.noise) : undefined));
    const broken = record.stages.find((stage) => stage.broken);
    const fault = broken && `The verifier cannot do its job on this commit. ${broken.summary}`;
    return { proposal, record, fault, isMet: accepts(record, scoring.objective, spec.assurance) };
  } catch (error) {
    if (!(error instanceof BadInput)) throw error;
    print(field('Refused', error.message.trimEnd()));
    return {
      proposal,
      fault: error.message.replace(/ Its output:.*/s, ''),
      isSetupFault: error.cause instanceof SetupFailed,
    };
  }
}

/**
 * Tries the project's tests as a `tests` stage, which keeps partial progress. The bare command takes its place unless
 * the report is seen to work. `setup` is the user's own, in place of the project's.
 */
export async function tryTests(
  context: TrialContext,
  goal: string,
  project: Project,
  setup?: string[],
): Promise<Trial> {
  const bare = { goal, setup: setup ?? project.setup, verifier: [project.test ?? 'true'] };
  if (!project.junit) return tryOut(context, bare);
  const { setup: forReport = [], ...stage } = project.junit;
  const verifier = [{ kind: 'tests', ...stage }];
  const reported = await tryOut(context, { goal, setup: [...bare.setup, ...forReport], verifier });
  const isReportSuspect = reported.record
    ? reported.fault || reported.record.status === 'failed'
    : forReport.length > 0;
  if (!isReportSuspect) return reported;
  const plain = await tryOut(context, bare);
  return plain.fault ? reported : plain;
}
