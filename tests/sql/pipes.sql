-- The pipe syntax, and samples.
CREATE TEMPORARY VIEW pay AS SELECT * FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', 5) AS t(id, k, v);

FROM pay |> WHERE pay.v > 5 |> EXTEND v * 2 AS w |> SET v = v + 1, w = v * 10 |> DROP id |> AS u |> SELECT u.*;
--: k | v | w
--> a | 11 | 110
--> a | 21 | 210

FROM pay |> AGGREGATE sum(v) AS total, count(*) GROUP BY k |> ORDER BY total DESC |> LIMIT 1;
--: k | total | count(1)
--> a | 30 | 2

FROM pay |> WHERE v > 5 |> LEFT JOIN VALUES (1, 'x') AS u(id, n) ON pay.id = u.id |> SELECT pay.id, n
|> UNION ALL SELECT 9, 'z';
--> 1 | x
--> 2 | NULL
--> 9 | z

FROM pay |> SET nothing = 2;
--! UNRESOLVED_COLUMN
FROM pay |> FILTER v > 1;
--! PARSE_SYNTAX_ERROR

SELECT count(*) FROM pay TABLESAMPLE (2 ROWS);
--> 2
SELECT count(*) FROM pay TABLESAMPLE (100 PERCENT) REPEATABLE (3) p WHERE p.id < 3;
--> 2
SELECT count(*) BETWEEN 2000 AND 3000 FROM (FROM range(10000)) TABLESAMPLE (BUCKET 1 OUT OF 4);
--> true
SELECT * FROM pay TABLESAMPLE (101 PERCENT);
--! INVALID_FRACTION
