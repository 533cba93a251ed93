import { lstatSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { type Command, Option } from 'commander';
import writeFileAtomic from 'write-file-atomic';
import { BadInput } from '../domain/errors.js';
import { Source } from '../git/source.js';
import { openLocalHost } from '../runtime/local-host.js';
import { placesOf } from '../runtime/places.js';
import { ensurePrograms, SANDBOX_PROGRAMS } from '../runtime/programs.js';
import { parseSpec } from '../spec/index.js';
import { loadPreset } from '../spec/presets.js';
import { keepDraft } from './init/draft.js';
import { untilInterrupted } from './init/interrupt.js';
import { survey } from './init/projects/index.js';
import { type Outcome, propose, type Wishes } from './init/propose.js';
import { Questions } from './init/questions.js';
import { specText } from './init/spec-text.js';
import { inputOf } from './init/trial.js';
import { DEFAULT_SPEC, number } from './options.js';
import { field, shellWord } from './view/phrases.js';
import { type Line, print, styled } from './view/terminal.js';

interface Options {
  goal?: string;
  preset?: string;
  setup?: string;
  verify?: string[];
  direction?: string;
  draft?: boolean;
  draftUsd: number;
  yes?: boolean;
  force?: boolean;
}

export function define(command: Command): void {
  const more = (run: string, runs: string[] = []) => [...runs, run];
  command
    .option('--goal <text>', 'what to achieve; if nothing here measures it, an agent drafts a verifier')
    .option('--preset <name>', 'in place of the one that the goal suggests')
    .option('--setup <command>', "in place of the proposed set-up; '' for none")
    .option('--verify <command>', 'in place of the proposed verifier; repeat it for more stages', more)
    .addOption(new Option('--direction <way>', "for the last --verify's score").choices(['minimize', 'maximize']))
    .addOption(new Option('--draft', 'draft a verifier even if the repository has a measure').conflicts('verify'))
    .option('--draft-usd <dollars>', 'the most to spend on a draft', number, 2)
    .option('-y, --yes', 'ask nothing, and keep a draft')
    .option('--force', `replace ${DEFAULT_SPEC} if there is one`)
    .addHelpText('after', '\nExit 0: the spec is written; 1: it needs mending, or a draft was not kept; 2: bad input.')
    .action(init);
}

async function wishesOf({ goal, preset, setup, verify, direction, draft, draftUsd }: Options): Promise<Wishes> {
  if (direction && !verify) throw new BadInput('--direction is for the score that --verify prints. Give both.');
  if (draftUsd <= 0) throw new BadInput('--draft-usd must be more than 0.');
  if (preset) await loadPreset(preset);
  return {
    goal: goal?.trim() || undefined,
    preset,
    setup: setup === undefined ? undefined : [setup].filter(Boolean),
    verifier: verify && direction ? [...verify.slice(0, -1), { run: verify.at(-1), direction }] : verify,
    draft,
    draftUsd,
  };
}

/** What `pawl run` would refuse, and the commands that come next. */
function advice({ fault, isMet, draft }: Outcome, repo: string): Line[] {
  const here = (name: string) => shellWord(relative(process.cwd(), join(repo, name)));
  const pawl = (command: string) =>
    `pawl ${command}${here(DEFAULT_SPEC) === DEFAULT_SPEC ? '' : ` ${here(DEFAULT_SPEC)}`}`;
  const say = (missing: string | undefined, ...steps: [command: string, why: string][]) => [
    ...field('Missing', missing && styled('yellow', missing)),
    ...field('Next', ...steps.map(([command, why]): Line => [command, styled('dim', `  # ${why}`)])),
  ];
  if (fault) {
    return say(
      fault,
      [pawl('verify'), 'once you have mended the spec'],
      ['pawl init --force --setup COMMAND', 'or start over; --verify replaces the verifier'],
    );
  }
  if (isMet) {
    return say(
      'A goal with a measure. This commit already passes, so `pawl run` would have nothing to do.',
      ['pawl init --force --goal TEXT', 'have a measure found or drafted'],
      [pawl('verify'), 'or add a stage with a score to the spec, and try it'],
    );
  }
  const start: [string, string][] = [
    [pawl('doctor'), 'check the key and the rest'],
    [pawl('run'), 'start'],
  ];
  if (!draft) return say(undefined, ...start);
  const files = `${here(draft.folder)} ${here(DEFAULT_SPEC)}`;
  const commit = `git add ${files} && git commit -m 'Add a measure' ${files}`;
  return say(`A commit with ${draft.folder}/, since a run starts from a commit.`, [commit, 'first'], ...start);
}

/** A draft that nobody could be asked about is kept for the same command with `--yes`. */
async function isApproved({ draft, fault, record }: Outcome, questions: Questions, yes: boolean): Promise<boolean> {
  if (!draft) return true;
  const works = !fault && record?.status === 'passed';
  if (works && (yes || (await questions.confirm('\nKeep this verifier?')))) return true;
  const awaitsYes = works && !questions.canAsk;
  if (!awaitsYes) await draft.forget();
  const next = awaitsYes ? 'The same command with --yes keeps this draft, at no more cost.' : 'The draft is dropped.';
  print(['', `Nothing was written. ${works ? '' : 'The script does not work every time. '}${next}`]);
  process.exitCode = 1;
  return false;
}

async function init(options: Options): Promise<void> {
  const places = placesOf(process.env);
  const questions = new Questions(!options.yes);
  const wishes = await wishesOf(options);
  const source = await Source.open(process.cwd(), places.env);
  if (!source.hasCheckout) throw new BadInput(`${process.cwd()} is not in a checkout. Run this in one.`);
  await source.resolve('HEAD');
  const repo = source.root;
  const file = join(repo, DEFAULT_SPEC);
  const exists = lstatSync(file, { throwIfNoEntry: false }) !== undefined;
  if (exists && !options.force && !(await questions.confirm(`Replace ${DEFAULT_SPEC}?`))) {
    throw new BadInput(`${file} exists, and is left as it is. \`pawl init --force\` replaces it.`);
  }
  wishes.goal ??= await questions.text('What should Pawl achieve? (Enter for a proposal)\n>');
  // A goal that no spec can hold is refused here, before any time or money is spent on it.
  const sketch = await parseSpec({ goal: wishes.goal ?? 'None yet.', verifier: 'true', repo });

  await ensurePrograms(places, SANDBOX_PROGRAMS);
  const host = await openLocalHost(places);
  try {
    const found = await untilInterrupted((signal) => survey(host, sketch, signal));
    print([
      ...field('Project', found.project?.name ?? 'Of no kind that Pawl knows'),
      ...field('Notice', ...found.notices),
    ]);
    const outcome = await propose({ places, host, repo, questions, survey: found }, wishes);
    if (!outcome || !(await isApproved(outcome, questions, Boolean(options.yes)))) return;

    await parseSpec(inputOf(outcome.proposal, repo));
    const text = await specText(outcome.proposal, repo);
    // A spec that has appeared meanwhile is not the one that the user agreed to replace.
    await (exists ? writeFileAtomic(file, text) : writeFile(file, text, { flag: 'wx' }));
    if (outcome.draft) await keepDraft(repo, outcome.draft).then(outcome.draft.forget);
    const { goal, preset } = outcome.proposal;
    print(['', ...field('Wrote', file), ...field('Goal', goal), ...field('Preset', preset), ...advice(outcome, repo)]);
    process.exitCode = outcome.fault ? 1 : 0;
  } finally {
    await host.sandbox.close();
  }
}
