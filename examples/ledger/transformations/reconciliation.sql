-- Every row and cent in bronze is in each gold table, or not completed, or removed for a stated
-- reason. If not, the update fails.
CREATE OR REFRESH MATERIALIZED VIEW reconciliation (
  CONSTRAINT balances EXPECT (missing_rows = 0 AND missing_amount = 0) ON VIOLATION FAIL UPDATE
) AS
WITH bronze AS (
  SELECT count(*) AS bronze_rows,
    coalesce(sum(try_cast(amount AS DECIMAL(10, 2))), 0) AS bronze_amount
  FROM raw_transactions
),
removed AS (
  SELECT count(*) AS removed_rows,
    coalesce(sum(try_cast(amount_text AS DECIMAL(10, 2))), 0) AS removed_amount
  FROM removed_transactions
),
not_completed AS (
  SELECT count(*) AS not_completed_rows, coalesce(sum(amount), 0) AS not_completed_amount
  FROM silver_transactions WHERE status IS DISTINCT FROM 'completed'
),
gold (gold_table, gold_rows, gold_amount) AS (
  SELECT 'gold_daily_transaction_summary', sum(transaction_count), sum(total_amount)
  FROM gold_daily_transaction_summary
  UNION ALL
  SELECT 'gold_account_balance_snapshot', sum(total_transactions), sum(net_total)
  FROM gold_account_balance_snapshot
  UNION ALL
  SELECT 'gold_merchant_spending', sum(transaction_count), sum(total_spend)
  FROM gold_merchant_spending
)
SELECT *, bronze_rows - removed_rows - not_completed_rows - coalesce(gold_rows, 0) AS missing_rows,
  bronze_amount - removed_amount - not_completed_amount - coalesce(gold_amount, 0) AS missing_amount
FROM gold, bronze, removed, not_completed;
