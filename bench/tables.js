/**
 * Times the `tables` comparison as a multiple of what DuckDB needs to read both files.
 * `node bench/tables.js [ROWS] [PATTERN]` runs the scenarios whose names match the pattern.
 */
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { literal, withDatabase } from '../dist/verifiers/tables/engine/database.js';
import { runJob } from '../dist/verifiers/tables/engine/jobs.js';
import { timeMs } from './rig/timing.js';

const TARGET_RATIO = 3;
const RUNS = 3;
const rows = Number(process.argv[2] ?? 1_000_000);
const chosen = new RegExp(process.argv[3] ?? '');

const table = (columns) => `SELECT ${columns} FROM range(${rows}) t(i)`;
const money = (n) => `(hash(i, ${n}) % 100000) / 100`;
const orders = table(`i AS id, 'customer ' || hash(i) % 50000 AS customer, DATE '2020-01-01' + (i % 1500)::INT AS day,
  ${money(1)} AS amount, (hash(i, 2) % 1000) / 7 AS rate`);
const fractions = `SELECT amount, rate FROM (${orders})`;
const wide = table(
  Array.from(
    { length: 10 },
    (_, n) => `hash(i, ${n}) % 9999 AS n${n}, ${money(-n)} AS x${n}, 'k' || i % ${n + 7} AS s${n}`,
  ),
);
const prose = table(
  `md5(i::VARCHAR) AS id, repeat('Said "so", then left. ', 1 + i % 8) || i AS body, 'Zoë ' || i AS who`,
);
const repeats = table(`'shop ' || i % 10 AS shop, (i % 7 + 0.5) / 3 AS amount, (i % 11) / 7 AS rate`);

const noisy = 'REPLACE (amount + random() / 1e9 AS amount, rate - random() / 1e9 AS rate)';
const someWrong = 'REPLACE (amount + (random() < 0.1)::INT AS amount)';
const allWrong = `REPLACE (id + ${rows} AS id, customer || '!' AS customer, day + 5000 AS day, -1 - amount AS amount, -1 - rate AS rate)`;

/** `select` makes the candidate's table from the expected one, `t`. Its rows are shuffled unless the rules say `ordered`. */
const scenarios = {
  equal: {},
  'equal, ordered': { rules: { ordered: true } },
  'within the tolerance': { select: `* ${noisy} FROM t` },
  'one column wrong': { select: `* ${someWrong} FROM t`, wrong: true },
  'a few rows twice, one column wrong': {
    expected: `${orders}, range(2) u(j) WHERE j = 0 OR i % 100 = 0`,
    select: `* ${someWrong} FROM t`,
    wrong: true,
  },
  'rows missing': { select: '* FROM t WHERE id % 100 > 0', wrong: true },
  'every cell wrong': { select: `* ${allWrong} FROM t`, wrong: true },
  'no key, within the tolerance': { expected: fractions, select: `* ${noisy} FROM t` },
  'no key, one column wrong': { expected: fractions, select: `* ${someWrong} FROM t`, wrong: true },
  'no key, both columns wrong': {
    expected: fractions,
    select: 'amount + 1 AS amount, rate * 2 AS rate FROM t',
    wrong: true,
  },
  'no key, rounded to the tolerance': {
    expected: fractions,
    select: 'round(amount, 1) AS amount, round(rate, 1) AS rate FROM t',
    rules: { tolerance: 0.05 },
  },
  'no key, combined wrongly': {
    expected: fractions,
    select: 'amount, rate FROM (SELECT amount FROM t ORDER BY 1) POSITIONAL JOIN (SELECT rate FROM t)',
    wrong: true,
  },
  '770 distinct rows, within the tolerance': { expected: repeats, select: `* ${noisy} FROM t` },
  '770 distinct rows, one column wrong': { expected: repeats, select: `* ${someWrong} FROM t`, wrong: true },
  '30 columns, within the tolerance': { expected: wide, select: '* REPLACE (x3 + random() / 1e9 AS x3) FROM t' },
  'long text, one column wrong': { expected: prose, select: '* REPLACE (upper(who) AS who) FROM t', wrong: true },
  'Parquet, equal': { format: 'parquet' },
  'Parquet, within the tolerance': { format: 'parquet', select: `* ${noisy} FROM t` },
  'Parquet, one column wrong': { format: 'parquet', select: `* ${someWrong} FROM t`, wrong: true },
};

async function measure(scratch, { expected = orders, select = '* FROM t', rules = {}, format = 'csv', wrong = false }) {
  const [path, actual] = ['expected', 'actual'].map((name) => join(scratch, `${name}.${format}`));
  const sql = (text) => withDatabase({ scratch }, (db) => db.run(text));
  await sql(`SELECT setseed(0); CREATE TABLE t AS ${expected}; COPY t TO ${literal(path)};
    COPY (SELECT ${select} ${rules.ordered ? '' : 'ORDER BY random()'}) TO ${literal(actual)}`);
  const read = () => sql(`CREATE TABLE e AS FROM ${literal(path)}; CREATE TABLE a AS FROM ${literal(actual)}`);
  const compare = async () => {
    const answer = await runJob({ kind: 'compare', expected: { path }, actual, rules }, scratch);
    if (answer.secret || Boolean(answer.problem) !== wrong) throw new Error(`Wrong answer: ${JSON.stringify(answer)}`);
  };
  let [readMs, compareMs] = [Infinity, Infinity];
  for (let run = 0; run < RUNS; run++) {
    readMs = Math.min(readMs, await timeMs(read));
    compareMs = Math.min(compareMs, await timeMs(compare));
  }
  const ratio = Number((compareMs / readMs).toFixed(2));
  return { 'read ms': Math.round(readMs), 'compare ms': Math.round(compareMs), ratio, met: ratio <= TARGET_RATIO };
}

const scratch = await mkdtemp(join(tmpdir(), 'pawl-bench-'));
const results = {};
try {
  for (const [name, scenario] of Object.entries(scenarios)) {
    if (chosen.test(name)) results[name] = await measure(scratch, scenario);
  }
} finally {
  await rm(scratch, { recursive: true });
}
console.log(`${rows} rows, best of ${RUNS} runs. Target: a ratio of at most ${TARGET_RATIO}.`);
console.table(results);
