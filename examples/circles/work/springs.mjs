import { writeFileSync } from 'node:fs';
import { randomStream, relax } from './relax.mjs';

// Scatter small circles and let them grow against each other.
const random = randomStream(2026);
const circles = relax(Array.from({ length: 26 }, () => [random(), random(), 0.05]));

writeFileSync('packing.json', JSON.stringify(circles));
