# An order's net revenue is the sum of its lines less the sum of its refunds. Cancelled orders count nowhere.
models:
  - name: customer_value
    description: One row for each customer, whether or not they have ordered.
    columns:
      - name: customer_id
        data_tests: [unique, not_null]
      - name: orders
        description: The number of orders.
      - name: first_ordered_on
        description: The date of the first order, or NULL.
      - name: net_revenue
        description: In dollars; 0 with no orders.

  - name: monthly_revenue
    description: One row for each month with an order.
    columns:
      - name: month
        description: The first day of the month in which the orders were placed.
        data_tests: [unique, not_null]
      - name: orders
        description: The number of orders.
      - name: net_revenue
        description: In dollars.
