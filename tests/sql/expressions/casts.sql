-- Casts and the types in which two values meet. The answers were recorded from Spark 4.1.2.

SELECT v, typeof(v) FROM (SELECT CAST(x AS INT) AS v FROM VALUES (' +12 ') AS t(x));
--> 12 | int

SELECT v, typeof(v) FROM (SELECT CAST(x AS INT) AS v FROM VALUES ('2147483648') AS t(x));
--! CAST_INVALID_INPUT

SELECT v, typeof(v) FROM (SELECT CAST(x AS BIGINT) AS v FROM VALUES ('-9223372036854775808') AS t(x));
--> -9223372036854775808 | bigint

SELECT v, typeof(v) FROM (SELECT CAST(x AS BIGINT) AS v FROM VALUES ('9223372036854775808') AS t(x));
--! CAST_INVALID_INPUT

SELECT v, typeof(v) FROM (SELECT CAST(x AS INT) AS v FROM VALUES ('') AS t(x));
--! CAST_INVALID_INPUT

SELECT v, typeof(v) FROM (SELECT CAST(x AS INT) AS v FROM VALUES (2.7D) AS t(x));
--> 2 | int

SELECT v, typeof(v) FROM (SELECT CAST(x AS INT) AS v FROM VALUES (-2.7) AS t(x));
--> -2 | int

SELECT v, typeof(v) FROM (SELECT CAST(x AS INT) AS v FROM VALUES (1e10) AS t(x));
--! CAST_OVERFLOW

SELECT v, typeof(v) FROM (SELECT CAST(x AS INT) AS v FROM VALUES (double('NaN')) AS t(x));
--! CAST_OVERFLOW

SELECT v, typeof(v) FROM (SELECT CAST(x AS TINYINT) AS v FROM VALUES (300) AS t(x));
--! CAST_OVERFLOW

SELECT v, typeof(v) FROM (SELECT CAST(x AS BOOLEAN) AS v FROM VALUES (0.1) AS t(x));
--> true | boolean

SELECT v, typeof(v) FROM (SELECT CAST(x AS BOOLEAN) AS v FROM VALUES (' No ') AS t(x));
--> false | boolean

SELECT v, typeof(v) FROM (SELECT CAST(x AS DOUBLE) AS v FROM VALUES ('.5') AS t(x));
--> 0.5 | double

SELECT v, typeof(v) FROM (SELECT CAST(x AS DOUBLE) AS v FROM VALUES ('5.') AS t(x));
--> 5.0 | double

SELECT v, typeof(v) FROM (SELECT CAST(x AS DOUBLE) AS v FROM VALUES ('-inf') AS t(x));
--> -Infinity | double

SELECT v, typeof(v) FROM (SELECT CAST(x AS DOUBLE) AS v FROM VALUES ('1e400') AS t(x));
--> Infinity | double

SELECT v, typeof(v) FROM (SELECT CAST(x AS DOUBLE) AS v FROM VALUES ('1e') AS t(x));
--! CAST_INVALID_INPUT

SELECT v, typeof(v) FROM (SELECT CAST(x AS DOUBLE) AS v FROM VALUES (9007199254740993.5) AS t(x));
--> 9.007199254740994E15 | double

SELECT v, typeof(v) FROM (SELECT CAST(x AS DOUBLE) AS v FROM VALUES (0.1F) AS t(x));
--> 0.10000000149011612 | double

SELECT v, typeof(v) FROM (SELECT CAST(x AS FLOAT) AS v FROM VALUES (1e300) AS t(x));
--> Infinity | float

SELECT v, typeof(v) FROM (SELECT CAST(x AS FLOAT) AS v FROM VALUES ('16777217') AS t(x));
--> 1.6777216E7 | float

SELECT v, typeof(v) FROM (SELECT CAST(x AS STRING) AS v FROM VALUES (1e7) AS t(x));
--> 1.0E7 | string

SELECT v, typeof(v) FROM (SELECT CAST(x AS STRING) AS v FROM VALUES (9999999.999D) AS t(x));
--> 9999999.999 | string

SELECT v, typeof(v) FROM (SELECT CAST(x AS STRING) AS v FROM VALUES (0.001D) AS t(x));
--> 0.001 | string

SELECT v, typeof(v) FROM (SELECT CAST(x AS STRING) AS v FROM VALUES (-0.0D) AS t(x));
--> -0.0 | string

