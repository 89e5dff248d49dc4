-- Aggregates. The answers were recorded from Spark 4.1.2.

CREATE TEMPORARY VIEW pay AS SELECT id, who, CAST(amount AS DECIMAL(10,2)) AS amount, rate, CAST(at AS TIMESTAMP) AS at FROM VALUES
  (1, 'ann', 10.00, 0.5D, '2024-01-31 10:00:00'), (2, 'ann', 25.55, 1.25D, '2024-02-01 10:04:00'),
  (3, 'bob', NULL, NULL, '2024-02-29 10:00:00'), (4, 'bob', 7.10, -2D, '2024-03-01 09:00:00'),
  (5, NULL, 25.55, 4D, NULL), (7, 'ann', 0.01, 0.5D, '2024-03-31 23:59:59')
  AS t(id, who, amount, rate, at);

SELECT v, typeof(v) FROM (SELECT count(who, amount) AS v FROM pay);
--> 4 | bigint

SELECT v, typeof(v) FROM (SELECT count(DISTINCT who, rate) AS v FROM pay);
--> 3 | bigint

SELECT v, typeof(v) FROM (SELECT count(NULL) AS v FROM pay);
--> 0 | bigint

SELECT v, typeof(v) FROM (SELECT count(DISTINCT 1) AS v FROM pay);
--> 1 | bigint

SELECT v, typeof(v) FROM (SELECT count_if(amount > 10) AS v FROM pay);
--> 2 | bigint

SELECT v, typeof(v) FROM (SELECT count(*) FILTER (WHERE who = 'ann') AS v FROM pay);
--> 3 | bigint

SELECT v, typeof(v) FROM (SELECT sum(10 / (id - 1)) FILTER (WHERE id <> 1) AS v FROM pay);
--> 22.5 | double

SELECT v, typeof(v) FROM (SELECT approx_count_distinct(amount) AS v FROM pay);
--> 4 | bigint

SELECT v, typeof(v) FROM (SELECT sum(DISTINCT amount) AS v FROM pay);
--> 42.66 | decimal(20,2)

SELECT v, typeof(v) FROM (SELECT sum(CAST(id AS TINYINT)) AS v FROM pay);
--> 22 | bigint

SELECT v, typeof(v) FROM (SELECT sum(CAST(rate AS FLOAT)) AS v FROM pay);
--> 4.25 | double

SELECT v, typeof(v) FROM (SELECT sum(CAST(id AS STRING)) AS v FROM pay);
--> 22.0 | double

SELECT v, typeof(v) FROM (SELECT sum(NULL) AS v FROM pay);
--> NULL | double

SELECT v, typeof(v) FROM (SELECT sum(who = 'ann') AS v FROM pay);
--! DATATYPE_MISMATCH

SELECT v, typeof(v) FROM (SELECT sum(id * INTERVAL '1' HOUR) AS v FROM pay);
--> INTERVAL '0 22:00:00' DAY TO SECOND | interval day to second

SELECT v, typeof(v) FROM (SELECT sum(9223372036854775807L) AS v FROM pay);
--! ARITHMETIC_OVERFLOW

SELECT v, typeof(v) FROM (SELECT try_sum(9223372036854775807L) AS v FROM pay);
--> NULL | bigint

SELECT v, typeof(v) FROM (SELECT sum(CAST(2e37 AS DECIMAL(38,0))) AS v FROM pay);
--! ARITHMETIC_OVERFLOW

SELECT v, typeof(v) FROM (SELECT avg(DISTINCT amount) AS v FROM pay);
--> 10.665000 | decimal(14,6)

SELECT v, typeof(v) FROM (SELECT avg(CAST(amount AS DECIMAL(20,3)) / 7) AS v FROM pay);
--> 1.9488572000 | decimal(27,10)

SELECT v, typeof(v) FROM (SELECT avg(CAST(amount AS DECIMAL(38,30))) AS v FROM pay);
--> 13.6420000000000000000000000000000000 | decimal(38,34)

SELECT v, typeof(v) FROM (SELECT avg(CAST(id AS BIGINT)) AS v FROM pay);
--> 3.6666666666666665 | double

SELECT v, typeof(v) FROM (SELECT avg(rate) AS v FROM pay);
--> 0.85 | double

