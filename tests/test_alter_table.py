"""ALTER TABLE, COMMENT ON, REPLACE TABLE, and identity and CHAR columns."""

import json
from typing import Any

import pyarrow
import pytest
from conftest import Lakehouse
from deltalake import DeltaTable, QueryBuilder
from faults.harness import killed_at
from flows import Pipeline, files

MAPPED = "TBLPROPERTIES ('delta.columnMapping.mode' = 'name')"
WIDENING = "TBLPROPERTIES ('delta.enableTypeWidening' = 'true')"


def delta_table(lakehouse: Lakehouse, name: str = "t") -> DeltaTable:
    return DeltaTable(str(lakehouse.table_path(name)))


def agreed_rows(lakehouse: Lakehouse, name: str = "t") -> list[dict[str, Any]]:
    """The rows by their first column, on which lochan and delta-rs must agree."""
    query = QueryBuilder().register("t", delta_table(lakehouse, name))
    theirs = pyarrow.table(query.execute("SELECT * FROM t ORDER BY 1").read_all()).to_pylist()
    ours = lakehouse.sql(f"SELECT * FROM {name} ORDER BY 1")
    assert ours == theirs
    return ours


def fields(lakehouse: Lakehouse, name: str = "t") -> dict[str, Any]:
    schema = json.loads(delta_table(lakehouse, name).schema().to_json())
    return {field["name"]: field for field in schema["fields"]}


def test_columns_are_added_and_moved_at_any_depth(lakehouse: Lakehouse) -> None:
    lakehouse.sql("""
        CREATE TABLE t (id INT, s STRUCT<a: INT, b: INT>, items ARRAY<STRUCT<x: INT>>);
        INSERT INTO t VALUES (1, (2, 3), array(struct(4)));
        ALTER TABLE t ADD COLUMNS (note STRING COMMENT 'why' AFTER id, s.z INT FIRST,
                                   items.element.y STRING);
        ALTER TABLE t ALTER COLUMN s.a AFTER b;
        ALTER TABLE t CHANGE items items ARRAY<STRUCT<x: INT, y: STRING>> COMMENT 'all' AFTER note;
        INSERT INTO t VALUES (2, 'n', array((5, 'y')), (6, 7, 8))""")
    assert agreed_rows(lakehouse) == [
        {"id": 1, "note": None, "items": [{"x": 4, "y": None}], "s": {"z": None, "b": 3, "a": 2}},
        {"id": 2, "note": "n", "items": [{"x": 5, "y": "y"}], "s": {"z": 6, "b": 7, "a": 8}},
    ]
    assert [row[::2] for row in lakehouse.rows("DESCRIBE t")] == [
        ("id", None),
        ("note", "why"),
        ("items", "all"),
        ("s", None),
    ]


def test_rename_and_drop_follow_column_mapping(lakehouse: Lakehouse) -> None:
    error = lakehouse.sql_error("""
        CREATE TABLE t (id INT, a STRING, s STRUCT<x: INT, y: INT>, p INT) PARTITIONED BY (p);
        INSERT INTO t VALUES (1, 'old', (2, 3), 9);
        ALTER TABLE t RENAME COLUMN a TO b""")
    assert "[DELTA_UNSUPPORTED_RENAME_COLUMN]" in error and "delta.columnMapping.mode" in error
    lakehouse.sql(f"""
        ALTER TABLE t SET {MAPPED};
        ALTER TABLE t RENAME COLUMN a TO `b c`;
        ALTER TABLE t RENAME COLUMN s.x TO z;
        ALTER TABLE t RENAME COLUMN p TO q;
        ALTER TABLE t DROP COLUMNS IF EXISTS (s.y, missing);
        ALTER TABLE t ADD COLUMNS a STRING, s.y INT;
        INSERT INTO t VALUES (2, 'b', (4, 5), 8, 'a')""")
    assert agreed_rows(lakehouse) == [
        {"id": 1, "b c": "old", "s": {"z": 2, "y": None}, "q": 9, "a": None},
        {"id": 2, "b c": "b", "s": {"z": 4, "y": 5}, "q": 8, "a": "a"},
    ]
    assert lakehouse.rows("SELECT id FROM t WHERE q = 9 AND `b c` = 'old'") == [(1,)]
    assert lakehouse.rows("SELECT a, p FROM t VERSION AS OF 1") == [("old", 9)]


