title: UPI cities
description: Where and when the synthetic payments are made. Hours are in UTC.
schema: lambda_upi
panels:
  - title: Payments by city and hour
    kind: heatmap
    width: 12
    sql: SELECT txn_hour, city, txn_count FROM gold_city_hourly ORDER BY city
  - title: Paid by city
    kind: bar
    horizontal: true
    prefix: ₹
    sql: |
      SELECT city, sum(total_amount) AS paid FROM gold_city_hourly GROUP BY city ORDER BY paid DESC
  - title: Fraud candidates by hour
    kind: line
    sql: |
      SELECT txn_hour, sum(fraud_count) AS candidates
      FROM gold_city_hourly GROUP BY txn_hour ORDER BY txn_hour
