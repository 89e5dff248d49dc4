SELECT
  concat('M', id) AS merchant_id,
  concat('Merchant ', id) AS merchant_name,
  element_at(array('grocery', 'dining', 'travel', 'fuel', 'electronics'), 1 + pmod(hash(id), 5))
    AS category,
  pmod(hash(id, 1), 100) / 100 AS risk_score
FROM range(200)
