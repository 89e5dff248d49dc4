-- UNION, INTERSECT, EXCEPT, VALUES and range. The answers are Spark's.

CREATE TEMPORARY VIEW pay AS SELECT id, who, CAST(amount AS DECIMAL(10,2)) amount, CAST(at AS
  TIMESTAMP) at, shop FROM VALUES (1, 'ann', 10.00, '2024-06-01 10:00:00', 1), (2, 'ann', 25.55,
  '2024-06-01 10:02:30', 2), (3, 'bob', NULL, '2024-06-01 10:05:00', 1), (4, 'bob', 7.10,
  '2024-06-02 09:00:00', NULL), (5, NULL, 25.55, '2024-06-03 23:59:59', 9), (6, 'ann', 0.01, NULL,
  2) t(id, who, amount, at, shop);

CREATE TEMPORARY VIEW shops AS SELECT * FROM VALUES (1, 'Books', array('a', 'b')), (2, 'Fuel',
  array()), (3, 'Toys', NULL) t(shop, name, tags);

SELECT id FROM pay UNION SELECT shop FROM shops ORDER BY id DESC LIMIT 2;
--: id
--> 6
--> 5

SELECT 1 a, 'x' b UNION ALL SELECT 2.5, NULL UNION ALL SELECT 3L, 'z';
--: a | b
--> 1.0 | x
--> 2.5 | NULL
--> 3.0 | z

SELECT 1 a UNION SELECT 1 UNION ALL SELECT 1;
--: a
--> 1
--> 1

SELECT 1 a UNION ALL SELECT 1 INTERSECT SELECT 2;
--: a
--> 1

SELECT shop FROM pay INTERSECT ALL SELECT shop FROM pay WHERE id < 4;
--: shop
--> 1
--> 1
--> 2

SELECT 1, 2 UNION SELECT 1;
--! NUM_COLUMNS_MISMATCH

SELECT 1 a UNION SELECT array(1);
--! INCOMPATIBLE_COLUMN_TYPE

(SELECT id FROM pay ORDER BY id LIMIT 1) UNION ALL (SELECT id FROM pay ORDER BY id DESC LIMIT 1);
--: id
--> 1
--> 6

SELECT named_struct('a', 1) s UNION ALL SELECT named_struct('a', 2.5);
--: s
--> {1.0}
--> {2.5}

SELECT * FROM range(5, 0, -2);
--: id
--> 1
--> 3
--> 5

SELECT * FROM VALUES (1, 'a'), (2) t;
--! INVALID_INLINE_TABLE

SELECT * FROM VALUES 1, 2.5 t(x);
--: x
--> 1.0
--> 2.5

SELECT * FROM pay t(a, b);
--! ASSIGNMENT_ARITY_MISMATCH
