// A local optimiser. It uses only arithmetic and square roots, so that it gives the same bits on every machine.

const MEMORY = 8;

/** A seeded stream of numbers in (0, 1). */
export function randomStream(seed) {
  let state = seed;
  return () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
}

/**
 * Moves and resizes `circles` to a nearby maximum of the sum of radii. Overlaps act as springs, which stiffen from
 * `softest` to `stiffest`.
 */
export function relax(circles, softest = 10, stiffest = 1e7) {
  let point = Float64Array.from(circles.flat());
  for (let stiffness = softest; stiffness <= stiffest; stiffness *= 10) point = minimise(point, stiffness);
  return circles.map((_, i) => [...point.subarray(3 * i, 3 * i + 3)]);
}

/** The springs' energy less the sum of radii, with its gradient. `point` is x, y, radius, x, y, radius... */
function evaluate(point, stiffness) {
  const gradient = new Float64Array(point.length);
  let energy = 0;
  for (let a = 0; a < point.length; a += 3) {
    const radius = point[a + 2];
    energy -= radius;
    gradient[a + 2] -= 1;
    for (let axis = a; axis < a + 2; axis++) {
      const low = Math.max(0, radius - point[axis]);
      const high = Math.max(0, point[axis] + radius - 1);
      energy += (stiffness * (low * low + high * high)) / 2;
      gradient[axis] += stiffness * (high - low);
      gradient[a + 2] += stiffness * (high + low);
    }
    for (let b = 0; b < a; b += 3) {
      const dx = point[a] - point[b];
      const dy = point[a + 1] - point[b + 1];
      const reach = radius + point[b + 2];
      if (reach <= 0 || dx * dx + dy * dy >= reach * reach) continue;
      const distance = Math.sqrt(dx * dx + dy * dy);
      const force = stiffness * (reach - distance);
      energy += (force * (reach - distance)) / 2;
      gradient[a] -= (force * dx) / distance;
      gradient[b] += (force * dx) / distance;
      gradient[a + 1] -= (force * dy) / distance;
      gradient[b + 1] += (force * dy) / distance;
      gradient[a + 2] += force;
      gradient[b + 2] += force;
    }
  }
  return { point, energy, gradient };
}

/** L-BFGS with a backtracking line search. */
function minimise(start, stiffness) {
  const history = [];
  let here = evaluate(start, stiffness);
  for (let iteration = 0; iteration < 300; iteration++) {
    const uphill = newtonStep(here.gradient, history, 1 / stiffness);
    const slope = dot(uphill, here.gradient);
    if (!(slope > 1e-10)) break;
    let next;
    for (let length = 1; length > 1e-9; length /= 2) {
      next = evaluate(add(here.point.slice(), -length, uphill), stiffness);
      if (next.energy <= here.energy - 1e-4 * length * slope) break;
    }
    if (!(next.energy < here.energy)) break;
    const moved = add(next.point.slice(), -1, here.point);
    const bent = add(next.gradient.slice(), -1, here.gradient);
    const curvature = dot(moved, bent);
    if (curvature > 0) history.push({ moved, bent, curvature });
    if (history.length > MEMORY) history.shift();
    here = next;
  }
  return here.point;
}

/** The gradient times the inverse Hessian, as far as the latest steps reveal it. */
function newtonStep(gradient, history, firstScale) {
  const rest = gradient.slice();
  const weights = [];
  for (const { moved, bent, curvature } of history.toReversed()) {
    weights.unshift(dot(moved, rest) / curvature);
    add(rest, -weights[0], bent);
  }
  const last = history.at(-1);
  const step = add(new Float64Array(rest.length), last ? last.curvature / dot(last.bent, last.bent) : firstScale, rest);
  for (const [i, { moved, bent, curvature }] of history.entries()) {
    add(step, weights[i] - dot(bent, step) / curvature, moved);
  }
  return step;
}

function dot(a, b) {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i] * b[i];
  return sum;
}

function add(target, factor, other) {
  for (let i = 0; i < target.length; i++) target[i] += factor * other[i];
  return target;
}
