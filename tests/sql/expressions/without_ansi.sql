-- Casts and operators with ANSI mode off. The answers were recorded from Spark 4.1.2.

SET spark.sql.ansi.enabled = false;

SELECT v, typeof(v) FROM (SELECT CAST(x AS INT) AS v FROM VALUES ('-.5') AS t(x));
--> 0 | int

SELECT v, typeof(v) FROM (SELECT CAST(x AS INT) AS v FROM VALUES ('1e2') AS t(x));
--> NULL | int

SELECT v, typeof(v) FROM (SELECT CAST(x AS INT) AS v FROM VALUES (1e10) AS t(x));
--> 2147483647 | int

SELECT v, typeof(v) FROM (SELECT CAST(x AS SMALLINT) AS v FROM VALUES (1e10) AS t(x));
--> -1 | smallint

SELECT v, typeof(v) FROM (SELECT CAST(x AS BIGINT) AS v FROM VALUES (double('NaN')) AS t(x));
--> 0 | bigint

SELECT v, typeof(v) FROM (SELECT CAST(x AS TINYINT) AS v FROM VALUES (300) AS t(x));
--> 44 | tinyint

SELECT v, typeof(v) FROM (SELECT CAST(x AS INT) AS v FROM VALUES (4294967297.5) AS t(x));
--> 1 | int

SELECT v, typeof(v) FROM (SELECT CAST(x AS INT) AS v FROM VALUES (DATE '2024-01-01') AS t(x));
--> NULL | int

SELECT v, typeof(v) FROM (SELECT CAST(x AS INT) AS v FROM VALUES (TIMESTAMP '2100-01-01 00:00:00') AS t(x));
--> NULL | int

SELECT v, typeof(v) FROM (SELECT CAST(x AS TIMESTAMP) AS v FROM VALUES (true) AS t(x));
--> 1970-01-01 00:00:00.000001 | timestamp

SELECT v, typeof(v) FROM (SELECT hex(CAST(x AS BINARY)) AS v FROM VALUES (258S) AS t(x));
--> 0102 | string

SELECT v, typeof(v) FROM (SELECT CAST(x AS ARRAY<INT>) AS v FROM VALUES (array('1', 'x')) AS t(x));
--> [1, null] | array<int>

SELECT v, typeof(v) FROM (SELECT x * y AS v FROM VALUES (9223372036854775807L, 2) AS t(x, y));
--> -2 | bigint

SELECT v, typeof(v) FROM (SELECT -x AS v FROM VALUES (-2147483648) AS t(x));
--> -2147483648 | int

SELECT v, typeof(v) FROM (SELECT abs(x) AS v FROM VALUES (-128Y) AS t(x));
--> -128 | tinyint

SELECT v, typeof(v) FROM (SELECT x div y AS v FROM VALUES (1, 0) AS t(x, y));
--> NULL | bigint

SELECT v, typeof(v) FROM (SELECT x / y AS v FROM VALUES (1.5, 0) AS t(x, y));
--> NULL | decimal(13,12)

SELECT v, typeof(v) FROM (SELECT x + y AS v FROM VALUES (99999999999999999999999999999999999999, 1) AS t(x, y));
--> NULL | decimal(38,0)

SELECT v, typeof(v) FROM (SELECT x + y AS v FROM VALUES (1, 1.5F) AS t(x, y));
--> 2.5 | float

SELECT v, typeof(v) FROM (SELECT x + y AS v FROM VALUES ('1', '2') AS t(x, y));
--> 3.0 | double

SELECT v, typeof(v) FROM (SELECT x + y AS v FROM VALUES ('a', 1.5) AS t(x, y));
--> NULL | double

SELECT v, typeof(v) FROM (SELECT try_add(x, y) AS v FROM VALUES (2147483647, 1) AS t(x, y));
--> NULL | int

SELECT v, typeof(v) FROM (SELECT round(x, -1) AS v FROM VALUES (127Y) AS t(x));
--> -126 | tinyint

SELECT v, typeof(v) FROM (SELECT conv(x, 16, 10) AS v FROM VALUES ('1ffffffffffffffff') AS t(x));
--> 18446744073709551615 | string

SELECT v, typeof(v) FROM (SELECT x = y AS v FROM VALUES ('1.5', 1) AS t(x, y));
--> true | boolean

SELECT v, typeof(v) FROM (SELECT x = y AS v FROM VALUES ('1.50', 1.5) AS t(x, y));
--> true | boolean

SELECT v, typeof(v) FROM (SELECT x = y AS v FROM VALUES (true, 1) AS t(x, y));
--> true | boolean

SELECT v, typeof(v) FROM (SELECT x < y AS v FROM VALUES ('a', 1) AS t(x, y));
--> NULL | boolean

SELECT v, typeof(v) FROM (SELECT x IN (1, 2) AS v FROM VALUES ('01') AS t(x));
--> false | boolean

SELECT v, typeof(v) FROM (SELECT coalesce(x, y) AS v FROM VALUES (1, 'a') AS t(x, y));
--> 1 | string

SELECT v, typeof(v) FROM (SELECT coalesce(x, y, z) AS v FROM VALUES (1, DATE '2024-01-01', 'a') AS t(x, y, z));
--> 1 | string

SELECT v, typeof(v) FROM (SELECT sum(x) AS v FROM VALUES (9223372036854775807L), (1L) AS t(x));
--> -9223372036854775808 | bigint

SELECT v, typeof(v) FROM (SELECT sum(x) AS v FROM VALUES (99999999999999999999999999999999999999), (1) AS t(x));
--> NULL | decimal(38,0)

SELECT v, typeof(v) FROM (SELECT CAST(x AS STRING) AS v FROM VALUES (-0.000000015) AS t(x));
--> -1.5E-8 | string

SELECT v, typeof(v) FROM (SELECT CAST(x AS STRING) AS v FROM VALUES (0.000001) AS t(x));
--> 0.000001 | string

SELECT v, typeof(v) FROM (SELECT CAST(x AS TINYINT) AS v FROM VALUES (INTERVAL '1000' DAY) AS t(x));
--! CAST_OVERFLOW
