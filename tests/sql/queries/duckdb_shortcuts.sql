-- Queries on which a shortcut of DuckDB's would change the answer. Those that need large tables
-- are in test_duckdb_shortcuts.py.

CREATE TABLE pay AS SELECT * FROM VALUES (1, 10, 10, 'x'), (2, NULL, 20, 'x'), (3, 30, 31, 'y'),
  (4, NULL, NULL, NULL) t(id, asked, paid, shop);

-- Equal or both NULL is NULL, not false, if only one is.
SELECT id, asked = paid OR (asked IS NULL AND paid IS NULL) FROM pay;
--> 1 | true
--> 2 | NULL
--> 3 | false
--> 4 | true

SELECT id FROM pay WHERE NOT (paid IS NULL AND asked IS NULL OR asked = paid);
--> 3

SELECT a.id, b.id FROM pay a JOIN pay b ON a.asked = b.paid OR a.asked IS NULL AND b.paid IS NULL;
--> 1 | 1
--> 2 | 4
--> 4 | 4

-- A repeated key does not stand for another window's.
SELECT id, count(*) OVER (PARTITION BY shop, shop), count(*) OVER (PARTITION BY shop, id) FROM pay;
--> 1 | 2 | 1
--> 2 | 2 | 1
--> 3 | 1 | 1
--> 4 | 1 | 1

SELECT id, first(id) OVER (ROWS BETWEEN 1 FOLLOWING AND 1 FOLLOWING) FROM range(3);
--> 0 | 1
--> 1 | 2
--> 2 | NULL

-- A window counts the same sample that it is computed over.
SELECT bool_and(counted = present) FROM (
  SELECT shop, max(n) AS counted, count(*) AS present FROM (
    SELECT shop, count(*) OVER (PARTITION BY shop) AS n
    FROM (SELECT id % 20 AS shop FROM range(10000) WHERE rand() < 0.5))
  GROUP BY shop);
--> true

-- The inequality holds for every pair of rows, but there are no pairs.
SELECT fee FROM (SELECT 1 AS fee UNION ALL SELECT 2)
  ANTI JOIN (SELECT 9 AS cap FROM pay WHERE id % 7 = 6) ON fee < cap;
--> 1
--> 2

SELECT id, EXISTS (SELECT 1 FROM pay b WHERE b.id = a.id AND b.paid <> a.asked) FROM pay a;
--> 1 | false
--> 2 | false
--> 3 | true
--> 4 | false

SELECT count(*) FROM pay LEFT JOIN (
  SELECT shop, explode(array(1, 2)) FROM (SELECT DISTINCT shop FROM pay)) USING (shop);
--> 7

SELECT (SELECT pay.id) FROM pay WHERE id = 3;
--> 3

SELECT mode(double(v)), mode(float(v), true), mode(double(v)) FILTER (WHERE v IS NULL)
  FROM VALUES ('1'), ('1'), ('NaN'), ('NaN'), ('NaN'), (NULL), (NULL), (NULL), (NULL) t(v);
--> NaN | NaN | NULL

-- A group of zeros shows as 0.0.
CREATE TEMPORARY VIEW zeros AS SELECT (id - 5) * 0D AS d, float((id - 5) * 0D) AS f FROM range(2);

SELECT string(d), string(f) FROM (
  (SELECT d, f FROM zeros GROUP BY d, f) UNION ALL (SELECT DISTINCT d, f FROM zeros)
  UNION ALL (TABLE zeros UNION TABLE zeros) UNION ALL (TABLE zeros INTERSECT TABLE zeros)
  UNION ALL (TABLE zeros EXCEPT ALL SELECT d, f FROM zeros GROUP BY d, f));
--> 0.0 | 0.0
--> 0.0 | 0.0
--> 0.0 | 0.0
--> 0.0 | 0.0
--> 0.0 | 0.0
