import type { StageOf } from '../../domain/spec/stages/index.js';
import type { Case } from '../../domain/verification/record.js';
import { mean, median } from '../../domain/verification/statistics.js';
import { TooSlow, withTimeLimit } from '../../platform/system/time-limit.js';
import type { ParsedScore, ScoreReader } from './score-line.js';

type MetricSettings = Pick<StageOf<'command'>, 'unit' | 'combine'> & { metric: string };
type Combine = NonNullable<MetricSettings['combine']>;

/** A longer line is data, not a result, and a pattern may take quadratic time on it. */
const MAX_LINE_LENGTH = 4000;
const MAX_MATCHES = 100_000;
const BATCH_LENGTH = 65_536;
const TOO_SLOW =
  'printed a line on which `metric` takes too long. Simplify that pattern: repeat no group that itself repeats';

const NANOSECONDS = new Map(
  (
    [
      [1e-3, 'ps'],
      [1, 'ns nsec nanosecond nanoseconds'],
      [1e3, 'us µs μs usec microsecond microseconds'],
      [1e6, 'ms msec millisecond milliseconds'],
      [1e9, 's sec secs second seconds'],
      [60e9, 'm min mins minute minutes'],
      [3600e9, 'h hour hours'],
    ] as const
  ).flatMap(([size, names]) => names.split(' ').map((name) => [name, size] as const)),
);

const NUMBER = String.raw`[-+]?(?:[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?|\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?`;
const BARE_NUMBER = new RegExp(`^${NUMBER}$`);
const TIME_PART = new RegExp(String.raw`(${NUMBER})\s*(\p{L}+)\s*`, 'guy');

const COMBINE: Record<Combine, (values: number[]) => number | undefined> = {
  sum: (values) => values.reduce((total, value) => total + value),
  mean,
  geomean: (values) => (values.every((value) => value > 0) ? Math.exp(mean(values.map(Math.log))) : undefined),
  median,
  min: (values) => values.reduce((least, value) => Math.min(least, value)),
  max: (values) => values.reduce((most, value) => Math.max(most, value)),
  first: (values) => values[0],
  last: (values) => values.at(-1),
};

/** With these, adding a quick benchmark or dropping a slow one would move the score. */
const DEPENDS_ON_COUNT: (Combine | undefined)[] = ['sum', 'mean', 'geomean', 'median'];

const toNumber = (text: string) => Number(text.replaceAll(',', ''));

/** A bare number as it is; a time such as `990 µs`, `1m3.5s` or `12 ns/op` in `unit`; else NaN. */
function quantityOf(text: string, unit: string): number {
  if (BARE_NUMBER.test(text)) return toNumber(text);
  const time = text.replace(/\/\w+$/, '');
  let nanoseconds = 0;
  let length = 0;
  for (const [part, amount = '', name = ''] of time.matchAll(TIME_PART)) {
    nanoseconds += toNumber(amount) * (NANOSECONDS.get(name) ?? Number.NaN);
    length += part.length;
  }
  if (length === 0 || length < time.length) return Number.NaN;
  // Rounding makes equal times equal, whichever unit they were printed in.
  return Number((nanoseconds / (NANOSECONDS.get(unit) ?? Number.NaN)).toPrecision(12));
}

/** `baseline` holds the cases that this reader gave for the base commit: one for each match. */
export function metricReader({ metric, unit = 'ms', combine }: MetricSettings, baseline: Case[] = []): ScoreReader {
  const pattern = new RegExp(metric, 'g');
  const values: number[] = [];
  let batch: string[] = [];
  let batchLength = 0;
  let tooSlow = false;

  const valuesIn = (line: string) =>
    Array.from(line.matchAll(pattern), ([, amount = '', name = '']) => quantityOf(`${amount} ${name}`.trim(), unit));

  function matchBatch(): void {
    try {
      for (const value of withTimeLimit(TOO_SLOW, () => batch.flatMap(valuesIn))) values.push(value);
    } catch (error) {
      if (!(error instanceof TooSlow)) throw error;
      tooSlow = true;
    }
    batch = [];
    batchLength = 0;
  }

  function finish(): ParsedScore {
    matchBatch();
    if (tooSlow) return { problem: TOO_SLOW };
    const count = values.length;
    if (count === 0) return { problem: 'printed no line that matches `metric`' };
    if (count > MAX_MATCHES) return { problem: `printed more than ${MAX_MATCHES} matches of \`metric\`` };
    if (count > 1 && !combine) return { problem: `printed ${count} matches of \`metric\`, and \`combine\` is not set` };
    if (!values.every(Number.isFinite)) {
      return { problem: 'printed a match of `metric` that is neither a finite number nor a time' };
    }
    const counted = DEPENDS_ON_COUNT.includes(combine);
    if (counted && baseline.length > 0 && count !== baseline.length) {
      return { problem: `printed ${count} matches of \`metric\` where the baseline had ${baseline.length}` };
    }
    const score = COMBINE[combine ?? 'first'](values);
    if (score === undefined || !Number.isFinite(score)) return { problem: `printed values that have no ${combine}` };
    const toCase = (value: number, index: number) => ({
      name: `match ${index + 1}`,
      passed: true,
      message: `${value}`,
    });
    return { score, cases: counted ? values.map(toCase) : undefined };
  }

  return {
    read(line) {
      if (tooSlow || line.length > MAX_LINE_LENGTH || values.length > MAX_MATCHES) return;
      batch.push(line);
      batchLength += line.length + 1;
      if (batchLength >= BATCH_LENGTH) matchBatch();
    },
    finish,
  };
}
