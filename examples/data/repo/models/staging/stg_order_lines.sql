select order_id, product, quantity * unit_price_cents / 100 as amount
from {{ ref('order_lines') }}
