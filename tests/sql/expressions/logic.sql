-- Comparisons, logic and conditionals. The answers were recorded from Spark 4.1.2.

SELECT v, typeof(v) FROM (SELECT x = y AS v FROM VALUES (double('NaN'), double('NaN')) AS t(x, y));
--> true | boolean

SELECT v, typeof(v) FROM (SELECT x = y AS v FROM VALUES (0.0D, -0.0D) AS t(x, y));
--> true | boolean

SELECT v, typeof(v) FROM (SELECT x = y AS v FROM VALUES (0.1F, 0.1) AS t(x, y));
--> false | boolean

SELECT v, typeof(v) FROM (SELECT x = y AS v FROM VALUES (16777217, 16777216F) AS t(x, y));
--> false | boolean

SELECT v, typeof(v) FROM (SELECT x = y AS v FROM VALUES ('1.0', 1) AS t(x, y));
--! CAST_INVALID_INPUT

SELECT v, typeof(v) FROM (SELECT x = y AS v FROM VALUES ('true', true) AS t(x, y));
--> true | boolean

SELECT v, typeof(v) FROM (SELECT x < y AS v FROM VALUES ('é', 'z') AS t(x, y));
--> false | boolean

SELECT v, typeof(v) FROM (SELECT x < y AS v FROM VALUES (false, true) AS t(x, y));
--> true | boolean

SELECT v, typeof(v) FROM (SELECT x > y AS v FROM VALUES ('2024-01-01 10:00:00', DATE '2024-01-01') AS t(x, y));
--> false | boolean

SELECT v, typeof(v) FROM (SELECT x = y AS v FROM VALUES (DATE '2024-01-01', 1) AS t(x, y));
--! DATATYPE_MISMATCH

SELECT v, typeof(v) FROM (SELECT x < y AS v FROM VALUES (array(1, NULL), array(1, 2)) AS t(x, y));
--> true | boolean

SELECT v, typeof(v) FROM (SELECT x < y AS v FROM VALUES (array(1), array(1, NULL)) AS t(x, y));
--> true | boolean

SELECT v, typeof(v) FROM (SELECT x < y AS v FROM VALUES (array('a', 'b'), array('ab')) AS t(x, y));
--> true | boolean

SELECT v, typeof(v) FROM (SELECT x < y AS v FROM VALUES (array(-1.5D), array(double('NaN'))) AS t(x, y));
--> true | boolean

SELECT v, typeof(v) FROM (SELECT x = y AS v FROM VALUES (array(1, NULL), array(1L, NULL)) AS t(x, y));
--> true | boolean

SELECT v, typeof(v) FROM (SELECT x <=> y AS v FROM VALUES (array(1, NULL), NULL) AS t(x, y));
--> false | boolean

SELECT v, typeof(v) FROM (SELECT x >= y AS v FROM VALUES (named_struct('a', 1, 'b', NULL), named_struct('a', 1, 'b', -1)) AS t(x, y));
--> false | boolean

SELECT v, typeof(v) FROM (SELECT x = y AS v FROM VALUES (named_struct('a', 1), named_struct('b', 1)) AS t(x, y));
--> true | boolean

SELECT v, typeof(v) FROM (SELECT x = y AS v FROM VALUES (map(1, 2), map(1, 2)) AS t(x, y));
--! DATATYPE_MISMATCH

SELECT v, typeof(v) FROM (SELECT x IN (1.5, 2) AS v FROM VALUES (2) AS t(x));
--> true | boolean

SELECT v, typeof(v) FROM (SELECT x IN ('2024-01-01') AS v FROM VALUES (DATE '2024-01-01') AS t(x));
--> true | boolean

SELECT v, typeof(v) FROM (SELECT x IN (1, true) AS v FROM VALUES (1) AS t(x));
--! DATATYPE_MISMATCH

SELECT v, typeof(v) FROM (SELECT (x, y) IN ((1, 'a'), (2, 'b')) AS v FROM VALUES (2, 'b') AS t(x, y));
--> true | boolean

SELECT v, typeof(v) FROM (SELECT x BETWEEN '1' AND 2.5 AS v FROM VALUES (2) AS t(x));
--> true | boolean

SELECT v, typeof(v) FROM (SELECT rand() BETWEEN 0 AND 1 AS v);
--> true | boolean

SELECT v, typeof(v) FROM (SELECT x AND y AS v FROM VALUES (1, true) AS t(x, y));
--! DATATYPE_MISMATCH

SELECT v, typeof(v) FROM (SELECT x AND y AS v FROM VALUES ('true', true) AS t(x, y));
--> true | boolean

SELECT v, typeof(v) FROM (SELECT NOT x AS v FROM VALUES (NULL) AS t(x));
--> NULL | boolean

SELECT v, typeof(v) FROM (SELECT x <> 0 AND 1 / x > 1 AS v FROM VALUES (0) AS t(x));
--> false | boolean

