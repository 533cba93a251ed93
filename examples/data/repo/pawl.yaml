preset: data
goal: >
  Build the two marts that models/marts/schema.yml describes, customer_value and monthly_revenue.
  Run dbt as .venv/bin/dbt.

setup: python3 -m venv .venv && .venv/bin/pip install --quiet -r requirements.txt

verifier:
  produce: .venv/bin/dbt build
  heldOut: ../held-out # outside the repository, so not in the history that agents can read
  cases:
    - { name: customer_value, actual: shop.duckdb#customer_value, expected: customer_value.csv }
    - { name: monthly_revenue, actual: shop.duckdb#monthly_revenue, expected: monthly_revenue.csv }

protect: [seeds/**, models/marts/schema.yml]
budget: { time: 1h, rounds: 6, usd: 10 }
