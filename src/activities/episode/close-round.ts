import picomatch from 'picomatch';
import { quote } from 'shell-quote';
import { passingCases } from '../../archive/cases.js';
import type { RoundArchive, Version } from '../../domain/memory/archive.js';
import { carriedAfter, distil, type Facts, promote, type RoundWork } from '../../domain/memory/distil.js';
import type { Awaiting, State, StateSummary } from '../../domain/memory/state.js';
import type { FrozenConfig } from '../../domain/spec/config.js';
import { planVerifier } from '../../domain/spec/summarize.js';
import type { Host } from '../host.js';
import { archiveRound, EMPTY_ROUND, rememberVersion } from './archive.js';
import { Commits } from './commits.js';

const MAX_SOLVES = 10;

export interface Closing extends Pick<RoundArchive, 'grace' | 'usedMs' | 'spend' | 'context'> {
  /** The winner, if there is one, has the fate `promoted`. */
  work: RoundWork;
  timeMs: number;
}

async function pathsIn(host: Host, frozen: FrozenConfig, state: State, work: RoundWork): Promise<Facts['exists']> {
  const rules = [...state.rules, ...work.lessons, ...(work.conclusion.rules ?? [])];
  const trees = [state.incumbent?.record.tree ?? frozen.base.tree, ...(state.carried ? [state.carried.tree] : [])];
  const repository = await host.workspaces.repository(frozen);
  const listings = rules.some(({ paths }) => paths?.length)
    ? await Promise.all(trees.map((tree) => repository.listFiles(tree)))
    : [];
  const files = listings.flat().map(({ path }) => path);
  return (written) => {
    const path = written.replace(/^\.\/|\/$|:\d+$/g, '') || '.';
    const matches = picomatch([path, `${path}/**`], { dot: true });
    return path === '.' || files.includes(path) || files.some((file) => matches(file));
  };
}

async function solvedCases(host: Host, state: State, versions: Version[]): Promise<Facts['solves']> {
  const passing = new Set(await passingCases(host.blobs, state.incumbent?.record));
  const beyond = (names: string[]) => names.filter((name) => !passing.has(name)).slice(0, MAX_SOLVES);
  const fresh = versions.map(async ({ id, record }) => [id, beyond(await passingCases(host.blobs, record))] as const);
  return new Map([
    ...state.runnersUp.map(({ id, solves }) => [id, beyond(solves)] as const),
    ...(await Promise.all(fresh)),
  ]);
}

async function putUpForGrading(
  host: Host,
  frozen: FrozenConfig,
  state: State,
  commits: Commits,
  version: Version,
): Promise<Awaiting> {
  const commit = await commits.forGrading(state, version);
  const { gitDir } = await host.workspaces.repository(frozen);
  const ask = frozen.verifier.stages.find((stage) => stage.kind === 'human')?.ask ?? '';
  const show = quote(['git', '--git-dir', gitDir, 'show', commit]);
  return { version, grade: { candidate: version.id, ask, commit, show, score: version.record.score } };
}

/** Commits the winner, distils the round into the state, and archives both. Safe to retry: all follows from the input. */
export async function closeRound(
  host: Host,
  frozen: FrozenConfig,
  before: State,
  closing: Closing,
): Promise<StateSummary> {
  const { work, timeMs, ...account } = closing;
  const { round, conclusion, versions } = work;
  const commits = new Commits(host, frozen, timeMs);
  const winner = versions.find(({ fate }) => fate === 'promoted');

  const numbered = { ...before, round };
  const promoted = winner ? promote(numbered, winner, await commits.promotion(numbered, winner)) : numbered;
  const carrying = { ...promoted, carried: carriedAfter(promoted, work, frozen.spec.search.carry) };
  const ungraded = versions.filter(({ fate }) => fate === 'awaiting-grade');
  const [exists, solves, awaiting] = await Promise.all([
    pathsIn(host, frozen, carrying, work),
    solvedCases(host, carrying, versions),
    Promise.all(ungraded.map((version) => putUpForGrading(host, frozen, carrying, commits, version))),
    Promise.all(
      versions
        .filter(({ fate }) => fate !== 'repeat' && fate !== 'unfinished')
        .map((version) => rememberVersion(host, frozen, version)),
    ),
  ]);
  const { objective } = planVerifier('verifier', frozen.verifier, frozen.spec);
  const { state, learned, retired } = distil(carrying, work, { exists, solves, awaiting }, objective);

  const { summary, hypotheses = [], failures = [], next = [] } = conclusion;
  const { agents, notes, messages, durationMs } = work;
  const changes = winner ? [{ cause: 'promotion' as const, incumbent: state.incumbent }] : [];
  const told = { round, summary, hypotheses, failures, next, agents, versions, notes, messages, durationMs };
  return archiveRound(host, frozen, {
    account: { ...EMPTY_ROUND, ...account, ...told, changes, learned, retired },
    state,
    timeMs,
  });
}
