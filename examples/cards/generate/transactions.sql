-- One day's transactions. A few have no id, a negative amount or an unknown merchant, and one in
-- a hundred is delivered twice. hash(id, n) stands in for a random number that repeats.
SELECT
  CASE WHEN pmod(hash(id, 1), 1000) > 0
    THEN concat('T', lpad(CAST(id - IF(id % 100 = 99, 1, 0) AS STRING), 9, '0')) END AS transaction_id,
  concat('C', pmod(hash(id, 2), 5000)) AS customer_id,
  concat('M', pmod(hash(id, 3), 203)) AS merchant_id,
  (pmod(hash(id, 4), 100000) - 400) / 100 AS amount,
  element_at(array('GB', 'GB', 'GB', 'IE', 'FR', 'US'), 1 + pmod(hash(id, 5), 6)) AS country,
  timestamp_seconds(1740700800 + id * 86400 DIV 100000) AS paid_at
FROM range(${day} * 100000, (${day} + 1) * 100000)
