-- PIVOT and UNPIVOT. The answers are Spark's.

CREATE TEMPORARY VIEW pay AS SELECT id, who, CAST(amount AS DECIMAL(10,2)) amount, CAST(at AS
  TIMESTAMP) at, shop FROM VALUES (1, 'ann', 10.00, '2024-06-01 10:00:00', 1), (2, 'ann', 25.55,
  '2024-06-01 10:02:30', 2), (3, 'bob', NULL, '2024-06-01 10:05:00', 1), (4, 'bob', 7.10,
  '2024-06-02 09:00:00', NULL), (5, NULL, 25.55, '2024-06-03 23:59:59', 9), (6, 'ann', 0.01, NULL,
  2) t(id, who, amount, at, shop);

SELECT * FROM (SELECT who, shop, id FROM pay) PIVOT (count(id) c, max(id) m FOR shop IN (1, 2));
--: who | 1_c | 1_m | 2_c | 2_m
--> ann | 1 | 1 | 2 | 6
--> bob | 1 | 3 | NULL | NULL
--> NULL | NULL | NULL | NULL | NULL

SELECT * FROM (SELECT who, shop, id FROM pay) PIVOT (sum(id) FOR (who, shop) IN (('ann', 2) AS x,
  ('bob', 1) AS y));
--: x | y
--> 8 | 3

SELECT * FROM (SELECT id, shop, amount FROM pay) UNPIVOT INCLUDE NULLS (v FOR k IN (shop AS s,
  amount));
--: id | k | v
--> 1 | amount | 10.00
--> 1 | s | 1.00
--> 2 | amount | 25.55
--> 2 | s | 2.00
--> 3 | amount | NULL
--> 3 | s | 1.00
--> 4 | amount | 7.10
--> 4 | s | NULL
--> 5 | amount | 25.55
--> 5 | s | 9.00
--> 6 | amount | 0.01
--> 6 | s | 2.00
