-- Cases that tools/differential/differ.py has checked or found, with Spark's answers.

set spark.sql.ansi.enabled = true;
SET TIME ZONE 'America/New_York';

SELECT id, unix_timestamp('2024-06-01T10:20:30.123456Z', -2) FROM VALUES (1), (2), (3) AS t(id);
--! DATATYPE_MISMATCH
SET TIME ZONE 'Asia/Kolkata';

SELECT id, timestampadd(DAY, c1722_0, TRY_CAST(CAST(c1722_1 AS VARIANT) AS TIMESTAMP)) FROM VALUES (1, 1, 4111111111111111L), (2, 3, 1L), (3, NULL, 4111111111111111L) AS t(id, c1722_0, c1722_1);
--: id | timestampadd(DAY, c1722_0, TRY_CAST(CAST(c1722_1 AS VARIANT) AS TIMESTAMP))
--> 1 | NULL
--> 2 | 1970-01-04 05:30:01
--> 3 | NULL

SELECT id, format_string('%s|%5d|%-4s', c7115_0, c7115_1, c7115_2) FROM VALUES (1, 'ann@shop.example', -7, '100%'), (2, 'it\'s', 99999, '😀x'), (3, NULL, -1234, 'ß') AS t(id, c7115_0, c7115_1, c7115_2);
--: id | format_string(%s|%5d|%-4s, c7115_0, c7115_1, c7115_2)
--> 1 | ann@shop.example|   -7|100%
--> 2 | it's|99999|😀x
--> 3 | null|-1234|ß
WITH t AS (SELECT * FROM VALUES (1, NULL, true, TIMESTAMP_NTZ'1999-12-31 23:59:59.001', 32767S, 2S), (2, TIMESTAMP_NTZ'1999-12-31 23:59:59.001', false, NULL, 1000S, 255S), (3, TIMESTAMP_NTZ'2024-03-10 02:30:00', true, TIMESTAMP_NTZ'2024-03-10 02:30:00', 1000S, 2S), (4, TIMESTAMP_NTZ'2024-06-01 10:20:30', NULL, TIMESTAMP_NTZ'2024-06-01 10:20:30', NULL, 1000S), (5, TIMESTAMP_NTZ'1999-12-31 23:59:59.001', false, TIMESTAMP_NTZ'2024-03-10 02:30:00', 1000S, 255S) AS t(id, c8470_0, c8470_1, c8470_2, c8470_3, c8470_4)) SELECT sort_array(collect_list(CASE WHEN false THEN c8470_0 WHEN c8470_1 THEN c8470_2 END)), avg(array(c8470_3, c8470_4)[1]), mode((1F - 1.5), true) FROM t;
--: sort_array(collect_list(CASE WHEN false THEN c8470_0 WHEN c8470_1 THEN c8470_2 END), true) | avg(array(c8470_3, c8470_4)[1]) | mode() WITHIN GROUP (ORDER BY (1.0 - 1.5) DESC)
--> [1999-12-31 23:59:59.001, 2024-03-10 02:30:00] | 302.8 | -0.5

SELECT id, try_divide(c12961_0, '1.') FROM VALUES (1, 7Y), (2, -128Y), (3, NULL) AS t(id, c12961_0);
--: id | try_divide(c12961_0, 1.)
--> 1 | NULL
--> 2 | NULL
--> 3 | NULL

SELECT id, to_json(NULL) FROM VALUES (1), (2), (3) AS t(id);
--: id | to_json(NULL)
--> 1 | NULL
--> 2 | NULL
--> 3 | NULL
SET TIME ZONE 'UTC';

SELECT id, extract(SECOND FROM TRY_CAST(variant_get(try_parse_json(c5483_0), '$.a') AS TIMESTAMP)) FROM VALUES (1, '{"a":{"b":[1,2.50,null]},"c":true}'), (2, ' {"a" : "é\\n"} '), (3, '{"a":1,"b":"x"}') AS t(id, c5483_0);
--: id | extract(SECOND FROM TRY_CAST(variant_get(try_parse_json(c5483_0), $.a) AS TIMESTAMP))
--> 1 | NULL
--> 2 | NULL
--> 3 | 1.000000

