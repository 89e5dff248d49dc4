-- Window functions and frames. The answers were recorded from Spark 4.1.2.

CREATE TEMPORARY VIEW pay AS SELECT id, who, CAST(amount AS DECIMAL(10,2)) AS amount, rate, CAST(at AS TIMESTAMP) AS at FROM VALUES
  (1, 'ann', 10.00, 0.5D, '2024-01-31 10:00:00'), (2, 'ann', 25.55, 1.25D, '2024-02-01 10:04:00'),
  (3, 'bob', NULL, NULL, '2024-02-29 10:00:00'), (4, 'bob', 7.10, -2D, '2024-03-01 09:00:00'),
  (5, NULL, 25.55, 4D, NULL), (7, 'ann', 0.01, 0.5D, '2024-03-31 23:59:59')
  AS t(id, who, amount, rate, at);

SELECT id, v, typeof(v) FROM (SELECT id, cume_dist() OVER (ORDER BY amount) AS v FROM pay);
--> 1 | 0.6666666666666666 | double
--> 2 | 1.0 | double
--> 3 | 0.16666666666666666 | double
--> 4 | 0.5 | double
--> 5 | 1.0 | double
--> 7 | 0.3333333333333333 | double

SELECT id, v, typeof(v) FROM (SELECT id, ntile(4) OVER (ORDER BY id DESC) AS v FROM pay);
--> 1 | 4 | int
--> 2 | 3 | int
--> 3 | 2 | int
--> 4 | 2 | int
--> 5 | 1 | int
--> 7 | 1 | int

SELECT id, v, typeof(v) FROM (SELECT id, ntile(0) OVER (ORDER BY id) AS v FROM pay);
--! DATATYPE_MISMATCH

SELECT id, v, typeof(v) FROM (SELECT id, row_number() AS v FROM pay);
--! WINDOW_FUNCTION_WITHOUT_OVER_CLAUSE

SELECT id, v, typeof(v) FROM (SELECT id, rank() OVER (ORDER BY array(who), amount DESC) AS v FROM pay);
--> 1 | 3 | int
--> 2 | 2 | int
--> 3 | 6 | int
--> 4 | 5 | int
--> 5 | 1 | int
--> 7 | 4 | int

SELECT id, v, typeof(v) FROM (SELECT id, lag(amount) OVER (ORDER BY id) AS v FROM pay);
--> 1 | NULL | decimal(10,2)
--> 2 | 10.00 | decimal(10,2)
--> 3 | 25.55 | decimal(10,2)
--> 4 | NULL | decimal(10,2)
--> 5 | 7.10 | decimal(10,2)
--> 7 | 25.55 | decimal(10,2)

SELECT id, v, typeof(v) FROM (SELECT id, lag(amount, 2, 0) OVER (ORDER BY id) AS v FROM pay);
--> 1 | 0.00 | decimal(10,2)
--> 2 | 0.00 | decimal(10,2)
--> 3 | 10.00 | decimal(10,2)
--> 4 | 25.55 | decimal(10,2)
--> 5 | NULL | decimal(10,2)
--> 7 | 7.10 | decimal(10,2)

SELECT id, v, typeof(v) FROM (SELECT id, lead(amount, -1) OVER (ORDER BY id) AS v FROM pay);
--> 1 | NULL | decimal(10,2)
--> 2 | 10.00 | decimal(10,2)
--> 3 | 25.55 | decimal(10,2)
--> 4 | NULL | decimal(10,2)
--> 5 | 7.10 | decimal(10,2)
--> 7 | 25.55 | decimal(10,2)

SELECT id, v, typeof(v) FROM (SELECT id, lead(amount) IGNORE NULLS OVER (ORDER BY id) AS v FROM pay);
--> 1 | 25.55 | decimal(10,2)
--> 2 | 7.10 | decimal(10,2)
--> 3 | 7.10 | decimal(10,2)
--> 4 | 25.55 | decimal(10,2)
--> 5 | 0.01 | decimal(10,2)
--> 7 | NULL | decimal(10,2)

SELECT id, v, typeof(v) FROM (SELECT id, nth_value(amount, 3) OVER (ORDER BY id) AS v FROM pay);
--> 1 | NULL | decimal(10,2)
--> 2 | NULL | decimal(10,2)
--> 3 | NULL | decimal(10,2)
--> 4 | NULL | decimal(10,2)
--> 5 | NULL | decimal(10,2)
--> 7 | NULL | decimal(10,2)

