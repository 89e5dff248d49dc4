-- Subqueries in expressions. The answers are Spark's.

CREATE TEMPORARY VIEW pay AS SELECT id, who, CAST(amount AS DECIMAL(10,2)) amount, CAST(at AS
  TIMESTAMP) at, shop FROM VALUES (1, 'ann', 10.00, '2024-06-01 10:00:00', 1), (2, 'ann', 25.55,
  '2024-06-01 10:02:30', 2), (3, 'bob', NULL, '2024-06-01 10:05:00', 1), (4, 'bob', 7.10,
  '2024-06-02 09:00:00', NULL), (5, NULL, 25.55, '2024-06-03 23:59:59', 9), (6, 'ann', 0.01, NULL,
  2) t(id, who, amount, at, shop);

CREATE TEMPORARY VIEW shops AS SELECT * FROM VALUES (1, 'Books', array('a', 'b')), (2, 'Fuel',
  array()), (3, 'Toys', NULL) t(shop, name, tags);

SELECT id FROM pay WHERE amount > (SELECT avg(amount) FROM pay);
--: id
--> 2
--> 5

SELECT id FROM pay p WHERE amount = (SELECT max(amount) FROM pay q WHERE q.who = p.who);
--: id
--> 2
--> 4

SELECT id FROM pay p WHERE EXISTS (SELECT 1 FROM shops s WHERE s.shop = p.shop AND name LIKE 'B%');
--: id
--> 1
--> 3

SELECT id FROM pay p WHERE NOT EXISTS (SELECT * FROM shops WHERE shop = p.shop);
--: id
--> 4
--> 5

SELECT id FROM pay WHERE (id, shop) IN (SELECT shop, shop FROM shops);
--: id
--> 1
--> 2

SELECT id FROM pay WHERE (id, shop) NOT IN (SELECT shop, shop FROM shops);
--: id
--> 3
--> 4
--> 5
--> 6

SELECT id, shop IN (SELECT shop FROM shops) x FROM pay;
--: id | x
--> 1 | true
--> 2 | true
--> 3 | true
--> 4 | false
--> 5 | false
--> 6 | true

SELECT id FROM pay WHERE amount IN (SELECT 10 UNION SELECT 7);
--: id
--> 1

SELECT (SELECT id FROM pay) x;
--! SCALAR_SUBQUERY_TOO_MANY_ROWS

SELECT (SELECT id, who FROM pay) x;
--! INVALID_SUBQUERY_EXPRESSION

SELECT who FROM pay GROUP BY who HAVING count(*) > (SELECT count(*) - 1 FROM shops);
--: who
--> ann

SELECT id FROM pay WHERE NOT (shop IN (SELECT shop FROM shops) OR id = 6);
--: id
--> 5

SELECT id FROM pay WHERE (shop IN (SELECT shop FROM shops)) = false;
--: id
--> 5

SELECT count(*) n FROM pay WHERE NOT (id NOT IN (SELECT shop FROM pay) AND id > 0);
--: n
--> 2

SELECT (SELECT regr_count(id, amount) FROM pay WHERE pay.shop = s.shop) n FROM shops s
  WHERE shop = 3;
--: n
--> 0