def test_types_widen_without_new_files(lakehouse: Lakehouse) -> None:
    error = lakehouse.sql_error("""
        CREATE TABLE t (i INT, f FLOAT, d DECIMAL(5, 1), e SMALLINT, day DATE, a ARRAY<INT>);
        INSERT INTO t VALUES (1, 0.5, 1.5, 7, DATE '2024-01-02', array(3));
        ALTER TABLE t ALTER COLUMN i TYPE BIGINT""")
    assert "delta.enableTypeWidening" in error
    lakehouse.sql(f"""
        ALTER TABLE t SET {WIDENING};
        ALTER TABLE t ALTER COLUMN i TYPE BIGINT, f TYPE DOUBLE, d TYPE DECIMAL(8, 3),
            e TYPE DECIMAL(12, 2), day TYPE TIMESTAMP_NTZ, a.element TYPE BIGINT;
        ALTER TABLE t ALTER COLUMN i TYPE DECIMAL(20, 0);
        CREATE TABLE copy AS SELECT * FROM t""")
    text = "SELECT concat_ws(' ', i, f, d, e, day, a[0]) FROM {} WHERE d = 1.5 AND e = 7"
    for table in ("t", "copy"):
        assert lakehouse.rows(text.format(table)) == [("1 0.5 1.500 7.00 2024-01-02 00:00:00 3",)]
    assert fields(lakehouse)["i"]["metadata"]["delta.typeChanges"] == [
        {"fromType": "integer", "toType": "long"},
        {"fromType": "long", "toType": "decimal(20,0)"},
    ]
    assert fields(lakehouse)["a"]["metadata"]["delta.typeChanges"] == [
        {"fromType": "integer", "toType": "long", "fieldPath": "element"}
    ]
    assert "typeWidening" in (delta_table(lakehouse).protocol().reader_features or [])


def test_constraints_are_checked_against_the_rows(lakehouse: Lakehouse) -> None:
    lakehouse.sql("CREATE TABLE t (id INT, n INT); INSERT INTO t VALUES (1, NULL), (-2, 5)")
    error = lakehouse.sql_error("ALTER TABLE t ADD CONSTRAINT pos CHECK (id > 0)")
    assert "[DELTA_NEW_CHECK_CONSTRAINT_VIOLATION]" in error and "id = -2" in error
    error = lakehouse.sql_error("ALTER TABLE t ALTER COLUMN n SET NOT NULL")
    assert "[DELTA_NEW_NOT_NULL_VIOLATION]" in error
    assert delta_table(lakehouse).version() == 1
    lakehouse.sql("""
        ALTER TABLE t ADD CONSTRAINT small CHECK (id < 10);
        ALTER TABLE t ALTER COLUMN id SET NOT NULL;
        ALTER TABLE t ALTER COLUMN n SET DEFAULT 3 + 4""")
    assert "constraint small" in lakehouse.sql_error("INSERT INTO t VALUES (10, 1)")
    assert "NOT NULL" in lakehouse.sql_error("INSERT INTO t VALUES (NULL, 1)")
    assert lakehouse.rows("""
        ALTER TABLE t DROP CONSTRAINT Small;
        ALTER TABLE t ALTER COLUMN id DROP NOT NULL;
        INSERT INTO t (id) VALUES (NULL);
        ALTER TABLE t ALTER COLUMN n DROP DEFAULT;
        INSERT INTO t (id) VALUES (10);
        SELECT * FROM t ORDER BY id""") == [(None, 7), (-2, 5), (1, None), (10, None)]


