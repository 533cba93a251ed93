/** What a builder sends. Each figure takes one run, since it does not depend on timing. */
import { promptTokens } from '../../dist/domain/budget/money.js';
import { figure } from '../rig/figures.js';

const sum = (requests, of) => requests.reduce((total, request) => total + of(request), 0);
const totalBytes = (requests) => sum(requests, ({ bytes }) => bytes);
const cachedPercent = (requests) =>
  (100 * sum(requests, ({ usage }) => usage.cacheReadTokens)) / sum(requests, ({ usage }) => promptTokens(usage));

export default async function measure(rig) {
  const [pawl, peer] = [await rig.pawl().up(), rig.peer()];
  const [short, long] = [rig.scaled(20), rig.scaled(50)];
  const converse = async (side, steps) => (await side.run(await rig.repository(), { steps })).builder;
  const both = async (steps) => {
    const [ours, theirs] = [await converse(pawl, steps), await converse(peer, steps)];
    return (of, unit) => ({ value: of(ours), other: of(theirs), unit });
  };
  const [ofShort, ofLong] = [await both(short), await both(long)];
  const conversation = ofShort(totalBytes, 'bytes');
  return [
    figure("A builder's first request", { ...ofShort(([first]) => first.bytes, 'bytes'), atMost: 5000 }),
    figure(`All requests of a ${short}-step builder`, { ...conversation, atMost: 198_000 }),
    figure('The same, against the peer', { ...conversation, maxRatio: 1 / 4 }),
    figure(`Input tokens read from cache, ${long} steps`, { ...ofLong(cachedPercent, '%'), atLeast: 90 }),
  ];
}
