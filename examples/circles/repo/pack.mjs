import { writeFileSync } from 'node:fs';

// Equal circles in rows of six.
const circles = Array.from({ length: 26 }, (_, i) => [((i % 6) + 0.5) / 6, (Math.floor(i / 6) + 0.5) / 6, 0.08]);

writeFileSync('packing.json', JSON.stringify(circles));
