-- WITH, also recursive. The answers are Spark's.

CREATE TEMPORARY VIEW pay AS SELECT id, who, CAST(amount AS DECIMAL(10,2)) amount, CAST(at AS
  TIMESTAMP) at, shop FROM VALUES (1, 'ann', 10.00, '2024-06-01 10:00:00', 1), (2, 'ann', 25.55,
  '2024-06-01 10:02:30', 2), (3, 'bob', NULL, '2024-06-01 10:05:00', 1), (4, 'bob', 7.10,
  '2024-06-02 09:00:00', NULL), (5, NULL, 25.55, '2024-06-03 23:59:59', 9), (6, 'ann', 0.01, NULL,
  2) t(id, who, amount, at, shop);

CREATE TEMPORARY VIEW edges AS SELECT * FROM VALUES (1,2),(1,3),(2,4),(4,5),(7,8) e(src,dst);

WITH a AS (SELECT id FROM pay) SELECT x.id FROM a x JOIN a y ON x.id = y.id + 1;
--: id
--> 2
--> 3
--> 4
--> 5
--> 6

WITH pay AS (SELECT id + 1 id FROM pay) SELECT max(id) m FROM pay;
--: m
--> 7

WITH a AS (SELECT 1 x) SELECT * FROM (WITH a AS (SELECT x + 1 x FROM a) SELECT * FROM a), a;
--: x | x
--> 2 | 1

WITH r AS (SELECT id, rand() x FROM pay) SELECT count(*) n FROM r a JOIN r b ON a.x = b.x;
--: n
--> 6

WITH a AS (SELECT 1 x), a AS (SELECT 2 x) SELECT * FROM a;
--! DUPLICATED_CTE_NAMES

WITH a AS (SELECT 2 x) SELECT id FROM pay WHERE id IN (SELECT x FROM a);
--: id
--> 2

WITH RECURSIVE r(n, s) AS (SELECT 1, 'a' UNION ALL SELECT n + 1, s || 'b' FROM r WHERE n < 3)
  SELECT * FROM r;
--: n | s
--> 1 | a
--> 2 | ab
--> 3 | abb

WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SELECT count(*) c FROM r;
--! RECURSION_LEVEL_LIMIT_EXCEEDED

WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 100) SELECT count(*) c,
  max(n) m FROM r;
--: c | m
--> 100 | 100

WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 101) SELECT count(*) c
  FROM r;
--! RECURSION_LEVEL_LIMIT_EXCEEDED

WITH RECURSIVE r(n) MAX RECURSION LEVEL 3 AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 4)
  SELECT n FROM r;
--! RECURSION_LEVEL_LIMIT_EXCEEDED

WITH RECURSIVE r(n) MAX RECURSION LEVEL 4 AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 4)
  SELECT n FROM r;
--: n
--> 1
--> 2
--> 3
--> 4

WITH RECURSIVE walk AS (SELECT 1 node, array(1) path UNION ALL SELECT dst, concat(path, array(dst))
  FROM edges JOIN walk ON src = node) SELECT * FROM walk;
--: node | path
--> 1 | [1]
--> 2 | [1, 2]
--> 3 | [1, 3]
--> 4 | [1, 2, 4]
--> 5 | [1, 2, 4, 5]

WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT n + 1 FROM r WHERE n < 3) SELECT n FROM r;
--! UNION_NOT_SUPPORTED_IN_RECURSIVE_CTE

WITH RECURSIVE r(n) AS (SELECT n FROM r) SELECT n FROM r;
--! INVALID_RECURSIVE_CTE

WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1L FROM r WHERE n < 3) SELECT n FROM r;
--! CANNOT_MERGE_INCOMPATIBLE_DATA_TYPE

WITH RECURSIVE r(n) AS (SELECT 1L UNION ALL SELECT CAST(n + 1 AS INT) FROM r WHERE n < 3) SELECT n
  FROM r;
--: n
--> 1
--> 2
--> 3

WITH RECURSIVE r(n) AS (SELECT 1.50 UNION ALL SELECT n + 1 FROM r WHERE n < 3) SELECT n FROM r;
--! CANNOT_MERGE_INCOMPATIBLE_DATA_TYPE

WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1.5 FROM r WHERE n < 3) SELECT n FROM r;
--! CANNOT_MERGE_INCOMPATIBLE_DATA_TYPE

WITH RECURSIVE r(n, p) AS (SELECT 1, NULL UNION ALL SELECT n + 1, n FROM r WHERE n < 3) SELECT *
  FROM r;
--! CANNOT_MERGE_INCOMPATIBLE_DATA_TYPE

WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT max(n) + 1 FROM r) SELECT n FROM r;
--! INVALID_RECURSIVE_REFERENCE

WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT dst FROM edges LEFT JOIN r ON n = src WHERE n =
  1) SELECT n FROM r;
--! INVALID_RECURSIVE_REFERENCE

WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT dst FROM edges WHERE src IN (SELECT n FROM r))
  SELECT n FROM r;
--: n
--> 1
--> 2
--> 3
--> 4
--> 5

WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT a.n + b.n FROM r a, r b WHERE a.n < 4) SELECT n
  FROM r;
--: n
--> 1
--> 2
--> 4

WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT 7 UNION ALL SELECT dst FROM r JOIN edges ON n =
  src), s AS (SELECT a.n FROM r a JOIN r b ON a.n = b.n + 1) SELECT * FROM s;
--: n
--> 2
--> 3
--> 4
--> 5
--> 8

WITH RECURSIVE r(n) AS (WITH one AS (SELECT 1 u) SELECT u FROM one UNION ALL SELECT n + u FROM r,
  one WHERE n < 3) SELECT (SELECT sum(n) FROM r) s;
--: s
--> 6

WITH RECURSIVE plain AS (SELECT 1 n UNION SELECT 2) SELECT n FROM plain;
--: n
--> 1
--> 2

SET spark.sql.cteRecursionRowLimit = 1000;

WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r, range(2)) SELECT count(*) FROM r;
--! RECURSION_ROW_LIMIT_EXCEEDED

SET spark.sql.cteRecursionLevelLimit = -1;

WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 150) SELECT max(n) FROM r;
--> 150
