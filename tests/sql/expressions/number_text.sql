-- Numbers in other bases and by patterns. The answers were recorded from Spark 4.1.2.

SELECT v, typeof(v) FROM (SELECT bin(x) AS v FROM VALUES (-1) AS t(x));
--> 1111111111111111111111111111111111111111111111111111111111111111 | string

SELECT v, typeof(v) FROM (SELECT conv(x, 10, 16) AS v FROM VALUES ('-1') AS t(x));
--> FFFFFFFFFFFFFFFF | string

SELECT v, typeof(v) FROM (SELECT conv(x, 16, -10) AS v FROM VALUES ('ffffffffffffffff') AS t(x));
--> -1 | string

SELECT v, typeof(v) FROM (SELECT conv(x, 10, -2) AS v FROM VALUES ('-5') AS t(x));
--> -101 | string

SELECT v, typeof(v) FROM (SELECT conv(x, 2, 10) AS v FROM VALUES ('102') AS t(x));
--> 2 | string

SELECT v, typeof(v) FROM (SELECT conv(x, 16, 10) AS v FROM VALUES ('1ffffffffffffffff') AS t(x));
--! ARITHMETIC_OVERFLOW

SELECT v, typeof(v) FROM (SELECT conv(x, 1, 10) AS v FROM VALUES ('1') AS t(x));
--> NULL | string

SELECT v, typeof(v) FROM (SELECT format_number(x, 2) AS v FROM VALUES (0.125D) AS t(x));
--> 0.12 | string

SELECT v, typeof(v) FROM (SELECT format_number(x, 2) AS v FROM VALUES (2.675D) AS t(x));
--> 2.67 | string

SELECT v, typeof(v) FROM (SELECT format_number(x, 2) AS v FROM VALUES (-0.001D) AS t(x));
--> -0.00 | string

SELECT v, typeof(v) FROM (SELECT format_number(x, 0) AS v FROM VALUES (1234.5) AS t(x));
--> 1,234 | string

SELECT v, typeof(v) FROM (SELECT format_number(x, 3) AS v FROM VALUES (-1234567L) AS t(x));
--> -1,234,567.000 | string

SELECT v, typeof(v) FROM (SELECT format_number(x, 1) AS v FROM VALUES (1e20) AS t(x));
--> 100,000,000,000,000,000,000.0 | string

SELECT v, typeof(v) FROM (SELECT format_number(x, 10) AS v FROM VALUES (0.1F) AS t(x));
--> 0.1000000015 | string

SELECT v, typeof(v) FROM (SELECT format_number(x, -1) AS v FROM VALUES (1) AS t(x));
--> NULL | string

SELECT v, typeof(v) FROM (SELECT format_number(x, 2) AS v FROM VALUES (double('NaN')) AS t(x));
--> NaN | string

SELECT v, typeof(v) FROM (SELECT format_number(x, '#,##0.00') AS v FROM VALUES (1234.567D) AS t(x));
--> 1,234.57 | string

SELECT v, typeof(v) FROM (SELECT format_number(x, '$#,###.##') AS v FROM VALUES (-1234.5) AS t(x));
--> -$1,234.5 | string

SELECT v, typeof(v) FROM (SELECT format_number(x, '#.##') AS v FROM VALUES (0.5) AS t(x));
--> 0.5 | string

SELECT v, typeof(v) FROM (SELECT format_number(x, '#.00') AS v FROM VALUES (0.5) AS t(x));
--> .50 | string

SELECT v, typeof(v) FROM (SELECT format_number(x, '0000') AS v FROM VALUES (12) AS t(x));
--> 0012 | string

SELECT v, typeof(v) FROM (SELECT format_number(x, '') AS v FROM VALUES (12345.6) AS t(x));
--> 12,346 | string

SELECT v, typeof(v) FROM (SELECT to_char(x, '999') AS v FROM VALUES (454) AS t(x));
--> 454 | string

SELECT v, typeof(v) FROM (SELECT to_char(x, '99') AS v FROM VALUES (454) AS t(x));
--> ## | string

SELECT v, typeof(v) FROM (SELECT to_char(x, '9') AS v FROM VALUES (0) AS t(x));
-->   | string

SELECT v, typeof(v) FROM (SELECT to_char(x, '9.9') AS v FROM VALUES (0.5) AS t(x));
--> 0.5 | string

SELECT v, typeof(v) FROM (SELECT to_char(x, '9.9') AS v FROM VALUES (0.55) AS t(x));
--> #.# | string

SELECT v, typeof(v) FROM (SELECT to_char(x, '999.') AS v FROM VALUES (12) AS t(x));
-->  12  | string

SELECT v, typeof(v) FROM (SELECT to_char(x, '000D00') AS v FROM VALUES (4.5) AS t(x));
--> 004.50 | string

SELECT v, typeof(v) FROM (SELECT to_char(x, '99G999') AS v FROM VALUES (12454) AS t(x));
--> 12,454 | string

SELECT v, typeof(v) FROM (SELECT to_char(x, '999,999.99') AS v FROM VALUES (12.5) AS t(x));
-->      12.50 | string

SELECT v, typeof(v) FROM (SELECT to_char(x, '000,000') AS v FROM VALUES (12) AS t(x));
--> 000,012 | string

SELECT v, typeof(v) FROM (SELECT to_char(x, '$999.99') AS v FROM VALUES (78.12) AS t(x));
--> $ 78.12 | string

