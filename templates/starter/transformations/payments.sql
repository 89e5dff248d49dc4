-- Bronze: every landed file is loaded exactly once. Add a file to landing/payments and run again.
CREATE OR REFRESH STREAMING TABLE payments_raw AS
SELECT * FROM STREAM read_files('${landing}/payments', format => 'json');

CREATE OR REFRESH MATERIALIZED VIEW merchants AS
SELECT merchant_id, name, category FROM read_files('${landing}/merchants', format => 'csv', header => true);

-- Silver: typed and checked. Dropped rows are kept: SELECT * FROM rejected_rows('{{name}}.payments')
CREATE OR REFRESH STREAMING TABLE payments (
  CONSTRAINT positive_amount EXPECT (amount > 0) ON VIOLATION DROP ROW,
  CONSTRAINT known_merchant EXPECT (merchant IS NOT NULL)
) AS
SELECT payment_id, CAST(paid_at AS TIMESTAMP) AS paid_at, CAST(amount AS DECIMAL(12, 2)) AS amount,
  name AS merchant, category
FROM STREAM(payments_raw) LEFT JOIN merchants USING (merchant_id);

-- Gold: always equal to its query over the whole of its input.
CREATE OR REFRESH MATERIALIZED VIEW daily_totals AS
SELECT CAST(paid_at AS DATE) AS day, category, count(*) AS payments, sum(amount) AS total
FROM payments
GROUP BY ALL;
