// Scores packing.json. It reads data only, so nothing that pack.mjs does can reach into this process.
import { readFileSync } from 'node:fs';

const COUNT = 26;
const TOLERANCE = 0;

/** A finite double as a whole number of 2^-1074, the smallest step between doubles. Nothing is rounded. */
function exact(value) {
  let doublings = 0;
  for (; !Number.isInteger(value); doublings++) value *= 2;
  return BigInt(value) << BigInt(1074 - doublings);
}

function reject(reason) {
  console.log(JSON.stringify({ score: null, summary: reason }));
  process.exit(1);
}

let circles;
try {
  circles = JSON.parse(readFileSync('packing.json', 'utf8'));
} catch (error) {
  reject(`Cannot read packing.json: ${error.message}`);
}
if (!Array.isArray(circles) || circles.length !== COUNT) reject(`packing.json must be a list of ${COUNT} circles.`);
for (const [i, circle] of circles.entries()) {
  if (!Array.isArray(circle) || circle.length !== 3 || !circle.every(Number.isFinite)) {
    reject(`Circle ${i} must be three finite numbers: [x, y, radius].`);
  }
  if (circle[2] <= 0) reject(`Circle ${i} must have a positive radius.`);
}

// Exact arithmetic decides. The floating-point amounts only help to see what is wrong.
const by = (amount) => `by ${amount > 0 ? amount.toPrecision(2) : 'less than a rounding error'}`;
const shapes = circles.map(([x, y, radius]) => [exact(x), exact(y), exact(radius) - exact(TOLERANCE)]);
for (const [i, [x, y, radius]] of shapes.entries()) {
  const a = circles[i];
  if ([x, y].some((at) => at < radius || at + radius > exact(1))) {
    reject(`Circle ${i} leaves the square ${by(a[2] - Math.min(a[0], a[1], 1 - a[0], 1 - a[1]))}.`);
  }
  for (const [j, [otherX, otherY, otherRadius]] of shapes.slice(0, i).entries()) {
    if ((x - otherX) ** 2n + (y - otherY) ** 2n >= (radius + otherRadius) ** 2n) continue;
    const b = circles[j];
    reject(`Circles ${j} and ${i} overlap ${by(a[2] + b[2] - Math.hypot(a[0] - b[0], a[1] - b[1]))}.`);
  }
}

const score = circles.reduce((sum, [, , radius]) => sum + radius, 0);
console.log(JSON.stringify({ score, summary: `${COUNT} circles fit` }));
