-- An order can have several lines and several refunds, so each is summed before the join.
with lines as (
    select order_id, sum(amount) as amount from {{ ref('stg_order_lines') }} group by order_id
),

refunds as (
    select order_id, sum(amount) as amount from {{ ref('stg_refunds') }} group by order_id
)

select
    orders.order_id,
    orders.customer_id,
    orders.ordered_on,
    lines.amount - coalesce(refunds.amount, 0) as net_revenue
from {{ ref('stg_orders') }} as orders
join lines using (order_id)
left join refunds using (order_id)
where orders.status <> 'cancelled'
