import pMap from 'p-map';
import { casesOf } from '../archive/cases.js';
import { readFrozen, readRound } from '../archive/documents.js';
import type { CommitHash } from '../domain/common/hashes.js';
import { type Fate, isNoisy, type Status } from '../domain/control/status.js';
import type { RoundArchive, Version } from '../domain/memory/archive.js';
import type { WorkspaceConfig } from '../domain/spec/config.js';
import { planVerifier } from '../domain/spec/summarize.js';
import type { Case, Objective, VerifierRecord } from '../domain/verification/record.js';
import { Repositories } from '../platform/git/repositories.js';
import { Repository } from '../platform/git/repository.js';
import type { Blobs } from '../platform/store/blobs.js';
import { keys } from '../platform/store/keys.js';
import { getJson, type Store } from '../platform/store/store.js';

const MAX_DIFF_BYTES = 256 * 1024;
/** Shared by all diffs, so that a thousand promotions still make a page that opens at once. */
const ALL_DIFFS_BYTES = 4 * 1024 * 1024;
const MAX_CASE_COLUMNS = 8;

export interface ReportSources {
  store: Store;
  blobs: Blobs;
  /** Where the episode's repository is, or is brought to from a shared store. */
  home: string;
  env: NodeJS.ProcessEnv;
}

/** The base commit or a version of a candidate, with what became of it in the end. */
export interface ReportedCandidate extends Version {
  round: number;
  /** Why the user undid its promotion. */
  rejected?: string;
}

export interface Promotion {
  candidate: ReportedCandidate;
  commit: CommitHash;
  round: number;
  before: VerifierRecord;
  diff: string;
  isCut: boolean;
}

type PromotionHeader = Omit<Promotion, 'diff' | 'isCut'>;

/** All that a report tells. It holds no log of a judge with held-out data, since reports get passed around. */
export interface ReportData {
  status: Status;
  /** Absent if the final check is noisy, since its two runs were made at different times. */
  finalObjective?: Objective;
  rounds: RoundArchive[];
  /** In the order in which they were verified, the base commit first. */
  candidates: ReportedCandidate[];
  promotions: Promotion[];
  cases: { id: string; cases: Case[] }[];
  files: { name: string; content: Buffer }[];
}

export const wasPromoted = ({ fate }: { fate: Fate }) => fate === 'promoted';

const mapFewAtOnce = <T, R>(items: T[], read: (item: T) => Promise<R>) => pMap(items, read, { concurrency: 8 });

/** A round's archive has the fate as the round ended. A grade or a rejection may have come since. */
async function candidatesOf(store: Store, id: string, rounds: RoundArchive[]): Promise<Map<string, ReportedCandidate>> {
  const candidates = new Map<string, ReportedCandidate>();
  let incumbent: ReportedCandidate | undefined;
  for (const { round, versions, changes } of rounds) {
    for (const version of versions) {
      const graded =
        version.fate === 'awaiting-grade' && (await getJson<Version>(store, keys.verified(id, version.tree)));
      candidates.set(version.id, { ...(graded && graded.id === version.id ? graded : version), round });
    }
    for (const change of changes) {
      if (incumbent && change.cause === 'rejection') incumbent.rejected = change.reason;
      incumbent = change.incumbent ? candidates.get(change.incumbent.candidate ?? 'base') : undefined;
      if (incumbent) Object.assign(incumbent, { fate: 'promoted', record: change.incumbent?.record });
    }
  }
  return candidates;
}

function promotionsOf(rounds: RoundArchive[], candidates: Map<string, ReportedCandidate>): PromotionHeader[] {
  const promotions: PromotionHeader[] = [];
  const baseline = candidates.get('base')?.record;
  let before = baseline;
  for (const { round, changes } of rounds) {
    for (const { cause, incumbent } of changes) {
      const candidate = candidates.get(incumbent?.candidate ?? '');
      if (cause === 'promotion' && incumbent && candidate && before) {
        promotions.push({ candidate, commit: incumbent.commit, round, before });
      }
      before = incumbent?.record ?? baseline;
    }
  }
  return promotions;
}

async function withDiffs(
  promotions: PromotionHeader[],
  config: WorkspaceConfig | undefined,
  { home, store, blobs, env }: ReportSources,
): Promise<Promotion[]> {
  if (!config || promotions.length === 0) return [];
  const objects = await new Repositories(home, store, blobs, env).open(config.id, config.base);
  const repository = new Repository(objects, config.spec);
  const shareBytes = Math.min(MAX_DIFF_BYTES, Math.floor(ALL_DIFFS_BYTES / promotions.length));
  return mapFewAtOnce(promotions, async (promotion) => {
    const maxBytes = promotion === promotions.at(-1) ? MAX_DIFF_BYTES : shareBytes;
    const diff = await repository.diff(promotion.before.tree, promotion.candidate.tree, { maxBytes });
    // A cut falls at most one character short of the limit.
    return { ...promotion, diff, isCut: Buffer.byteLength(diff) > maxBytes - 4 };
  });
}

/** The baseline, the incumbent and the latest promotions; the latest other candidates fill the room that is left. */
function caseColumns(candidates: ReportedCandidate[], { incumbent }: Status): ReportedCandidate[] {
  const rank = (each: ReportedCandidate) =>
    each.id === 'base' || each.id === incumbent?.candidate ? 2 : Number(wasPromoted(each));
  const telling = candidates.filter(
    ({ record, repeats }) => !repeats && record.stages.some(({ cases }) => cases?.length),
  );
  const chosen = new Set(telling.toSorted((a, b) => rank(a) - rank(b)).slice(-MAX_CASE_COLUMNS));
  return telling.filter((each) => chosen.has(each));
}

export async function readReportData(status: Status, sources: ReportSources): Promise<ReportData> {
  const { store, blobs } = sources;
  const frozen = status.setting && (await readFrozen(blobs, status.setting.frozen));
  // The status decides how far the report goes: a running episode may archive another round meanwhile.
  const numbers = Array.from({ length: status.rounds + 1 }, (_, round) => round);
  const archives = await mapFewAtOnce(numbers, (round) => readRound(store, status.id, round));
  const rounds = archives.filter((round) => round !== undefined);
  const byId = await candidatesOf(store, status.id, rounds);
  const candidates = [...byId.values()];

  const handed = (status.incumbent?.record.stages ?? []).flatMap(({ files = {} }) => Object.entries(files));
  const [promotions, cases, files] = await Promise.all([
    withDiffs(promotionsOf(rounds, byId), frozen, sources),
    mapFewAtOnce(caseColumns(candidates, status), async ({ id, record }) => ({
      id,
      cases: await casesOf(blobs, record),
    })),
    mapFewAtOnce(handed, async ([name, blob]) => ({ name, content: await blobs.get(blob) })),
  ]);
  const finalPlan = frozen?.finalCheck && planVerifier('finalCheck', frozen.finalCheck, frozen.spec);
  const finalObjective = finalPlan && !(finalPlan.noise.noisy ?? isNoisy(status)) ? finalPlan.objective : undefined;
  return {
    status,
    finalObjective,
    rounds,
    candidates,
    promotions,
    cases: cases.filter((column) => column.cases.length > 0),
    files,
  };
}
