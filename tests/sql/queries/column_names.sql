-- Stars, aliases and the default names of columns. The answers are Spark's.

CREATE TEMPORARY VIEW pay AS SELECT id, who, CAST(amount AS DECIMAL(10,2)) amount, CAST(at AS
  TIMESTAMP) at, shop FROM VALUES (1, 'ann', 10.00, '2024-06-01 10:00:00', 1), (2, 'ann', 25.55,
  '2024-06-01 10:02:30', 2), (3, 'bob', NULL, '2024-06-01 10:05:00', 1), (4, 'bob', 7.10,
  '2024-06-02 09:00:00', NULL), (5, NULL, 25.55, '2024-06-03 23:59:59', 9), (6, 'ann', 0.01, NULL,
  2) t(id, who, amount, at, shop);

CREATE TEMPORARY VIEW shops AS SELECT * FROM VALUES (1, 'Books', array('a', 'b')), (2, 'Fuel',
  array()), (3, 'Toys', NULL) t(shop, name, tags);

SELECT id, id FROM pay WHERE id = 1;
--: id | id
--> 1 | 1

SELECT id FROM (SELECT id, id FROM pay WHERE id = 1);
--: id
--> 1

SELECT count(*) n FROM (SELECT rand() r, r + 0 s FROM pay) WHERE r = s;
--: n
--> 6

SELECT sum(id) s, s * 2 t FROM pay;
--: s | t
--> 21 | 42

SELECT struct(*) s FROM shops WHERE shop = 1;
--: s
--> {1, Books, [a, b]}

SELECT s.id, t.s.who FROM (SELECT struct(id, who) s FROM pay WHERE id = 1) t;
--: id | who
--> 1 | ann

SELECT * EXCEPT (s.who) FROM (SELECT id, struct(id, who) s FROM pay WHERE id = 1);
--: id | s
--> 1 | {1}

SELECT * EXCEPT (p.shop, tags, at) FROM pay p JOIN shops s ON p.shop = s.shop WHERE id = 1;
--: id | who | amount | shop | name
--> 1 | ann | 10.00 | 1 | Books

SELECT * EXCEPT (nope) FROM pay;
--! UNRESOLVED_COLUMN

SELECT x.* FROM pay;
--! CANNOT_RESOLVE_STAR_EXPAND

SELECT id + 1, -id, id = 1, NOT true, who IS NULL, CAST(id AS STRING), CAST(id + 1 AS DOUBLE), 'a',
  1.50, NULL FROM pay WHERE id = 1;
--: (id + 1) | (- id) | (id = 1) | (NOT true) | (who IS NULL) | id | CAST((id + 1) AS DOUBLE) | a | 1.50 | NULL
--> 2 | -1 | true | false | false | 1 | 2.0 | a | 1.50 | NULL

SELECT upper(who), id IN (1, 2), CASE WHEN id = 1 THEN 'a' ELSE 'b' END, who || 'x', id != 2, who
  LIKE 'a%', if(true, 1, 2) FROM pay WHERE id = 1;
--: upper(who) | (id IN (1, 2)) | CASE WHEN (id = 1) THEN a ELSE b END | concat(who, x) | (NOT (id = 2)) | who LIKE a% | (IF(true, 1, 2))
--> ANN | true | a | annx | true | true | 1

SELECT tags[0], size(tags), coalesce(name, 'x'), DATE '2024-01-01', round(1.5), shop BETWEEN 1 AND
  2 FROM shops WHERE shop = 1;
--: tags[0] | size(tags) | coalesce(name, x) | DATE '2024-01-01' | round(1.5, 0) | between(shop, 1, 2)
--> a | 2 | Books | 2024-01-01 | 2 | true

SELECT row_number() OVER (PARTITION BY who ORDER BY id), sum(id) OVER (ORDER BY id), max(id) OVER
  () FROM pay;
--: row_number() OVER (PARTITION BY who ORDER BY id ASC NULLS FIRST ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) | sum(id) OVER (ORDER BY id ASC NULLS FIRST RANGE BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) | max(id) OVER (ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
--> 1 | 1 | 6
--> 2 | 3 | 6
--> 1 | 6 | 6
--> 2 | 10 | 6
--> 1 | 15 | 6
--> 3 | 21 | 6

SELECT count(*) FILTER (WHERE id > 2), sum(DISTINCT shop), round(avg(id), 1), (SELECT 1) FROM pay;
--: count(1) FILTER (WHERE (id > 2)) | sum(DISTINCT shop) | round(avg(id), 1) | scalarsubquery()
--> 4 | 12 | 3.5 | 1

SELECT IDENTIFIER('who') FROM pay WHERE id = 1;
--: who
--> ann

SELECT current_date IS NOT NULL a, current_timestamp() = now() b;
--: a | b
--> true | true

SELECT is_variant_null(try_parse_json('3.0'):a), CAST(make_interval(0, 7) / 7 AS STRING);
--: is_variant_null(variant_get(try_parse_json(3.0), $.a) AS a) | CAST(divide_interval(make_interval(0, 7, 0, 0, 0, 0, 0.000000), 7) AS STRING)
--> false | 1 months
