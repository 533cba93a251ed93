import { succeeded } from '../../platform/sandbox/index.js';
import { type FindingClaim, Rejection } from './claims.js';
import {
  blamingFix,
  offline,
  type Prover,
  type ProverContext,
  record,
  reproduction,
  runTests,
  withBase,
} from './prover.js';

/** A claim holds if its test fails on the base commit and passes with its fix. One fix for two tests is one bug. */
export function byTest(verification: ProverContext): Prover {
  const test = (claim: FindingClaim, fixedBy?: FindingClaim) =>
    withBase(verification, fixedBy, async (copy, fixed) => {
      const { script, ...options } = reproduction(claim);
      return { result: await copy.run(script, { ...offline(verification), ...options }), fixed };
    });
  const cures = async (fix: FindingClaim, claim: FindingClaim) => succeeded((await test(claim, fix)).result);

  return {
    async confirm(claim) {
      if (claim.fix === undefined) throw new Rejection('It needs a fix.patch.');
      const before = record(verification, `${claim.name}: reproduce.sh`, (await test(claim)).result);
      if (succeeded(before)) throw new Rejection('Its test passes on the base commit. It must fail there.');
      const { result, fixed } = await test(claim, claim);
      if (!succeeded(result)) {
        record(verification, `${claim.name}: reproduce.sh, with the fix,`, result);
        throw new Rejection('Its test still fails with its fix.');
      }
      await blamingFix(runTests(verification, claim));
      const evidence = "Its test fails on the base commit. With the fix it passes, and so do the project's tests.";
      return { claim, marks: fixed, evidence };
    },

    async repeats({ claim, marks }, counted) {
      // Each try costs a checkout, so only fixes with a file in common are tried against each other.
      for (const { claim: other } of counted.filter((found) => found.marks.some((path) => marks.includes(path)))) {
        if (await cures(other, claim)) return `The fix of ${other.name} makes its test pass.`;
        if (await cures(claim, other)) return `Its fix makes the test of ${other.name} pass.`;
      }
      return undefined;
    },
  };
}
