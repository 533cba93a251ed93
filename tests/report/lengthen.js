import { readRound } from '../../src/archive/documents.js';
import { addSpend } from '../../src/domain/budget/money.js';
import { seededRandom } from '../../src/domain/common/random.js';
import { keys } from '../../src/platform/store/keys.js';
import { putJson } from '../../src/platform/store/store.js';

const ROUND_MS = 20 * 60_000;

/**
 * Makes up rounds after the last of a real episode, from copies of its first: three candidates each, with noisy scores
 * and the real trees in turn, so that each promotion has a diff. Every `promoteEvery`th round promotes one.
 */
export async function lengthen(store, status, { rounds, promoteEvery }) {
  const random = seededRandom('lengthen');
  const model = await readRound(store, status.id, 1);
  const [failed, ...passed] = model.versions;
  let { incumbent, spend } = status;
  for (let round = status.rounds + 1; round <= rounds; round++) {
    const wins = round % promoteEvery === 0;
    const versions = ['first', 'second', 'third'].map((name, index) => {
      const isWinner = wins && index === 0;
      const identity = { id: `r${round}/${name}`, parent: incumbent.candidate };
      if (!isWinner && random() < 0.2) return { ...failed, ...identity };
      const { record, ...version } = passed.find(({ tree }) => tree !== incumbent.record.tree);
      const score =
        incumbent.record.score + (isWinner ? (random() * 30 * promoteEvery) / (round + 40) : -6 * random() ** 3);
      const evidence = { ...record.evidence, interval: [score - 0.3, score + 0.3] };
      return {
        ...version,
        ...identity,
        record: { ...record, score, evidence },
        fate: isWinner ? 'promoted' : 'not-better',
      };
    });
    if (wins) incumbent = { ...incumbent, round, candidate: versions[0].id, record: versions[0].record };
    spend = addSpend(spend, model.spend);
    const changes = wins ? [{ cause: 'promotion', incumbent }] : [];
    const learned = model.learned.map((rule) => ({ ...rule, id: round }));
    const archive = { ...model, round, usedMs: round * ROUND_MS, versions, changes, learned };
    await putJson(store, `${keys.round(status.id, round)}/round.json`, archive);
  }
  const budget = { ...status.budget, timeMs: rounds * ROUND_MS, usedMs: rounds * ROUND_MS };
  await putJson(store, keys.status(status.id), { ...status, rounds, incumbent, spend, budget });
}
