-- Joins, and the names that they bring into scope. The answers are Spark's.

CREATE TEMPORARY VIEW pay AS SELECT id, who, CAST(amount AS DECIMAL(10,2)) amount, CAST(at AS
  TIMESTAMP) at, shop FROM VALUES (1, 'ann', 10.00, '2024-06-01 10:00:00', 1), (2, 'ann', 25.55,
  '2024-06-01 10:02:30', 2), (3, 'bob', NULL, '2024-06-01 10:05:00', 1), (4, 'bob', 7.10,
  '2024-06-02 09:00:00', NULL), (5, NULL, 25.55, '2024-06-03 23:59:59', 9), (6, 'ann', 0.01, NULL,
  2) t(id, who, amount, at, shop);

CREATE TEMPORARY VIEW shops AS SELECT * FROM VALUES (1, 'Books', array('a', 'b')), (2, 'Fuel',
  array()), (3, 'Toys', NULL) t(shop, name, tags);

SELECT p.* FROM pay p JOIN shops s USING (shop);
--: shop | id | who | amount | at
--> 1 | 1 | ann | 10.00 | 2024-06-01 10:00:00
--> 1 | 3 | bob | NULL | 2024-06-01 10:05:00
--> 2 | 2 | ann | 25.55 | 2024-06-01 10:02:30
--> 2 | 6 | ann | 0.01 | NULL

SELECT s.* FROM pay p JOIN shops s USING (shop);
--: shop | name | tags
--> 1 | Books | [a, b]
--> 1 | Books | [a, b]
--> 2 | Fuel | []
--> 2 | Fuel | []

SELECT shop, p.shop a, s.shop b FROM pay p FULL JOIN shops s USING (shop);
--: shop | a | b
--> 1 | 1 | 1
--> 1 | 1 | 1
--> 2 | 2 | 2
--> 2 | 2 | 2
--> 3 | NULL | 3
--> 9 | 9 | NULL
--> NULL | NULL | NULL

SELECT * FROM pay RIGHT JOIN shops USING (shop);
--: shop | id | who | amount | at | name | tags
--> 1 | 1 | ann | 10.00 | 2024-06-01 10:00:00 | Books | [a, b]
--> 1 | 3 | bob | NULL | 2024-06-01 10:05:00 | Books | [a, b]
--> 2 | 2 | ann | 25.55 | 2024-06-01 10:02:30 | Fuel | []
--> 2 | 6 | ann | 0.01 | NULL | Fuel | []
--> 3 | NULL | NULL | NULL | NULL | Toys | NULL

SELECT * FROM pay a JOIN pay b USING (id, who) JOIN shops s ON s.shop = a.shop;
--: id | who | amount | at | shop | amount | at | shop | shop | name | tags
--> 1 | ann | 10.00 | 2024-06-01 10:00:00 | 1 | 10.00 | 2024-06-01 10:00:00 | 1 | 1 | Books | [a, b]
--> 2 | ann | 25.55 | 2024-06-01 10:02:30 | 2 | 25.55 | 2024-06-01 10:02:30 | 2 | 2 | Fuel | []
--> 3 | bob | NULL | 2024-06-01 10:05:00 | 1 | NULL | 2024-06-01 10:05:00 | 1 | 1 | Books | [a, b]
--> 6 | ann | 0.01 | NULL | 2 | 0.01 | NULL | 2 | 2 | Fuel | []

SELECT shop FROM pay, shops;
--! AMBIGUOUS_REFERENCE

SELECT * FROM pay JOIN shops USING (nope);
--! UNRESOLVED_USING_COLUMN_FOR_JOIN

SELECT name, t.col FROM shops, LATERAL explode(tags) t;
--: name | col
--> Books | a
--> Books | b

SELECT name, id FROM shops s LEFT JOIN LATERAL (SELECT id FROM pay p WHERE p.shop = s.shop ORDER BY
  id LIMIT 1) l;
--: name | id
--> Books | 1
--> Fuel | 2
--> Toys | NULL

SELECT * FROM range(3) a, range(2) b;
--: id | id
--> 0 | 0
--> 0 | 1
--> 1 | 0
--> 1 | 1
--> 2 | 0
--> 2 | 1

SELECT a.id, b.id FROM pay a FULL JOIN pay b ON a.id < b.id - 4;
--: id | id
--> 1 | 6
--> 2 | NULL
--> 3 | NULL
--> 4 | NULL
--> 5 | NULL
--> 6 | NULL
--> NULL | 1
--> NULL | 2
--> NULL | 3
--> NULL | 4
--> NULL | 5

SELECT a.id, b.name FROM pay a LEFT JOIN shops b ON a.shop = b.shop OR a.id = b.shop;
--: id | name
--> 1 | Books
--> 2 | Fuel
--> 3 | Books
--> 3 | Toys
--> 4 | NULL
--> 5 | NULL
--> 6 | Fuel

SELECT a.id FROM pay a LEFT JOIN shops b ON a.shop = b.shop AND b.shop IN (SELECT 1) WHERE b.name
  IS NULL;
--: id
--> 2
--> 4
--> 5
--> 6

SELECT a.id FROM pay a JOIN shops b ON CAST(a.shop AS STRING) = b.shop;
--: id
--> 1
--> 2
--> 3
--> 6
