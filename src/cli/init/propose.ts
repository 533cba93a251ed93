import { BadInput } from '../../domain/common/errors.js';
import { formatUsd } from '../../domain/common/text.js';
import type { Places } from '../../runtime/places.js';
import { field } from '../view/phrases.js';
import { print, styled } from '../view/terminal.js';
import { type Draft, draftVerifier } from './draft.js';
import { askForMeasure, guessPreset, isEveryday, likeliestMeasure, type Situation } from './measure.js';
import type { ProjectSurvey, WrittenStage } from './projects/index.js';
import type { Questions } from './questions.js';
import { type Proposal, type Trial, type TrialContext, tryOut, tryTests } from './trial.js';

const GOALS = {
  unknown: 'Say here what to achieve.',
  tests: 'Make the failing tests pass.',
  benchmark: 'Make the code faster on its benchmark, without changing what it does.',
};

/** What the user has settled. The rest is for `propose` to find. */
export interface InitChoices {
  goal?: string;
  preset?: string;
  setup?: string[];
  verifier?: WrittenStage[];
  draft?: boolean;
  draftUsd: number;
}

export interface InitContext extends TrialContext {
  places: Places;
  survey: ProjectSurvey;
  questions: Questions;
}

export type InitResult = Trial & { draft?: Draft };

/** Asks for another set-up for as long as that is what fails. */
async function withWorkingSetup(questions: Questions, attempt: (setup?: string[]) => Promise<Trial>, setup?: string[]) {
  for (let trial = await attempt(setup); ; ) {
    const another = trial.isSetupFault && (await questions.text('Another set-up command, or Enter to go on:'));
    if (!another) return trial;
    trial = await attempt([another]);
  }
}

function needGoal(goal: string | undefined): string {
  if (goal) return goal;
  throw new BadInput('Pawl cannot tell what to achieve here. Say it: `pawl init --goal TEXT`.');
}

/** Tries `measure` alone, since the tests before it have been tried. */
async function after(tests: WrittenStage[], context: InitContext, measure: Proposal, fork?: string): Promise<Trial> {
  const trial = await tryOut(context, measure, fork);
  return { ...trial, proposal: { ...measure, verifier: [...tests, ...measure.verifier] } };
}

/** Printing drops escape sequences, and so whatever a script might hide in one. */
function inFull(content: Buffer): string {
  return String(content)
    .replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu, encodeURIComponent)
    .trimEnd();
}

async function drafted(context: InitContext, start: Proposal, usd: number): Promise<InitResult | undefined> {
  const { goal, setup } = start;
  print(['', ...field('Drafting', `An agent writes a script that measures this goal, for at most ${formatUsd(usd)}.`)]);
  const draft = await draftVerifier(context.places, context, { goal, setup, usd, survey: context.survey });
  if (!draft) return undefined;
  for (const { path, content } of draft.files) print(['', styled('bold', path), inFull(content)]);
  const measure = { ...start, verifier: [draft.stage], protect: [`${draft.folder}/**`] };
  return { ...(await after(start.verifier, context, measure, draft.episode)), draft };
}

/** Puts a spec together and tries each part of it. Undefined if the user paused the drafting. */
export async function propose(context: InitContext, choices: InitChoices): Promise<InitResult | undefined> {
  const { questions, survey } = context;
  const { project } = survey;
  const { goal, preset, verifier, draftUsd } = choices;
  const usualSetup = choices.setup ?? project?.setup ?? [];
  if (verifier || (preset && !isEveryday(preset))) {
    const own = { goal: needGoal(goal), preset, verifier: verifier ?? [] };
    return withWorkingSetup(questions, (setup = usualSetup) => tryOut(context, { ...own, setup }));
  }

  const attempt = project?.test && ((setup?: string[]) => tryTests(context, goal ?? GOALS.unknown, project, setup));
  const suite = attempt ? await withWorkingSetup(questions, attempt, choices.setup) : undefined;
  if (suite?.fault) return suite;
  const start = suite?.proposal ?? { setup: usualSetup, verifier: [] };
  const situation: Situation = {
    goal,
    preset: preset && isEveryday(preset) ? preset : guessPreset(goal ?? ''),
    tests: suite && (suite.isMet ? 'pass' : 'fail'),
    benchmark: project?.benchmark,
  };
  const isOpen = goal && !preset;
  const chosen = () => (isOpen ? askForMeasure(questions, situation, draftUsd) : likeliestMeasure(situation));
  const measure = choices.draft ? 'draft' : await chosen();

  if (measure === 'draft') {
    // Only these two leave the last stage's score as it is.
    const fitting = situation.preset === 'speed' || situation.preset === 'coverage' ? situation.preset : undefined;
    return drafted(context, { ...start, goal: needGoal(goal), preset: preset ?? fitting }, draftUsd);
  }
  if (measure === 'benchmark' && project?.benchmark) {
    const { stage, script } = project.benchmark;
    const timed = { ...start, goal: goal ?? GOALS.benchmark, preset: 'speed', verifier: [stage] };
    const protect = script ? [script] : undefined;
    const attempt = (setup = start.setup) => after(start.verifier, context, { ...timed, setup, protect });
    return withWorkingSetup(questions, attempt);
  }
  if (measure === 'graders') {
    const graded = { ...start, goal: needGoal(goal), preset: 'quality' };
    if (suite) return { proposal: graded };
    const verifier = [{ kind: 'review' }];
    return withWorkingSetup(questions, (setup = start.setup) => tryOut(context, { ...graded, setup, verifier }));
  }
  if (!suite) {
    throw new BadInput(
      'Pawl found no tests and no benchmark in this commit. Give a check of your own with `--goal TEXT --verify ' +
        'COMMAND`, or have an agent draft one with `--goal TEXT` alone.',
    );
  }
  if (suite.isMet) return suite;
  // `fix` would make a `tests` stage of a bare command, which has no report to give.
  const stages = start.verifier.map((stage) => (typeof stage === 'string' ? { kind: 'command', run: stage } : stage));
  return { ...suite, proposal: { ...start, goal: goal ?? GOALS.tests, preset: 'fix', verifier: stages } };
}