SELECT id, try_subtract(c13730_0, c13730_1) FROM VALUES (1, '007', -2L), (2, 'N', 86400L), (3, '0x1F', 86400L) AS t(id, c13730_0, c13730_1);
--: id | try_subtract(c13730_0, c13730_1)
--> 1 | 9
--> 2 | NULL
--> 3 | NULL

SELECT id, (NULL + make_interval(0, c18961_0, 0, c18961_1)) FROM VALUES (1, 1, 1), (2, -1, 0), (3, 2, 5) AS t(id, c18961_0, c18961_1);
--! DATATYPE_MISMATCH

SELECT array_contains(NULL, 2) AS v;
--! DATATYPE_MISMATCH

SELECT arrays_overlap(NULL, array('a', 'b')) AS v;
--! DATATYPE_MISMATCH

SELECT exists(NULL, x -> x > 2) AS v;
--! DATATYPE_MISMATCH

SELECT forall(NULL, x -> x = 2) AS v;
--! DATATYPE_MISMATCH

SELECT map_contains_key(map('a', 1, 'b', 2), NULL) AS v;
--! DATATYPE_MISMATCH

SELECT bit_get('2', 2) AS v;
--! DATATYPE_MISMATCH

SELECT bit_count('2') AS v;
--! DATATYPE_MISMATCH

SELECT unix_date('2024-01-31') AS v;
--! DATATYPE_MISMATCH

SELECT element_at(NULL, 2) AS v;
--! DATATYPE_MISMATCH

SELECT try_element_at(NULL, 2) AS v;
--! DATATYPE_MISMATCH

SELECT get(NULL, 2) AS v;
--! DATATYPE_MISMATCH

SELECT aggregate(NULL, 0, (a, x) -> a + x) AS v;
--! DATATYPE_MISMATCH

SELECT json_array_length(2) AS v;
--! DATATYPE_MISMATCH

SELECT try_variant_get(parse_json('[1]'), 2, 'int') AS v;
--! DATATYPE_MISMATCH

SELECT array_position(NULL, 2) AS v;
--! DATATYPE_MISMATCH

SELECT mask(2) AS v;
--! DATATYPE_MISMATCH

SELECT soundex(2) AS v;
--! DATATYPE_MISMATCH

SELECT format_number('1', 2) AS v;
--! DATATYPE_MISMATCH

SELECT array_join(array('a', 'b'), 2) AS v;
--! DATATYPE_MISMATCH

SELECT get_json_object(2, '$') AS v;
--! DATATYPE_MISMATCH

SELECT variant_get(parse_json('[1]'), 2, 'string') AS v;
--! DATATYPE_MISMATCH

SELECT array_union(NULL, array(1, 2, 3)) AS v;
--! DATATYPE_MISMATCH

SELECT array_intersect(NULL, array(1, 2, 3)) AS v;
--! DATATYPE_MISMATCH

SELECT array_except(NULL, array(1, 2, 3)) AS v;
--! DATATYPE_MISMATCH

SELECT array_remove(NULL, 2) AS v;
--! DATATYPE_MISMATCH

SELECT array_append(NULL, 2) AS v;
--! DATATYPE_MISMATCH

SELECT array_insert(NULL, 2, 2) AS v;
--! DATATYPE_MISMATCH

SELECT array_repeat(2, '2') AS v;
--! DATATYPE_MISMATCH

SELECT sort_array(array(1, 2, 3), '1') AS v;
--! DATATYPE_MISMATCH

SELECT array_sort(NULL) AS v;
--! DATATYPE_MISMATCH

SELECT transform(NULL, (x, i) -> x * i + 2) AS v;
--! DATATYPE_MISMATCH

SELECT filter(NULL, x -> x = 2) AS v;
--! DATATYPE_MISMATCH

SELECT zip_with(NULL, array(1, 2, 3), (x, y) -> x - y) AS v;
--! DATATYPE_MISMATCH

SELECT from_json(2, 'array< int>') AS v;
--! DATATYPE_MISMATCH

SELECT array_prepend(NULL, 'a') AS v;
--! DATATYPE_MISMATCH

SELECT json_object_keys(2) AS v;
--! DATATYPE_MISMATCH

