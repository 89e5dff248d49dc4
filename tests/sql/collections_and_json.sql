-- The answers were recorded from Apache Spark 4.1.2. Where its error has no class, the class is ours.

SELECT v, typeof(v) FROM (SELECT array(1, 2.5, NULL) AS v);
--> [1.0, 2.5, null] | array<decimal(11,1)>

SELECT array(1, 'a');
--! CAST_INVALID_INPUT

SELECT v, typeof(v) FROM (SELECT array(array(), array(1)) AS v);
--> [[], [1]] | array<array<int>>

SELECT array(1, 2)[-1];
--! INVALID_ARRAY_INDEX

SELECT v, typeof(v) FROM (SELECT array(1, 2)[1L] AS v);
--> 2 | int

SELECT v, typeof(v) FROM (SELECT get(array(1), 5) AS v);
--> NULL | int

SELECT element_at(array(1), 2);
--! INVALID_ARRAY_INDEX_IN_ELEMENT_AT

SELECT v, typeof(v) FROM (SELECT try_element_at(array(1), -2) AS v);
--> NULL | int

SELECT try_element_at(array(1), 0);
--! INVALID_INDEX_OF_ZERO

SELECT v, typeof(v) FROM (SELECT element_at(map('a', 1), 'a') AS v);
--> 1 | int

SELECT map(1, 'a')[1L];
--> a

SELECT map(1L, 'a')[1];
--> a

SELECT v, typeof(v) FROM (SELECT map('k', map('n', 1)).k.n AS v);
--> 1 | int

SELECT v, typeof(v) FROM (SELECT named_struct('a', 1)['a'] AS v);
--> 1 | int

SELECT named_struct('a', 1).b;
--! FIELD_NOT_FOUND

SELECT named_struct('a', 1, 'A', 2).a;
--! AMBIGUOUS_REFERENCE_TO_FIELDS

SELECT v, typeof(v) FROM (SELECT struct() AS v);
--> {} | struct<>

SELECT v, typeof(v) FROM (SELECT CAST(NULL AS STRUCT<a: INT>).a AS v);
--> NULL | int

SELECT v, typeof(v) FROM (SELECT array(named_struct('a', 1), NULL).a AS v);
--> [1, null] | array<int>

SELECT v, typeof(v) FROM (SELECT size(map(1, 2)) AS v);
--> 1 | int

SELECT v, typeof(v) FROM (SELECT array_size(NULL) AS v);
--> NULL | int

SELECT array_contains(array(1, NULL), 2);
--> NULL

SELECT array_contains(array(1, NULL), 1L);
--> true

SELECT array_contains(array(double('NaN')), double('NaN'));
--> true

SELECT array_contains(array(struct(1, NULL)), struct(1, NULL));
--> true

SELECT v, typeof(v) FROM (SELECT array_position(array('a', NULL, 'b'), 'b') AS v);
--> 3 | bigint

SELECT v, typeof(v) FROM (SELECT array_remove(array(1, NULL, 1, 2), 1) AS v);
--> [null, 2] | array<int>

SELECT arrays_overlap(array(1, NULL), array(2));
--> NULL

SELECT arrays_overlap(array(), array(NULL));
--> false

SELECT arrays_overlap(array(1, NULL), array(1));
--> true

SELECT v, typeof(v) FROM (SELECT array_distinct(array(array(1), array(1), NULL, array())) AS v);
--> [[1], null, []] | array<array<int>>

SELECT v, typeof(v) FROM (SELECT array_union(array(1, NULL), array(NULL, 2L)) AS v);
--> [1, null, 2] | array<bigint>

SELECT v, typeof(v) FROM (SELECT array_intersect(array(1, NULL, 1, 2), array(NULL, 1)) AS v);
--> [1, null] | array<int>

SELECT v, typeof(v) FROM (SELECT array_except(array(1, NULL, 1, 2), array(2)) AS v);
--> [1, null] | array<int>

