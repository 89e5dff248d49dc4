CREATE OR REFRESH STREAMING TABLE transactions_enriched (
  CONSTRAINT positive_amount EXPECT (amount > 0) ON VIOLATION DROP ROW,
  CONSTRAINT known_merchant EXPECT (merchant_name IS NOT NULL)
) AS
SELECT transaction_id, CAST(paid_at AS TIMESTAMP) AS paid_at, customer_id,
  CAST(amount AS DECIMAL(12, 2)) AS amount, country, merchant_name, category,
  amount > 900 AND risk_score > 0.8 AS is_suspect
FROM STREAM(transactions_bronze) LEFT JOIN merchants USING (merchant_id);

CREATE OR REFRESH MATERIALIZED VIEW transactions
COMMENT 'One row per transaction, however often it was delivered' AS
SELECT * FROM transactions_enriched
QUALIFY row_number() OVER (PARTITION BY transaction_id ORDER BY paid_at) = 1;

CREATE OR REFRESH STREAMING TABLE customers COMMENT 'Each customer as they are now';

CREATE FLOW keep_current AS AUTO CDC INTO customers FROM STREAM(customer_changes)
KEYS (customer_id) APPLY AS DELETE WHEN operation = 'DELETE' SEQUENCE BY change_number
COLUMNS customer_id, city, risk_band STORED AS SCD TYPE 1;

CREATE OR REFRESH STREAMING TABLE customer_history COMMENT 'Every version of each customer';

CREATE FLOW keep_history AS AUTO CDC INTO customer_history FROM STREAM(customer_changes)
KEYS (customer_id) APPLY AS DELETE WHEN operation = 'DELETE' SEQUENCE BY change_number
COLUMNS customer_id, city, risk_band STORED AS SCD TYPE 2;
