import { writeFileSync } from 'node:fs';

// Equal circles in six staggered rows of five and four, as large as the square's height allows.
const ROW_STEP = Math.sqrt(3);
const radius = 1 / (2 + 5 * ROW_STEP);
const circles = [];
for (let row = 0; row < 6; row++) {
  for (let column = 0; column < 5 - (row % 2) && circles.length < 26; column++) {
    circles.push([radius * (1 + 2 * column + (row % 2)), radius * (1 + row * ROW_STEP), radius]);
  }
}

writeFileSync('packing.json', JSON.stringify(circles));