SELECT array_min(array('b', NULL, 'a'));
--> a

SELECT v, typeof(v) FROM (SELECT array_max(array(1D, double('NaN'))) AS v);
--> NaN | double

SELECT v, typeof(v) FROM (SELECT array_max(array()) AS v);
--> NULL | void

SELECT v, typeof(v) FROM (SELECT sort_array(array(2, NULL, 1, 3), false) AS v);
--> [3, 2, 1, null] | array<int>

SELECT v, typeof(v) FROM (SELECT sort_array(array(struct(2, 'a'), struct(1, 'b'), struct(NULL, 'c'))) AS v);
--> [{null, c}, {1, b}, {2, a}] | array<struct<col1:int,col2:string>>

SELECT sort_array(array(map(1, 2)));
--! DATATYPE_MISMATCH

SELECT v, typeof(v) FROM (SELECT array_sort(array('bb', 'a', 'ccc', 'dd'), (l, r) -> length(r) - length(l)) AS v);
--> [ccc, bb, dd, a] | array<string>

SELECT array_sort(array(1, 2), (l, r) -> CAST(NULL AS INT));
--! COMPARATOR_RETURNS_NULL

SELECT v, typeof(v) FROM (SELECT array_sort(CAST(NULL AS ARRAY<INT>), (l, r) -> l - r) AS v);
--> NULL | array<int>

SELECT v, typeof(v) FROM (SELECT reverse(array(1, NULL, 2)) AS v);
--> [2, null, 1] | array<int>

SELECT v, typeof(v) FROM (SELECT reverse(CAST(NULL AS ARRAY<INT>)) AS v);
--> NULL | array<int>

SELECT v, typeof(v) FROM (SELECT flatten(array(array(1), NULL)) AS v);
--> NULL | array<int>

SELECT v, typeof(v) FROM (SELECT slice(array(1, 2, 3), -2, 5) AS v);
--> [2, 3] | array<int>

SELECT v, typeof(v) FROM (SELECT slice(array(1, 2, 3), -4, 2) AS v);
--> [] | array<int>

SELECT slice(array(1, 2, 3), 0, 2);
--! INVALID_PARAMETER_VALUE

SELECT v, typeof(v) FROM (SELECT array_insert(array(1, 2), 5, 9) AS v);
--> [1, 2, null, null, 9] | array<int>

SELECT v, typeof(v) FROM (SELECT array_insert(array(1, 2), -1, 9) AS v);
--> [1, 2, 9] | array<int>

SELECT v, typeof(v) FROM (SELECT array_insert(array(1, 2), -5, 9) AS v);
--> [9, null, null, 1, 2] | array<int>

SELECT v, typeof(v) FROM (SELECT array_insert(array(1, 2), 2, NULL) AS v);
--> [1, null, 2] | array<int>

SELECT v, typeof(v) FROM (SELECT array_append(array(1), 2L) AS v);
--> [1, 2] | array<bigint>

SELECT v, typeof(v) FROM (SELECT array_append(array(), 1) AS v);
--> [1] | array<int>

SELECT v, typeof(v) FROM (SELECT array_prepend(array(1), NULL) AS v);
--> [null, 1] | array<int>

SELECT v, typeof(v) FROM (SELECT array_repeat(NULL, 2) AS v);
--> [null, null] | array<void>

SELECT v, typeof(v) FROM (SELECT array_repeat('a', -1) AS v);
--> [] | array<string>

SELECT array_join(array('a', NULL), ',', '?');
--> a,?

SELECT array_join(array(1, 2), ',');
--> 1,2

SELECT v, typeof(v) FROM (SELECT arrays_zip(array(1), NULL) AS v);
--> NULL | array<struct<0:int,1:void>>

SELECT v, typeof(v) FROM (SELECT size(shuffle(array(1, 2, 3))) AS v);
--> 3 | int

SELECT v, typeof(v) FROM (SELECT sequence(1, 10, 4) AS v);
--> [1, 5, 9] | array<int>

