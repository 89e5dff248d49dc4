-- Functions that are written in SQL.

CREATE FUNCTION area(w DOUBLE, h DOUBLE DEFAULT 2) RETURNS DOUBLE COMMENT 'w by h' RETURN w * h;
CREATE FUNCTION square(x INT) RETURN area(x, x);
SELECT area(3), area(h => 4, w => 1.5), main.default.area('2', 5), square(3), area(NULL);
--> 6.0 | 6.0 | 10.0 | 9.0 | NULL

SELECT square(CAST(sum(id) AS INT)), square(CAST(id % 2 AS INT)) FROM range(4) GROUP BY id % 2 ORDER BY 1;
--> 4.0 | 0.0
--> 16.0 | 1.0

SELECT area();
--! WRONG_NUM_ARGS

SELECT area(1, 2, 3);
--! WRONG_NUM_ARGS

SELECT area(1, depth => 2);
--! UNRECOGNIZED_PARAMETER_NAME

SELECT area(1, w => 2);
--! DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT

SELECT * FROM area(1);
--! NOT_A_TABLE_FUNCTION

CREATE FUNCTION area() RETURN 1;
--! ROUTINE_ALREADY_EXISTS

CREATE OR REPLACE FUNCTION area(w DOUBLE, h DOUBLE) RETURN square(1);
--! USER_DEFINED_FUNCTIONS.CYCLIC_FUNCTION_REFERENCE

CREATE FUNCTION total(x INT) RETURN sum(x);
--! UNSUPPORTED_EXPR_FOR_OPERATOR

CREATE FUNCTION stray(x INT) RETURN y;
--! UNRESOLVED_COLUMN

CREATE FUNCTION py(x INT) RETURNS INT LANGUAGE PYTHON AS 'return x';
--! UNSUPPORTED_FEATURE

-- An argument is computed once.
CREATE TEMPORARY FUNCTION nothing(x DOUBLE) RETURN x - x;
SELECT max(abs(nothing(rand()))) FROM range(100);
--> 0.0

CREATE FUNCTION twice(x BIGINT) RETURN x + x;
SELECT twice(twice(twice(twice(twice(twice(twice(twice(twice(twice(twice(twice(twice(twice(twice(twice(
  twice(twice(twice(twice(twice(twice(twice(twice(twice(twice(twice(twice(twice(twice(id))))))))))))))))))))))))))))))
FROM range(1, 2);
--> 1073741824

CREATE VIEW lasting AS SELECT nothing(1);
--! UNRESOLVED_ROUTINE

-- The body sees neither the caller's CTEs nor its temporary views.
CREATE TABLE rates AS VALUES ('EUR', 2), ('INR', 90) AS t(code, rate);
CREATE FUNCTION rate_of(code STRING) RETURN SELECT max(rate) FROM rates WHERE code = rate_of.code;
CREATE FUNCTION above(least INT) RETURNS TABLE (currency STRING, rate BIGINT)
  RETURN SELECT * FROM rates WHERE rate > least;
WITH rates AS (SELECT 'INR' AS code, 0 AS rate) SELECT rate_of(code), rate_of('none') FROM rates;
--> 90 | NULL

SELECT currency, typeof(above.rate) FROM above(10);
--> INR | bigint

SELECT n, currency FROM VALUES (1), (50) AS t(n), LATERAL above(n) ORDER BY n, currency;
--> 1 | EUR
--> 1 | INR
--> 50 | INR

SELECT above(1);
--! NOT_A_SCALAR_FUNCTION

SELECT rate_of(max(code)) FROM rates;
--! UNSUPPORTED_FEATURE

-- It keeps the time zone of its definition, and its arguments that of the caller.
CREATE FUNCTION hours(t TIMESTAMP, h INT) RETURN array(hour(t), h);
SET TIME ZONE 'Asia/Kolkata';
SELECT hours(t, hour(t))[0], hours(t, hour(t))[1] FROM VALUES (TIMESTAMP '2025-01-01 10:00:00Z') AS v(t);
--> 10 | 15

DROP FUNCTION hours;
DROP FUNCTION IF EXISTS hours;
DROP TEMPORARY FUNCTION nothing;
SHOW USER FUNCTIONS LIKE '*r*';
--> main.default.area
--> main.default.rate_of
--> main.default.square

SELECT routine_name, data_type, routine_definition, comment FROM information_schema.routines
WHERE routine_name IN ('area', 'square') ORDER BY 1;
--> area | DOUBLE | w * h | w by h
--> square | DOUBLE | area(x, x) | NULL

DESCRIBE FUNCTION square;
--> Function:      main.default.square
--> Type:          SCALAR
--> Input:         x INT
