select
    orders.order_id,
    orders.customer_id,
    orders.ordered_on,
    sum(lines.amount) - coalesce(sum(refunds.amount), 0) as net_revenue
from {{ ref('stg_orders') }} as orders
join {{ ref('stg_order_lines') }} as lines using (order_id)
left join {{ ref('stg_refunds') }} as refunds using (order_id)
where orders.status <> 'cancelled'
group by all
