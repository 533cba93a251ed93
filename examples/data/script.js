// Stands in for the model. The replies are fixed, but dbt really builds the SQL in work/ and the tables are really compared.
import { readFileSync } from 'node:fs';

export const about =
  'Build two dbt models on DuckDB that match held-out tables. The first run installs dbt, which needs Python 3.';

const write = (path, name) => [
  'write',
  { path: `models/marts/${path}`, content: readFileSync(new URL(`work/${name}`, import.meta.url), 'utf8') },
];

/** One candidate and its revision. The first passes dbt's own tests, and counts the lines of refunded orders twice. */
const BUILDS = [
  {
    brief: 'Work out net revenue for each order, and build both marts on that.',
    changes: () => [
      write('order_revenue.sql', 'one-join.sql'),
      write('customer_value.sql', 'customer_value.sql'),
      write('monthly_revenue.sql', 'monthly_revenue.sql'),
    ],
    report: 'Both marts are built on order_revenue, which joins orders, lines and refunds.',
  },
  {
    brief: 'The rows are right but net_revenue is not. Sum lines and refunds for each order before you join them.',
    changes: () => [write('order_revenue.sql', 'by-grain.sql')],
    report: 'The join multiplied lines by refunds. Each is now summed to the order first.',
  },
];

const CLOSE = {
  summary: "One join over lines and refunds passed dbt's tests but got the revenue wrong. Summing each first matched.",
  rules: [
    {
      rule: 'Sum order lines and refunds to the order before joining them.',
      because: 'An order can have several of each, and one join multiplies them.',
      paths: ['models/marts/order_revenue.sql'],
    },
  ],
};

export default function script({ say, call, calls }) {
  function orchestrate({ round, step }) {
    if (round > 1) return call('end_round', { summary: 'The script has no more ideas.' });
    if (step >= BUILDS.length) return call('end_round', CLOSE);
    return call('dispatch', { role: 'builder', candidate: 'marts', brief: BUILDS[step].brief });
  }

  function build({ opening, step, results }) {
    const { changes, report } = BUILDS.findLast(({ brief }) => opening.includes(brief));
    if (step === 0) return calls(...changes());
    if (step === 1) return call('bash', { command: '.venv/bin/dbt build --no-use-colors | tail -n 1' });
    return say(`${report} dbt says: ${results[0]?.text}`);
  }

  function review({ step }) {
    if (step === 0) return call('read', { path: 'models/marts/order_revenue.sql' });
    return call('verdict', { verdict: 'approve', reason: 'The marts are computed from the staging models.' });
  }

  return (seen) => ({ orchestrator: orchestrate, builder: build, reviewer: review })[seen.role](seen);
}
