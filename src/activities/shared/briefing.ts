import picomatch from 'picomatch';
import type { TreeHash } from '../../domain/common/hashes.js';
import { clipMiddle, fence } from '../../domain/common/text.js';
import type { Version } from '../../domain/memory/archive.js';
import {
  describeVerifier,
  messagesSection,
  notesSection,
  renderSection,
  rulesSection,
} from '../../domain/memory/context.js';
import { describeComparison, describeRecord, describeVersion } from '../../domain/memory/describe.js';
import type { State } from '../../domain/memory/state.js';
import type { Dispatch, Unarchived } from '../../domain/search/calls.js';
import type { FrozenConfig, Role } from '../../domain/spec/config.js';
import type { StageOf } from '../../domain/spec/stages/index.js';
import type { VerifierRecord } from '../../domain/verification/record.js';
import type { Host } from '../host.js';
import { MemoryReader } from './memory-reader.js';

const MAX_HANDED_BYTES = 48_000;

/** What a candidate starts from, or an agent looks at. */
export interface Parent {
  id: string;
  tree: TreeHash;
  record: VerifierRecord;
}

/** How much of a model's window one result or attachment may take, in bytes. */
export function portionBytes({ model }: Role, mostBytes: number): number {
  return Math.min(mostBytes, Math.floor(model.contextTokens / 3));
}

function joined(sections: (string | false | undefined)[]): string {
  return sections.filter(Boolean).join('\n\n');
}

/** Writes the first message of each agent of a round. */
export class Briefing {
  private readonly reader: MemoryReader;

  constructor(
    private readonly host: Host,
    private readonly frozen: FrozenConfig,
    private readonly state: State,
    private readonly unarchived: Unarchived,
  ) {
    this.reader = new MemoryReader(host, frozen, state, unarchived);
  }

  /** `local` is the version of the open round that the dispatch names, if it names one. */
  async forDispatch(
    dispatch: Dispatch,
    local?: Version,
  ): Promise<{ text: string; parent: Parent } | { mistake: string }> {
    const from = dispatch.from ?? this.state.carried?.id ?? 'incumbent';
    const named = from === 'incumbent' || from === 'base';
    const version = local ?? (named ? undefined : await this.reader.version(from));
    if (!version && !named)
      return { mistake: `There is no version ${from}. Use incumbent, base, or an id such as r3/greedy.` };
    const parent = version ? { id: version.id, tree: version.tree, record: version.record } : this.standing(from);

    const role = this.frozen.roles[dispatch.role] as Role;
    const refs = dispatch.reports ?? [];
    const handed: string[] = [];
    for (const ref of refs) {
      const text = await this.reader.read(/^(r\d+|note)(\/|$)/.test(ref) ? ref : `r${this.state.round + 1}/${ref}`);
      if (text === undefined)
        return { mistake: `There is no report ${ref}. Agents of one reply cannot read each other's.` };
      const maxBytes = portionBytes(role, MAX_HANDED_BYTES) / refs.length;
      handed.push(`## ${ref}\n${fence('report', clipMiddle(text, maxBytes, 'recall it to read all'))}`);
    }
    const start = version
      ? describeVersion(version)
      : `${parent.id}: ${describeRecord(parent.record, { withLog: parent.record.status !== 'passed' })}`;
    const judged = version && role.phase === 'review' && (await this.change(role, version.tree));
    const text = joined([
      ...this.common(dispatch.role),
      `## Your copy holds\n${start}`,
      judged,
      ...handed,
      `## Brief\n${dispatch.brief}`,
    ]);
    return { text, parent };
  }

  /** The reviewer who holds the veto hears neither the builder nor the orchestrator. */
  async forVeto(record: VerifierRecord): Promise<string> {
    const before = this.standing('incumbent').record;
    return joined([
      ...this.common('reviewer'),
      `## Records\nBefore: ${describeRecord(before, { withLog: false })}\nAfter: ${describeRecord(record, { withLog: false })}`,
      describeComparison(record),
      await this.change(this.frozen.roles.reviewer as Role, record.tree),
      `## Brief\n${this.frozen.briefs.veto}`,
    ]);
  }

  private standing(name: string): Parent {
    const { incumbent, baseline } = this.state;
    const record = (name === 'incumbent' && incumbent?.record) || baseline;
    return { id: (name === 'incumbent' && incumbent?.candidate) || 'base', tree: record.tree, record };
  }

  private common(role: string): string[] {
    const { state, unarchived } = this;
    const messages = [...state.messages, ...unarchived.messages];
    return [
      `## Goal\n${state.goal}`,
      renderSection(messagesSection({ messages, messageCount: state.messageCount + unarchived.messages.length })),
      describeVerifier(this.frozen),
      renderSection(rulesSection(role, state)),
      renderSection(notesSection(this.reader.notes)),
    ];
  }

  private async change(role: Role, tree: TreeHash): Promise<string> {
    const from = this.standing('incumbent').tree;
    return `## The change from the incumbent\nIn your copy HEAD is the incumbent, and this is uncommitted.\n${await describeChange(this.host, this.frozen, role, from, tree)}`;
  }
}

/** The list of files comes first, so that a long diff cannot push a file out of sight. */
async function describeChange(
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

async function describeFiles(
  host: Host,
  frozen: FrozenConfig,
  role: Role,
  tree: TreeHash,
  globs: string[],
): Promise<string> {
  const repository = await host.workspaces.repository(frozen);
  const matches = picomatch(globs, { dot: true });
  const paths = (await repository.listFiles(tree)).map(({ path }) => path).filter((path) => matches(path));
  const shown = paths.slice(0, 20);
  const maxBytes = portionBytes(role, MAX_HANDED_BYTES) / shown.length;
  const files = shown.map(async (path) => {
    const text = new TextDecoder().decode(await repository.readFile(tree, path));
    return fence('artifact', `${path}:\n${clipMiddle(text, maxBytes, 'read the file for the rest')}`);
  });
  const more = paths.length > shown.length && `${paths.length - shown.length} more files match ${globs.join(', ')}.`;
  return joined([...(await Promise.all(files)), more]) || `No file matches ${globs.join(', ')}.`;
}

/** A grader sees the goal, the rubric and the artifact: no state, no brief and no report. */
export async function briefGrader(
  host: Host,
  frozen: FrozenConfig,
  stage: StageOf<'review'>,
  tree: TreeHash,
): Promise<string> {
  const role = frozen.roles.grader as Role;
  const artifact = stage.artifacts
    ? await describeFiles(host, frozen, role, tree, stage.artifacts)
    : `Grade the repository as it is in your copy. This is how it differs from where the work began:\n${await describeChange(host, frozen, role, frozen.base.tree, tree)}`;
  const scale = `Give ${stage.allOrNothing ? `either 0 or ${stage.scale}` : `a score from 0 to ${stage.scale}`}.`;
  return joined([`## Goal\n${frozen.spec.goal}`, `## Artifact\n${artifact}`, `## Rubric\n${stage.rubric}\n\n${scale}`]);
}
