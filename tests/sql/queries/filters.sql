-- Conditions, and the terms that guard one that can fail. The answers are Spark's.

CREATE TEMPORARY VIEW pay AS SELECT id, who, CAST(amount AS DECIMAL(10,2)) amount, CAST(at AS
  TIMESTAMP) at, shop FROM VALUES (1, 'ann', 10.00, '2024-06-01 10:00:00', 1), (2, 'ann', 25.55,
  '2024-06-01 10:02:30', 2), (3, 'bob', NULL, '2024-06-01 10:05:00', 1), (4, 'bob', 7.10,
  '2024-06-02 09:00:00', NULL), (5, NULL, 25.55, '2024-06-03 23:59:59', 9), (6, 'ann', 0.01, NULL,
  2) t(id, who, amount, at, shop);

CREATE TEMPORARY VIEW mixed AS SELECT CASE WHEN id = 0 THEN 'a' ELSE CAST(id AS STRING) END x,
  CAST(id AS INT) y FROM range(3);

CREATE TEMPORARY VIEW edges AS SELECT * FROM VALUES (1,2),(1,3),(2,4),(4,5),(7,8) e(src,dst);

SELECT x FROM (SELECT * FROM VALUES ('1'), ('a'), ('2') t(x) WHERE x RLIKE '^[0-9]$') WHERE CAST(x
  AS INT) > 1;
--: x
--> 2

SELECT CAST(x AS INT) y FROM VALUES ('1'), ('a') t(x) WHERE x != 'a';
--: y
--> 1

SELECT CASE WHEN x != 'a' THEN CAST(x AS INT) END y FROM VALUES ('1'), ('a') t(x);
--: y
--> 1
--> NULL

SELECT id FROM pay WHERE id;
--! DATATYPE_MISMATCH

SELECT id FROM pay WHERE NULL;
--! DATATYPE_MISMATCH

SELECT y FROM mixed WHERE x <> 'a' AND CAST(x AS INT) = y;
--: y
--> 1
--> 2

SELECT y, x <> 'a' AND CAST(x AS INT) = y b FROM mixed;
--: y | b
--> 0 | false
--> 1 | true
--> 2 | true

SELECT y FROM mixed WHERE y = 9 OR (x <> 'a' AND CAST(x AS INT) = y);
--: y
--> 1
--> 2

SELECT y, dst FROM mixed, edges WHERE src = y AND x <> 'a' AND CAST(x AS INT) = y;
--: y | dst
--> 1 | 2
--> 1 | 3
--> 2 | 4

SELECT y, dst FROM mixed LEFT JOIN edges ON src = y AND x <> 'a' AND CAST(x AS INT) = y;
--: y | dst
--> 0 | NULL
--> 1 | 2
--> 1 | 3
--> 2 | 4

SELECT y, dst FROM mixed JOIN edges ON x <> 'a' AND CAST(x AS INT) = src;
--: y | dst
--> 1 | 2
--> 1 | 3
--> 2 | 4

-- A cast that several columns share is computed once, but never for a row that a CASE keeps from it.
SELECT abs(CAST(n AS INT)) a, CAST(n AS INT) + CAST(n AS INT) b,
  CASE WHEN m <> 'x' THEN CAST(m AS INT) END c, CASE WHEN m <> 'x' THEN CAST(m AS INT) + 1 END d
FROM VALUES ('-1', 'x'), ('2', '5') t(n, m) ORDER BY a;
--> 1 | -2 | NULL | NULL
--> 2 | 4 | 5 | 6