SELECT v, typeof(v) FROM (SELECT CAST(x AS STRING) AS v FROM VALUES (4.9e-324) AS t(x));
--> 4.9E-324 | string

SELECT v, typeof(v) FROM (SELECT CAST(x AS STRING) AS v FROM VALUES (1.7976931348623157e308) AS t(x));
--> 1.7976931348623157E308 | string

SELECT v, typeof(v) FROM (SELECT CAST(x AS STRING) AS v FROM VALUES (3.4028234e38F) AS t(x));
--> 3.4028235E38 | string

SELECT v, typeof(v) FROM (SELECT CAST(x AS STRING) AS v FROM VALUES (0.00000001) AS t(x));
--> 0.00000001 | string

SELECT v, typeof(v) FROM (SELECT CAST(x AS STRING) AS v FROM VALUES (CAST(0 AS DECIMAL(20,10))) AS t(x));
--> 0.0000000000 | string

SELECT v, typeof(v) FROM (SELECT CAST(x AS DECIMAL(10,2)) AS v FROM VALUES (1.005D) AS t(x));
--> 1.01 | decimal(10,2)

SELECT v, typeof(v) FROM (SELECT CAST(x AS DECIMAL(10,2)) AS v FROM VALUES (-0.285D) AS t(x));
--> -0.29 | decimal(10,2)

SELECT v, typeof(v) FROM (SELECT CAST(x AS DECIMAL(10,2)) AS v FROM VALUES (99999999.995D) AS t(x));
--! NUMERIC_VALUE_OUT_OF_RANGE

SELECT v, typeof(v) FROM (SELECT CAST(x AS DECIMAL(10,2)) AS v FROM VALUES (double('NaN')) AS t(x));
--> NULL | decimal(10,2)

SELECT v, typeof(v) FROM (SELECT CAST(x AS DECIMAL(38,20)) AS v FROM VALUES (0.1F) AS t(x));
--> 0.10000000149011612000 | decimal(38,20)

SELECT v, typeof(v) FROM (SELECT CAST(x AS DECIMAL(38,0)) AS v FROM VALUES (1e37) AS t(x));
--> 10000000000000000000000000000000000000 | decimal(38,0)

SELECT v, typeof(v) FROM (SELECT CAST(x AS DECIMAL(4,2)) AS v FROM VALUES ('99.995') AS t(x));
--! NUMERIC_VALUE_OUT_OF_RANGE

SELECT v, typeof(v) FROM (SELECT CAST(x AS DECIMAL(4,2)) AS v FROM VALUES ('0.005e2') AS t(x));
--> 0.50 | decimal(4,2)

SELECT v, typeof(v) FROM (SELECT CAST(x AS DECIMAL(4,2)) AS v FROM VALUES ('5e-3') AS t(x));
--> 0.01 | decimal(4,2)

SELECT v, typeof(v) FROM (SELECT CAST(x AS DECIMAL(4,2)) AS v FROM VALUES ('5e-400') AS t(x));
--> 0.00 | decimal(4,2)

SELECT v, typeof(v) FROM (SELECT CAST(x AS DECIMAL(4,2)) AS v FROM VALUES ('1,5') AS t(x));
--! CAST_INVALID_INPUT

SELECT v, typeof(v) FROM (SELECT CAST(x AS DECIMAL(38,38)) AS v FROM VALUES ('0.999999999999999999999999999999999999994') AS t(x));
--> 0.99999999999999999999999999999999999999 | decimal(38,38)

SELECT v, typeof(v) FROM (SELECT CAST(x AS DECIMAL(3,1)) AS v FROM VALUES (100) AS t(x));
--! NUMERIC_VALUE_OUT_OF_RANGE

SELECT v, typeof(v) FROM (SELECT CAST(x AS DECIMAL(3,1)) AS v FROM VALUES (true) AS t(x));
--> 1.0 | decimal(3,1)

SELECT v, typeof(v) FROM (SELECT CAST(x AS DECIMAL(20,3)) AS v FROM VALUES (TIMESTAMP '2024-06-01 10:20:30.1235') AS t(x));
--> 1717237230.124 | decimal(20,3)

SELECT v, typeof(v) FROM (SELECT CAST(x AS TIMESTAMP) AS v FROM VALUES (1.5) AS t(x));
--> 1970-01-01 00:00:01.5 | timestamp

