title: Card deliveries
description: What landed, what was kept out, and what came late.
panels:
  - title: Loaded
    kind: number
    sql: SELECT count(*) FROM transactions_bronze
  - title: Rejected
    kind: number
    sql: |
      SELECT (SELECT count(*) FROM rejected_rows('transactions_bronze'))
        + (SELECT count(*) FROM rejected_rows('transactions_enriched'))
  - title: Repeats removed
    kind: number
    sql: SELECT count(*) - count(DISTINCT transaction_id) FROM transactions_enriched
  - title: Late
    kind: number
    sql: SELECT count_if(datediff(delivered_on, timestamp) > 1) FROM transactions_enriched
  - title: Purchases by day
    kind: line
    prefix: $
    sql: |
      SELECT date(timestamp) AS day, sum(amount) AS purchases FROM transactions_deduped
      WHERE transaction_type = 'purchase' GROUP BY day ORDER BY day
  - title: Payments by category and hour
    kind: heatmap
    sql: |
      SELECT transaction_hour AS hour, category, count(*) AS payments
      FROM transactions_deduped GROUP BY ALL ORDER BY category
  - title: Late payments
    kind: table
    sql: |
      SELECT transaction_id, timestamp, delivered_on, amount FROM transactions_enriched
      WHERE datediff(delivered_on, timestamp) > 1 ORDER BY timestamp DESC LIMIT 50
