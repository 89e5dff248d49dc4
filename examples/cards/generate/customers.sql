-- One day's changes: the first day adds 5,000 customers, and later days move or remove some.
SELECT
  concat('C', IF(${day} = 1, id, pmod(hash(id, ${day}), 5000))) AS customer_id,
  element_at(array('Glasgow', 'Leeds', 'Cork', 'Lyon'), 1 + pmod(hash(id, ${day}, 1), 4)) AS city,
  element_at(array('low', 'low', 'medium', 'high'), 1 + pmod(hash(id, ${day}, 2), 4)) AS risk_band,
  CASE WHEN ${day} = 1 THEN 'INSERT' WHEN id % 10 = 0 THEN 'DELETE' ELSE 'UPDATE' END AS operation,
  ${day} * 10000 + id AS change_number
FROM range(IF(${day} = 1, 5000, 800))