SELECT map_concat(NULL, map('a', 1, 'b', 2)) AS v;
--! DATATYPE_MISMATCH

SELECT map_filter(NULL, (k, v) -> v > 2) AS v;
--! DATATYPE_MISMATCH

SELECT transform_values(NULL, (k, v) -> v + length(k)) AS v;
--! DATATYPE_MISMATCH

SELECT transform_keys(NULL, (k, v) -> upper(k)) AS v;
--! DATATYPE_MISMATCH

SELECT from_csv(2, 'n INT, s STRING') AS v;
--! DATATYPE_MISMATCH

SELECT parse_json(2) AS v;
--! DATATYPE_MISMATCH

SELECT try_parse_json(2) AS v;
--! DATATYPE_MISMATCH

SELECT if('1', 1.5, 1.5) AS v;
--! DATATYPE_MISMATCH

SELECT bit_xor('2') AS v;
--! DATATYPE_MISMATCH

SELECT stddev(id * id / 7D), var_pop(1 / id), covar_samp(id / 3D, 1 / id), covar_pop(id / 3D, 1 / id), skewness(1 / id), kurtosis(id / 7D), corr(id / 3D, 1 / id) FROM range(1, 40);
--: stddev(((id * id) / 7.0)) | var_pop((1 / id)) | covar_samp((id / 3.0), (1 / id)) | covar_pop((id / 3.0), (1 / id)) | skewness((1 / id)) | kurtosis((id / 7.0)) | corr((id / 3.0), (1 / id))
--> 67.18043527957929 | 0.029633472171720163 | -0.4041303577081361 | -0.3937680408438249 | 3.8854373073823396 | -1.2015789473684206 | -0.6097324069041014

SELECT uuid(7) AS u, shuffle(array(1,2,3,4,5,6,7), 9) AS s, randstr(9, 4) AS r, uniform(5, 100, 3) AS i, uniform(0, 1.5D, 3) AS d, uniform(1.25, 9.5, 1) AS e, rand(3) AS f FROM range(3);
--: u | s | r | i | d | e | f
--> cee40aac-b68a-440d-b75a-41718652cb36 | [3, 7, 5, 6, 4, 1, 2] | 5H0AsIR86 | 29 | 0.3860721525894343 | 6.50 | 0.25738143505962285
--> 50fe06d6-e030-43ea-9ff6-ff3a773b207a | [2, 3, 1, 5, 7, 6, 4] | WxFWLIfhQ | 68 | 1.0048328570694274 | 6.19 | 0.6698885713796182
--> 9bf20e3c-97d1-45bc-8959-2e07ee8cb0f7 | [4, 6, 7, 3, 5, 2, 1] | T0roTBx3A | 94 | 1.4124976797720188 | 2.36 | 0.9416651198480125
FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', 5) AS t(id, k, v) |> WHERE t.v > 5 |> EXTEND v * 2 AS w |> SET v = v + 1, w = v * 10 |> DROP id |> AS u |> SELECT u.k, v, w;
--: k | v | w
--> a | 11 | 110
--> a | 21 | 210
FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', 5) AS t(id, k, v) |> AGGREGATE sum(v) AS total, count(*) GROUP BY k |> WHERE total > 1 |> ORDER BY total DESC |> LIMIT 1;
--: k | total | count(1)
--> a | 30 | 2
FROM VALUES (1, 10), (2, 20) AS t(id, v) |> WHERE v > 0 |> LEFT JOIN VALUES (1, 'x') AS u(id, n) ON t.id = u.id |> SELECT t.id, u.n |> UNION ALL SELECT 9, 'z';
--: id | n
--> 1 | x
--> 2 | NULL
--> 9 | z

SELECT 1 AS a |> SET b = 2;
--! UNRESOLVED_COLUMN
FROM range(5) |> AGGREGATE max(id) GROUP BY id % 2 AS odd;
--: odd | max(id)
--> 0 | 4
--> 1 | 3

SELECT percentile(v, array(0.1, 0.5), f), median(v) FROM VALUES (1, 3), (5, 0), (9, 2), (NULL, 1), (4, NULL) t(v, f);
--: percentile(v, array(0.1, 0.5), f) | median(v)
--> [1.0, 1.0] | 4.5

