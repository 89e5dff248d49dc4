CREATE OR REFRESH STREAMING TABLE transactions_bronze (
  CONSTRAINT has_id EXPECT (transaction_id IS NOT NULL) ON VIOLATION DROP ROW
) COMMENT 'Card transactions as they landed' AS
SELECT * FROM STREAM read_files('${landing}/transactions', format => 'json');

CREATE OR REFRESH STREAMING TABLE customer_changes
COMMENT 'The change feed of the customer database' AS
SELECT * FROM STREAM read_files('${landing}/customers', format => 'json');

CREATE OR REFRESH MATERIALIZED VIEW merchants (
  CONSTRAINT score_in_range EXPECT (risk_score BETWEEN 0 AND 1) ON VIOLATION FAIL UPDATE
) AS
SELECT merchant_id, merchant_name, category, risk_score
FROM read_files('${landing}/merchants', format => 'csv', header => true);
