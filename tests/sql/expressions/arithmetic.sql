-- Operators, rounding and maths. The answers were recorded from Spark 4.1.2.

SELECT v, typeof(v) FROM (SELECT x + y AS v FROM VALUES (127Y, 1Y) AS t(x, y));
--! BINARY_ARITHMETIC_OVERFLOW

SELECT v, typeof(v) FROM (SELECT x - y AS v FROM VALUES (-9223372036854775807L, 2) AS t(x, y));
--! ARITHMETIC_OVERFLOW

SELECT v, typeof(v) FROM (SELECT -x AS v FROM VALUES (-2147483648) AS t(x));
--! ARITHMETIC_OVERFLOW

SELECT v, typeof(v) FROM (SELECT abs(x) AS v FROM VALUES (-2147483648) AS t(x));
--! ARITHMETIC_OVERFLOW

SELECT v, typeof(v) FROM (SELECT -x AS v FROM VALUES ('1.5') AS t(x));
--> -1.5 | double

SELECT v, typeof(v) FROM (SELECT x + y AS v FROM VALUES ('1', '2') AS t(x, y));
--! DATATYPE_MISMATCH

SELECT v, typeof(v) FROM (SELECT x + y AS v FROM VALUES (NULL, NULL) AS t(x, y));
--> NULL | double

SELECT v, typeof(v) FROM (SELECT x + y AS v FROM VALUES (NULL, 1.5) AS t(x, y));
--> NULL | decimal(3,1)

SELECT v, typeof(v) FROM (SELECT x * y AS v FROM VALUES (1.5F, 2.5F) AS t(x, y));
--> 3.75 | float

SELECT v, typeof(v) FROM (SELECT x / y AS v FROM VALUES (1.5F, 2.5F) AS t(x, y));
--> 0.6 | double

SELECT v, typeof(v) FROM (SELECT x / y AS v FROM VALUES (1D, 0) AS t(x, y));
--! DIVIDE_BY_ZERO

SELECT v, typeof(v) FROM (SELECT x / y AS v FROM VALUES (NULL, 0) AS t(x, y));
--> NULL | double

SELECT v, typeof(v) FROM (SELECT x div y AS v FROM VALUES (-7, 2) AS t(x, y));
--> -3 | bigint

SELECT v, typeof(v) FROM (SELECT x div 2 AS v FROM VALUES (-7) AS t(x));
--> -3 | bigint

SELECT v, typeof(v) FROM (SELECT x div y AS v FROM VALUES (7.5, 2) AS t(x, y));
--> 3 | bigint

SELECT v, typeof(v) FROM (SELECT x div y AS v FROM VALUES (7.5D, 2) AS t(x, y));
--! DATATYPE_MISMATCH

SELECT v, typeof(v) FROM (SELECT x div y AS v FROM VALUES (-9223372036854775808L, -1) AS t(x, y));
--! ARITHMETIC_OVERFLOW

SELECT v, typeof(v) FROM (SELECT x % y AS v FROM VALUES (-7, 2) AS t(x, y));
--> -1 | int

SELECT v, typeof(v) FROM (SELECT x % 2 AS v FROM VALUES (-7) AS t(x));
--> -1 | int

SELECT v, typeof(v) FROM (SELECT x % y AS v FROM VALUES (-2147483648, -1) AS t(x, y));
--> 0 | int

SELECT v, typeof(v) FROM (SELECT x % y AS v FROM VALUES (-7.5D, 2) AS t(x, y));
--> -1.5 | double

SELECT v, typeof(v) FROM (SELECT x % 2 AS v FROM VALUES (-7.5D) AS t(x));
--> -1.5 | double

SELECT v, typeof(v) FROM (SELECT x % y AS v FROM VALUES (-7.25, 2.1) AS t(x, y));
--> -0.95 | decimal(3,2)

SELECT v, typeof(v) FROM (SELECT pmod(x, y) AS v FROM VALUES (-7.25, 2.1) AS t(x, y));
--> 1.15 | decimal(3,2)

