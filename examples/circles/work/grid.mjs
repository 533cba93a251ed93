import { writeFileSync } from 'node:fs';

// Five rows of five, and one small circle in a gap between four of them.
const MARGIN = 1e-12;
const circles = Array.from({ length: 25 }, (_, i) => [
  ((i % 5) + 0.5) / 5,
  (Math.floor(i / 5) + 0.5) / 5,
  0.1 - MARGIN,
]);
circles.push([0.2, 0.2, 0.1 * (Math.SQRT2 - 1) - MARGIN]);

writeFileSync('packing.json', JSON.stringify(circles));
