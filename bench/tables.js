/** Times the `tables` comparison on CSV files, as a multiple of what DuckDB needs to read both. `node bench/tables.js [ROWS]` */
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { literal, withDatabase } from '../dist/verifiers/tables/engine/database.js';
import { runJob } from '../dist/verifiers/tables/engine/jobs.js';

const TARGET_RATIO = 3;
const RUNS = 3;
const rows = Number(process.argv[2] ?? 1_000_000);

const orders = `SELECT i AS id, 'customer ' || hash(i) % 50000 AS customer, DATE '2020-01-01' + (i % 1500)::INT AS day,
  (hash(i, 1) % 100000) / 100 AS amount, (hash(i, 2) % 1000) / 7 AS rate FROM range(${rows}) t(i)`;
const noisy = 'REPLACE (amount + random() / 1e9 AS amount, rate - random() / 1e9 AS rate)';
const shuffled = 'ORDER BY random()';
const scenarios = [
  { name: 'equal, shuffled', actual: `FROM orders ${shuffled}` },
  { name: 'equal, ordered', actual: 'FROM orders', rules: { ordered: true } },
  { name: 'within tolerance, shuffled', actual: `SELECT * ${noisy} FROM orders ${shuffled}` },
  {
    name: 'within tolerance, no key',
    expected: 'SELECT amount, rate FROM orders',
    actual: `SELECT * ${noisy} FROM (SELECT amount, rate FROM orders) ${shuffled}`,
  },
  {
    name: 'one column wrong, shuffled',
    actual: `SELECT * REPLACE (amount + (id % 10 = 0)::INT AS amount) FROM orders ${shuffled}`,
    wrong: true,
  },
  { name: 'rows missing, shuffled', actual: `FROM orders WHERE id % 100 > 0 ${shuffled}`, wrong: true },
];

async function timeMs(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

const scratch = await mkdtemp(join(tmpdir(), 'pawl-bench-'));
const [expected, actual] = ['expected.csv', 'actual.csv'].map((name) => join(scratch, name));
const sql = (text) => withDatabase({ scratch }, (db) => db.run(text));
const results = {};
try {
  for (const scenario of scenarios) {
    await sql(`CREATE VIEW orders AS ${orders}; COPY (${scenario.expected ?? 'FROM orders'}) TO ${literal(expected)};
      COPY (${scenario.actual}) TO ${literal(actual)}`);
    const read = () => sql(`CREATE TABLE e AS FROM ${literal(expected)}; CREATE TABLE a AS FROM ${literal(actual)}`);
    const compare = async () => {
      const job = { kind: 'compare', expected: { path: expected }, actual, rules: scenario.rules ?? {} };
      const answer = await runJob(job, scratch);
      if (answer.broken || answer.secret || Boolean(answer.problem) !== Boolean(scenario.wrong)) {
        throw new Error(`Wrong answer for "${scenario.name}": ${JSON.stringify(answer)}`);
      }
    };
    let [readMs, compareMs] = [Infinity, Infinity];
    for (let run = 0; run < RUNS; run++) {
      readMs = Math.min(readMs, await timeMs(read));
      compareMs = Math.min(compareMs, await timeMs(compare));
    }
    const ratio = Number((compareMs / readMs).toFixed(2));
    results[scenario.name] = {
      'read ms': Math.round(readMs),
      'compare ms': Math.round(compareMs),
      ratio,
      met: ratio <= TARGET_RATIO,
    };
  }
} finally {
  await rm(scratch, { recursive: true });
}
console.log(`${rows} rows, best of ${RUNS} runs. Target: a ratio of at most ${TARGET_RATIO}.`);
console.table(results);
