/**
 * Simulates a search in which a program is a string of bits and a builder flips a few of them at random.
 * Runners-up are kept and suggested by the product's own code.
 */

const OBJECTIVE = { direction: 'maximize' };
const CANDIDATES = 3;
const BLOCKS = 6;
const BLOCK_BITS = 4;
const BITS = BLOCKS * BLOCK_BITS;
const FULL_BLOCK = 2 ** BLOCK_BITS - 1;

const blocksOf = (bits) => Array.from({ length: BLOCKS }, (_, index) => (bits >> (index * BLOCK_BITS)) & FULL_BLOCK);
const ones = (block) => block.toString(2).replaceAll('0', '').length;
const sum = (values) => values.reduce((total, value) => total + value, 0);

/** Scores a program from 0 to 100 as the sum of its blocks. A block is a case, which passes when all its bits are set. */
const byBlock = (worth) => (bits) => (100 * sum(blocksOf(bits).map(worth))) / BLOCKS;

/** Each makes a scoring function. All but the last mislead a search that only climbs. */
export const LANDSCAPES = {
  /** Every step towards a block's best value lowers the score, until the last one. */
  traps: () => byBlock((block) => (block === FULL_BLOCK ? 1 : (BLOCK_BITS - 1 - ones(block)) / (2 * BLOCK_BITS))),
  /** Kauffman's NK landscape: each bit's worth is a random function of itself and its next four neighbours. */
  rugged: (random) => {
    const tables = Array.from({ length: BITS }, () => Array.from({ length: 32 }, random));
    return (bits) => (100 * sum(tables.map((table, at) => table[((bits >> at) | (bits << (BITS - at))) & 31]))) / BITS;
  },
  smooth: () => byBlock((block) => ones(block) / BLOCK_BITS),
};

/** One flip, and with even odds another, and so on. */
function mutate(bits, random) {
  const flipped = bits ^ (1 << Math.floor(random() * BITS));
  return random() < 0.5 ? mutate(flipped, random) : flipped;
}

/** Copies one of the blocks in which they differ, picked blindly, from `parent` into `incumbent`. */
function port(parent, incumbent, random) {
  const differing = blocksOf(parent ^ incumbent).flatMap((block, at) => (block ? [block << (at * BLOCK_BITS)] : []));
  return incumbent ^ differing[Math.floor(random() * differing.length)];
}

/**
 * `suggested` candidates of each round follow a suggestion, and the rest build on the incumbent. With `ports`, half of
 * the former move a block into the incumbent instead of mutating. `hide` blanks what an ablation keeps from the ranking.
 */
export const STRATEGIES = {
  'best of N': { independent: true },
  'hill climbing': {},
  'archive, 1 of 3 candidates': { suggested: 1 },
  'archive, 2 of 3 candidates': { suggested: 2 },
  '2 of 3, without scores': { suggested: 2, hide: { score: undefined } },
  '2 of 3, without cases': { suggested: 2, hide: { solves: [] } },
  '2 of 3, without tries': { suggested: 2, hide: { tries: 0 } },
  '2 of 3, porting': { suggested: 2, ports: true },
  '2 of 3, porting, without cases': { suggested: 2, ports: true, hide: { solves: [] } },
};

function episode(pawl, landscape, { independent = false, suggested = 0, ports = false, hide }, rounds, seed) {
  const random = pawl.seededRandom(seed);
  const scoreOf = LANDSCAPES[landscape](random);
  const anyProgram = () => Math.floor(random() * 2 ** BITS);
  const versionOf = (tree, round) => ({ id: String(tree), tree, score: scoreOf(tree), round, tries: 0 });
  let incumbent = versionOf(anyProgram(), 0);
  let runnersUp = [];
  const seen = new Set([incumbent.tree]);
  const solvesOf = (tree) => {
    const theirs = blocksOf(incumbent.tree);
    return blocksOf(tree).flatMap((block, at) => (block === FULL_BLOCK && theirs[at] !== FULL_BLOCK ? [`${at}`] : []));
  };

  for (let round = 1; round <= rounds; round++) {
    const parents = pawl.suggestParents(runnersUp, OBJECTIVE, suggested).map(({ id }) => Number(id));
    const versions = Array.from({ length: CANDIDATES }, (_, index) => {
      // A repeat costs no verifier run, under every strategy.
      const parent = parents[index] ?? incumbent.tree;
      let tree = ports && random() < 0.5 ? port(parent, incumbent.tree, random) : parent;
      while (seen.has(tree)) tree = independent ? anyProgram() : mutate(parent, random);
      seen.add(tree);
      return versionOf(tree, round);
    });
    incumbent = versions.reduce((best, version) => (version.score > best.score ? version : best), incumbent);
    if (suggested === 0) continue;
    const all = [...runnersUp, ...versions.filter((version) => version !== incumbent)].map((each) => ({
      ...each,
      tries: each.tries + Number(parents.includes(each.tree)),
      solves: each.solves ?? solvesOf(each.tree),
      ...hide,
    }));
    runnersUp = pawl.trimRunnersUp(all, OBJECTIVE, pawl.CAPS.runnersUp);
  }
  return incumbent.score;
}

/**
 * The incumbent's mean final score and its standard error. Every strategy gets the same landscapes and starts.
 * `pawl` holds the exports of `domain/parents`, `domain/random` and `domain/state`, from `src` or `dist`.
 */
export function simulateSearch(pawl, { landscape, strategy, rounds, episodes }) {
  const scores = Array.from({ length: episodes }, (_, index) =>
    episode(pawl, landscape, STRATEGIES[strategy], rounds, `${landscape} episode ${index}`),
  );
  const mean = sum(scores) / episodes;
  return { mean, error: Math.sqrt(sum(scores.map((score) => (score - mean) ** 2)) / (episodes - 1) / episodes) };
}