SELECT v, typeof(v) FROM (SELECT x = 0 OR 1 / x > 1 AS v FROM VALUES (0) AS t(x));
--> true | boolean

SELECT v, typeof(v) FROM (SELECT if(x = 0, 0, 1 / x) AS v FROM VALUES (0) AS t(x));
--> 0.0 | double

SELECT v, typeof(v) FROM (SELECT CASE WHEN x > 0 THEN CAST('a' AS INT) ELSE 1 END AS v FROM VALUES (0) AS t(x));
--> 1 | int

SELECT v, typeof(v) FROM (SELECT CASE WHEN x THEN 1 END AS v FROM VALUES (1) AS t(x));
--! DATATYPE_MISMATCH

SELECT v, typeof(v) FROM (SELECT CASE WHEN x = 1 THEN 'a' WHEN x = 2 THEN NULL ELSE 'c' END AS v FROM VALUES (2) AS t(x));
--> NULL | string

SELECT v, typeof(v) FROM (SELECT coalesce(x, raise_error('no')) AS v FROM VALUES (DATE '2024-01-01') AS t(x));
--> 2024-01-01 | date

SELECT v, typeof(v) FROM (SELECT coalesce(x, raise_error('no')) AS v FROM VALUES (CAST(NULL AS DATE)) AS t(x));
--! USER_RAISED_EXCEPTION

SELECT v, typeof(v) FROM (SELECT assert_true(x > 0) AS v FROM VALUES (1) AS t(x));
--> NULL | void

SELECT v, typeof(v) FROM (SELECT assert_true(x > 0) AS v FROM VALUES (0) AS t(x));
--! USER_RAISED_EXCEPTION

SELECT v, typeof(v) FROM (SELECT nullif(x, y) AS v FROM VALUES (1, 1.0) AS t(x, y));
--> NULL | int

SELECT v, typeof(v) FROM (SELECT nullif(x, y) AS v FROM VALUES (1, 2.5) AS t(x, y));
--> 1 | int

SELECT v, typeof(v) FROM (SELECT nvl2(x, 1, 2.5) AS v FROM VALUES (NULL) AS t(x));
--> 2.5 | decimal(11,1)

SELECT v, typeof(v) FROM (SELECT zeroifnull(x) AS v FROM VALUES (CAST(NULL AS DECIMAL(5,2))) AS t(x));
--> 0.00 | decimal(12,2)

SELECT v, typeof(v) FROM (SELECT nanvl(x, y) AS v FROM VALUES (float('NaN'), 1F) AS t(x, y));
--> 1.0 | float

SELECT v, typeof(v) FROM (SELECT nanvl(x, y) AS v FROM VALUES (1, NULL) AS t(x, y));
--> 1.0 | double

SELECT v, typeof(v) FROM (SELECT greatest(x, y) AS v FROM VALUES (double('NaN'), 1) AS t(x, y));
--> NaN | double

SELECT v, typeof(v) FROM (SELECT greatest(x, y) AS v FROM VALUES ('b', 'ab') AS t(x, y));
--> b | string

SELECT v, typeof(v) FROM (SELECT greatest(x, y) AS v FROM VALUES (1, '2') AS t(x, y));
--! DATATYPE_MISMATCH

SELECT v, typeof(v) FROM (SELECT least(x, y, NULL) AS v FROM VALUES (array(1, 2), array(1, NULL)) AS t(x, y));
--> [1, null] | array<int>

SELECT v, typeof(v) FROM (SELECT greatest(x, y) AS v FROM VALUES (true, false) AS t(x, y));
--> true | boolean

SELECT v, typeof(v) FROM (SELECT least(x, y) AS v FROM VALUES (NULL, NULL) AS t(x, y));
--> NULL | void

SELECT v, typeof(v) FROM (SELECT equal_null(x, y) AS v FROM VALUES (NULL, NULL) AS t(x, y));
--> true | boolean

SELECT v, typeof(v) FROM (SELECT x <> 0 AND 1 / x > 0 AND y <> 0 AND 1 / y > 0 AS v FROM VALUES (1, 0) AS t(x, y));
--> false | boolean

SELECT v, typeof(v) FROM (SELECT x <> 0 AND 1 / x > 0 AND y <> 0 AND 1 / y > 0 AS v FROM VALUES (1, CAST(NULL AS INT)) AS t(x, y));
--> NULL | boolean

SELECT v, typeof(v) FROM (SELECT x = 0 OR 1 / x < 0 OR y = 0 OR 1 / y > 0 AS v FROM VALUES (1, 2) AS t(x, y));
--> true | boolean

-- nullif draws a random value once.
SELECT max(v), count(v) < 1000 FROM (SELECT nullif(int(rand() * 2), 1) AS v FROM range(1000));
--> 0 | true

SELECT nullif(x + 1, y) FROM VALUES (1, 2), (1, NULL), (NULL, 2), (2, 2) AS t(x, y);
--> NULL
--> 2
--> NULL
--> 3
