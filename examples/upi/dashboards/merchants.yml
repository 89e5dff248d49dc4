title: UPI merchants
description: Synthetic payments, from the batch layer. Amounts are of payments that succeeded.
schema: lambda_upi
panels:
  - title: Payments
    kind: number
    sql: SELECT sum(txn_count) FROM gold_merchant_daily
  - title: Paid
    kind: number
    prefix: ₹
    suffix: " crore"
    sql: SELECT round(sum(total_amount) / 10000000, 2) FROM gold_merchant_daily
  - title: Succeeded
    kind: number
    suffix: "%"
    sql: SELECT round(100 * sum(success_count) / sum(txn_count), 1) FROM gold_merchant_daily
  - title: Fraud candidates
    kind: number
    sql: SELECT sum(fraud_count) FROM gold_merchant_daily
  - title: The ten largest merchants
    kind: bar
    horizontal: true
    prefix: ₹
    sql: |
      SELECT receiver_upi_id AS merchant, sum(total_amount) AS paid
      FROM gold_merchant_daily GROUP BY merchant ORDER BY paid DESC LIMIT 10
  - title: Fraud candidates by day
    kind: line
    suffix: "%"
    sql: |
      SELECT txn_date, round(100 * sum(fraud_count) / sum(txn_count), 2) AS candidates
      FROM gold_merchant_daily GROUP BY txn_date ORDER BY txn_date
  - title: Merchants with the highest share of fraud candidates
    kind: table
    sql: |
      SELECT receiver_upi_id AS merchant, sum(txn_count) AS payments,
        sum(fraud_count) AS candidates, round(100 * candidates / payments, 2) AS percent
      FROM gold_merchant_daily GROUP BY merchant ORDER BY percent DESC, merchant LIMIT 10
