title: UPI fraud cases
description: Both layers in one view. New cases appear as the consumer finds them.
schema: lambda_upi
refresh: 2s
panels:
  - title: Cases
    kind: number
    sql: SELECT count(*) FROM serving_fraud_cases
  - title: From the live feed
    kind: number
    sql: SELECT count_if(layer = 'speed') FROM serving_fraud_cases
  - title: With all three signals
    kind: number
    sql: SELECT count_if(fraud_score = 3) FROM serving_fraud_cases
  - title: Largest payment flagged
    kind: number
    prefix: ₹
    sql: SELECT max(max_amount) FROM serving_fraud_cases
  - title: Cases by day
    kind: bar
    stacked: true
    x: day
    y: cases
    series: layer
    sql: |
      SELECT date(case_start) AS day, layer, count(*) AS cases
      FROM serving_fraud_cases GROUP BY ALL ORDER BY day
  - title: Cases by signals
    kind: bar
    horizontal: true
    sql: |
      SELECT signals, count(*) AS cases FROM serving_fraud_cases GROUP BY signals ORDER BY cases DESC
  - title: Latest cases
    kind: table
    sql: |
      SELECT case_start, sender_upi_id, layer, fraud_score, signals, txn_count, max_amount
      FROM serving_fraud_cases ORDER BY case_start DESC LIMIT 50
