CREATE TABLE t (id INT, name STRING, amount DECIMAL(10,2));
INSERT INTO t VALUES (1, 'a', 10), (2, 'b', 20), (3, 'c', 30), (4, 'd', 40), (NULL, 'n', 0);
--: num_affected_rows | num_inserted_rows
--> 5 | 5

-- The first clause that holds wins, and a NULL key matches nothing.
MERGE INTO t USING VALUES (1, 'x'), (2, 'gone'), (3, 'keep'), (5, 'new'), (6, 'skip'), (NULL, 'm') AS s(id, name)
ON t.id = s.id
WHEN MATCHED AND s.name = 'gone' THEN DELETE
WHEN MATCHED AND s.name <> 'keep' THEN UPDATE SET t.name = s.name, amount = amount + 1
WHEN NOT MATCHED AND id = 5 THEN INSERT (id, name) VALUES (id, upper(name))
WHEN NOT MATCHED BY TARGET AND name <> 'skip' THEN INSERT (name, amount) VALUES (name, -1)
WHEN NOT MATCHED BY SOURCE AND id IS NULL THEN DELETE
WHEN NOT MATCHED BY SOURCE THEN UPDATE SET name = name || '?';
--: num_affected_rows | num_updated_rows | num_deleted_rows | num_inserted_rows
--> 6 | 2 | 2 | 2
SELECT * FROM t;
--> 1 | x | 11.00
--> 3 | c | 30.00
--> 4 | d? | 40.00
--> 5 | NEW | NULL
--> NULL | m | -1.00

-- A star goes by name, converts, and passes over the source's other columns.
MERGE INTO t AS old USING (SELECT '7.5' AS amount, 'z' AS NAME, id, 1 AS other FROM range(5, 7)) new
ON old.id = new.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT * EXCEPT (name);
--> 2 | 1 | 0 | 1
SELECT * FROM t WHERE id > 4;
--> 5 | z | 7.50
--> 6 | NULL | 7.50
MERGE INTO t USING (SELECT 1 AS id) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET *;
--! DELTA_MERGE_UNRESOLVED_EXPRESSION name

-- A key that the table's type cannot hold matches nothing.
MERGE INTO t USING (SELECT 4294967297 AS id) s ON t.id = s.id WHEN MATCHED THEN DELETE;
--> 0 | 0 | 0 | 0
MERGE INTO t USING (SELECT CAST(NULL AS INT) AS id) s ON t.id <=> s.id WHEN MATCHED THEN DELETE;
--> 1 | 0 | 1 | 0

-- Several source rows for one row of the table.
CREATE TEMPORARY VIEW twice AS SELECT * FROM VALUES (1, 'b'), (1, 'c'), (9, 'd'), (9, 'd') AS v(id, name);
MERGE INTO t USING twice s ON t.id = s.id WHEN MATCHED THEN UPDATE SET name = s.name;
--! DELTA_MULTIPLE_SOURCE_ROW_MATCHING_TARGET_ROW_IN_MERGE id = 1
MERGE INTO t USING twice s ON t.id = s.id WHEN MATCHED AND s.name > 'a' THEN DELETE;
--! DELTA_MULTIPLE_SOURCE_ROW_MATCHING_TARGET_ROW_IN_MERGE
MERGE INTO t USING twice s ON t.id = s.id WHEN MATCHED AND s.name = 'c' THEN UPDATE SET name = s.name
WHEN NOT MATCHED THEN INSERT (id) VALUES (id);
--! DELTA_MULTIPLE_SOURCE_ROW_MATCHING_TARGET_ROW_IN_MERGE
MERGE INTO t USING twice s ON t.id = s.id WHEN MATCHED AND s.name = 'c' THEN UPDATE SET name = s.name;
--> 1 | 1 | 0 | 0
MERGE INTO t USING twice s ON t.id = s.id WHEN NOT MATCHED THEN INSERT (id, name) VALUES (id, name);
--> 2 | 0 | 0 | 2
MERGE INTO t USING twice s ON t.id = s.id WHEN MATCHED THEN DELETE;
--> 3 | 0 | 3 | 0