SELECT v, typeof(v) FROM (SELECT CAST(x AS TIMESTAMP) AS v FROM VALUES (-1.5D) AS t(x));
--> 1969-12-31 23:59:58.5 | timestamp

SELECT v, typeof(v) FROM (SELECT CAST(x AS TIMESTAMP) AS v FROM VALUES (DATE '2024-02-29') AS t(x));
--> 2024-02-29 00:00:00 | timestamp

SELECT v, typeof(v) FROM (SELECT CAST(x AS TIMESTAMP) AS v FROM VALUES ('now') AS t(x));
--! CAST_INVALID_INPUT

SELECT v, typeof(v) FROM (SELECT CAST('epoch' AS TIMESTAMP) AS v);
--> 1970-01-01 00:00:00 | timestamp

SELECT v, typeof(v) FROM (SELECT CAST('today' AS DATE) = current_date() AS v);
--> true | boolean

SELECT v, typeof(v) FROM (SELECT CAST(x AS DATE) AS v FROM VALUES (TIMESTAMP '1969-12-31 23:59:59') AS t(x));
--> 1969-12-31 | date

SELECT v, typeof(v) FROM (SELECT CAST(x AS BIGINT) AS v FROM VALUES (TIMESTAMP '1969-12-31 23:59:59.5') AS t(x));
--> -1 | bigint

SELECT v, typeof(v) FROM (SELECT CAST(x AS INT) AS v FROM VALUES (TIMESTAMP '2100-01-01 00:00:00') AS t(x));
--! CAST_OVERFLOW

SELECT v, typeof(v) FROM (SELECT CAST(x AS INTERVAL MINUTE) AS v FROM VALUES (90) AS t(x));
--> INTERVAL '90' MINUTE | interval minute

SELECT v, typeof(v) FROM (SELECT CAST(x AS INTERVAL SECOND) AS v FROM VALUES (1.25) AS t(x));
--> INTERVAL '01.25' SECOND | interval second

SELECT v, typeof(v) FROM (SELECT CAST(x AS INT) AS v FROM VALUES (INTERVAL '1-2' YEAR TO MONTH) AS t(x));
--> 14 | int

SELECT v, typeof(v) FROM (SELECT CAST(x AS DECIMAL(10,1)) AS v FROM VALUES (INTERVAL '1:02.35' MINUTE TO SECOND) AS t(x));
--> 62.4 | decimal(10,1)

SELECT v, typeof(v) FROM (SELECT CAST(x AS INTERVAL HOUR) AS v FROM VALUES (INTERVAL '1 02:30' DAY TO MINUTE) AS t(x));
--> INTERVAL '26' HOUR | interval hour

SELECT v, typeof(v) FROM (SELECT CAST(x AS INTERVAL DAY TO SECOND) AS v FROM VALUES ('1 02:03:04') AS t(x));
--> INTERVAL '1 02:03:04' DAY TO SECOND | interval day to second

SELECT v, typeof(v) FROM (SELECT CAST(x AS STRING) AS v FROM VALUES (map('a', array(1.5D, NULL), 'b', NULL)) AS t(x));
--> {a -> [1.5, null], b -> null} | string

SELECT v, typeof(v) FROM (SELECT CAST(x AS STRING) AS v FROM VALUES (named_struct('a', NULL, 'b', DATE '2024-01-01')) AS t(x));
--> {null, 2024-01-01} | string

SELECT v, typeof(v) FROM (SELECT CAST(x AS ARRAY<INT>) AS v FROM VALUES (array('1', 'x')) AS t(x));
--! CAST_INVALID_INPUT

SELECT v, typeof(v) FROM (SELECT try_cast(x AS ARRAY<INT>) AS v FROM VALUES (array('1', 'x')) AS t(x));
--> [1, null] | array<int>

SELECT v, typeof(v) FROM (SELECT CAST(x AS MAP<STRING,DECIMAL(3,1)>) AS v FROM VALUES (map(1, 2.25D)) AS t(x));
--> {1 -> 2.3} | map<string,decimal(3,1)>

SELECT v, typeof(v) FROM (SELECT CAST(x AS ARRAY<STRUCT<n: BIGINT, d: DATE>>) AS v FROM VALUES (array(named_struct('a', 1, 'b', NULL), NULL)) AS t(x));
--> [{1, null}, null] | array<struct<n:bigint,d:date>>