SELECT CAST('1 year 2 days' AS INTERVAL) AS a, extract(DAY FROM make_interval(1, 2, 3, 4, 50)) AS b, extract(HOUR FROM make_interval(1, 2, 3, 4, 50)) AS c, to_json(struct(make_interval(1))) AS d, '2024-01-31' + make_interval(0, 1) AS e, make_interval(1) + make_interval(0, 0, 0, 1) AS f;
--: a | b | c | d | e | f
--> 1 years 2 days | 27 | 2 | {"col1":"1 years"} | 2024-02-29 00:00:00 | 1 years 1 days

SELECT CAST(parse_json('{"a":1,"b":[1,"2"]}') AS STRUCT<a: STRING, b: ARRAY<INT>, c: INT>) AS a, CAST(parse_json('{"a":1}') AS MAP<STRING, VARIANT>) AS b, upper(parse_json('"a"')) AS c;
--: a | b | c
--> {1, [1, 2], null} | {a -> 1} | A

SELECT parse_json('1') = parse_json('1');
--! DATATYPE_MISMATCH

SELECT * FROM variant_explode_outer(parse_json('[]'));
--: pos | key | value
--> NULL | NULL | NULL

SELECT * FROM variant_explode(parse_json('{"b":1,"a":[2]}'));
--: pos | key | value
--> 0 | a | [2]
--> 1 | b | 1

SELECT coalesce(parse_json('1'), 'a') AS v;
--: v
--> 1

SELECT from_json('{"a":null,"b":{"c":1.10}}', 'a variant, b variant') AS v;
--: v
--> {null, {"c":1.1}}

SELECT 1 << 2, 8 >> 1, 5 div 2, 1 <> 2, 1 BETWEEN 0 AND 2, 'a' || 'b', -(1), 1 IS DISTINCT FROM 2, true IS TRUE, CASE 1 WHEN 1 THEN 2 END, 1 NOT IN (2), 'a' NOT LIKE 'b', trim(BOTH 'a' FROM 'ab'), 7 % 2, mod(7, 2), pow(2, 3), ln(1), sign(1), ceiling(1.5), ifnull(1, 2), char_length('a'), ucase('a'), date_part('year', DATE'2020-01-01'), rlike('a', 'b'), 'a' REGEXP 'b', isnull(1), negative(1), positive(1), 1::STRING, timestampadd(DAY, 1, TIMESTAMP'2020-01-01'), DATE'2020-01-01' + INTERVAL 1 DAY, DATE'2020-01-01' - INTERVAL 1 DAY, DATE'2020-01-02' - DATE'2020-01-01';
--: (1 << 2) | (8 >> 1) | (5 div 2) | (NOT (1 = 2)) | between(1, 0, 2) | concat(a, b) | (- 1) | (NOT (1 <=> 2)) | (true <=> true) | CASE WHEN (1 = 1) THEN 2 END | (NOT (1 IN (2))) | (NOT a LIKE b) | TRIM(BOTH a FROM ab) | (7 % 2) | mod(7, 2) | pow(2, 3) | ln(1) | sign(1) | ceiling(1.5) | ifnull(1, 2) | char_length(a) | ucase(a) | date_part(year, DATE '2020-01-01') | RLIKE(a, b) | RLIKE(a, b) | (1 IS NULL) | negative(1) | (+ 1) | CAST(1 AS STRING) | timestampadd(DAY, 1, TIMESTAMP '2020-01-01 00:00:00') | date_add(DATE '2020-01-01', extractansiintervaldays(INTERVAL '1' DAY)) | date_add(DATE '2020-01-01', (- extractansiintervaldays(INTERVAL '1' DAY))) | (DATE '2020-01-02' - DATE '2020-01-01')
--> 4 | 4 | 2 | true | true | ab | -1 | true | true | 2 | true | true | b | 1 | 1 | 8.0 | 0.0 | 1.0 | 2 | 1 | 1 | A | 2020 | false | false | false | -1 | 1 | 1 | 2020-01-02 00:00:00 | 2020-01-02 | 2019-12-31 | INTERVAL '1' DAY

