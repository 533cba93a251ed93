import { writeFileSync } from 'node:fs';
import { randomStream, relax } from './relax.mjs';

// Basin hopping: disturb the best packing so far, relax it, and keep the result if it is better.
const HOPS = 40;
const random = randomStream(10);
const total = (circles) => circles.reduce((sum, [, , radius]) => sum + radius, 0);

/** Shakes every circle a little, and drops one of them somewhere else. */
function disturb(circles) {
  const moved = Math.floor(random() * circles.length);
  const shake = (at) => at + (random() - 0.5) * 0.1;
  return circles.map(([x, y, radius], i) => (i === moved ? [random(), random(), 0.01] : [shake(x), shake(y), radius]));
}

const roughly = (circles) => relax(circles, 100, 1e4);
let best = roughly(Array.from({ length: 26 }, () => [random(), random(), 0.05]));
for (let hop = 0; hop < HOPS; hop++) {
  const trial = roughly(disturb(best));
  if (total(trial) > total(best)) best = trial;
}
const circles = relax(best, 1e4, 1e8);

writeFileSync('packing.json', JSON.stringify(circles));
