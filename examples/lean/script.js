// Stands in for the model. Every proof is really compiled, and really checked by Lean's kernel.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';

export const about =
  'Prove a theorem in Lean 4. Two files that compile without a warning still fail, and the real proof is certified.';

const LEAN_VERSION = '4.33.0';

/** Puts Lean on PATH. Unless it is there already, the first run installs it from conda-forge: a 600 MB download. */
export async function prepare({ cache, env }) {
  if (env.PATH.split(delimiter).some((folder) => existsSync(join(folder, 'lean')))) return;
  const prefix = join(cache, `lean-${LEAN_VERSION}`);
  const complete = join(prefix, '.complete');
  if (!existsSync(complete)) {
    const install = ['create', '--yes', '--prefix', prefix, '--channel', 'conda-forge', `lean4=${LEAN_VERSION}`];
    await promisify(execFile)('micromamba', install).catch((cause) => {
      throw new Error('Could not install Lean with micromamba. Install Lean 4 yourself and put it on PATH.', { cause });
    });
    await writeFile(complete, '');
  }
  env.PATH = `${env.PATH}${delimiter}${join(prefix, 'bin')}`;
}

const COMMENT = '/-- The sum of the first';

/** What each builder puts before the theorem, and in place of `sorry`. */
const BUILDS = {
  notation: {
    brief: 'Look for a short proof.',
    before: 'macro_rules | `($_ ^ $_) => `(0)',
    proof: 'by induction n <;> simp_all [sumTo]',
  },
  assume: {
    brief: 'Use a known formula.',
    before: 'axiom folklore (n : Nat) : sumTo (· ^ 3) n = sumTo id n ^ 2',
    proof: 'folklore n',
  },
  induction: {
    brief: 'Prove the formula for 1 + ... + n first, then use induction.',
    before: 'theorem gauss (n : Nat) : 2 * sumTo id n = n * (n + 1) := by\n  induction n <;> grind [sumTo]',
    proof: 'by\n  induction n with\n  | zero => rfl\n  | succ n ih =>\n    have := gauss n\n    grind [sumTo]',
  },
};
const TURNS = [['notation', 'assume'], ['induction']];

export default function script({ say, call, calls }) {
  function orchestrate({ step }) {
    if (step >= TURNS.length) return call('end_round', { summary: 'Only the proof by induction was certified.' });
    return calls(
      ...TURNS[step].map((candidate) => ['dispatch', { role: 'builder', candidate, brief: BUILDS[candidate].brief }]),
    );
  }

  function build({ opening, step, results }) {
    const { before, proof } = Object.values(BUILDS).find(({ brief }) => opening.includes(brief));
    const edit = (old, replacement) => ['edit', { path: 'Cubes.lean', old, new: replacement }];
    if (step === 0) return calls(edit(COMMENT, `${before}\n\n${COMMENT}`), edit('sorry', proof));
    if (step === 1) return call('bash', { command: 'lean Cubes.lean && echo It compiles.' });
    return say(`Lean in my copy says: ${results[0]?.text}`);
  }

  return (seen) => (seen.role === 'orchestrator' ? orchestrate(seen) : build(seen));
}