SELECT CAST(s.a AS STRING), s.a + 1, t.s.a, s['a'], m.k, m['k'], a[0], a[0] + 1, double(i), CAST(CAST(i AS LONG) AS STRING), t.i + 1, (i), sum(i) OVER (), count(*) OVER (ORDER BY i), first(i) IGNORE NULLS OVER (ORDER BY i), (SELECT 1), struct(i, s.a), current_date IS NULL FROM (SELECT named_struct('a', 1) s, map('k', 1) m, array(1) a, 1 i) t;
--: CAST(s.a AS STRING) | (s.a + 1) | a | s.a | k | m[k] | a[0] | (a[0] + 1) | i | CAST(CAST(i AS BIGINT) AS STRING) | (i + 1) | i | sum(i) OVER (ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) | count(1) OVER (ORDER BY i ASC NULLS FIRST RANGE BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) | first(i) OVER (ORDER BY i ASC NULLS FIRST RANGE BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) | scalarsubquery() | struct(i, s.a) | (current_date() IS NULL)
--> 1 | 2 | 1 | 1 | 1 | 1 | 1 | 2 | 1.0 | 1 | 2 | 1 | 1 | 1 | 1 | 1 | {1, 1} | false

SELECT count(*), count(DISTINCT id, id), sum(DISTINCT id), first(id), first(id, true), max(id) FILTER (WHERE id > 0), mean(id), std(id), any(id > 0), array_agg(id), approx_count_distinct(id), percentile_approx(id, 0.5), grouping_id() FROM range(2) GROUP BY ROLLUP (id);
--: count(1) | count(DISTINCT id, id) | sum(DISTINCT id) | first(id) | first(id) | max(id) FILTER (WHERE (id > 0)) | mean(id) | std(id) | any((id > 0)) | collect_list(id) | approx_count_distinct(id) | percentile_approx(id, 0.5, 10000) | grouping_id()
--> 1 | 1 | 0 | 0 | 0 | NULL | 0.0 | NULL | false | [0] | 1 | 0 | 0
--> 2 | 2 | 1 | 0 | 0 | 1 | 0.5 | 0.7071067811865476 | true | [0, 1] | 2 | 0 | 1
--> 1 | 1 | 1 | 1 | 1 | 1 | 1.0 | NULL | true | [1] | 1 | 1 | 0
WITH RECURSIVE r(n, s) AS (SELECT 1, CAST('a' AS STRING) UNION ALL SELECT n + 1, s || n FROM r WHERE n < 4) SELECT * FROM r;
--: n | s
--> 1 | a
--> 2 | a1
--> 3 | a12
--> 4 | a123
WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT n + 1 FROM r WHERE n < 3) SELECT * FROM r;
--! UNION_NOT_SUPPORTED_IN_RECURSIVE_CTE
WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1L FROM r WHERE n < 3) SELECT * FROM r;
--! CANNOT_MERGE_INCOMPATIBLE_DATA_TYPE
WITH RECURSIVE e AS (SELECT * FROM VALUES (1, NULL), (2, 1), (3, 2) t(id, boss)), r AS (SELECT id, array(id) AS p FROM e WHERE boss IS NULL UNION ALL SELECT e.id, array_append(p, e.id) FROM e JOIN r ON e.boss = r.id) SELECT * FROM r;
--: id | p
--> 1 | [1]
--> 2 | [1, 2]
--> 3 | [1, 2, 3]

SELECT * FROM VALUES (1, 'a', 'x', 2), (1, 'b', 'y', 3), (2, NULL, 'x', 4) t(g, k, j, v) PIVOT (sum(v) AS s, count(*) FOR (k, j) IN (('a', 'x') ax, ('b', 'y')));
--: g | ax_s | ax_count(1) | {b, y}_s | {b, y}_count(1)
--> 1 | 2 | 1 | 3 | 1
--> 2 | NULL | NULL | NULL | NULL

SELECT * FROM VALUES (1, 'a', 2), (1, NULL, 3), (2, 'b', 4) t(g, k, v) PIVOT (count(v) FOR k IN ('a', NULL, 'z'));
--: g | a | null | z
--> 1 | 1 | 1 | NULL
--> 2 | NULL | NULL | NULL