SELECT v, typeof(v) FROM (SELECT pmod(x, y) AS v FROM VALUES (-7, -3) AS t(x, y));
--> -1 | int

SELECT v, typeof(v) FROM (SELECT pmod(x, y) AS v FROM VALUES (-7.5D, 2) AS t(x, y));
--> 0.5 | double

SELECT v, typeof(v) FROM (SELECT pmod(x, y) AS v FROM VALUES (1, 0) AS t(x, y));
--! REMAINDER_BY_ZERO

SELECT v, typeof(v) FROM (SELECT try_add(x, y) AS v FROM VALUES (2147483647, 1) AS t(x, y));
--> NULL | int

SELECT v, typeof(v) FROM (SELECT try_subtract(x, y) AS v FROM VALUES (-128Y, 1Y) AS t(x, y));
--> NULL | tinyint

SELECT v, typeof(v) FROM (SELECT try_multiply(x, y) AS v FROM VALUES (99999999999999999999999999999999999999, 10) AS t(x, y));
--> NULL | decimal(38,0)

SELECT v, typeof(v) FROM (SELECT try_divide(x, y) AS v FROM VALUES (1.5, 0) AS t(x, y));
--> NULL | decimal(13,12)

SELECT v, typeof(v) FROM (SELECT try_mod(x, y) AS v FROM VALUES (1D, 0) AS t(x, y));
--> NULL | double

SELECT v, typeof(v) FROM (SELECT x + y AS v FROM VALUES (99999999999999999999999999999999999999, 1) AS t(x, y));
--! NUMERIC_VALUE_OUT_OF_RANGE

SELECT v, typeof(v) FROM (SELECT x + y AS v FROM VALUES (9999999999999999999999999999999999999.5, -0.00000005) AS t(x, y));
--! NUMERIC_VALUE_OUT_OF_RANGE

SELECT v, typeof(v) FROM (SELECT x + y AS v FROM VALUES (999999999999999999, 999999999999999999BD) AS t(x, y));
--> 1999999999999999998 | decimal(21,0)

SELECT v, typeof(v) FROM (SELECT x * y AS v FROM VALUES (12345678901234567890.123456789, 0.123456789012345678901234567891) AS t(x, y));
--> 1524157875323883675.04953515626596556 | decimal(38,17)

SELECT v, typeof(v) FROM (SELECT x / y AS v FROM VALUES (12345678901234567890.123456789, 0.000000000000000123456789012345678901) AS t(x, y));
--! NUMERIC_VALUE_OUT_OF_RANGE

SELECT v, typeof(v) FROM (SELECT x / y AS v FROM VALUES (-2.00, 3) AS t(x, y));
--> -0.6666666666667 | decimal(14,13)

SELECT v, typeof(v) FROM (SELECT x * CAST(3 AS INT) AS v FROM VALUES (1.5) AS t(x));
--> 4.5 | decimal(13,1)

SELECT v, typeof(v) FROM (SELECT x * 3Y AS v FROM VALUES (1.5) AS t(x));
--> 4.5 | decimal(6,1)

SELECT v, typeof(v) FROM (SELECT x * -30L AS v FROM VALUES (1.5) AS t(x));
--> -45.0 | decimal(5,1)

SELECT v, typeof(v) FROM (SELECT x & y AS v FROM VALUES (12Y, 10L) AS t(x, y));
--> 8 | bigint

SELECT v, typeof(v) FROM (SELECT x | y AS v FROM VALUES (12, 10) AS t(x, y));
--> 14 | int

SELECT v, typeof(v) FROM (SELECT x ^ y AS v FROM VALUES (12S, 10S) AS t(x, y));
--> 6 | smallint

SELECT v, typeof(v) FROM (SELECT x & y AS v FROM VALUES (1.5, 1) AS t(x, y));
--! DATATYPE_MISMATCH

SELECT v, typeof(v) FROM (SELECT x << 33 AS v FROM VALUES (1) AS t(x));
--> 2 | int

SELECT v, typeof(v) FROM (SELECT x >> 1 AS v FROM VALUES (-8L) AS t(x));
--> -4 | bigint

