-- Every row, typed and tidied. `removed_because` is NULL in those that belong in silver.
CREATE TEMPORARY VIEW checked AS
WITH typed AS (
  SELECT transaction_id, account_id,
    date(try_to_timestamp(trim(transaction_date), 'yyyy-MM-dd')) AS transaction_date,
    -- A plain cast would round 1.005 without a word.
    if(trim(amount) RLIKE r'^[-+]?\d+(\.\d{1,2}0*)?$', try_cast(amount AS DECIMAL(10, 2)), NULL)
      AS amount,
    currency, lower(trim(category)) AS category, merchant, lower(trim(status)) AS status,
    description, _ingested_at AS ingested_at, amount AS amount_text, _source_file, _file_time
  FROM raw_transactions
),
judged AS (
  SELECT *, CASE
    WHEN transaction_id IS NULL THEN 'no id'
    WHEN amount_text IS NULL THEN 'no amount'
    WHEN amount IS NULL THEN 'unreadable amount'
    WHEN transaction_date IS NULL THEN 'unreadable date'
    WHEN currency IS DISTINCT FROM 'USD' THEN 'not in USD' END AS fault
  FROM typed
)
SELECT * EXCEPT (fault, _file_time),
  coalesce(fault, if(row_number() OVER latest_first > 1, 'repeated or replaced', NULL))
    AS removed_because
FROM judged
WINDOW latest_first AS (
  PARTITION BY transaction_id, fault ORDER BY ingested_at DESC, _file_time DESC, _source_file DESC
);

CREATE OR REFRESH MATERIALIZED VIEW silver_transactions (
  CONSTRAINT has_account EXPECT (account_id IS NOT NULL),
  CONSTRAINT known_status EXPECT (status IN ('completed', 'pending', 'failed'))
) COMMENT 'The latest valid row of each transaction' AS
SELECT * EXCEPT (amount_text, _source_file, removed_because)
FROM checked WHERE removed_because IS NULL;

CREATE OR REFRESH MATERIALIZED VIEW removed_transactions
COMMENT 'The rows of bronze that are not in silver, and why' AS
SELECT * FROM checked WHERE removed_because IS NOT NULL;