SELECT * FROM VALUES (1, 'a', 2), (2, 'b', 4) t(g, k, v) PIVOT (max(v) + 1, avg(v) FOR k IN ('a'));
--: g | a_(max(v) + 1) | a_avg(v)
--> 1 | 3 | 2.0
--> 2 | NULL | NULL

SELECT * FROM VALUES (1, 2, 3, NULL, 5) t(id, a1, a2, b1, b2) UNPIVOT INCLUDE NULLS ((x, y) FOR k IN ((a1, a2) AS A, (b1, b2)));
--: id | k | x | y
--> 1 | A | 2 | 3
--> 1 | b1_b2 | NULL | 5

SELECT * FROM VALUES (1, 2, 'a') t(id, a, b) UNPIVOT (v FOR k IN (a, b));
--! UNPIVOT_VALUE_DATA_TYPE_MISMATCH

SELECT * FROM range(3) t LEFT JOIN LATERAL (SELECT u.id * 2 AS d FROM range(3) u WHERE u.id > t.id ORDER BY u.id LIMIT 1) ON true;
--: id | d
--> 0 | 2
--> 1 | 4
--> 2 | NULL

SELECT id % 2 AS k, sum(id) AS s, s * 2 AS d FROM range(4) GROUP BY k HAVING d > 4;
--: k | s | d
--> 1 | 4 | 8

SELECT id, stack(2, 1, 'a', 2, 'b') AS (x, y) FROM range(1);
--: id | x | y
--> 0 | 1 | a
--> 0 | 2 | b

SELECT explode(array(1, 2)), explode(array(3, 4));
--: col | col
--> 1 | 3
--> 1 | 4
--> 2 | 3
--> 2 | 4

SELECT * FROM range(3) WHERE id > ALL (SELECT 1);
--! PARSE_SYNTAX_ERROR

SELECT (SELECT id FROM range(2));
--! SCALAR_SUBQUERY_TOO_MANY_ROWS

SELECT id FROM range(3) GROUP BY id % 2;
--! MISSING_AGGREGATION

SELECT 9223372036854775807L + 1;
--! ARITHMETIC_OVERFLOW

SELECT 1.0 / 3 AS a, 1e0 / 3 AS b, 10 % 3.5 AS c, 99999999999999999999999999999999999999 * 0.1 AS d, 1.10 = 1.1 AS e;
--: a | b | c | d | e
--> 0.333333 | 0.3333333333333333 | 3.0 | 9999999999999999999999999999999999999.9 | true

SELECT to_char(DATE'2024-01-02', 'dd MMM') AS a, to_char(X'4142', 'hex') AS b, to_char(X'4142', 'utf-8') AS c, to_char('12.5', '99.9') AS d;
--: a | b | c | d
--> 02 Jan | 4142 | AB | 12.5

SELECT mode(x) FROM VALUES ('a'), ('b'), ('b') t(x);
--: mode(x)
--> b

SELECT window(TIMESTAMP'2024-01-01 10:07:00', '5 minutes');
--: window
--> {2024-01-01 10:05:00, 2024-01-01 10:10:00}

SELECT named_struct('a', 1) IN (named_struct('a', 1)) a, (1, 2) IN ((1, 2), (3, 4)) b, (1, 2) < (1, 3) c;
--: a | b | c
--> true | true | true

SELECT array_sort(array(3, 1, 2), (a, b) -> b - a) v, reduce(array(1, 2), 0L, (a, x) -> a + x, a -> a / 2) w;
--: v | w
--> [3, 2, 1] | 1.5
set spark.sql.ansi.enabled = false;
SET TIME ZONE 'America/New_York';

SELECT id, CAST(('+5' - TIMESTAMP_NTZ'1999-12-31 23:59:59.001') AS BIGINT) FROM VALUES (1), (2), (3) AS t(id);
--! DATATYPE_MISMATCH

SELECT id, unix_timestamp(c12412_0, c12412_1) FROM VALUES (1, '1969-12-31 23:59:59.5', 8), (2, '2024-06-01 10:20:30', 1), (3, '2024-03-10 02:30:00', 3) AS t(id, c12412_0, c12412_1);
--! DATATYPE_MISMATCH

