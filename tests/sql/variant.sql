-- VARIANT values: from JSON, by paths and casts, and in tables.
CREATE TABLE events (id INT, body VARIANT, more ARRAY<VARIANT>, held STRUCT<v: VARIANT>);
INSERT INTO events
SELECT id, parse_json(text), array(parse_json(text), NULL), named_struct('v', id::VARIANT)
FROM VALUES (1, '{"card":{"pan":"4111"},"amount":12.50,"tags":["a",2]}'), (2, 'null'), (3, NULL) t(id, text);

SELECT * FROM events;
--> 1 | {"amount":12.5,"card":{"pan":"4111"},"tags":["a",2]} | [{"amount":12.5,"card":{"pan":"4111"},"tags":["a",2]}, null] | {1}
--> 2 | null | [null, null] | {2}
--> 3 | NULL | [null, null] | {3}

SELECT body:card.pan::STRING, body:amount::DECIMAL(5,2), body:tags[1], body:Card FROM events WHERE id = 1;
--> 4111 | 12.50 | 2 | NULL

UPDATE events SET body = to_variant_object(named_struct('n', id)) WHERE is_variant_null(body);
DELETE FROM events WHERE body IS NULL;
OPTIMIZE events;
SELECT id, schema_of_variant(body) FROM events;
--> 1 | OBJECT<amount: DECIMAL(3,1), card: OBJECT<pan: STRING>, tags: ARRAY<VARIANT>>
--> 2 | OBJECT<n: BIGINT>

SELECT id, e.* FROM events, LATERAL variant_explode(body:tags) e;
--> 1 | 0 | NULL | "a"
--> 1 | 1 | NULL | 2

SELECT from_json('{"a":{"b":1},"c":2}', 'a VARIANT, c INT'), from_json('[1,"x"]', 'variant');
--> {{"b":1}, 2} | [1,"x"]

SELECT body:card::INT FROM events;
--! INVALID_VARIANT_CAST
SELECT parse_json('{"a":1,"a":2}');
--! MALFORMED_RECORD_IN_PARSING
SELECT variant_get(body, 'card') FROM events;
--! INVALID_VARIANT_GET_PATH
SELECT variant_get(parse_json('{}'), 'card');
--! INVALID_VARIANT_GET_PATH
SELECT try_variant_get(parse_json('{}'), 'card', 'int');
--! INVALID_VARIANT_GET_PATH
SELECT body FROM events GROUP BY body;
--! GROUP_EXPRESSION_TYPE_IS_NOT_ORDERABLE
SELECT DISTINCT body FROM events;
--! UNSUPPORTED_FEATURE VARIANT
SELECT * FROM events ORDER BY body;
--! DATATYPE_MISMATCH
CREATE TABLE parted (id INT, v VARIANT) PARTITIONED BY (v);
--! DELTA_INVALID_PARTITION_COLUMN_TYPE
CREATE TABLE spans AS SELECT make_interval(1, 2, 3) AS span;
--! DELTA_UNSUPPORTED_DATA_TYPES
