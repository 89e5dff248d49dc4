-- Generators and LATERAL VIEW. The answers are Spark's.

CREATE TEMPORARY VIEW shops AS SELECT * FROM VALUES (1, 'Books', array('a', 'b')), (2, 'Fuel',
  array()), (3, 'Toys', NULL) t(shop, name, tags);

CREATE TEMPORARY VIEW pay AS SELECT id, who, CAST(amount AS DECIMAL(10,2)) amount, CAST(at AS
  TIMESTAMP) at, shop FROM VALUES (1, 'ann', 10.00, '2024-06-01 10:00:00', 1), (2, 'ann', 25.55,
  '2024-06-01 10:02:30', 2), (3, 'bob', NULL, '2024-06-01 10:05:00', 1), (4, 'bob', 7.10,
  '2024-06-02 09:00:00', NULL), (5, NULL, 25.55, '2024-06-03 23:59:59', 9), (6, 'ann', 0.01, NULL,
  2) t(id, who, amount, at, shop);

SELECT name, t FROM shops LATERAL VIEW explode(tags) x AS t;
--: name | t
--> Books | a
--> Books | b

SELECT name, x.pos, x.col FROM shops LATERAL VIEW OUTER posexplode(tags) x;
--: name | pos | col
--> Books | 0 | a
--> Books | 1 | b
--> Fuel | NULL | NULL
--> Toys | NULL | NULL

SELECT * FROM shops LATERAL VIEW explode(tags) x AS a LATERAL VIEW explode(tags) y AS b;
--: shop | name | tags | a | b
--> 1 | Books | [a, b] | a | a
--> 1 | Books | [a, b] | a | b
--> 1 | Books | [a, b] | b | a
--> 1 | Books | [a, b] | b | b

SELECT name, posexplode(tags) AS (p, t) FROM shops;
--: name | p | t
--> Books | 0 | a
--> Books | 1 | b

SELECT explode(collect_list(id)) x FROM pay;
--: x
--> 1
--> 2
--> 3
--> 4
--> 5
--> 6

SELECT explode(tags) t FROM shops ORDER BY t DESC LIMIT 1;
--: t
--> b

SELECT explode(tags) + 1 FROM shops;
--! UNSUPPORTED_GENERATOR

SELECT * FROM explode(array(1, 2)) t(x);
--: x
--> 1
--> 2

SELECT inline(array(struct(1 AS a, 'x' AS b)));
--: a | b
--> 1 | x
