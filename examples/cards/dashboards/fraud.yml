title: Card fraud
description: Alerts on synthetic card payments, each with its reason.
panels:
  - title: Payments
    kind: number
    sql: SELECT count(*) FROM transactions_scored
  - title: Alerts
    kind: number
    sql: SELECT count(*) FROM fraud_alerts
  - title: Amount under alert
    kind: number
    prefix: $
    sql: SELECT sum(amount) FROM fraud_alerts
  - title: Customers affected
    kind: number
    sql: SELECT count(DISTINCT customer_id) FROM fraud_alerts
  - title: Signals by day
    kind: bar
    stacked: true
    sql: |
      SELECT date(timestamp) AS day, count_if(velocity_flag) AS velocity,
        count_if(impossible_travel_flag) AS `impossible travel`,
        count_if(unusual_amount_flag) AS `unusual amount`
      FROM fraud_alerts GROUP BY day ORDER BY day
  - title: Alerts by city
    kind: bar
    horizontal: true
    sql: |
      SELECT location_city AS city, count(*) AS alerts
      FROM fraud_alerts GROUP BY city ORDER BY alerts DESC, city
  - title: Latest alerts
    kind: table
    sql: |
      SELECT timestamp, customer_id, risk_category, merchant_name, location_city, amount, reason
      FROM fraud_alerts ORDER BY timestamp DESC LIMIT 50