SELECT v, typeof(v) FROM (SELECT CAST(x AS ARRAY<DATE>) AS v FROM VALUES (array()) AS t(x));
--> [] | array<date>

SELECT v, typeof(v) FROM (SELECT CAST(x AS ARRAY<INT>) AS v FROM VALUES ('[1]') AS t(x));
--! DATATYPE_MISMATCH

SELECT v, typeof(v) FROM (SELECT hex(CAST(x AS BINARY)) AS v FROM VALUES ('é') AS t(x));
--> C3A9 | string

SELECT v, typeof(v) FROM (SELECT CAST(x AS BINARY) AS v FROM VALUES (1) AS t(x));
--! DATATYPE_MISMATCH

SELECT v, typeof(v) FROM (SELECT CAST(x AS DATE) AS v FROM VALUES (1) AS t(x));
--! DATATYPE_MISMATCH

SELECT v, typeof(v) FROM (SELECT decimal(x) AS v FROM VALUES (2.5D) AS t(x));
--> 3 | decimal(10,0)

SELECT v, typeof(v) FROM (SELECT coalesce(x, y) AS v FROM VALUES (1, '2') AS t(x, y));
--> 1 | bigint

SELECT v, typeof(v) FROM (SELECT coalesce(x, y) AS v FROM VALUES (1.5, '2') AS t(x, y));
--> 1.5 | double

SELECT v, typeof(v) FROM (SELECT coalesce(x, y) AS v FROM VALUES (1, 1.5F) AS t(x, y));
--> 1.0 | double

SELECT v, typeof(v) FROM (SELECT coalesce(x, y) AS v FROM VALUES (DATE '2024-01-01', TIMESTAMP_NTZ '2024-01-01 01:00:00') AS t(x, y));
--> 2024-01-01 00:00:00 | timestamp_ntz

SELECT v, typeof(v) FROM (SELECT coalesce(x, y) AS v FROM VALUES (CAST(1 AS DECIMAL(38,0)), CAST(1 AS DECIMAL(38,30))) AS t(x, y));
--> 1 | decimal(38,0)

SELECT v, typeof(v) FROM (SELECT coalesce(x, y) AS v FROM VALUES (array(1), array(2.5)) AS t(x, y));
--> [1.0] | array<decimal(11,1)>

SELECT v, typeof(v) FROM (SELECT coalesce(x, y) AS v FROM VALUES (1, true) AS t(x, y));
--! DATATYPE_MISMATCH

SELECT v, typeof(v) FROM (SELECT CAST(x AS STRING) AS v FROM VALUES (-2147483648F) AS t(x));
--> -2.14748365E9 | string

SELECT v, typeof(v) FROM (SELECT CAST(x AS STRING) AS v FROM VALUES (776627963145224192D) AS t(x));
--> 7.7662796314522419E17 | string

SELECT v, typeof(v) FROM (SELECT CAST(x AS STRING) AS v FROM VALUES (1e18) AS t(x));
--> 1.0E18 | string

SELECT v, typeof(v) FROM (SELECT CAST(x AS STRING) AS v FROM VALUES (33554436F) AS t(x));
--> 3.3554436E7 | string

SELECT v, typeof(v) FROM (SELECT CAST(x AS STRING) AS v FROM VALUES (0.3F) AS t(x));
--> 0.3 | string

SELECT v, typeof(v) FROM (SELECT CAST(x AS STRING) AS v FROM VALUES (123456.79F) AS t(x));
--> 123456.79 | string

SELECT v, typeof(v) FROM (SELECT CAST(x AS INTERVAL YEAR) AS v FROM VALUES ('x') AS t(x));
--! INVALID_INTERVAL_FORMAT

SELECT v, typeof(v) FROM (SELECT CAST(x AS DECIMAL(9,2)) AS v FROM VALUES (2.674D) AS t(x));
--> 2.67 | decimal(9,2)

SELECT v, typeof(v) FROM (SELECT CAST(x AS DECIMAL(30,2)) AS v FROM VALUES (-2.676D) AS t(x));
--> -2.68 | decimal(30,2)

SELECT v, typeof(v) FROM (SELECT CAST(x AS DATE) AS v FROM VALUES ('2024-02-30') AS t(x));
--! CAST_INVALID_INPUT