SELECT v, typeof(v) FROM (SELECT avg(id) FILTER (WHERE false) AS v FROM pay);
--> NULL | double

SELECT v, typeof(v) FROM (SELECT avg(id * INTERVAL '1' MONTH) AS v FROM pay);
--> INTERVAL '0-4' YEAR TO MONTH | interval year to month

SELECT v, typeof(v) FROM (SELECT min(array(id % 2, amount)) AS v FROM pay);
--> [0.00, 7.10] | array<decimal(12,2)>

SELECT v, typeof(v) FROM (SELECT max(struct(amount, id)) AS v FROM pay);
--> {25.55, 5} | struct<amount:decimal(10,2),id:int>

SELECT v, typeof(v) FROM (SELECT max(map(1, 2)) AS v FROM pay);
--! DATATYPE_MISMATCH

SELECT v, typeof(v) FROM (SELECT max(id > 3) AS v FROM pay);
--> true | boolean

SELECT v, typeof(v) FROM (SELECT min_by(id, amount) AS v FROM pay);
--> 7 | int

SELECT v, typeof(v) FROM (SELECT max_by(who, rate) AS v FROM pay);
--> NULL | string

SELECT v, typeof(v) FROM (SELECT max_by(id, struct(who, id)) AS v FROM pay);
--> 4 | int

SELECT v, typeof(v) FROM (SELECT first(amount) FILTER (WHERE id > 2) AS v FROM pay);
--> NULL | decimal(10,2)

SELECT v, typeof(v) FROM (SELECT first(amount, true) FILTER (WHERE id > 2) AS v FROM pay);
--> 7.10 | decimal(10,2)

SELECT v, typeof(v) FROM (SELECT last(who) FILTER (WHERE id < 6) IGNORE NULLS AS v FROM pay);
--> bob | string

SELECT v, typeof(v) FROM (SELECT any_value(id) AS v FROM pay);
--> 1 | int

SELECT v, typeof(v) FROM (SELECT collect_list(amount) AS v FROM pay);
--> [10.00, 25.55, 7.10, 25.55, 0.01] | array<decimal(10,2)>

SELECT v, typeof(v) FROM (SELECT sort_array(collect_set(who)) AS v FROM pay);
--> [ann, bob] | array<string>

SELECT v, typeof(v) FROM (SELECT sort_array(array_agg(DISTINCT rate)) AS v FROM pay);
--> [-2.0, 0.5, 1.25, 4.0] | array<double>

SELECT v, typeof(v) FROM (SELECT listagg(who) AS v FROM pay);
--> annannbobbobann | string

SELECT v, typeof(v) FROM (SELECT listagg(DISTINCT who, ', ') WITHIN GROUP (ORDER BY who DESC) AS v FROM pay);
--> bob, ann | string

SELECT v, typeof(v) FROM (SELECT string_agg(id, '-') WITHIN GROUP (ORDER BY at) AS v FROM pay);
--> 5-1-2-3-4-7 | string

SELECT v, typeof(v) FROM (SELECT bool_and(amount > 0) AS v FROM pay);
--> true | boolean

SELECT v, typeof(v) FROM (SELECT any(amount > 100) AS v FROM pay);
--> false | boolean

SELECT v, typeof(v) FROM (SELECT bit_or(id) AS v FROM pay);
--> 7 | int

SELECT v, typeof(v) FROM (SELECT bit_xor(id) AS v FROM pay);
--> 6 | int

SELECT v, typeof(v) FROM (SELECT round(stddev_pop(amount), 9) AS v FROM pay);
--> 10.25177331 | double

SELECT v, typeof(v) FROM (SELECT round(variance(rate), 9) AS v FROM pay);
--> 4.6125 | double

SELECT v, typeof(v) FROM (SELECT var_samp(id) FILTER (WHERE id = 1) AS v FROM pay);
--> NULL | double

SELECT v, typeof(v) FROM (SELECT round(skewness(id), 9) AS v FROM pay);
--> 0.338061702 | double

SELECT v, typeof(v) FROM (SELECT round(kurtosis(rate), 9) AS v FROM pay);
--> -0.583939234 | double

