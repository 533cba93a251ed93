// Stands in for the model, graders included. The counterexample is not scripted: the harness finds it in each run.
import { readFileSync } from 'node:fs';

export const about =
  'Prove an olympiad inequality. A plausible proof falls to a counterexample, special cases score 0, and a lemma ' +
  'that outlives the first round completes the proof in the second.';

const source = (name) => readFileSync(new URL(`work/${name}`, import.meta.url), 'utf8');
const note = (name) => ['note', { name, content: source(`${name}.md`) }];
const recall = (name) => ['recall', { ref: `note/${name}` }];
const verdict = (decision, reason, score) => ['verdict', { verdict: decision, reason, score }];
const solution = (folder, lemma = '') => [
  ['write', { path: 'proof.md', content: `${source(`${folder}/proof.md`)}${lemma && `\n${lemma}`}` }],
  ['write', { path: 'claims.txt', content: source(`${folder}/claims.txt`) }],
];

/** Only a note that really came back from the earlier round can be copied into the proof. */
const recalledLemma = ({ results }) => /\*\*Lemma\.\*\*[^∎]*∎/.exec(results[0]?.text)?.[0];

/** What the orchestrator dispatches, and that agent's replies in order: a list of tool calls, or its report. */
const TASKS = {
  'scout-bounds': {
    role: 'explorer',
    brief: 'Scout bounds on each term alone.',
    replies: ['Proved: equality holds at a = b = c. Guessed: each term is at least its share of a + b + c.'],
  },
  'scout-roots': {
    role: 'explorer',
    brief: 'Scout ways to remove the square roots.',
    replies: ["Guessed: Hölder's inequality turns the sum into a polynomial inequality of degree 3."],
  },
  outline: {
    role: 'outliner',
    brief: 'Outline rival proofs.',
    replies: [[note('approach-termwise'), note('approach-holder')], 'See approach-termwise and approach-holder.'],
  },
  rank: {
    role: 'outline-reviewer',
    brief: 'Rank approach-termwise and approach-holder.',
    replies: [
      [recall('approach-termwise'), recall('approach-holder')],
      [verdict('approve', '1. termwise: one short gap. 2. holder: two gaps; start with the polynomial one.')],
    ],
  },
  termwise: {
    role: 'builder',
    candidate: 'termwise',
    brief: 'Close the gap of approach-termwise.',
    replies: [solution('termwise'), 'The proof is complete: by symmetry, one term is enough.'],
  },
  'lemma-only': {
    role: 'builder',
    candidate: 'holder',
    brief: 'Attack the polynomial gap of approach-holder first.',
    replies: [
      [note('lemma-cube'), ...solution('lemma-only', source('lemma-cube.md'))],
      'I proved lemma-cube. The Hölder step is still open.',
    ],
  },
  'special-cases': {
    role: 'builder',
    candidate: 'termwise',
    brief: 'The bound on each term has a counterexample. Save what can be saved.',
    replies: [solution('special-cases'), 'The bound holds when the numbers are equal or far apart.'],
  },
  certify: {
    role: 'lemma-checker',
    brief: 'Check lemma-cube.',
    replies: [
      [recall('lemma-cube')],
      [['certify', { note: 'lemma-cube', reason: 'The expansion is right, and AM-GM applies to each factor.' }]],
      [verdict('approve', 'lemma-cube is proved in full.')],
    ],
  },
  holder: {
    role: 'builder',
    candidate: 'holder',
    brief: 'Finish approach-holder. lemma-cube is certified, so only the Hölder step is left.',
    replies: [[recall('lemma-cube')], (seen) => solution('holder', recalledLemma(seen)), 'The proof is complete.'],
  },
};

const ROUNDS = [
  {
    turns: [
      ['scout-bounds', 'scout-roots'],
      ['outline'],
      ['rank'],
      ['termwise', 'lemma-only'],
      ['special-cases', 'certify'],
    ],
    close: {
      summary: 'No proof yet. The termwise bound is false, and lemma-cube is certified.',
      failures: ['a/sqrt(a^2 + 8bc) >= a/(a + b + c) can fail when a is not the largest.'],
      next: ['Close the Hölder step of approach-holder.'],
    },
  },
  { turns: [['holder']], close: { summary: "Hölder's inequality and lemma-cube give a complete proof." } },
];

function grade(proof) {
  if (proof.includes('far apart')) {
    return verdict('rethink', '"The cases between" are never proved. Partial progress: two special cases.', 0);
  }
  if (proof.includes('GAP')) {
    return verdict('revise', 'The Hölder step is missing. Partial progress: the lemma and the reduction to it.', 0);
  }
  if (proof.includes("Hölder's inequality for three sums") && proof.includes('**Proof.**')) {
    return verdict('approve', "Hölder's inequality is applied correctly, and the lemma is proved.", 7);
  }
  return verdict('revise', 'The script does not know this proof.', 0);
}

export default function script({ say, call, calls }) {
  function orchestrate({ round, step }) {
    const { turns, close } = ROUNDS[round - 1] ?? { turns: [], close: { summary: 'The script has no more ideas.' } };
    if (step >= turns.length) return call('end_round', close);
    const tasks = turns[step].map((name) => TASKS[name]);
    return calls(...tasks.map(({ role, candidate, brief }) => ['dispatch', { role, candidate, brief }]));
  }

  function work(seen) {
    // A revision's opening may quote the brief before it, so the latest brief that appears is the one to follow.
    const tasks = ROUNDS[seen.round - 1].turns.flat().map((name) => TASKS[name]);
    const reply = tasks.findLast(({ role, brief }) => role === seen.role && seen.opening.includes(brief)).replies[
      seen.step
    ];
    if (typeof reply === 'string') return say(reply);
    return calls(...(typeof reply === 'function' ? reply(seen) : reply));
  }

  const grader = ({ step, results }) =>
    step === 0 ? call('read', { path: 'proof.md' }) : calls(grade(results[0].text));

  return (seen) => (({ orchestrator: orchestrate, grader })[seen.role] ?? work)(seen);
}
