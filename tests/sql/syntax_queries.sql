-- Precedence, words that are both keywords and names, and the forms of a query.

SELECT 1 + 2 * 3, 7 - 2 - 1, -2 * -3, 7 div 2 * 2, 1 << 2 + 1, 1 | 6 ^ 3 & 2, 1 + 2 || 'a', ~1 + 1;
--> 7 | 4 | 6 | 6 | 8 | 5 | 3a | -1

SELECT NOT 1 = 2 AND false, true OR true AND false, 1 = 1 IS NULL, 2 BETWEEN 1 AND 3 AND false;
--> false | true | false | false

SELECT 'ab' NOT LIKE ANY ('a%', 'x%'), 'ab' NOT LIKE ALL ('a%', 'x%'), 'a_' LIKE 'a#_' ESCAPE '#';
--> true | false | true

SELECT NULL IS DISTINCT FROM 1, NULL IS NOT DISTINCT FROM NULL, NULL IS NOT FALSE, 1 !> 1, !true;
--> true | true | true | true | false

SELECT trim(LEADING 'x' FROM 'xax'), trim(BOTH FROM (' a ')), trim('x' FROM 'xax'), position('b' IN 'abc');
--> ax | a | a | 2

SELECT substring('abcde' FROM 2 FOR 2), overlay('abc' PLACING 'X' FROM 2), '7'::INT + 1;
--> bc | aXc | 8

SELECT dateadd(day, 1, TIMESTAMP '2024-01-01'), datediff(day, DATE '2024-01-01')
FROM (SELECT DATE '2024-01-03' AS day);
--> 2024-01-02 00:00:00 | 2

CREATE TEMPORARY VIEW words AS
SELECT 1 AS from, 2 AS to, 3 order, 4 limit, 5 AS values, 6 interval, 7 date, 8 AS 2nd, 9 AS `a``b`;

SELECT from, to, order, limit, values + 1, interval - 1, date, w.2nd, `a``b`
FROM words w WHERE from = 1 AND (from) IN (1) ORDER BY from DESC, limit LIMIT 1;
--> 1 | 2 | 3 | 4 | 6 | 5 | 7 | 8 | 9

SELECT ((SELECT 1) + 1), ((SELECT 3) INTERSECT (SELECT 3)), 1 IN ((SELECT 1), 2), (((4)));
--> 2 | 3 | true | 4

SELECT * FROM ((SELECT 1 AS a) l JOIN (SELECT 1 AS b) r ON a = b), ((SELECT 2));
--> 1 | 1 | 2

SELECT 1 UNION ALL SELECT 1 UNION SELECT 2 UNION ALL SELECT 2 INTERSECT SELECT 2;
--> 1
--> 2
--> 2

(SELECT id FROM range(5) ORDER BY id DESC LIMIT 3) ORDER BY id LIMIT ALL OFFSET 1;
--> 3
--> 4

VALUES (2, 'a'), (1, 'b') ORDER BY ALL;
--> 1 | b
--> 2 | a

FROM VALUES 1, 2 AS t(n) SELECT n * 2 WHERE n > 1;
--> 4

SELECT /*+ BROADCAST(t) */ IDENTIFIER('t' || 'o') FROM IDENTIFIER('words') t DISTRIBUTE BY to;
--> 2

CREATE TEMPORARY VIEW pair AS VALUES (1, 2) t(a, b);

SELECT a, b, count(*) FROM pair GROUP BY a, ROLLUP (b);
--> 1 | 2 | 1
--> 1 | NULL | 1

SELECT a, b FROM pair GROUP BY GROUPING SETS ((A, b), (a), (), CUBE (b));
--> 1 | 2
--> 1 | NULL
--> NULL | NULL
--> NULL | 2
--> NULL | NULL

SELECT a, b FROM pair GROUP BY a, b WITH ROLLUP;
--> 1 | 2
--> 1 | NULL
--> NULL | NULL

SELECT sum(a) OVER v FROM pair WINDOW w AS (ORDER BY b ROWS 1 PRECEDING), v AS w;
--> 1

SELECT a, FROM pair;
--! TRAILING_COMMA_IN_SELECT

SELECT * FORM pair;
--! PARSE_SYNTAX_ERROR misspelling of FROM

SELECT a FROM pair
CREATE TABLE t (a INT);
--! PARSE_SYNTAX_ERROR semicolon

SELECT (1 + 2;
--! PARSE_SYNTAX_ERROR expected ')'

SELECT * FROM pair WHERE;
--! PARSE_SYNTAX_ERROR expected an expression

SELECT * FROM my-table;
--! INVALID_IDENTIFIER backticks

WITH t AS (SELECT 1), T AS (SELECT 2) SELECT * FROM t;
--! DUPLICATED_CTE_NAMES

SELECT * FROM pair TABLESAMPLE (0 PERCENT);
--> (none)

EXPLAIN SELECT 1;
--! UNSUPPORTED_FEATURE EXPLAIN