REFUSED = {
    "ADD COLUMN ID INT": "FIELD_ALREADY_EXISTS",
    "ADD COLUMN x INT AFTER nothing": "UNRESOLVED_COLUMN",
    "ADD COLUMN id.x INT": "INVALID_FIELD_NAME",
    "ADD COLUMN m.other INT": "INVALID_FIELD_NAME",
    "ADD COLUMN x INT NOT NULL": "DELTA_OPERATION_NOT_ALLOWED",
    "ADD COLUMN x INT DEFAULT 1": "WRONG_COLUMN_DEFAULTS",
    "ALTER COLUMN nothing.x COMMENT 'c'": "UNRESOLVED_COLUMN",
    "ALTER COLUMN p TYPE STRING": "DELTA_UNSUPPORTED_ALTER_TABLE_CHANGE_COL_OP",
    "ALTER COLUMN v TYPE VARCHAR(2)": "DELTA_UNSUPPORTED_ALTER_TABLE_CHANGE_COL_OP",
    "ALTER COLUMN id TYPE BIGINT": "DELTA_CONSTRAINT_DEPENDENT_COLUMN_CHANGE",
    "ALTER COLUMN id SET DEFAULT p": "UNRESOLVED_COLUMN",
    "ALTER COLUMN id SYNC IDENTITY": "DELTA_IDENTITY_COLUMNS_ALTER_NON_IDENTITY_COLUMN",
    "RENAME COLUMN v TO w": "DELTA_GENERATED_COLUMNS_DEPENDENT_COLUMN_CHANGE",
    "RENAME COLUMN m TO p": "FIELD_ALREADY_EXISTS",
    "DROP COLUMN id": "DELTA_CONSTRAINT_DEPENDENT_COLUMN_CHANGE",
    "DROP COLUMN p": "DELTA_UNSUPPORTED_DROP_PARTITION_COLUMN",
    "DROP COLUMN m.key": "INVALID_FIELD_NAME",
    "ADD CONSTRAINT pos CHECK (id > 1)": "DELTA_CONSTRAINT_ALREADY_EXISTS",
    "ADD CONSTRAINT c CHECK (id + 1)": "DELTA_NON_BOOLEAN_CHECK_CONSTRAINT",
    "ADD CONSTRAINT c CHECK (rand() < 2)": "DELTA_NON_DETERMINISTIC",
    "ADD CONSTRAINT c CHECK (id IN (SELECT 1))": "DELTA_UNSUPPORTED_SUBQUERY",
    "DROP CONSTRAINT nothing": "DELTA_CONSTRAINT_DOES_NOT_EXIST",
    "SET TBLPROPERTIES ('delta.constraints.c' = 'false')": "DELTA_ADD_CONSTRAINTS",
    "SET TBLPROPERTIES ('delta.apendOnly' = true)": "DELTA_UNKNOWN_CONFIGURATION",
    "UNSET TBLPROPERTIES ('delta.columnMapping.mode')": "DELTA_UNSUPPORTED_COLUMN_MAPPING",
    "CLUSTER BY (id)": "SPECIFY_CLUSTER_BY_WITH_PARTITIONED_BY",
    "RENAME TO nowhere.t": "SCHEMA_NOT_FOUND",
    "RENAME TO t": "TABLE_OR_VIEW_ALREADY_EXISTS",
    "SET LOCATION '/tmp'": "UNSUPPORTED_FEATURE",
    "ALTER COLUMN id": "PARSE_SYNTAX_ERROR",
}


def test_refused_changes_commit_nothing(lakehouse: Lakehouse) -> None:
    lakehouse.sql(f"""
        CREATE TABLE t (id INT, p INT, v VARCHAR(3), g INT GENERATED ALWAYS AS (length(v)),
                        m MAP<INT, INT>, CONSTRAINT pos CHECK (id > 0))
        PARTITIONED BY (p) {MAPPED} {WIDENING}""")
    for change, code in REFUSED.items():
        assert f"[{code}" in lakehouse.sql_error(f"ALTER TABLE t {change}"), change
    assert delta_table(lakehouse).version() == 0


def test_properties_comments_and_clustering(lakehouse: Lakehouse) -> None:
    [detail] = lakehouse.sql(f"""
        CREATE TABLE t (id INT, k INT) COMMENT 'first' {MAPPED};
        ALTER TABLE t SET TBLPROPERTIES (a = 1, 'b.c' = 'x', delta.enableRowTracking = true);
        ALTER TABLE t UNSET TBLPROPERTIES IF EXISTS (a, absent);
        ALTER TABLE t CLUSTER BY (k);
        ALTER TABLE t RENAME COLUMN k TO kind;
        COMMENT ON TABLE t IS 'second';
        COMMENT ON COLUMN t.id IS 'the key';
        DESCRIBE DETAIL t""")
    assert (detail["description"], detail["clusteringColumns"]) == ("second", ["kind"])
    stored = delta_table(lakehouse).metadata().configuration
    assert stored["b.c"] == "x" and not {"a", "delta.enableRowTracking"} & set(stored)
    assert "rowTracking" not in detail["tableFeatures"]
    assert fields(lakehouse)["id"]["metadata"]["comment"] == "the key"
    assert "CLUSTERING_COLUMN" in lakehouse.sql_error("ALTER TABLE t DROP COLUMN kind")
    assert "second" not in str(lakehouse.sql("COMMENT ON TABLE t IS NULL; DESCRIBE EXTENDED t"))
    described = lakehouse.rows("COMMENT ON SCHEMA default IS 'mine'; DESCRIBE SCHEMA default")
    assert ("Comment", "mine") in described