SELECT v, typeof(v) FROM (SELECT sequence(1, 1, 0) AS v);
--> [1] | array<int>

SELECT sequence(1, 5, -1);
--! INVALID_PARAMETER_VALUE

SELECT v, typeof(v) FROM (SELECT sequence(126Y, 127Y) AS v);
--> [126, 127] | array<tinyint>

SELECT v, typeof(v) FROM (SELECT sequence(9223372036854775806, 9223372036854775807) AS v);
--> [9223372036854775806, 9223372036854775807] | array<bigint>

SELECT v, typeof(v) FROM (SELECT map() AS v);
--> {} | map<void,void>

SELECT v, typeof(v) FROM (SELECT map(1, 'a', 2L, NULL) AS v);
--> {1 -> a, 2 -> null} | map<bigint,string>

SELECT map(NULL, 1);
--! NULL_MAP_KEY

SELECT map('a');
--! WRONG_NUM_ARGS

SELECT v, typeof(v) FROM (SELECT map_from_arrays(array(1, 2), array('a', NULL)) AS v);
--> {1 -> a, 2 -> null} | map<int,string>

SELECT map_from_arrays(array(1), array('a', 'b'));
--! MAP_KEY_VALUE_DIFF_SIZES

SELECT v, typeof(v) FROM (SELECT map_from_entries(array(struct(1, 'a'), NULL)) AS v);
--> NULL | map<int,string>

SELECT v, typeof(v) FROM (SELECT map_from_entries(array(struct(1, 'a'), struct(2, 'b'))) AS v);
--> {1 -> a, 2 -> b} | map<int,string>

SELECT v, typeof(v) FROM (SELECT map_entries(map('a', 1)) AS v);
--> [{a, 1}] | array<struct<key:string,value:int>>

SELECT v, typeof(v) FROM (SELECT map_values(map('a', 1, 'b', NULL)) AS v);
--> [1, null] | array<int>

SELECT map_contains_key(map('a', NULL), 'a');
--> true

SELECT map_concat(map(1, 2), map(1, 3));
--! DUPLICATED_MAP_KEY

SELECT v, typeof(v) FROM (SELECT transform(array(10, NULL), (x, i) -> x + i) AS v);
--> [10, null] | array<int>

SELECT v, typeof(v) FROM (SELECT transform(array(1, 2), x -> transform(array(10, 20), y -> x * y)) AS v);
--> [[10, 20], [20, 40]] | array<array<int>>

SELECT v, typeof(v) FROM (SELECT transform(array('a'), x -> upper(x) || 1) AS v);
--> [A1] | array<string>

SELECT v, typeof(v) FROM (SELECT transform(array(), x -> 1) AS v);
--> [] | array<int>

SELECT transform(array(1), (a, b, c) -> 1);
--! INVALID_LAMBDA_FUNCTION_CALL

SELECT v, typeof(v) FROM (SELECT filter(array('a', 'b', 'c'), (x, i) -> i <> 1) AS v);
--> [a, c] | array<string>

SELECT v, typeof(v) FROM (SELECT filter(array(1, NULL, 3), x -> x > 1) AS v);
--> [3] | array<int>

SELECT filter(array(1), x -> x);
--! DATATYPE_MISMATCH

SELECT exists(array(1, NULL), x -> x > 1);
--> NULL

SELECT exists(array(2, NULL), x -> x > 1);
--> true

SELECT forall(array(), x -> false);
--> true

SELECT forall(array(1, NULL), x -> x > 1);
--> false

SELECT v, typeof(v) FROM (SELECT aggregate(array(1, 2, 3), named_struct('n', 0, 's', 0L), (a, x) -> named_struct('n', a.n + 1, 's', a.s + x), a -> a.s / a.n) AS v);
--> 2.0 | double

SELECT v, typeof(v) FROM (SELECT aggregate(CAST(NULL AS ARRAY<INT>), 0, (a, x) -> a + x, a -> 7) AS v);
--> NULL | int

