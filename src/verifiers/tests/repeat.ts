import { plural } from '../../domain/common/text.js';
import type { Side } from '../../domain/verification/noise.js';
import type { Case } from '../../domain/verification/record.js';
import { CHANGING_IDS, type Count } from '../../domain/verification/suite-runs.js';
import {
  judgeCandidate,
  type Repetition,
  type SuiteAnswer,
  surveyBaseline,
  type TestStatus,
} from '../../domain/verification/unstable-tests.js';
import type { StageContext, StageOutcome } from '../verifier.js';
import { listOf } from '../wording.js';
import type { TestResult } from './junit.js';
import { byName, type TestCase, tally } from './tally.js';

/** What one run of the suite found. It has `results` if its report explains its outcome. */
export type SuiteOutcome = StageOutcome & { results?: TestResult[] };
type RunOnce = (context: StageContext) => Promise<SuiteOutcome>;

/** Runs the suite on either side, and keeps what the candidate's runs said. */
class Suite {
  /** The outcome of the last run that had no results. */
  failure!: StageOutcome;
  /** Of the candidate's first run with the most failures. */
  private telling?: { failures: number; outcome: StageOutcome };
  /** For each test, the result that explains most: a failure, if there was one. */
  readonly results = new Map<string, TestResult>();

  constructor(
    private readonly context: StageContext,
    private readonly runOnce: RunOnce,
  ) {}

  readonly run = async (side: Side = 'candidate'): Promise<SuiteAnswer> => {
    const { results, ...outcome } = await this.runOnce(side === 'candidate' ? this.context : ofIncumbent(this.context));
    if (!results) {
      const summary = `The incumbent's tests were run to compare, and gave no result. ${outcome.summary}`;
      this.failure = side === 'candidate' ? outcome : { ...outcome, status: 'unscored', broken: undefined, summary };
      return outcome.status === 'failed' ? 'void' : 'unscored';
    }
    const named = [...byName(results).values()];
    if (side === 'candidate') this.keep(named, outcome);
    const ran = named.filter((result) => result.outcome !== 'skipped');
    return new Map(ran.map((result) => [result.name, result.outcome === 'passed']));
  };

  private keep(results: TestResult[], outcome: StageOutcome): void {
    for (const result of results) {
      if (result.outcome === 'failed' || !this.results.has(result.name)) this.results.set(result.name, result);
    }
    const failures = results.filter((result) => result.outcome === 'failed').length;
    if (failures > (this.telling?.failures ?? -1)) this.telling = { failures, outcome };
  }

  /** The test's result as it counts. A test that passed only in some runs says so. */
  counted(name: string, passes: boolean, { runs, misses }: Count): TestResult {
    if (passes) return { name, outcome: 'passed' };
    const result = this.results.get(name);
    const rate = misses > 0 && misses < runs && `It passed ${runs - misses} of ${plural(runs, 'run')}.`;
    return { ...result, name, outcome: 'failed', message: [rate, result?.message].filter(Boolean).join(' ') };
  }

  /** Scores `results` as if they were one run's. `aside` are listed, and do not count. */
  conclude(results: TestResult[], aside: TestCase[], remarks: (string | false)[]): StageOutcome {
    const { baseline, incumbent } = this.context.earlier;
    const counting = (cases?: TestCase[]) => cases?.filter(({ standing }) => standing !== 'aside');
    const finding = tally(results, { baseline: counting(baseline), incumbent: counting(incumbent) });
    const summary = [finding.summary, ...remarks].filter(Boolean).join(' ');
    const { property, log } = this.telling?.outcome ?? this.failure;
    return { ...finding, summary, cases: [...(finding.cases ?? []), ...aside], property, log };
  }
}

/** The same context, with the incumbent in the candidate's place. */
function ofIncumbent(context: StageContext): StageContext {
  return {
    ...context,
    tree: context.incumbentTree,
    checkout: (which, ...rest) => context.checkout(which === 'candidate' ? 'incumbent' : which, ...rest),
  };
}