SELECT v, typeof(v) FROM (SELECT skewness(1) AS v FROM pay);
--> NULL | double

SELECT v, typeof(v) FROM (SELECT round(corr(id, rate), 9) AS v FROM pay);
--> 0.114578268 | double

SELECT v, typeof(v) FROM (SELECT corr(id, 1) AS v FROM pay);
--! DIVIDE_BY_ZERO

SELECT v, typeof(v) FROM (SELECT round(covar_samp(id, rate), 9) AS v FROM pay);
--> 0.5875 | double

SELECT v, typeof(v) FROM (SELECT regr_count(id, rate) AS v FROM pay);
--> 5 | bigint

SELECT v, typeof(v) FROM (SELECT round(regr_slope(id, rate), 9) AS v FROM pay);
--> 0.127371274 | double

SELECT v, typeof(v) FROM (SELECT regr_slope(id, 1) AS v FROM pay);
--> NULL | double

SELECT v, typeof(v) FROM (SELECT round(regr_r2(id, rate), 9) AS v FROM pay);
--> 0.01312818 | double

SELECT v, typeof(v) FROM (SELECT regr_avgx(id, rate) AS v FROM pay);
--> 0.85 | double

SELECT v, typeof(v) FROM (SELECT mode(amount) AS v FROM pay);
--> 25.55 | decimal(10,2)

SELECT v, typeof(v) FROM (SELECT mode(id % 2 + id div 7 * 5, true) AS v FROM pay);
--> 1 | bigint

SELECT v, typeof(v) FROM (SELECT mode() WITHIN GROUP (ORDER BY who) AS v FROM pay);
--> ann | string

SELECT v, typeof(v) FROM (SELECT median(amount) AS v FROM pay);
--> 10.0 | double

SELECT v, typeof(v) FROM (SELECT median(id) AS v FROM pay);
--> 3.5 | double

SELECT v, typeof(v) FROM (SELECT median(id) FILTER (WHERE false) AS v FROM pay);
--> NULL | double

SELECT v, typeof(v) FROM (SELECT percentile(id, 0.33) AS v FROM pay);
--> 2.6500000000000004 | double

SELECT v, typeof(v) FROM (SELECT percentile(amount, array(0, 0.1, 1)) AS v FROM pay);
--> [0.01, 2.8459999999999996, 25.55] | array<double>

SELECT v, typeof(v) FROM (SELECT percentile(id, 1.5) AS v FROM pay);
--! DATATYPE_MISMATCH

SELECT v, typeof(v) FROM (SELECT percentile(id * INTERVAL '1' DAY, 0.5) AS v FROM pay);
--> INTERVAL '3 12:00:00' DAY TO SECOND | interval day to second

SELECT v, typeof(v) FROM (SELECT percentile_approx(id, 0.5) AS v FROM pay);
--> 3 | int

SELECT v, typeof(v) FROM (SELECT approx_percentile(at, 0.9) AS v FROM pay);
--> 2024-03-31 23:59:59 | timestamp

SELECT v, typeof(v) FROM (SELECT percentile_cont(0.25) WITHIN GROUP (ORDER BY id DESC) AS v FROM pay);
--> 4.75 | double

SELECT v, typeof(v) FROM (SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY id) AS v FROM pay);
--> 3.0 | double

SELECT v, typeof(v) FROM (SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY amount DESC) AS v FROM pay);
--> 10.0 | double

SELECT v, typeof(v) FROM (SELECT abs(DISTINCT id) AS v FROM pay);
--! INVALID_SQL_SYNTAX

SELECT v, typeof(v) FROM (SELECT percentile_approx(id, array(0.07, 0.14, 0.5, 0.55, 0.99)) AS v FROM range(1, 101));
--> [8, 15, 50, 56, 99] | array<bigint>

SELECT v, typeof(v) FROM (SELECT percentile_approx(id, array(0.01, 0.5, 0.95)) AS v FROM range(1, 3001));
--> [30, 1500, 2850] | array<bigint>

SELECT v, typeof(v) FROM (SELECT avg(CAST(id % 160 = 0 AS DECIMAL(10,2)) * 0.07) AS v FROM range(160));
--> 0.00043750 | decimal(17,8)