SELECT v, typeof(v) FROM (SELECT to_char(x, '99G999D9S') AS v FROM VALUES (-12454.8) AS t(x));
--> 12,454.8- | string

SELECT v, typeof(v) FROM (SELECT to_char(x, 'S9999') AS v FROM VALUES (12) AS t(x));
-->   +12 | string

SELECT v, typeof(v) FROM (SELECT to_char(x, 'S$9999') AS v FROM VALUES (-12) AS t(x));
--> -$  12 | string

SELECT v, typeof(v) FROM (SELECT to_char(x, 'MI9999') AS v FROM VALUES (-12) AS t(x));
-->   -12 | string

SELECT v, typeof(v) FROM (SELECT to_char(x, '9999MI') AS v FROM VALUES (12) AS t(x));
-->   12  | string

SELECT v, typeof(v) FROM (SELECT to_char(x, '9999PR') AS v FROM VALUES (-12) AS t(x));
-->   <12> | string

SELECT v, typeof(v) FROM (SELECT to_char(x, '9999PR') AS v FROM VALUES (12) AS t(x));
-->   12   | string

SELECT v, typeof(v) FROM (SELECT to_char(x, '9999') AS v FROM VALUES (-12) AS t(x));
-->   12 | string

SELECT v, typeof(v) FROM (SELECT to_char(x, '99.99') AS v FROM VALUES (1.5D) AS t(x));
-->  1.50 | string

SELECT v, typeof(v) FROM (SELECT to_char(x, '9x') AS v FROM VALUES (1) AS t(x));
--! INVALID_FORMAT

SELECT v, typeof(v) FROM (SELECT to_number(x, '99,999.99') AS v FROM VALUES ('12,454.8') AS t(x));
--> 12454.80 | decimal(7,2)

SELECT v, typeof(v) FROM (SELECT to_number(x, '99,999') AS v FROM VALUES ('454') AS t(x));
--> 454 | decimal(5,0)

SELECT v, typeof(v) FROM (SELECT to_number(x, '99,999') AS v FROM VALUES ('12454') AS t(x));
--! INVALID_FORMAT

SELECT v, typeof(v) FROM (SELECT to_number(x, '000') AS v FROM VALUES ('45') AS t(x));
--! INVALID_FORMAT

SELECT v, typeof(v) FROM (SELECT to_number(x, '$99.99') AS v FROM VALUES ('$78.12') AS t(x));
--> 78.12 | decimal(4,2)

SELECT v, typeof(v) FROM (SELECT to_number(x, '$99.99') AS v FROM VALUES ('78.12') AS t(x));
--! INVALID_FORMAT

SELECT v, typeof(v) FROM (SELECT to_number(x, '99G999D9S') AS v FROM VALUES ('12,454.8-') AS t(x));
--> -12454.8 | decimal(6,1)

SELECT v, typeof(v) FROM (SELECT to_number(x, '999PR') AS v FROM VALUES ('<45>') AS t(x));
--> -45 | decimal(3,0)

SELECT v, typeof(v) FROM (SELECT to_number(x, 'MI999') AS v FROM VALUES (' -45 ') AS t(x));
--! INVALID_FORMAT

SELECT v, typeof(v) FROM (SELECT try_to_number(x, '9.9') AS v FROM VALUES ('1.25') AS t(x));
--> NULL | decimal(2,1)

SELECT v, typeof(v) FROM (SELECT try_to_number(x, '9.9') AS v FROM VALUES ('.5') AS t(x));
--> 0.5 | decimal(2,1)

SELECT v, typeof(v) FROM (SELECT try_to_number(x, '9.9') AS v FROM VALUES ('1') AS t(x));
--> 1.0 | decimal(2,1)

SELECT v, typeof(v) FROM (SELECT try_to_number(x, '999') AS v FROM VALUES ('') AS t(x));
--> NULL | decimal(3,0)

SELECT v, typeof(v) FROM (SELECT try_to_number(x, '999') AS v FROM VALUES ('-1') AS t(x));
--> NULL | decimal(3,0)

SELECT v, typeof(v) FROM (SELECT to_char(x, '999.99') AS v FROM VALUES (0) AS t(x));
-->   0.00 | string

SELECT v, typeof(v) FROM (SELECT to_char(x, 'S999.99') AS v FROM VALUES (-0.5) AS t(x));
-->    -.50 | string

SELECT v, typeof(v) FROM (SELECT to_char(x, '9,999.99MI') AS v FROM VALUES (-0.5) AS t(x));
-->     0.50- | string

SELECT v, typeof(v) FROM (SELECT to_char(x, '$9,990.00PR') AS v FROM VALUES (-12.5) AS t(x));
--> <$   12.50> | string

SELECT v, typeof(v) FROM (SELECT to_char(x, '.99') AS v FROM VALUES (0.5) AS t(x));
--> .50 | string

SELECT v, typeof(v) FROM (SELECT to_char(x, '9,999.99S') AS v FROM VALUES (12345.5) AS t(x));
--> # ###.##+ | string

SELECT v, typeof(v) FROM (SELECT to_number(x, '9999') AS v FROM VALUES (' 45 ') AS t(x));
--> 45 | decimal(4,0)

SELECT v, typeof(v) FROM (SELECT to_number(x, 'S$9,999.99') AS v FROM VALUES ('-$1,234.5') AS t(x));
--> -1234.50 | decimal(6,2)

SELECT v, typeof(v) FROM (SELECT to_number(x, '999,999') AS v FROM VALUES ('1,23') AS t(x));
--> 123 | decimal(6,0)
