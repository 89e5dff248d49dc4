title: Ledger spending
description: Completed synthetic transactions, net of refunds.
schema: gold
panels:
  - title: Spent
    kind: number
    width: 4
    prefix: $
    sql: SELECT sum(net_total) FROM gold_account_balance_snapshot
  - title: Transactions
    kind: number
    width: 4
    sql: SELECT sum(total_transactions) FROM gold_account_balance_snapshot
  - title: Accounts
    kind: number
    width: 4
    sql: SELECT count(*) FROM gold_account_balance_snapshot
  - title: Spending by day
    kind: line
    prefix: $
    sql: |
      SELECT transaction_date, sum(total_amount) AS spent
      FROM gold_daily_transaction_summary GROUP BY transaction_date ORDER BY transaction_date
  - title: Spending by merchant
    kind: bar
    horizontal: true
    prefix: $
    sql: |
      SELECT merchant, sum(total_spend) AS spent
      FROM gold_merchant_spending GROUP BY merchant ORDER BY spent DESC LIMIT 10
  - title: The largest accounts
    kind: table
    sql: SELECT * FROM gold_account_balance_snapshot ORDER BY net_total DESC LIMIT 10
