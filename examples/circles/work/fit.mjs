/** Far more than the rounding error of the arithmetic below, and far less than matters to the score. */
const MARGIN = 1e-12;

/** Scales all radii by the largest factor at which no circle overlaps another or leaves the square. */
export function fit(circles) {
  let scale = Infinity;
  for (const [i, [x, y, radius]] of circles.entries()) {
    scale = Math.min(scale, Math.min(x, y, 1 - x, 1 - y) / radius);
    for (const [otherX, otherY, otherRadius] of circles.slice(0, i)) {
      const [dx, dy] = [x - otherX, y - otherY];
      scale = Math.min(scale, Math.sqrt(dx * dx + dy * dy) / (radius + otherRadius));
    }
  }
  return circles.map(([x, y, radius]) => [x, y, radius * scale - MARGIN]);
}
