-- IN over several columns: a row is kept by NOT IN only if it is known to differ from every other.
CREATE TEMPORARY VIEW pairs AS SELECT * FROM VALUES (1, 2), (2, 2), (3, NULL), (4, 4) AS t(a, b);
CREATE TEMPORARY VIEW others AS SELECT * FROM VALUES (1, NULL), (4, 4) AS t(a, b);

SELECT a FROM pairs WHERE (a, b) NOT IN (SELECT a, b FROM others);
--> 2
--> 3

SELECT a FROM pairs WHERE (a, b) IN (SELECT a, b FROM others);
--> 4

SELECT a FROM pairs WHERE a NOT IN (SELECT b FROM others);
--> (none)

SELECT a FROM pairs WHERE (a, b) IN (SELECT b, a FROM pairs);
--> 2
--> 4

SELECT a, (SELECT round(avg(o.a * 1.5) / 7, 2) FROM others o WHERE o.a <= p.a) FROM pairs p;
--> 1 | 0.21
--> 2 | 0.21
--> 3 | 0.21
--> 4 | 0.54

SELECT (SELECT a FROM pairs);
--! SCALAR_SUBQUERY_TOO_MANY_ROWS
