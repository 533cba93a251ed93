export function mean(values: readonly number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

/** The value below which a `share` of `values` lies, interpolated between neighbours. */
export function quantile(values: readonly number[], share: number): number {
  const sorted = values.toSorted((a, b) => a - b);
  const position = share * (sorted.length - 1);
  const [below, above] = [sorted[Math.floor(position)], sorted[Math.ceil(position)]];
  if (below === undefined || above === undefined) throw new RangeError('A quantile needs at least one value');
  return below === above ? below : below + (above - below) * (position % 1);
}

export function median(values: readonly number[]): number {
  return quantile(values, 0.5);
}

/** From the chances of 0, 1, 2... losses, the chances after one more toss. */
export function toss(chances: readonly number[], lossChance: number): number[] {
  return [...chances, 0].map((chance, losses) => chance * (1 - lossChance) + (chances[losses - 1] ?? 0) * lossChance);
}

/**
 * Holds the true median at least 95 times in 100, whatever the distribution of the independent `values`.
 * Fewer than six cannot promise that, and give their range.
 */
export function medianInterval(values: readonly number[]): [low: number, high: number] {
  const sorted = values.toSorted((a, b) => a - b);
  const chances = sorted.reduce<number[]>((before) => toss(before, 0.5), [1]);
  let tail = 0;
  const outermost = chances.findIndex((chance) => {
    tail += chance;
    return tail > 0.025;
  });
  const trimmed = Math.max(0, outermost - 1);
  const inner = sorted.slice(trimmed, sorted.length - trimmed);
  return [quantile(inner, 0), quantile(inner, 1)];
}