SELECT aggregate(CAST(array() AS ARRAY<INT>), 'z', (a, x) -> a || x);
--> z

SELECT v, typeof(v) FROM (SELECT aggregate(array(1, NULL), 0, (a, x) -> a + x, a -> coalesce(a, -1)) AS v);
--> -1 | int

SELECT aggregate(array(1.5), 0, (a, x) -> a + x);
--! DATATYPE_MISMATCH

SELECT v, typeof(v) FROM (SELECT aggregate(array(1, 2), 0L, (a, x) -> a + x) AS v);
--> 3 | bigint

SELECT v, typeof(v) FROM (SELECT reduce(array('a', 'b'), array('s'), (a, x) -> concat(array(x), a)) AS v);
--> [b, a, s] | array<string>

SELECT v, typeof(v) FROM (SELECT zip_with(array(1, 2), array('a'), (a, b) -> struct(b, a)) AS v);
--> [{a, 1}, {null, 2}] | array<struct<b:string,a:int>>

SELECT v, typeof(v) FROM (SELECT map_filter(map(1, 2, 3, 0), (k, v) -> k < v) AS v);
--> {1 -> 2} | map<int,int>

SELECT v, typeof(v) FROM (SELECT transform_keys(map(1, 2, 3, 4), (k, v) -> k + v) AS v);
--> {3 -> 2, 7 -> 4} | map<int,int>

SELECT transform_keys(map(1, 2, 3, 4), (k, v) -> 0);
--! DUPLICATED_MAP_KEY

SELECT v, typeof(v) FROM (SELECT transform_values(map('a', 1), (k, v) -> k || v) AS v);
--> {a -> a1} | map<string,string>

SELECT v, typeof(v) FROM (SELECT map_zip_with(map(1, 'a', 2, 'b'), map(3, 1, 2, 2), (k, a, b) -> concat_ws('-', k, a, b)) AS v);
--> {1 -> 1-a, 2 -> 2-b-2, 3 -> 3-1} | map<int,string>

SELECT get_json_object('{"a": [ {"b":1.50}, {"b":"x"}, {"c":null} ]}', '$.a[*].b');
--> [1.5,"x"]

SELECT get_json_object('{"a":[{"b":"x"}]}', '$.a[*].b');
--> "x"

SELECT get_json_object('{"a":[[1,2],[3,[4]]]}', '$.a[*][*]');
--> [1,2,3,4]

SELECT get_json_object('{"a":[[1,2],[3]]}', '$.a[1][*]');
--> [3]

SELECT get_json_object('{"a":[{"b":[1,2]},{"b":[]}]}', '$.a[*].b[*]');
--> [1,2],[]

SELECT get_json_object('{"a":[null]}', '$.a[0]');
--> null

SELECT get_json_object('{"a":null}', '$.a');
--> NULL

SELECT get_json_object('{"a":1.50}', '$.a');
--> 1.5

SELECT get_json_object('{"a":12345678901234567890.10}', '$.a');
--> 1.2345678901234567E19

SELECT get_json_object('{"a":1e2,"b":-0,"c":true}', '$');
--> {"a":100.0,"b":0,"c":true}

SELECT '<' || string(get_json_object('{"a b":"\\u00e9\\n"}', "$['a b']")) || '>';
--> <é\n>

SELECT get_json_object('{"a":{"b":"\\u00e9\\/\\u0001"}}', '$.a');
--> {"b":"é/\u0001"}

SELECT get_json_object("{'a':'x'}", '$.a');
--> x

SELECT get_json_object('{"a":1} junk', '$.a');
--> 1

SELECT get_json_object('{"a":1,}', '$.a');
--> NULL

SELECT get_json_object('{"a":01}', '$.a');
--> NULL

SELECT get_json_object('{"a":1,"a":2}', '$.a');
--> 1

SELECT get_json_object('{"a":1}', '$.A');
--> NULL

SELECT get_json_object('{"a":1}', 'a');
--> NULL

