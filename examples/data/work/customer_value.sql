select
    customers.id as customer_id,
    count(orders.order_id) as orders,
    min(orders.ordered_on) as first_ordered_on,
    coalesce(sum(orders.net_revenue), 0) as net_revenue
from {{ ref('customers') }} as customers
left join {{ ref('order_revenue') }} as orders on orders.customer_id = customers.id
group by customers.id
