/** A figure is one row of a table: an object of cells by column. */

const DIGITS = new Intl.NumberFormat('en', {
  maximumSignificantDigits: 3,
  maximumFractionDigits: 0,
  roundingPriority: 'morePrecision',
});

export function amount(value, unit) {
  return unit === '$' ? `$${DIGITS.format(value)}` : `${DIGITS.format(value)}${unit === '%' ? '' : ' '}${unit}`;
}

/**
 * Pawl's `value` beside `other`, which is the peer's unless `otherIs` says what else.
 * A target, if there is one, is one of `atMost` and `atLeast`, which bound the value, and `maxRatio`.
 */
export function figure(measure, { value, unit, other, otherIs = 'peer', atMost, atLeast, maxRatio }) {
  const ratio = value / other;
  const hasTarget = (maxRatio ?? atMost ?? atLeast) !== undefined;
  const [target, met] =
    maxRatio !== undefined
      ? [`ratio ≤ ${DIGITS.format(maxRatio)}`, ratio <= maxRatio]
      : atMost !== undefined
        ? [`≤ ${amount(atMost, unit)}`, value <= atMost]
        : [`≥ ${amount(atLeast, unit)}`, value >= atLeast];
  return {
    Measure: measure,
    Pawl: amount(value, unit),
    Against: other === undefined ? '' : `${amount(other, unit)}, ${otherIs}`,
    Ratio: other === undefined ? '' : ratio.toFixed(2),
    Target: hasTarget ? target : '',
    Result: hasTarget ? (met ? 'met' : '**missed**') : '',
  };
}

export function printTable(figures) {
  const columns = Object.keys(figures[0]);
  console.log(`| ${columns.join(' | ')} |\n|${'---|'.repeat(columns.length)}`);
  for (const row of figures) console.log(`| ${Object.values(row).join(' | ')} |`);
}