SELECT get_json_object('{"a":1}', '$.*');
--> NULL

SELECT get_json_object('[{"a":1}]', '$.a');
--> NULL

SELECT get_json_object('"x"', '$');
--> x

SELECT v, typeof(v) FROM (SELECT json_array_length('[1,[2,3],{}]') AS v);
--> 3 | int

SELECT v, typeof(v) FROM (SELECT json_array_length('{}') AS v);
--> NULL | int

SELECT v, typeof(v) FROM (SELECT json_object_keys('{"b":{"c":1},"a":2}') AS v);
--> [b, a] | array<string>

SELECT v, typeof(v) FROM (SELECT json_object_keys('[1]') AS v);
--> NULL | array<string>

SELECT to_json(struct(1Y, 1.5F, double('NaN'), 1E10, X'01FF', DATE '2024-01-01', TIMESTAMP_NTZ '2024-01-01 00:00:00.123456', INTERVAL 1 DAY));
--> {"col1":1,"col2":1.5,"col3":"NaN","col4":1.0E10,"col5":"Af8=","col6":"2024-01-01","col7":"2024-01-01T00:00:00.123","col8":"INTERVAL '1' DAY"}

SELECT to_json(array(CAST(0 AS DECIMAL(20,10)), 0.00000012, NULL));
--> [0E-10,1.200E-7,null]

SELECT to_json(map(1, NULL));
--> {"1":null}

SELECT to_json(map(DATE '1970-01-03', 'a"\\\n\u0001é'));
--> {"2":"a\"\\\n\u0001é"}

SELECT to_json(named_struct('a', NULL, 't', TIMESTAMP '2024-01-01 10:00:00'), map('ignoreNullFields', 'false', 'timestampFormat', 'dd/MM HH', 'timeZone', 'Asia/Kolkata'));
--> {"a":null,"t":"01/01 15"}

SELECT to_json(1);
--! DATATYPE_MISMATCH

SELECT v, typeof(v) FROM (SELECT from_json('[{"a":1},{"a":2}]', 'ARRAY<STRUCT<a: INT>>') AS v);
--> [{1}, {2}] | array<struct<a:int>>

SELECT v, typeof(v) FROM (SELECT from_json('{"a":1,"b":2}', 'MAP<STRING, BIGINT>') AS v);
--> {a -> 1, b -> 2} | map<string,bigint>

SELECT v, typeof(v) FROM (SELECT from_json('{"d":"31/01/2024"}', 'd DATE', map('dateFormat', 'dd/MM/yyyy')) AS v);
--> {2024-01-31} | struct<d:date>

SELECT v, typeof(v) FROM (SELECT from_json('{"a":{"x": 1}}', 'a STRING') AS v);
--> {{"x":1}} | struct<a:string>

SELECT v, typeof(v) FROM (SELECT from_json('', 'a INT') AS v);
--> NULL | struct<a:int>

SELECT from_json('{', 'a INT', map('mode', 'FAILFAST'));
--! MALFORMED_RECORD_IN_PARSING

SELECT v, typeof(v) FROM (SELECT from_json('{"a":[1]}', schema_of_json('{"a":[0]}')) AS v);
--> {[1]} | struct<a:array<bigint>>

SELECT v, typeof(v) FROM (SELECT from_json('{"a":1}', '{"type":"struct","fields":[{"name":"a","type":"long","nullable":true,"metadata":{}}]}') AS v);
--> {1} | struct<a:bigint>

SELECT schema_of_json('{"b":1.5,"a b":[{"c":null}]}');
--> STRUCT<`a b`: ARRAY<STRUCT<c: STRING>>, b: DOUBLE>

SELECT schema_of_csv('1,a,1.5');
--> STRUCT<_c0: INT, _c1: STRING, _c2: DOUBLE>

SELECT v, typeof(v) FROM (SELECT from_csv('1;"x;y"', 'a INT, b STRING, c INT', map('sep', ';')) AS v);
--> {1, x;y, null} | struct<a:int,b:string,c:int>

