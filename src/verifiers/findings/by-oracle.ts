import { listOf } from '../wording.js';
import { Rejection } from './claims.js';
import { blamingFix, type Prover, type ProverContext, runTests, StepFailed } from './prover.js';
import { trial } from './trial.js';

/**
 * A claim holds if the user's oracle fires. The oracle also names the effect, and the same effect is the same finding,
 * so nothing that an agent chooses (a name, a payload, a narrow fix) makes a copy count.
 */
export async function byOracle(verification: ProverContext): Promise<Prover> {
  const unprovoked = await trial(verification, {});
  if (unprovoked.length > 0) {
    throw new StepFailed(
      `The oracle fired with no reproduction (${listOf(unprovoked)}). It must stay quiet on a control run.`,
    );
  }
  return {
    async confirm(claim) {
      const marks = await trial(verification, { claim });
      if (marks.length === 0) throw new Rejection('The oracle stayed quiet.');
      const fired = `The oracle fired: ${listOf(marks)}.`;
      if (claim.fix === undefined) return { claim, marks, evidence: fired };

      const still = await blamingFix(trial(verification, { claim, fixed: true }));
      if (still.length > 0) throw new Rejection(`With its fix, the oracle still fires: ${listOf(still)}.`);
      await blamingFix(runTests(verification, claim));
      const tests = verification.stage.run ? "the project's tests pass" : 'there are no tests to run';
      return { claim, marks, evidence: `${fired} With the fix it stays quiet, and ${tests}.` };
    },

    async repeats({ marks }, counted) {
      const firsts = marks.map((mark) => counted.find((other) => other.marks.includes(mark))?.claim.name);
      return firsts.includes(undefined)
        ? undefined
        : `It has the same effect as ${listOf([...new Set(firsts)] as string[])}.`;
    },
  };
}