const remark = (lead: string, names: string[]) => names.length > 0 && `${lead}: ${listOf(names)}.`;
const SET_ASIDE = 'Unstable, and set aside';

/** Runs the suite as often as it takes to tell a change from luck. */
export async function repeatSuite(context: StageContext, runOnce: RunOnce): Promise<StageOutcome> {
  const { repetition, earlier } = context;
  if (!repetition) return runOnce(context);
  const suite = new Suite(context, runOnce);
  return earlier.baseline ? runCandidate(suite, earlier, repetition) : runBaseline(suite, repetition);
}

async function runBaseline(suite: Suite, repetition: Repetition): Promise<StageOutcome> {
  const survey = await surveyBaseline(suite.run, repetition);
  if (!survey) return suite.failure;
  const { standings, runs } = survey;
  const counted = (name: string) => suite.counted(name, standings.get(name) === 'passes', runs.count(name));
  const named = (...wanted: TestStatus[]) =>
    [...standings].filter(([, standing]) => wanted.includes(standing)).map(([name]) => name);
  const aside = named('aside').map((name): TestCase => {
    const why = name === CHANGING_IDS ? '' : counted(name).message;
    return { name, passed: false, message: `${SET_ASIDE}. ${why}`.trim(), standing: 'aside' };
  });
  const outcome = suite.conclude(named('passes', 'fails', 'unsteady').map(counted), aside, [
    remark(SET_ASIDE, named('aside')),
    remark('Unstable, and to be steadied', named('unsteady')),
    remark('Ids change from run to run, as in', [...suite.results.keys()].filter(runs.hasChangingId).slice(0, 2)),
  ]);
  const marked = (item: Case): TestCase =>
    standings.get(item.name) === 'unsteady' ? { ...item, standing: 'unsteady' } : item;
  return { ...outcome, cases: outcome.cases?.map(marked) };
}

/** The incumbent's record says what passes, and the baseline's what is unstable. */
function standingsOf(baseline: TestCase[], incumbent: TestCase[] = []): Map<string, TestStatus> {
  const unstable = new Map(baseline.map(({ name, standing }) => [name, standing]));
  const held = incumbent.length > 0 ? incumbent : baseline;
  return new Map(held.map(({ name, passed }) => [name, passed ? 'passes' : (unstable.get(name) ?? 'fails')]));
}

async function runCandidate(suite: Suite, earlier: StageContext['earlier'], repetition: Repetition) {
  const baseline: TestCase[] = earlier.baseline ?? [];
  const standings = standingsOf(baseline, earlier.incumbent);
  const judged = await judgeCandidate(standings, suite.run, repetition);
  if (!judged) return suite.failure;
  const { findings, runs } = judged;

  const results = [...suite.results.values()].filter(
    ({ name, outcome }) => outcome === 'skipped' && !findings.has(name),
  );
  const unstable: string[] = [];
  const broken = new Set<string>();
  for (const [name, finding] of findings) {
    const standing = standings.get(name);
    const count = runs.candidate.count(name);
    if (finding === 'lost' && (standing === 'aside' || standing === 'unsteady')) broken.add(name);
    if (finding === 'unstable' && standing !== 'unsteady') unstable.push(name);
    if (standing === 'aside') continue;
    // An unstable test keeps its standing, so that the score stays comparable with the incumbent's.
    const passes = finding === 'passes' || (finding === 'unstable' && standing === 'passes');
    const result = suite.results.get(name);
    if (passes || runs.candidate.hasFailed(name) || (standing && count.misses < count.runs)) {
      results.push(suite.counted(name, passes, count));
    } else if (result?.outcome === 'skipped') results.push(result);
  }
  const aside = baseline.filter(({ standing }) => standing === 'aside');
  const outcome = suite.conclude(results, aside, [remark(SET_ASIDE, unstable)]);
  if (broken.size === 0 || outcome.status !== 'passed') return outcome;
  const summary = `Unstable tests that the incumbent often passes now fail every time: ${listOf([...broken])}.`;
  return { ...outcome, status: 'failed' as const, score: undefined, summary };
}
