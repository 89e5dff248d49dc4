CREATE TABLE t (
    id BIGINT NOT NULL, day DATE, state STRING DEFAULT 'open',
    place STRUCT<city: STRING, at: STRUCT<x: INT, y: INT>>,
    twice BIGINT GENERATED ALWAYS AS (id * 2)
) PARTITIONED BY (day);
INSERT INTO t (id, day, state, place)
SELECT id, DATE'2024-01-01', 's', named_struct('city', 'Oban', 'at', named_struct('x', 1, 'y', 2)) FROM range(1, 5);

-- Values are computed from the old row. A row can move to another partition.
UPDATE t SET id = id + 10, state = id, day = '2024-02-01' WHERE id = 1;
--: num_affected_rows
--> 1
UPDATE t AS o SET o.place.at.y = o.id + 3, place.city = 'Mull', state = DEFAULT WHERE o.id = 2;
--> 1
UPDATE t SET place = named_struct('at', named_struct('y', 8, 'x', 7), 'city', NULL) WHERE id = 3;
SELECT * FROM t;
--> 11 | 2024-02-01 | 1 | {Oban, {1, 2}} | 22
--> 2 | 2024-01-01 | open | {Mull, {1, 5}} | 4
--> 3 | 2024-01-01 | s | {null, {7, 8}} | 6
--> 4 | 2024-01-01 | s | {Oban, {1, 2}} | 8

UPDATE t SET id = NULL WHERE id = 4;
--! DELTA_NOT_NULL_CONSTRAINT_VIOLATED
UPDATE t SET twice = 1;
--! DELTA_VIOLATE_CONSTRAINT_WITH_VALUES
UPDATE t SET id = 'four';
--! CAST_INVALID_INPUT
UPDATE t SET id = 1, t.id = 2;
--! DELTA_CONFLICT_SET_COLUMN
UPDATE t SET place = NULL, place.city = 'a';
--! DELTA_CONFLICT_SET_COLUMN
UPDATE t SET place = named_struct('city', 'a');
--! DELTA_UPDATE_SCHEMA_MISMATCH_EXPRESSION
UPDATE t SET stat = 'a';
--! UNRESOLVED_COLUMN `state`
UPDATE t SET place.town = 'a';
--! FIELD_NOT_FOUND
UPDATE t SET state.a = 'a';
--! DELTA_UNSUPPORTED_FIELD_UPDATE_NON_STRUCT
DELETE FROM t WHERE id;
--! DATATYPE_MISMATCH

-- A value is computed only for the rows that change.
UPDATE t SET state = 12 div (id - 2) WHERE id <> 2;
--> 3
WITH chosen AS (SELECT 3 AS id) DELETE FROM t WHERE id IN (SELECT id FROM chosen);
--> 1
DELETE FROM t a WHERE EXISTS (SELECT 1 FROM t b WHERE b.id = a.twice);
--> 1
DELETE FROM t WHERE NULL = id;
--> 0
UPDATE t SET state = (SELECT max(id) FROM t);
--> 2
SELECT id, state FROM t;
--> 4 | 11
--> 11 | 11
DELETE FROM t;
--> 2
UPDATE t SET id = 1;
--> 0
INSERT INTO t (id) VALUES (1);
TRUNCATE TABLE t PARTITION (day = '2024-01-01');
--! DELTA_TRUNCATE_TABLE_PARTITION_NOT_SUPPORTED
TRUNCATE TABLE t;
SELECT * FROM t;
--> (none)

CREATE TABLE ledger TBLPROPERTIES (delta.appendOnly = true) AS SELECT id FROM range(3);
DELETE FROM ledger WHERE id = 1;
--! DELTA_CANNOT_MODIFY_APPEND_ONLY
UPDATE ledger SET id = 0;
--! DELTA_CANNOT_MODIFY_APPEND_ONLY
TRUNCATE TABLE ledger;
--! DELTA_CANNOT_MODIFY_APPEND_ONLY
MERGE INTO ledger USING range(5) s ON ledger.id = s.id WHEN NOT MATCHED THEN INSERT *;
--> 2 | 0 | 0 | 2

-- An updated row keeps its identity, and a new one gets its own.
CREATE TABLE people (n BIGINT GENERATED ALWAYS AS IDENTITY, name STRING, seen INT);
INSERT INTO people (name, seen) VALUES ('a', 1);
MERGE INTO people p USING VALUES ('a', 2), ('b', 2) AS s(name, seen) ON p.name = s.name
WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *;
INSERT INTO people VALUES (DEFAULT, 'c', 3);
SELECT * FROM people;
--> 1 | a | 2
--> 2 | b | 2
--> 3 | c | 3
UPDATE people SET n = 7;
--! DELTA_IDENTITY_COLUMNS_UPDATE_NOT_SUPPORTED
