-- Literals and their types.

SELECT typeof(2147483647), typeof(2147483648), typeof(-2147483648), typeof(-9223372036854775808);
--> int | bigint | int | bigint

SELECT typeof(9223372036854775808), typeof(1Y), typeof(1s), typeof(1L), typeof(1F), typeof(1d);
--> decimal(19,0) | tinyint | smallint | bigint | float | double

SELECT typeof(1.50), typeof(0.05), typeof(0.0), typeof(.5), typeof(5.), typeof(007.10);
--> decimal(3,2) | decimal(2,2) | decimal(1,1) | decimal(1,1) | decimal(1,0) | decimal(3,2)

SELECT 1e2, 1.5E-1, 1e2BD, typeof(1e2BD), 12BD, -1.5e-2bd;
--> 100.0 | 0.15 | 100 | decimal(3,0) | 12 | -0.015

SELECT 128Y;
--! INVALID_NUMERIC_LITERAL_RANGE

SELECT 9223372036854775808L;
--! INVALID_NUMERIC_LITERAL_RANGE

SELECT 1e999;
--! INVALID_NUMERIC_LITERAL_RANGE

SELECT 123456789012345678901234567890123456789;
--! DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION

SELECT 'it''s', 'a' "b" 'c', 'a\'b', "say ""x""", r'a\d', 'a\d', '\%\_';
--> it's | abc | a'b | say "x" | a\d | ad | \%\_

SELECT '\u00e9', '\uD83D\uDE00', '\U0001F600', '\101', length('a\0b'), ascii('\t');
--> é | 😀 | 😀 | A | 3 | 9

SELECT ';', '--', '/*' /* a /* nested */ comment; */ -- another
  , hex(X'0aF'), typeof(x'');
--> ; | -- | /* | 00AF | binary

SELECT X'zz';
--! INVALID_TYPED_LITERAL

SELECT DATE '2024-02-29', TIMESTAMP '2024-02-29 10:00:00', typeof(TIMESTAMP_NTZ '2024-02-29');
--> 2024-02-29 | 2024-02-29 10:00:00 | timestamp_ntz

SELECT INTERVAL 1 HOUR 30 MINUTES, INTERVAL '2' DAY, INTERVAL -'1-2' YEAR TO MONTH;
--> INTERVAL '01:30' HOUR TO MINUTE | INTERVAL '2' DAY | INTERVAL '-1-2' YEAR TO MONTH

SELECT INTERVAL '7 days', INTERVAL -1 DAY, INTERVAL 1 DAY - INTERVAL 1 DAY;
--> INTERVAL '7' DAY | INTERVAL '-1' DAY | INTERVAL '0' DAY

SELECT typeof(CAST(NULL AS MAP<STRING, ARRAY<STRUCT<a: DEC(5), `b c` LONG NOT NULL>>>));
--> map<string,array<struct<a:decimal(5,0),b c:bigint>>>

SELECT CAST(1 AS STRNG);
--! UNSUPPORTED_DATATYPE Try STRING

SELECT CAST(1 AS ARRAY);
--! INCOMPLETE_TYPE_DEFINITION

SELECT CAST(1 AS VARCHAR);
--! DATATYPE_MISSING_SIZE