SELECT id, v, typeof(v) FROM (SELECT id, nth_value(amount, 3) IGNORE NULLS OVER (ORDER BY id) AS v FROM pay);
--> 1 | NULL | decimal(10,2)
--> 2 | NULL | decimal(10,2)
--> 3 | NULL | decimal(10,2)
--> 4 | 7.10 | decimal(10,2)
--> 5 | 7.10 | decimal(10,2)
--> 7 | 7.10 | decimal(10,2)

SELECT id, v, typeof(v) FROM (SELECT id, last_value(who) OVER (ORDER BY id ROWS BETWEEN CURRENT ROW AND 1 FOLLOWING) AS v FROM pay);
--> 1 | ann | string
--> 2 | bob | string
--> 3 | bob | string
--> 4 | NULL | string
--> 5 | ann | string
--> 7 | ann | string

SELECT id, v, typeof(v) FROM (SELECT id, first(amount, true) OVER (ORDER BY id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) AS v FROM pay);
--> 1 | 10.00 | decimal(10,2)
--> 2 | 25.55 | decimal(10,2)
--> 3 | 7.10 | decimal(10,2)
--> 4 | 7.10 | decimal(10,2)
--> 5 | 25.55 | decimal(10,2)
--> 7 | 0.01 | decimal(10,2)

SELECT id, v, typeof(v) FROM (SELECT id, sum(amount) OVER () AS v FROM pay);
--> 1 | 68.21 | decimal(20,2)
--> 2 | 68.21 | decimal(20,2)
--> 3 | 68.21 | decimal(20,2)
--> 4 | 68.21 | decimal(20,2)
--> 5 | 68.21 | decimal(20,2)
--> 7 | 68.21 | decimal(20,2)

SELECT id, v, typeof(v) FROM (SELECT id, sum(CAST(id AS BIGINT)) OVER (ORDER BY amount) AS v FROM pay);
--> 1 | 15 | bigint
--> 2 | 22 | bigint
--> 3 | 3 | bigint
--> 4 | 14 | bigint
--> 5 | 22 | bigint
--> 7 | 10 | bigint

SELECT id, v, typeof(v) FROM (SELECT id, sum(id) OVER (ORDER BY id RANGE BETWEEN 1 PRECEDING AND 1 FOLLOWING) AS v FROM pay);
--> 1 | 3 | bigint
--> 2 | 6 | bigint
--> 3 | 9 | bigint
--> 4 | 12 | bigint
--> 5 | 9 | bigint
--> 7 | 7 | bigint

SELECT id, v, typeof(v) FROM (SELECT id, sum(id) OVER (ORDER BY id ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING) AS v FROM pay);
--> 1 | NULL | bigint
--> 2 | 1 | bigint
--> 3 | 3 | bigint
--> 4 | 5 | bigint
--> 5 | 7 | bigint
--> 7 | 9 | bigint

SELECT id, v, typeof(v) FROM (SELECT id, sum(id) OVER (ORDER BY amount DESC RANGE BETWEEN 2.9 PRECEDING AND CURRENT ROW) AS v FROM pay);
--> 1 | 1 | bigint
--> 2 | 7 | bigint
--> 3 | 3 | bigint
--> 4 | 5 | bigint
--> 5 | 7 | bigint
--> 7 | 7 | bigint

SELECT id, v, typeof(v) FROM (SELECT id, sum(id) OVER (ORDER BY rate RANGE BETWEEN CURRENT ROW AND 1 FOLLOWING) AS v FROM pay);
--> 1 | 10 | bigint
--> 2 | 2 | bigint
--> 3 | 3 | bigint
--> 4 | 4 | bigint
--> 5 | 5 | bigint
--> 7 | 10 | bigint

SELECT id, v, typeof(v) FROM (SELECT id, count(*) OVER (ORDER BY at RANGE BETWEEN INTERVAL 1 MONTH PRECEDING AND CURRENT ROW) AS v FROM pay);
--> 1 | 1 | bigint
--> 2 | 2 | bigint
--> 3 | 3 | bigint
--> 4 | 3 | bigint
--> 5 | 1 | bigint
--> 7 | 2 | bigint

