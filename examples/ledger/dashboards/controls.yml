title: Ledger controls
description: Whether gold agrees with bronze, what was removed, and what may have been paid twice.
schema: gold
panels:
  - title: Reconciliation
    kind: table
    sql: |
      SELECT gold_table, bronze_amount, removed_amount, not_completed_amount, gold_amount,
        missing_amount, missing_rows
      FROM reconciliation ORDER BY gold_table
  - title: Rows removed
    kind: bar
    width: 8
    sql: |
      SELECT removed_because, count(*) AS removed
      FROM silver.removed_transactions GROUP BY removed_because ORDER BY removed DESC
  - title: Possibly paid twice
    kind: number
    width: 4
    prefix: $
    sql: SELECT coalesce(sum(amount), 0) FROM look_alike_payments WHERE transaction_id <> group_id
  - title: Look-alike payments
    kind: table
    sql: SELECT * FROM look_alike_payments ORDER BY amount DESC, group_id, transaction_id LIMIT 50
