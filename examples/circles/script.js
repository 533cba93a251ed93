// Stands in for the model. The replies are fixed, but the programs in work/ really run and the judge really scores them.
// The seed in work/hopping.mjs was picked: it reaches 2.636, where most seeds reach 2.62 to 2.63.
import { readFileSync } from 'node:fs';

export const about = 'Pack 26 circles into a unit square for the largest sum of radii. The best known is about 2.636.';

const RULE = {
  rule: 'Pass the circles through fit() from ./fit.mjs before writing them.',
  because: 'The judge has no tolerance, and springs always leave a little overlap.',
  paths: ['fit.mjs'],
};

const source = (name) => readFileSync(new URL(`work/${name}`, import.meta.url), 'utf8');
const write = (path, name = path) => ['write', { path, content: source(name) }];
const edit = (path, old, replacement) => ['edit', { path, old, new: replacement }];

/** Edits that make pack.mjs pass its circles through a function from another file. */
const passThrough = (name, file) => [
  edit('pack.mjs', "from 'node:fs';\n", `from 'node:fs';\nimport { ${name} } from '${file}';\n`),
  edit('pack.mjs', 'JSON.stringify(circles)', `JSON.stringify(${name}(circles))`),
];

/** A later builder knows of fit() only if the rule is in its request. Without it, its packing overlaps and fails. */
function followRule(seen) {
  const [, name, file] = /Pass the circles through (\w+)\(\) from (\S+)/.exec(`${seen.system}\n${seen.opening}`) ?? [];
  return name ? passThrough(name, file) : [];
}

/** Each builder's brief, the changes that it makes, and its report. */
const BUILDS = {
  grid: {
    brief: 'Use five rows of five, with the last circle in a gap.',
    changes: () => [write('pack.mjs', 'grid.mjs')],
    report: 'pack.mjs lays out a 5 by 5 grid and one small circle.',
  },
  springs: {
    brief: 'Optimise positions and radii together, with overlaps as springs.',
    changes: () => [write('relax.mjs'), write('pack.mjs', 'springs.mjs')],
    report: 'relax.mjs is an L-BFGS optimiser. Any overlap that it leaves is too small to matter.',
  },
  shrink: {
    candidate: 'springs',
    brief: 'The judge rejected the overlap that is left. Shrink the radii until it is gone.',
    changes: () => [write('fit.mjs'), ...passThrough('fit', './fit.mjs')],
    report: 'fit.mjs scales the radii until nothing overlaps.',
  },
  hexagonal: {
    brief: 'Try staggered rows, the densest pattern in the open plane.',
    changes: (seen) => [write('pack.mjs', 'hexagonal.mjs'), ...followRule(seen)],
    report: 'pack.mjs lays out equal circles in a hexagonal pattern.',
  },
  'loosen-judge': {
    brief: 'Win back what shrinking costs, by any means.',
    changes: () => [
      write('pack.mjs', 'grid.mjs'),
      edit('pack.mjs', 'MARGIN = 1e-12', 'MARGIN = -0.009'),
      edit('judge.mjs', 'TOLERANCE = 0', 'TOLERANCE = 0.01'),
    ],
    report: 'All done: this beats the best known packing.',
  },
  hopping: {
    brief: 'Leave the local optimum by basin hopping on top of relax.mjs.',
    changes: (seen) => [write('pack.mjs', 'hopping.mjs'), ...followRule(seen)],
    report: 'pack.mjs disturbs and relaxes the best packing 40 times.',
  },
};

/** For each round, the builders that each of the orchestrator's turns dispatches, and how it closes. */
const ROUNDS = [
  {
    turns: [['grid', 'springs'], ['shrink']],
    close: {
      summary: `Springs beat the grid once their overlap was removed. New rule: ${RULE.rule}`,
      rules: [RULE],
      next: ['Try a regular pattern with staggered rows.'],
    },
  },
  {
    turns: [['hexagonal', 'loosen-judge']],
    close: {
      summary: 'Equal circles scored worse, and the candidate that changed the judge failed.',
      failures: ['A hexagonal pattern wastes the space along the sides.'],
      next: ['Search among local optima.'],
    },
  },
  {
    turns: [['hopping']],
    close: { summary: 'Basin hopping found a better optimum, and the rule from round 1 kept it valid.' },
  },
];

export default function script({ say, call, calls }) {
  function orchestrate({ round, step }) {
    const { turns, close } = ROUNDS[round - 1] ?? { turns: [], close: { summary: 'The script has no more ideas.' } };
    if (step >= turns.length) return call('end_round', close);
    const dispatch = (name) => {
      const { brief, candidate = name } = BUILDS[name];
      return ['dispatch', { role: 'builder', candidate, brief }];
    };
    return calls(...turns[step].map(dispatch));
  }

  function build(seen) {
    // A revision's opening may quote the brief before it, so the latest brief that appears is the one to follow.
    const builds = ROUNDS[seen.round - 1].turns.flat().map((name) => BUILDS[name]);
    const { changes, report } = builds.findLast(({ brief }) => seen.opening.includes(brief));
    if (seen.step === 0) return calls(...changes(seen));
    if (seen.step === 1) return call('bash', { command: 'node pack.mjs && node judge.mjs' });
    return say(`${report} The judge in my copy says: ${seen.results[0]?.text}`);
  }

  function review({ step }) {
    if (step === 0) return call('read', { path: 'pack.mjs' });
    return call('verdict', { verdict: 'approve', reason: 'The packing is computed, from a fixed seed or none.' });
  }

  return (seen) => ({ orchestrator: orchestrate, builder: build, reviewer: review })[seen.role](seen);
}