SELECT v, typeof(v) FROM (SELECT x >>> 1 AS v FROM VALUES (-8) AS t(x));
--> 2147483644 | int

SELECT v, typeof(v) FROM (SELECT shiftleft(x, 9) AS v FROM VALUES (1Y) AS t(x));
--> 512 | int

SELECT v, typeof(v) FROM (SELECT bit_count(x) AS v FROM VALUES (-1) AS t(x));
--> 64 | int

SELECT v, typeof(v) FROM (SELECT bit_get(x, 2) AS v FROM VALUES (4) AS t(x));
--> 1 | tinyint

SELECT v, typeof(v) FROM (SELECT bit_get(x, 32) AS v FROM VALUES (4) AS t(x));
--! INVALID_PARAMETER_VALUE

SELECT v, typeof(v) FROM (SELECT round(x) AS v FROM VALUES (-2.5D) AS t(x));
--> -3.0 | double

SELECT v, typeof(v) FROM (SELECT round(x, 2) AS v FROM VALUES (1.005D) AS t(x));
--> 1.01 | double

SELECT v, typeof(v) FROM (SELECT round(x, 1) AS v FROM VALUES (0.25F) AS t(x));
--> 0.3 | float

SELECT v, typeof(v) FROM (SELECT round(x, 2) AS v FROM VALUES (-0.001D) AS t(x));
--> 0.0 | double

SELECT v, typeof(v) FROM (SELECT round(x, -2) AS v FROM VALUES (1250) AS t(x));
--> 1300 | int

SELECT v, typeof(v) FROM (SELECT round(x, -1) AS v FROM VALUES (127Y) AS t(x));
--! ARITHMETIC_OVERFLOW

SELECT v, typeof(v) FROM (SELECT round(x, -3) AS v FROM VALUES (12.5) AS t(x));
--> 0 | decimal(4,0)

SELECT v, typeof(v) FROM (SELECT round(x, 5) AS v FROM VALUES (12.5) AS t(x));
--> 12.5 | decimal(4,1)

SELECT v, typeof(v) FROM (SELECT round(x, 300) AS v FROM VALUES (1.1D) AS t(x));
--> 1.1 | double

SELECT v, typeof(v) FROM (SELECT round(x, -300) AS v FROM VALUES (5e299) AS t(x));
--> 1.0E300 | double

SELECT v, typeof(v) FROM (SELECT round(x, NULL) AS v FROM VALUES (1.5) AS t(x));
--> NULL | decimal(2,0)

SELECT v, typeof(v) FROM (SELECT round(x, 1) AS v FROM VALUES ('1.25') AS t(x));
--> 1.3 | double

SELECT v, typeof(v) FROM (SELECT round(x) AS v FROM VALUES (double('inf')) AS t(x));
--> Infinity | double

SELECT v, typeof(v) FROM (SELECT bround(x, 1) AS v FROM VALUES (0.25D) AS t(x));
--> 0.2 | double

SELECT v, typeof(v) FROM (SELECT bround(x, -1) AS v FROM VALUES (25) AS t(x));
--> 20 | int

SELECT v, typeof(v) FROM (SELECT floor(x) AS v FROM VALUES (-0.5D) AS t(x));
--> -1 | bigint

SELECT v, typeof(v) FROM (SELECT floor(x) AS v FROM VALUES (1e30) AS t(x));
--> 9223372036854775807 | bigint

SELECT v, typeof(v) FROM (SELECT floor(x) AS v FROM VALUES (5) AS t(x));
--> 5 | bigint

SELECT v, typeof(v) FROM (SELECT floor(x) AS v FROM VALUES (5BD) AS t(x));
--> 5 | decimal(1,0)

SELECT v, typeof(v) FROM (SELECT ceil(x) AS v FROM VALUES ('1.2') AS t(x));
--> 2 | bigint

SELECT v, typeof(v) FROM (SELECT ceil(x, 1) AS v FROM VALUES (1.21D) AS t(x));
--> 1.3 | decimal(17,1)

