import { formatDuration } from '../domain/common/duration.js';
import { formatScore, formatUsd, oneLine, plural } from '../domain/common/text.js';
import { isNoisy, type Status, totalGain } from '../domain/control/status.js';
import type { RoundArchive } from '../domain/memory/archive.js';
import { describeObjective, describeStatus } from '../domain/memory/describe.js';
import { describeGain, gainOf } from '../domain/verification/gain.js';
import type { Objective, VerifierRecord } from '../domain/verification/record.js';
import { withoutReferences } from './references.js';

/** GitHub counts characters, and a text never has more of those than its `length`. */
const MAX_BODY_LENGTH = 65_536;
const MAX_TITLE_BYTES = 120;
const MAX_CASES = 10;
const BEGIN = '<!-- pawl: text between these marks is replaced -->';
const END = '<!-- /pawl -->';

export interface PullRequestData {
  status: Status;
  /** Rounds in which the incumbent changed, oldest first. */
  rounds: RoundArchive[];
}

/** GitHub finds no markup, link or mention in a code span. Nothing inside can end the span, its cell or Pawl's marks. */
function quoted(text: string, maxBytes: number): string {
  const line = oneLine(text, maxBytes).replaceAll('`', "'").replaceAll('|', '¦').replaceAll('<!', '<\u200b!');
  return line && `\`${withoutReferences(line)}\``;
}

function table(head: string[], rows: string[][]): string | false {
  return rows.length > 0 && [head, head.map(() => '---'), ...rows].map((row) => `| ${row.join(' | ')} |`).join('\n');
}

function section(title: string, ...blocks: (string | false | undefined)[]): string | false {
  return blocks.some(Boolean) && [`### ${title}`, ...blocks].filter(Boolean).join('\n\n');
}

function gained(status: Status): string | false {
  const gain = totalGain(status);
  if (gain) return `**${describeGain(gain)}.**`;
  return isNoisy(status) && 'The score is noisy, and the result has not been measured beside the baseline yet.';
}

function outcomes(status: Status): string | false {
  const { baseline, incumbent, finalCheck } = status;
  const outcome = (record: VerifierRecord | null | undefined, none: string) => (record ? describeStatus(record) : none);
  // Noisy scores from different times cannot be compared.
  const rows = isNoisy(status)
    ? []
    : [['Verifier', outcome(baseline, ''), `**${outcome(incumbent?.record, 'no incumbent')}**`]];
  if (finalCheck) {
    rows.push([
      'Final check, which no agent saw',
      outcome(finalCheck.baseline, ''),
      outcome(finalCheck.result, 'not run'),
    ]);
  }
  return table(['', 'Baseline', 'This branch'], rows);
}

function verification({ assurance, property, stages, evidence }: VerifierRecord): string | false {
  const { comparison, cases = [] } = evidence;
  const failing = cases.filter(({ passed }) => !passed).slice(0, MAX_CASES);
  return section(
    'What was verified',
    `Assurance: ${assurance}. ${quoted(property, 600)}`,
    comparison?.incumbentSamples &&
      `The score is noisy, so the win was measured again, in ${plural(comparison.incumbentSamples.length, 'run')} beside the incumbent before it, which scored ${formatScore(comparison.incumbentScore)}.`,
    table(
      ['Stage', 'Result', 'Summary'],
      stages.map(({ label, status, summary }) => [quoted(label, 100), status, quoted(summary, 300)]),
    ),
    table(
      ['Still failing', 'Message'],
      failing.map(({ name, message = '' }) => [quoted(name, 120), quoted(message, 200)]),
    ),
  );
}

function commits(rounds: RoundArchive[], objective: Objective | undefined): string | false {
  let before: VerifierRecord | undefined;
  const rows = rounds.flatMap(({ round, changes, versions }) =>
    changes.flatMap(({ cause, incumbent, reason }) => {
      const gain = cause === 'promotion' && incumbent ? gainOf(incumbent.record, before, objective) : undefined;
      before = incumbent?.record;
      if (cause === 'baseline') return [];
      const version = versions.find(({ id }) => id === incumbent?.candidate);
      const what =
        cause === 'rejection'
          ? `Undone: ${quoted(reason ?? '', 200)}`
          : quoted(version?.approach ?? incumbent?.candidate ?? '', 200);
      const result = gain?.pairs ? describeGain(gain) : incumbent ? describeStatus(incumbent.record) : 'no incumbent';
      return [[`${round}`, incumbent?.commit ?? '', result, what]];
    }),
  );
  return section('Latest commits', table(['Round', 'Commit', 'Result', 'Brief'], rows));
}

function stateLine({ id, state, stopReason, rounds, budget, spend }: Status): string {
  const how = { running: 'is running', paused: 'is paused', waiting: 'is waiting', ended: 'ended', failed: 'failed' };
  const used = [plural(rounds, 'round'), formatDuration(budget?.usedMs ?? 0), formatUsd(spend.usd)].join(', ');
  return `Pawl episode ${quoted(id, 200)} ${how[state]}${stopReason ? ` (${stopReason})` : ''}: ${used}.`;
}

/** Most important first. */
function blocksOf({ status, rounds }: PullRequestData): string[] {
  const { id, setting, incumbent } = status;
  return [
    `${stateLine(status)} ${describeObjective(setting?.objective)}`,
    !incumbent?.candidate && '**Every promotion was rejected, so this branch changes nothing.**',
    Boolean(incumbent?.candidate) && gained(status),
    outcomes(status),
    section('Goal', quoted(setting?.goal ?? '', 2000)),
    incumbent && verification(incumbent.record),
    commits(rounds, setting?.objective),
    `Models wrote these commits. ${quoted(`pawl report ${id} --out report.html`, 300)} gives all the evidence.`,
  ].filter((block) => typeof block === 'string');
}

export function firstSentence(text: string): string {
  return text.trim().split(/(?<=[.!?])\s+(?=\p{Lu})|\n\s*\n/u, 1)[0] ?? '';
}

export function titleOf({ setting }: Status): string {
  return withoutReferences(oneLine(firstSentence(setting?.goal ?? ''), MAX_TITLE_BYTES));
}

/**
 * `current` with fresh evidence between Pawl's marks, always within GitHub's limit: a block that does not fit is left
 * out. What people wrote around the marks stays, and a body without them is theirs.
 */
export function bodyOf(evidence: PullRequestData, current = `${BEGIN}\n\n${END}`): string {
  const [begin, end] = [current.indexOf(BEGIN), current.lastIndexOf(END)];
  if (begin < 0 || end < begin) return current;
  let body = current.slice(0, begin + BEGIN.length);
  const rest = `\n\n${current.slice(end)}`;
  for (const block of blocksOf(evidence)) {
    const longer = `${body}\n\n${block}`;
    if (longer.length + rest.length <= MAX_BODY_LENGTH) body = longer;
  }
  return body.length + rest.length <= MAX_BODY_LENGTH ? body + rest : current;
}
