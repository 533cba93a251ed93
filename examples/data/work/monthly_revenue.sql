select date_trunc('month', ordered_on) as month, count(*) as orders, sum(net_revenue) as net_revenue
from {{ ref('order_revenue') }}
group by month
