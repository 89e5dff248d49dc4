-- DISTINCT, ORDER BY, LIMIT and OFFSET. The answers are Spark's.

CREATE TEMPORARY VIEW pay AS SELECT id, who, CAST(amount AS DECIMAL(10,2)) amount, CAST(at AS
  TIMESTAMP) at, shop FROM VALUES (1, 'ann', 10.00, '2024-06-01 10:00:00', 1), (2, 'ann', 25.55,
  '2024-06-01 10:02:30', 2), (3, 'bob', NULL, '2024-06-01 10:05:00', 1), (4, 'bob', 7.10,
  '2024-06-02 09:00:00', NULL), (5, NULL, 25.55, '2024-06-03 23:59:59', 9), (6, 'ann', 0.01, NULL,
  2) t(id, who, amount, at, shop);

CREATE TEMPORARY VIEW shops AS SELECT * FROM VALUES (1, 'Books', array('a', 'b')), (2, 'Fuel',
  array()), (3, 'Toys', NULL) t(shop, name, tags);

SELECT DISTINCT who FROM pay ORDER BY who DESC LIMIT 1;
--: who
--> bob

SELECT DISTINCT who FROM pay ORDER BY id;
--! UNRESOLVED_COLUMN

SELECT -id AS id FROM pay ORDER BY id LIMIT 1;
--: id
--> -6

SELECT -id AS id FROM pay ORDER BY pay.id LIMIT 1;
--: id
--> -1

SELECT id, who FROM pay ORDER BY ALL DESC LIMIT 2;
--: id | who
--> 6 | ann
--> 5 | NULL

SELECT id FROM pay ORDER BY who NULLS LAST, id DESC LIMIT 2 OFFSET 1;
--: id
--> 2
--> 1

SELECT id FROM pay ORDER BY id OFFSET 4;
--: id
--> 5
--> 6

SELECT id FROM pay ORDER BY id LIMIT 1 + 1;
--: id
--> 1
--> 2

SELECT id FROM pay LIMIT -1;
--! INVALID_LIMIT_LIKE_EXPRESSION

SELECT id FROM pay ORDER BY 3;
--! ORDER_BY_POS_OUT_OF_RANGE

SELECT DISTINCT tags FROM shops;
--: tags
--> []
--> [a, b]
--> NULL

SELECT DISTINCT map(1, 2) FROM shops;
--! UNSUPPORTED_FEATURE
