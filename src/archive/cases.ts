import type { Case, VerifierRecord } from '../domain/verification/record.js';
import type { Blobs } from '../platform/store/blobs.js';

/** Every case of every stage that code judged. A record itself holds only the first few. */
export async function casesOf(blobs: Blobs, record: VerifierRecord | undefined): Promise<Case[]> {
  const stages = (record?.stages ?? []).filter(({ assurance }) => assurance !== 'review');
  const lists = stages.map(({ allCases, cases = [] }) => (allCases ? blobs.getJson<Case[]>(allCases) : cases));
  return (await Promise.all(lists)).flat();
}

export async function passingCases(blobs: Blobs, record: VerifierRecord | undefined): Promise<string[]> {
  return (await casesOf(blobs, record)).filter(({ passed }) => passed).map(({ name }) => name);
}