-- Conditions that are not equalities, subqueries, a leading WITH, and the table as its own source.
WITH bounds AS (SELECT 3 AS low, 4 AS high), bonus AS (SELECT 4 AS id, 100 AS more)
MERGE INTO main.default.t USING bounds ON t.id BETWEEN low AND high
WHEN MATCHED AND EXISTS (SELECT 1 FROM bonus WHERE bonus.id = t.id)
THEN UPDATE SET default.t.amount = amount + (SELECT more FROM bonus WHERE bonus.id = t.id)
WHEN MATCHED THEN UPDATE SET amount = low;
--> 2 | 2 | 0 | 0
MERGE INTO t USING (SELECT id + 1 AS id, amount FROM t) s ON t.id = s.id AND t.id < (SELECT max(id) FROM t)
WHEN MATCHED THEN UPDATE SET amount = s.amount WHEN NOT MATCHED THEN INSERT (id) VALUES (s.id * 10);
--> 4 | 2 | 0 | 2
SELECT id, amount FROM t;
--> 3 | 3.00
--> 4 | 3.00
--> 5 | 140.00
--> 6 | 7.50
--> 60 | NULL
--> 70 | NULL
MERGE INTO t USING range(3, 5) s ON t.id = s.id AND s.id IN (SELECT 3)
WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT (id) VALUES (-id);
--> 2 | 0 | 1 | 1
MERGE INTO t USING range(2) s ON false WHEN NOT MATCHED THEN INSERT (id) VALUES (DEFAULT);
--> 2 | 0 | 0 | 2

-- A random source is run once: every row is either updated or inserted, with one value.
CREATE TABLE r AS SELECT id, 0D AS a, 0D AS b FROM range(500);
MERGE INTO r USING (SELECT CAST(id * 2 + floor(rand() * 2) AS BIGINT) AS id, rand() + 1 AS a FROM range(500)) s
ON r.id = s.id WHEN MATCHED THEN UPDATE SET a = s.a, b = s.a WHEN NOT MATCHED THEN INSERT (id, a, b) VALUES (id, a, a);
--> 500 | 250 | 0 | 250
SELECT count_if(a >= 1), count_if(a <> b), count(DISTINCT id) FROM r;
--> 500 | 0 | 750

-- Mistakes.
MERGE INTO t USING twice s ON t.id = s.id;
--! MERGE_WITHOUT_WHEN
MERGE INTO t USING twice s ON t.id = s.id WHEN MATCHED THEN DELETE WHEN MATCHED THEN DELETE;
--! NON_LAST_MATCHED_CLAUSE_OMIT_CONDITION
MERGE INTO t USING twice s ON id = 1 WHEN MATCHED THEN DELETE;
--! AMBIGUOUS_REFERENCE
MERGE INTO t USING twice s ON t.id = s.id WHEN NOT MATCHED THEN INSERT (id) VALUES (t.id);
--! UNRESOLVED_COLUMN
MERGE INTO t USING twice s ON t.id = s.id WHEN NOT MATCHED BY SOURCE THEN UPDATE SET name = s.name;
--! UNRESOLVED_COLUMN
MERGE INTO t USING twice s ON t.id = s.id WHEN NOT MATCHED THEN INSERT (id, name) VALUES (1);
--! PARSE_SYNTAX_ERROR
MERGE INTO twice USING t ON true WHEN MATCHED THEN DELETE;
--! EXPECT_TABLE_NOT_VIEW

-- Schema evolution adds what the clauses set, and keeps what the source lacks.
CREATE TABLE e AS SELECT 1 AS id, 'own' AS own, named_struct('a', 1, 'b', 2) AS s;
CREATE TEMPORARY VIEW wider AS
SELECT CAST(id AS INT) AS id, named_struct('c', 30, 'a', 10) AS s, 'x' AS x, 'y' AS y FROM range(1, 3);
MERGE INTO e USING wider w ON e.id = w.id WHEN MATCHED THEN UPDATE SET x = w.x;
--! UNRESOLVED_COLUMN
MERGE WITH SCHEMA EVOLUTION INTO e USING wider w ON e.id = w.id WHEN MATCHED THEN UPDATE SET e.x = w.x;
SELECT * FROM e;
--> 1 | own | {1, 2} | x
SET spark.databricks.delta.schema.autoMerge.enabled = true;
MERGE INTO e USING wider w ON e.id = w.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *;
SELECT * FROM e;
--: id | own | s | x | y
--> 1 | own | {10, 2, 30} | x | y
--> 2 | NULL | {10, null, 30} | x | y