SELECT id, (NULL + make_interval(0, 0, 0, 8)) FROM VALUES (1), (2), (3) AS t(id);
--! DATATYPE_MISMATCH

SELECT id, CAST(CAST(100Y AS VARIANT) AS TIMESTAMP) FROM VALUES (1), (2), (3) AS t(id);
--: id | CAST(CAST(100 AS VARIANT) AS TIMESTAMP)
--> 1 | 1969-12-31 19:01:40
--> 2 | 1969-12-31 19:01:40
--> 3 | 1969-12-31 19:01:40
SET TIME ZONE 'Asia/Kolkata';

SELECT id, format_string('%s|%5d|%-4s', c12887_0, c12887_1, c12887_2) FROM VALUES (1, INTERVAL '1 02:03:04.5' DAY TO SECOND, -7, ' pad '), (2, INTERVAL '1 02:03:04.5' DAY TO SECOND, 2, 'a.b-c_d'), (3, INTERVAL '-0 00:00:01' DAY TO SECOND, 0, '😀x') AS t(id, c12887_0, c12887_1, c12887_2);
--: id | format_string(%s|%5d|%-4s, c12887_0, c12887_1, c12887_2)
--> 1 | 93784500000|   -7| pad
--> 2 | 93784500000|    2|a.b-c_d
--> 3 | -1000000|    0|😀x

SELECT id, (-1D <= false) FROM VALUES (1), (2), (3) AS t(id);
--! DATATYPE_MISMATCH
SET TIME ZONE 'UTC';

SELECT id, format_string('%s|%5d|%-4s', CAST(c6720_0 AS TIMESTAMP_NTZ), c6720_1, try_url_decode(c6720_2)) FROM VALUES (1, '2024-03-10 02:30:00', NULL, '4111-1111'), (2, '2024-11-03 01:30:00 America/New_York', 5, 'b'), (3, '1969-12-31 23:59:59.5', 3, '😀x') AS t(id, c6720_0, c6720_1, c6720_2);
--: id | format_string(%s|%5d|%-4s, CAST(c6720_0 AS TIMESTAMP_NTZ), c6720_1, try_url_decode(c6720_2))
--> 1 | 1710037800000000| null|4111-1111
--> 2 | 1730597400000000|    5|b
--> 3 | -500000|    3|😀x

SELECT id, ('a\tb\nc' - TIMESTAMP_NTZ'2024-06-01 10:20:30') FROM VALUES (1), (2), (3) AS t(id);
--! DATATYPE_MISMATCH

SELECT id, (TIMESTAMP_NTZ'2024-03-10 02:30:00' - c17432_0) FROM VALUES (1, '1e3'), (2, 'NaN'), (3, '3000000000') AS t(id, c17432_0);
--! DATATYPE_MISMATCH

SET spark.sql.ansi.enabled = false;
SET TIME ZONE 'America/New_York';
SELECT string(TIMESTAMP'2024-03-10 01:00:00' - TIMESTAMP_NTZ'2024-03-10 02:30:00') AS span;
--> INTERVAL '-0 01:30:00' DAY TO SECOND
SELECT string(named_struct('a', 0.00000001)) AS a, string(map(0.00000001, 0.00000000)) AS b;
--> {1E-8} | {1E-8 -> 0E-8}
SELECT array(5)['0'];
--! DATATYPE_MISMATCH
SELECT array(5)[0.5];
--! DATATYPE_MISMATCH
SET spark.sql.ansi.enabled = true;
SELECT ~'1';
--! DATATYPE_MISMATCH
SELECT element_at(map('3', 1), 3);
--! DATATYPE_MISMATCH
SELECT element_at(map(3, 1), 3.0);
--! DATATYPE_MISMATCH
SET spark.sql.ansi.enabled = false;
SELECT '7.4' = 7BD AS a, '7.4' = 7.0 AS b, '70' > 7BD AS c, map('3', 1)[3] AS d;
--> true | false | NULL | 1

SELECT format_string('%s %s %s', 0.00000001, 0.000001, CAST(0 AS DECIMAL(10,7))) AS v;
--> 1E-8 0.000001 0E-7