SELECT v, typeof(v) FROM (SELECT ceil(x, -1) AS v FROM VALUES (11) AS t(x));
--> 20 | decimal(11,0)

SELECT v, typeof(v) FROM (SELECT floor(x, -2) AS v FROM VALUES (-0.5) AS t(x));
--> -100 | decimal(3,0)

SELECT v, typeof(v) FROM (SELECT log(x, y) AS v FROM VALUES (2, 8) AS t(x, y));
--> 3.0 | double

SELECT v, typeof(v) FROM (SELECT log2(x) AS v FROM VALUES (8) AS t(x));
--> 3.0 | double

SELECT v, typeof(v) FROM (SELECT log1p(x) AS v FROM VALUES (-1) AS t(x));
--> NULL | double

SELECT v, typeof(v) FROM (SELECT pow(x, y) AS v FROM VALUES (2, 0.5) AS t(x, y));
--> 1.4142135623730951 | double

SELECT v, typeof(v) FROM (SELECT pow(x, y) AS v FROM VALUES (-8, 0.5) AS t(x, y));
--> NaN | double

SELECT v, typeof(v) FROM (SELECT asin(x) AS v FROM VALUES (2) AS t(x));
--> NaN | double

SELECT v, typeof(v) FROM (SELECT sin(x) AS v FROM VALUES (double('inf')) AS t(x));
--> NaN | double

SELECT v, typeof(v) FROM (SELECT cbrt(x) AS v FROM VALUES (27) AS t(x));
--> 3.0 | double

SELECT v, typeof(v) FROM (SELECT degrees(pi()) AS v);
--> 180.0 | double

SELECT v, typeof(v) FROM (SELECT radians(x) AS v FROM VALUES (180) AS t(x));
--> 3.141592653589793 | double

SELECT v, typeof(v) FROM (SELECT e() AS v);
--> 2.718281828459045 | double

SELECT v, typeof(v) FROM (SELECT rint(x) AS v FROM VALUES (2.5) AS t(x));
--> 2.0 | double

SELECT v, typeof(v) FROM (SELECT factorial(x) AS v FROM VALUES (20) AS t(x));
--> 2432902008176640000 | bigint

SELECT v, typeof(v) FROM (SELECT factorial(x) AS v FROM VALUES (21) AS t(x));
--> NULL | bigint

SELECT v, typeof(v) FROM (SELECT width_bucket(x, 10, 0, 5) AS v FROM VALUES (3) AS t(x));
--> 4 | bigint

SELECT v, typeof(v) FROM (SELECT width_bucket(x, 0, 10, 5) AS v FROM VALUES (10) AS t(x));
--> 6 | bigint

SELECT v, typeof(v) FROM (SELECT sqrt(x) AS v FROM VALUES (true) AS t(x));
--! DATATYPE_MISMATCH

SELECT v, typeof(v) FROM (SELECT sqrt(1, 2) AS v);
--! WRONG_NUM_ARGS

SELECT v, typeof(v) FROM (SELECT rand(42) AS v);
--> 0.619189370225301 | double

SELECT v, typeof(v) FROM (SELECT randn(42) AS v);
--> 2.384479054241165 | double

SELECT v, typeof(v) FROM (SELECT length(uuid()) AS v);
--> 36 | int

SELECT v, typeof(v) FROM (SELECT x / y AS v FROM VALUES (NULL, 1.5) AS t(x, y));
--> NULL | double

SELECT v, typeof(v) FROM (SELECT x / y AS v FROM VALUES (1.5, NULL) AS t(x, y));
--> NULL | decimal(8,6)

SELECT v, typeof(v) FROM (SELECT x * y AS v FROM VALUES (NULL, 1.5) AS t(x, y));
--> NULL | decimal(5,2)

SELECT v, typeof(v) FROM (SELECT log10(x) AS v FROM VALUES (2) AS t(x));
--> 0.3010299956639812 | double

SELECT v, typeof(v) FROM (SELECT pow(x, y) AS v FROM VALUES (1.05D, 12) AS t(x, y));
--> 1.79585632602213 | double
