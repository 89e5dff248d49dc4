"""Tables whose columns have other names in their files, through pipelines and changes."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

MODES = pytest.mark.parametrize("mode", ["name", "id"])
PIPELINE = """
    CREATE STREAMING TABLE copied (CONSTRAINT paid EXPECT (`net amount` > 0) ON VIOLATION DROP ROW)
    PARTITIONED BY (`card no`) {0}
    AS SELECT `card no`, `seq no`, `net amount` FROM STREAM source;
    CREATE MATERIALIZED VIEW totals {0}
    AS SELECT `card no`, sum(`net amount`), count(*) AS `(n)` FROM copied GROUP BY ALL;
    CREATE MATERIALIZED VIEW latest {0} AS SELECT * FROM copied
    QUALIFY row_number() OVER (PARTITION BY `card no` ORDER BY `seq no` DESC) = 1;
    CREATE MATERIALIZED VIEW whole {0} AS SELECT * FROM source;
    CREATE STREAMING TABLE versions {0};
    CREATE FLOW f AS AUTO CDC INTO versions FROM STREAM copied KEYS (`card no`)
    SEQUENCE BY `seq no` STORED AS SCD TYPE 2"""


def mapped(mode, more=""):
    return f"TBLPROPERTIES ('delta.columnMapping.mode' = '{mode}'{more})"


@MODES
def test_a_pipeline_follows_renamed_and_dropped_columns(lakehouse, mode):
    spec = lakehouse.project(PIPELINE.format(mapped(mode)))
    steps = [
        f"""CREATE TABLE source (`card no` STRING, `seq no` INT, `net amount` INT, a INT, b INT)
        {mapped(mode)}; INSERT INTO source VALUES ('x', 1, 10, 1, 2), ('y', 1, 0, 3, 4)""",
        """ALTER TABLE source RENAME COLUMN a TO t; ALTER TABLE source RENAME COLUMN b TO a;
        ALTER TABLE source RENAME COLUMN t TO b; INSERT INTO source VALUES ('x', 3, 5, 5, 6)""",
        """ALTER TABLE source DROP COLUMN a; ALTER TABLE source ADD COLUMN a INT;
        INSERT INTO source VALUES ('x', 2, 1, 7, 8), ('y', 2, 2, 9, 9); OPTIMIZE source""",
    ]
    for step in steps:
        lakehouse.sql(step)
        lakehouse.run("run", "--spec", spec)
    lakehouse.run("verify", "--spec", spec)
    assert sorted(lakehouse.rows("SELECT * FROM totals")) == [("x", 16, 3), ("y", 2, 1)]
    assert lakehouse.rows("SELECT b, a FROM whole WHERE `card no` = 'x' ORDER BY b") == [
        (1, None),
        (5, None),
        (7, 8),
    ]
    assert lakehouse.rows("SELECT `seq no`, __END_AT FROM versions ORDER BY `card no`, 1") == [
        (1, 2),
        (2, 3),
        (3, None),
        (2, None),
    ]
    assert lakehouse.rows("SELECT count(*) FROM rejected_rows('copied')") == [(1,)]


@MODES
def test_changes_the_feed_and_upkeep(lakehouse, mode):
    more = ", 'delta.enableChangeDataFeed' = 'true', 'delta.enableDeletionVectors' = 'true'"
    lakehouse.sql(
        f"""CREATE TABLE t (`the id` INT, s STRUCT<`a b`: INT, c: INT>, p STRING)
        PARTITIONED BY (p) {mapped(mode, more)};
        INSERT INTO t VALUES (1, (1, 1), 'x'), (2, (2, 2), 'x'), (3, (3, 3), 'y');
        ALTER TABLE t RENAME COLUMN p TO `p q`; ALTER TABLE t RENAME COLUMN s.`a b` TO ab;
        UPDATE t SET s.ab = 9 WHERE `the id` = 2; DELETE FROM t WHERE `p q` = 'y'"""
    )
    feed = "SELECT _change_type, s.ab, `p q` FROM table_changes('t', 2) ORDER BY 1"
    assert lakehouse.rows(feed) == [
        ("delete", 3, "y"),
        ("update_postimage", 9, "x"),
        ("update_preimage", 2, "x"),
    ]
    assert lakehouse.rows("SELECT s.`a b` FROM t VERSION AS OF 1 WHERE p = 'y'") == [(3,)]
    assert lakehouse.rows(
        """ALTER TABLE t DROP COLUMN s.c; OPTIMIZE t ZORDER BY (`the id`);
        SET spark.databricks.delta.retentionDurationCheck.enabled = false; VACUUM t RETAIN 0 HOURS;
        SELECT * FROM t ORDER BY 1"""
    ) == [(1, {"ab": 1}, "x"), (2, {"ab": 9}, "x")]
    assert len(list(lakehouse.table_path("t").glob("col-*/*.parquet"))) == 1


def test_by_id_a_file_may_name_its_columns_otherwise(lakehouse):
    lakehouse.sql(f"CREATE TABLE t (a INT, b INT) {mapped('id')}; INSERT INTO t VALUES (1, 10)")
    folder = lakehouse.table_path("t")
    fields = [
        pa.field(f"old{id}", pa.int32(), metadata={"PARQUET:field_id": str(id)}) for id in (2, 1)
    ]
    pq.write_table(pa.table([[20, 30], [2, 3]], schema=pa.schema(fields)), folder / "other.parquet")
    added = {"path": "other.parquet", "size": (folder / "other.parquet").stat().st_size}
    (folder / "_delta_log" / f"{2:020}.json").write_text(json.dumps({"add": added}))
    assert lakehouse.rows("SELECT * FROM t ORDER BY a") == [(1, 10), (2, 20), (3, 30)]
    changed = "UPDATE t SET b = b + 1 WHERE a < 3; OPTIMIZE t; SELECT * FROM t ORDER BY a"
    assert lakehouse.rows(changed) == [(1, 11), (2, 21), (3, 30)]
