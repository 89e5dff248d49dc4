-- GROUP BY, HAVING and grouping sets. The answers are Spark's.

CREATE TEMPORARY VIEW pay AS SELECT id, who, CAST(amount AS DECIMAL(10,2)) amount, CAST(at AS
  TIMESTAMP) at, shop FROM VALUES (1, 'ann', 10.00, '2024-06-01 10:00:00', 1), (2, 'ann', 25.55,
  '2024-06-01 10:02:30', 2), (3, 'bob', NULL, '2024-06-01 10:05:00', 1), (4, 'bob', 7.10,
  '2024-06-02 09:00:00', NULL), (5, NULL, 25.55, '2024-06-03 23:59:59', 9), (6, 'ann', 0.01, NULL,
  2) t(id, who, amount, at, shop);

CREATE TEMPORARY VIEW shops AS SELECT * FROM VALUES (1, 'Books', array('a', 'b')), (2, 'Fuel',
  array()), (3, 'Toys', NULL) t(shop, name, tags);

SELECT who, sum(amount) s FROM pay GROUP BY who HAVING s > 10;
--: who | s
--> ann | 35.56
--> NULL | 25.55

SELECT who FROM pay GROUP BY who HAVING sum(amount) > 10 AND count(*) > 1;
--: who
--> ann

SELECT sum(id) AS shop FROM pay GROUP BY shop HAVING shop > 1;
--: shop
--> 5
--> 8

SELECT sum(id) AS amount FROM pay GROUP BY who HAVING amount > 6;
--: amount
--> 7
--> 9

SELECT sum(amount) AS amount FROM pay GROUP BY who HAVING sum(amount) > 20;
--: amount
--> 25.55
--> 35.56

SELECT 1 x FROM pay HAVING count(*) > 100;
--: x
--> (none)

SELECT who, count(*) n FROM pay GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 2;
--: who | n
--> ann | 3
--> bob | 2

SELECT upper(who) u, count(*) n FROM pay GROUP BY u;
--: u | n
--> ANN | 3
--> BOB | 2
--> NULL | 1

SELECT upper(who) u, count(*) n FROM pay GROUP BY upper(who) ORDER BY upper(who) LIMIT 2;
--: u | n
--> NULL | 1
--> ANN | 3

SELECT id % 2 + 1 k, count(*) n FROM pay GROUP BY id % 2;
--: k | n
--> 1 | 3
--> 2 | 3

SELECT who, id FROM pay GROUP BY who;
--! MISSING_AGGREGATION

SELECT id, count(*) FROM pay;
--! MISSING_GROUP_BY

SELECT who FROM pay WHERE sum(id) > 1;
--! INVALID_WHERE_CONDITION

SELECT sum(sum(id)) FROM pay;
--! NESTED_AGGREGATE_FUNCTION

SELECT who, sum(sum(id)) OVER () t, rank() OVER (ORDER BY sum(id)) r FROM pay GROUP BY who;
--: who | t | r
--> NULL | 21 | 1
--> bob | 21 | 2
--> ann | 21 | 3

SELECT who FROM pay GROUP BY who ORDER BY sum(id) DESC LIMIT 1;
--: who
--> ann

SELECT who, shop, sum(id) s, grouping(who) g FROM pay GROUP BY ROLLUP (who, shop);
--: who | shop | s | g
--> ann | 1 | 1 | 0
--> ann | 2 | 8 | 0
--> ann | NULL | 9 | 0
--> bob | 1 | 3 | 0
--> bob | NULL | 4 | 0
--> bob | NULL | 7 | 0
--> NULL | 9 | 5 | 0
--> NULL | NULL | 21 | 1
--> NULL | NULL | 5 | 0

SELECT who, shop, count(who) s FROM pay GROUP BY GROUPING SETS ((who), (shop), ());
--: who | shop | s
--> ann | NULL | 3
--> bob | NULL | 2
--> NULL | 1 | 2
--> NULL | 2 | 2
--> NULL | 9 | 0
--> NULL | NULL | 0
--> NULL | NULL | 1
--> NULL | NULL | 5

SELECT who, count(*) s FROM pay GROUP BY who WITH ROLLUP HAVING grouping(who) = 1;
--: who | s
--> NULL | 6

SELECT who, count(*) s FROM pay WHERE false GROUP BY ROLLUP (who);
--: who | s
--> (none)

SELECT count(*) n, sum(id) s FROM pay WHERE false;
--: n | s
--> 0 | NULL

SELECT count(*) n FROM pay WHERE false GROUP BY 'a';
--: n
--> (none)

SELECT 'x' k, count(*) n FROM pay GROUP BY ALL;
--: k | n
--> x | 6

SELECT 'x' k, count(*) n FROM pay WHERE false GROUP BY ALL;
--: k | n
--> (none)

SELECT who, id + count(*) n FROM pay GROUP BY ALL;
--! MISSING_AGGREGATION

SELECT s.id, count(*) n FROM (SELECT struct(id % 2 AS id) s FROM pay) GROUP BY s.id;
--: id | n
--> 0 | 3
--> 1 | 3

SELECT transform(tags, x -> x || name) t, count(*) n FROM shops GROUP BY transform(tags, x -> x ||
  name);
--: t | n
--> [] | 1
--> [aBooks, bBooks] | 1
--> NULL | 1

SELECT count(DISTINCT *) n FROM pay;
--: n
--> 2

SELECT x, count(*) n FROM VALUES (0.0D), (-0.0D), (double('NaN')), (double('NaN')) t(x) GROUP BY x;
--: x | n
--> 0.0 | 2
--> NaN | 2

SELECT count(pay.*) FROM pay;
--! INVALID_USAGE_OF_STAR_OR_REGEX