SELECT id, v, typeof(v) FROM (SELECT id, count(*) OVER (ORDER BY CAST(at AS DATE) RANGE BETWEEN 1 PRECEDING AND CURRENT ROW) AS v FROM pay);
--> 1 | 1 | bigint
--> 2 | 2 | bigint
--> 3 | 1 | bigint
--> 4 | 2 | bigint
--> 5 | 1 | bigint
--> 7 | 1 | bigint

SELECT id, v, typeof(v) FROM (SELECT id, count(*) OVER (ORDER BY CAST(at AS DATE) RANGE BETWEEN INTERVAL 30 DAYS PRECEDING AND CURRENT ROW) AS v FROM pay);
--> 1 | 1 | bigint
--> 2 | 2 | bigint
--> 3 | 3 | bigint
--> 4 | 4 | bigint
--> 5 | 1 | bigint
--> 7 | 2 | bigint

SELECT id, v, typeof(v) FROM (SELECT id, count(*) OVER (ORDER BY who RANGE BETWEEN 1 PRECEDING AND CURRENT ROW) AS v FROM pay);
--! DATATYPE_MISMATCH

SELECT id, v, typeof(v) FROM (SELECT id, count(*) OVER (ORDER BY id, who RANGE BETWEEN 1 PRECEDING AND CURRENT ROW) AS v FROM pay);
--! DATATYPE_MISMATCH

SELECT id, v, typeof(v) FROM (SELECT id, count(*) OVER (ORDER BY id ROWS BETWEEN 2 FOLLOWING AND 1 FOLLOWING) AS v FROM pay);
--! DATATYPE_MISMATCH

SELECT id, v, typeof(v) FROM (SELECT id, collect_list(amount) OVER (PARTITION BY who ORDER BY id) AS v FROM pay);
--> 1 | [10.00] | array<decimal(10,2)>
--> 2 | [10.00, 25.55] | array<decimal(10,2)>
--> 3 | [] | array<decimal(10,2)>
--> 4 | [7.10] | array<decimal(10,2)>
--> 5 | [25.55] | array<decimal(10,2)>
--> 7 | [10.00, 25.55, 0.01] | array<decimal(10,2)>

SELECT id, v, typeof(v) FROM (SELECT id, size(collect_set(rate) OVER (ORDER BY id)) AS v FROM pay);
--> 1 | 1 | int
--> 2 | 2 | int
--> 3 | 2 | int
--> 4 | 3 | int
--> 5 | 4 | int
--> 7 | 4 | int

SELECT id, v, typeof(v) FROM (SELECT id, approx_count_distinct(who) OVER (ORDER BY id) AS v FROM pay);
--> 1 | 1 | bigint
--> 2 | 1 | bigint
--> 3 | 2 | bigint
--> 4 | 2 | bigint
--> 5 | 2 | bigint
--> 7 | 2 | bigint

SELECT id, v, typeof(v) FROM (SELECT id, max_by(id, rate) OVER (PARTITION BY who) AS v FROM pay);
--> 1 | 2 | int
--> 2 | 2 | int
--> 3 | 4 | int
--> 4 | 4 | int
--> 5 | 5 | int
--> 7 | 2 | int

SELECT id, v, typeof(v) FROM (SELECT id, percentile(amount, 0.25) OVER (PARTITION BY who) AS v FROM pay);
--> 1 | 5.005 | double
--> 2 | 5.005 | double
--> 3 | 7.1 | double
--> 4 | 7.1 | double
--> 5 | 25.55 | double
--> 7 | 5.005 | double

SELECT id, v, typeof(v) FROM (SELECT id, percentile_approx(id, 0.5) OVER (ORDER BY id) AS v FROM pay);
--> 1 | 1 | int
--> 2 | 1 | int
--> 3 | 2 | int
--> 4 | 2 | int
--> 5 | 3 | int
--> 7 | 3 | int

SELECT id, v, typeof(v) FROM (SELECT id, percentile_approx(id, array(0.5, 1)) OVER () AS v FROM pay);
--> 1 | [3, 7] | array<int>
--> 2 | [3, 7] | array<int>
--> 3 | [3, 7] | array<int>
--> 4 | [3, 7] | array<int>
--> 5 | [3, 7] | array<int>
--> 7 | [3, 7] | array<int>

SELECT id, v, typeof(v) FROM (SELECT id, upper(who) OVER () AS v FROM pay);
--! UNSUPPORTED_EXPR_FOR_WINDOW