SELECT posexplode(array('a', NULL));
--> 0 | a
--> 1 | NULL

SELECT posexplode_outer(CAST(NULL AS MAP<INT, STRING>));
--> NULL | NULL | NULL

SELECT explode(map('a', 1, 'b', 2));
--> a | 1
--> b | 2

SELECT inline(array(struct(1, 'a'), NULL));
--> 1 | a
--> NULL | NULL

SELECT inline_outer(CAST(array() AS ARRAY<STRUCT<a: INT>>));
--> NULL

SELECT stack(2, 1, 'a', NULL, 'b', 3, 'c', 4);
--> 1 | a | NULL | b
--> 3 | c | 4 | NULL

SELECT stack(3, 1, NULL);
--> 1
--> NULL
--> NULL

SELECT json_tuple('{"a":"x","b":{"c": 1.10},"d":null}', 'a', 'b', 'd', 'e');
--> x | {"c":1.1} | NULL | NULL

SELECT arrays_zip(a, s.b) AS v FROM VALUES (array(1), named_struct('b', array(2))) t(a, s);
--> [{1, 2}]

SELECT s RLIKE p AS r, s LIKE p AS l, split(s, p) AS v FROM VALUES ('a.c', '.'), ('abc', 'b'), ('a%', 'a%'), (NULL, 'x'), ('x', NULL) t(s, p);
--> true | false | [, , , ]
--> true | false | [a, c]
--> true | true | [, ]
--> NULL | NULL | NULL
--> NULL | NULL | NULL

SELECT date_format(d, p) AS f, date_trunc(p, d) AS v FROM VALUES (DATE '2024-05-06', 'yyyy'), (DATE '2024-05-06', 'MM'), (DATE '2024-05-06', 'E'), (NULL, 'dd') t(d, p);
--> 05 | 2024-05-01 00:00:00
--> 2024 | 2024-01-01 00:00:00
--> Mon | NULL
--> NULL | NULL

SELECT transform(a, x -> x + n) AS v, aggregate(a, n, (s, x) -> s * x + n) AS w FROM VALUES (array(1, 2), 10), (array(), 1), (NULL, 2), (array(3), NULL) t(a, n);
--> [11, 12] | 50
--> [] | 1
--> [null] | NULL
--> NULL | NULL

SELECT to_date(s, 'yyyyMMdd') AS v FROM VALUES ('20240101'), ('bad') t(s) WHERE s <> 'bad';
--> 2024-01-01

SELECT CASE WHEN size(a) > 1 THEN a[1] END AS v FROM VALUES (array(1, 2)), (array(1)) t(a);
--> 2
--> NULL

SELECT v, typeof(v) FROM (SELECT array(NULL)[0] AS v);
--> NULL | void

SELECT array_contains(array('1'), 1);
--! DATATYPE_MISMATCH

SELECT map('1', 'a')[1];
--> a

SELECT map(1.5, 'a')[1.50];
--> a

SELECT map(struct(1), 'a')[struct(1)];
--> a

SELECT v, typeof(v) FROM (SELECT size(NULL) AS v);
--> NULL | int

SELECT v, typeof(v) FROM (SELECT map_keys(map()) AS v);
--> [] | array<void>

SELECT flatten(array());
--! DATATYPE_MISMATCH

SELECT v, typeof(v) FROM (SELECT array_repeat(array(1), 2) AS v);
--> [[1], [1]] | array<array<int>>

SELECT v, typeof(v) FROM (SELECT array_compact(array(struct(NULL), NULL)) AS v);
--> [{null}] | array<struct<col1:void>>

SELECT v, typeof(v) FROM (SELECT transform(array(1), x -> NULL) AS v);
--> [null] | array<void>

SELECT v, typeof(v) FROM (SELECT transform(array(struct(1 AS a)), x -> x.a) AS v);
--> [1] | array<int>