def test_a_rename_that_is_killed_is_completed_by_running_it_again(lakehouse: Lakehouse) -> None:
    lakehouse.sql("CREATE SCHEMA other")
    for point in range(1, 20):
        rename = f"ALTER TABLE t{point} RENAME TO other.u{point}"
        lakehouse.sql(f"CREATE TABLE t{point} AS SELECT 1 AS id")
        survived = not killed_at(lakehouse, point, "sql", "-e", rename)
        if lakehouse.sql(f"SHOW TABLES LIKE 't{point}'"):
            lakehouse.sql(rename)
        assert agreed_rows(lakehouse, f"other.u{point}") == [{"id": 1}]
        assert not lakehouse.table_path(f"t{point}").exists()
        if survived:
            break
    assert survived and point > 1


def test_replace_keeps_history(lakehouse: Lakehouse) -> None:
    assert "[TABLE_OR_VIEW_NOT_FOUND]" in lakehouse.sql_error("REPLACE TABLE t (id INT)")
    assert lakehouse.rows(f"""
        CREATE TABLE t {MAPPED} AS SELECT 1 AS id, 2 AS n;
        REPLACE TABLE t AS SELECT 'one' AS id;
        SELECT * FROM t@v0""") == [(1, 2)]
    assert agreed_rows(lakehouse) == [{"id": "one"}]
    assert lakehouse.sql("DESCRIBE HISTORY t")[0]["operation"] == "REPLACE TABLE AS SELECT"


def test_identity_values_are_never_given_twice(lakehouse: Lakehouse) -> None:
    lakehouse.sql("""
        CREATE TABLE t (id BIGINT GENERATED ALWAYS AS IDENTITY (START WITH 10 INCREMENT BY -3),
                        n BIGINT);
        INSERT INTO t (n) VALUES (1), (2);
        INSERT INTO t VALUES (DEFAULT, 3);
        RESTORE t TO VERSION AS OF 1;
        MERGE INTO t USING (SELECT 1 AS n UNION ALL SELECT 4) s ON t.n = s.n
        WHEN MATCHED THEN UPDATE SET n = 0 WHEN NOT MATCHED THEN INSERT (n) VALUES (s.n)""")
    assert agreed_rows(lakehouse) == [{"id": 1, "n": 4}, {"id": 7, "n": 2}, {"id": 10, "n": 0}]
    assert fields(lakehouse)["id"]["metadata"]["delta.identity.highWaterMark"] == 1
    assert lakehouse.rows("""
        INSERT OVERWRITE t (n) SELECT id FROM range(300000);
        SELECT count(DISTINCT id), max(id), min(id) FROM t""") == [(300000, -2, 1 - 900000)]
    for given in (
        "INSERT INTO t VALUES (1, 1)",
        "INSERT INTO t VALUES (DEFAULT, 1), (5, 2)",
        "UPDATE t SET id = 5",
        "MERGE INTO t USING t s ON false WHEN NOT MATCHED THEN INSERT *",
    ):
        assert "[DELTA_IDENTITY_COLUMNS_" in lakehouse.sql_error(given), given
    assert "(START WITH 10 INCREMENT BY -3)" in lakehouse.rows("SHOW CREATE TABLE t")[0][0]


def test_identity_by_default_takes_values_and_can_be_synchronised(lakehouse: Lakehouse) -> None:
    assert lakehouse.rows("""
        CREATE TABLE t (id BIGINT GENERATED BY DEFAULT AS IDENTITY (INCREMENT BY 10), n INT);
        INSERT INTO t VALUES (DEFAULT, 1), (55, 2);
        ALTER TABLE t ALTER COLUMN id SYNC IDENTITY;
        INSERT INTO t (n) VALUES (3);
        SELECT * FROM t ORDER BY n""") == [(1, 1), (55, 2), (61, 3)]
    assert "[ARITHMETIC_OVERFLOW]" in lakehouse.sql_error("""
        CREATE TABLE u (id BIGINT GENERATED ALWAYS AS IDENTITY (START WITH 9223372036854775807),
                        n INT);
        INSERT INTO u (n) VALUES (1), (2)""")


