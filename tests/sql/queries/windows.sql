-- Where window functions may stand. The answers are Spark's.

CREATE TEMPORARY VIEW pay AS SELECT id, who, CAST(amount AS DECIMAL(10,2)) amount, CAST(at AS
  TIMESTAMP) at, shop FROM VALUES (1, 'ann', 10.00, '2024-06-01 10:00:00', 1), (2, 'ann', 25.55,
  '2024-06-01 10:02:30', 2), (3, 'bob', NULL, '2024-06-01 10:05:00', 1), (4, 'bob', 7.10,
  '2024-06-02 09:00:00', NULL), (5, NULL, 25.55, '2024-06-03 23:59:59', 9), (6, 'ann', 0.01, NULL,
  2) t(id, who, amount, at, shop);

SELECT id, row_number() OVER (ORDER BY id) r, r + 1 n FROM pay;
--: id | r | n
--> 1 | 1 | 2
--> 2 | 2 | 3
--> 3 | 3 | 4
--> 4 | 4 | 5
--> 5 | 5 | 6
--> 6 | 6 | 7

SELECT id, lag(amount) OVER w a, lead(amount, 2, 0) OVER w b FROM pay WINDOW w AS (PARTITION BY who
  ORDER BY id);
--: id | a | b
--> 3 | NULL | 0.00
--> 4 | NULL | 0.00
--> 5 | NULL | 0.00
--> 1 | NULL | 0.01
--> 2 | 10.00 | 0.00
--> 6 | 25.55 | 0.00

SELECT id, sum(amount) OVER (ORDER BY shop) s, count(*) OVER () c FROM pay;
--: id | s | c
--> 4 | 7.10 | 6
--> 1 | 17.10 | 6
--> 3 | 17.10 | 6
--> 2 | 42.66 | 6
--> 6 | 42.66 | 6
--> 5 | 68.21 | 6

SELECT id FROM pay ORDER BY row_number() OVER (ORDER BY id DESC) LIMIT 1;
--! UNSUPPORTED_EXPR_FOR_OPERATOR

SELECT id, sum(id) OVER nope s FROM pay;
--! MISSING_WINDOW_SPECIFICATION