SELECT v, typeof(v) FROM (SELECT filter(array(1, 2), x -> NULL) AS v);
--> [] | array<int>

SELECT v, typeof(v) FROM (SELECT aggregate(array(1, 2), 0D, (a, x) -> a + x) AS v);
--> 3.0 | double

SELECT v, typeof(v) FROM (SELECT aggregate(array(1.10, 2.25), CAST(0 AS DECIMAL(10,2)), (a, x) -> CAST(a + x AS DECIMAL(10,2))) AS v);
--> 3.35 | decimal(10,2)

SELECT v, typeof(v) FROM (SELECT aggregate(array(array(1, 2), array(3)), 0, (a, x) -> a + aggregate(x, a, (b, y) -> b + y)) AS v);
--> 9 | int

SELECT v, typeof(v) FROM (SELECT aggregate(array('a', 'b'), map('z', 0), (m, x) -> map_concat(m, map(x, size(m)))) AS v);
--> {z -> 0, a -> 1, b -> 2} | map<string,int>

SELECT v, typeof(v) FROM (SELECT array_sort(array(struct(2 AS k), struct(1 AS k)), (l, r) -> CASE WHEN l.k < r.k THEN -1 WHEN l.k > r.k THEN 1 ELSE 0 END) AS v);
--> [{1}, {2}] | array<struct<k:int>>

SELECT v, typeof(v) FROM (SELECT array_sort(array(), (l, r) -> 0) AS v);
--> [] | array<void>

SELECT v, typeof(v) FROM (SELECT map_zip_with(CAST(NULL AS MAP<INT, INT>), map(1, 2), (k, a, b) -> b) AS v);
--> NULL | map<int,int>

SELECT v, typeof(v) FROM (SELECT zip_with(array(1), CAST(NULL AS ARRAY<INT>), (a, b) -> a) AS v);
--> NULL | array<int>

SELECT to_json(named_struct('a', struct(), 'b', array(), 'c', map()));
--> {"a":{},"b":[],"c":{}}

SELECT to_json(CAST(NULL AS STRUCT<a: INT>));
--> NULL

SELECT v, typeof(v) FROM (SELECT from_json(NULL, 'a INT') AS v);
--> NULL | struct<a:int>

SELECT v, typeof(v) FROM (SELECT from_json('null', 'a INT') AS v);
--> {null} | struct<a:int>

SELECT v, typeof(v) FROM (SELECT from_json('[{"a":1}]', 'a INT') AS v);
--> {null} | struct<a:int>

SELECT v, typeof(v) FROM (SELECT from_json('{"a":1}', 'ARRAY<STRUCT<a: INT>>') AS v);
--> [{1}] | array<struct<a:int>>

SELECT from_json('{"a":1}', 'INT');
--! DATATYPE_MISMATCH

SELECT date_format(d, 'yyyy-MM') AS m, count(*) AS n FROM VALUES (DATE '2024-05-06'), (DATE '2024-05-09') t(d) GROUP BY date_format(d, 'yyyy-MM');
--> 2024-05 | 2

SELECT k, transform(collect_list(n), x -> x * max(n))[0] > 0 AS p FROM VALUES (1, 2), (1, 3) t(k, n) GROUP BY k;
--> 1 | true

SELECT e.k, c FROM VALUES ('[{"k":1,"t":"a,b"}]') t(j) LATERAL VIEW explode(from_json(j, 'array<struct<k:int,t:string>>')) x AS e LATERAL VIEW explode(split(e.t, ',')) y AS c;
--> 1 | a
--> 1 | b

SET spark.sql.mapKeyDedupPolicy = LAST_WIN;
SELECT map('a', 1, 'b', 2, 'a', 3), map_concat(map(1, 2), map(1, NULL)), str_to_map('k:1,k:2'),
  transform_keys(map(1, 'x', 2, 'y'), (k, v) -> 0);
--> {a -> 3, b -> 2} | {1 -> null} | {k -> 2} | {0 -> y}