@pytest.mark.parametrize(
    "columns",
    [
        "(id INT GENERATED ALWAYS AS IDENTITY)",
        "(id BIGINT GENERATED ALWAYS AS IDENTITY (INCREMENT BY 0))",
        "(id BIGINT GENERATED ALWAYS AS IDENTITY, n INT) PARTITIONED BY (id)",
    ],
)
def test_wrong_identity_columns_are_refused(lakehouse: Lakehouse, columns: str) -> None:
    assert "[DELTA_IDENTITY_COLUMNS_" in lakehouse.sql_error(f"CREATE TABLE t {columns}")


def test_a_streaming_table_numbers_its_rows(lakehouse: Lakehouse) -> None:
    sql = f"""CREATE STREAMING TABLE t (id BIGINT GENERATED ALWAYS AS IDENTITY, n INT)
              TBLPROPERTIES ('delta.enableRowTracking' = 'true')
              AS SELECT n FROM STREAM {files("n INT")}"""
    pipeline = Pipeline(lakehouse, sql)
    for n in (5, 7):
        pipeline.land({"n": n}, {"n": n + 1})
        pipeline.run()
    pipeline.run()
    assert pipeline.version("t") == 1
    assert pipeline.rows("t") == [(1, 5), (2, 6), (3, 7), (4, 8)]
    assert "[TABLE_OWNED_BY_PIPELINE]" in lakehouse.sql_error("ALTER TABLE t ADD COLUMN x INT")
    pipeline.edit(sql.replace("IDENTITY", "IDENTITY (START WITH 100)"))
    assert "--full-refresh" in pipeline.fail()
    pipeline.run("--full-refresh", "t")
    assert pipeline.rows("t", "min(id), max(id)") == [(100, 103)]


def test_auto_loader_widens_a_column_if_the_table_lets_it(lakehouse: Lakehouse) -> None:
    sql = """CREATE STREAMING TABLE t %s AS SELECT n FROM STREAM read_files('${landing}/in',
             format => 'csv', header => true, inferColumnTypes => true,
             schemaEvolutionMode => 'addNewColumnsWithTypeWidening')"""
    pipeline = Pipeline(lakehouse, sql % "")
    lakehouse.write("landing/in/1.csv", "n\n1\n")
    pipeline.run()
    lakehouse.write("landing/in/2.csv", "n\n5000000000\n")
    assert "delta.enableTypeWidening" in pipeline.fail()
    pipeline.edit(sql % WIDENING)
    pipeline.run()
    version = pipeline.version("t")
    pipeline.run()
    assert pipeline.version("t") == version
    assert pipeline.rows("t") == [(1,), (5000000000,)]
    assert len(fields(lakehouse)["n"]["metadata"]["delta.typeChanges"]) == 1


def test_char_is_padded_and_compared_as_in_spark(lakehouse: Lakehouse) -> None:
    lakehouse.sql("""
        CREATE TABLE t (c CHAR(3), d CHAR(5), v VARCHAR(2));
        INSERT INTO t VALUES ('é', 'é', 'a    '), ('abc   ', NULL, NULL);
        CREATE TABLE u AS SELECT c AS e FROM t""")
    assert agreed_rows(lakehouse) == [
        {"c": "abc", "d": None, "v": None},
        {"c": "é  ", "d": "é    ", "v": "a "},
    ]
    assert lakehouse.rows("""
        SELECT c = 'é' AS a, c = 'é      ' AS b, c = d AS c, c IN ('x', 'é') AS d,
               v = 'a' AS e, c || '' = 'é' AS f, (SELECT count(*) FROM u WHERE e = 'é') AS g
        FROM t WHERE c = 'é'""") == [(True, True, True, True, False, False, 1)]
    unpadded = "c BETWEEN 'é' AND 'é' OR c IN ('x', 'é', NULL)"
    assert lakehouse.rows(f"SELECT c FROM t WHERE {unpadded}") == []
    assert "char(3)" in lakehouse.sql_error("INSERT INTO t (c) VALUES ('abcd')")
    assert lakehouse.rows("UPDATE t SET c = 'z' WHERE c = 'é'; SELECT max(c) FROM t") == [("z  ",)]
