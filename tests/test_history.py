"""Time travel, RESTORE, DESCRIBE HISTORY and DETAIL, the change data feed, and streams over
tables whose rows change."""

import json
import os
import random
from collections import Counter
from pathlib import Path
from typing import Any

import pyarrow
import pytest
from conftest import Lakehouse
from deltalake import DeltaTable
from flows import Pipeline, files

FEED = "'delta.enableChangeDataFeed' = 'true'"
NOON = 1_704_110_400  # 2024-01-01 12:00 UTC

with_and_without_vectors = pytest.mark.parametrize("vectors", ["false", "true"])


def create(lakehouse: Lakehouse, vectors: str = "false", clauses: str = "") -> None:
    lakehouse.sql(f"""CREATE TABLE t (id INT, v INT) {clauses}
                      TBLPROPERTIES ({FEED}, 'delta.enableDeletionVectors' = '{vectors}')""")


def ids(lakehouse: Lakehouse, source: str) -> list[int]:
    return [row[0] for row in lakehouse.rows(f"SELECT id FROM {source} ORDER BY id")]


def three_days(lakehouse: Lakehouse) -> None:
    """Version n of `t` adds the id n, at noon on day n + 1 of 2024."""
    lakehouse.sql(f"""CREATE TABLE t TBLPROPERTIES ({FEED}) AS SELECT 0 AS id;
                      INSERT INTO t VALUES (1); INSERT INTO t VALUES (2)""")
    for commit in (lakehouse.table_path("t") / "_delta_log").glob("*.json"):
        os.utime(commit, (NOON + 86400 * int(commit.stem),) * 2)


def test_time_travel_takes_constant_expressions(lakehouse: Lakehouse) -> None:
    three_days(lakehouse)
    for past in (
        "t@v1",
        "t@20240102120000000",
        "t VERSION AS OF 3 - 2 AS alias",
        "t TIMESTAMP AS OF '2024-01-03'",
        "t TIMESTAMP AS OF date_add(DATE '2024-01-01', 2)",
        "t TIMESTAMP AS OF TIMESTAMP '2024-01-03 12:00:00' - INTERVAL 1 SECOND",
    ):
        assert ids(lakehouse, past) == [0, 1], past
    for past, code in {
        "t@v3": "DELTA_VERSION_NOT_FOUND",
        "t@yesterday": "PARSE_SYNTAX_ERROR",
        "t VERSION AS OF 1.5": "INVALID_TIME_TRAVEL",
        "t VERSION AS OF NULL": "DATATYPE_MISMATCH",
        "t TIMESTAMP AS OF '2023-01-01'": "DELTA_TIMESTAMP_EARLIER",
        "t TIMESTAMP AS OF current_timestamp()": "DELTA_TIMESTAMP_GREATER_THAN_COMMIT",
    }.items():
        assert f"[{code}" in lakehouse.sql_error(f"SELECT * FROM {past}"), past


def test_history_and_detail(lakehouse: Lakehouse) -> None:
    three_days(lakehouse)
    ours = lakehouse.sql("DESCRIBE HISTORY t")
    theirs = list(DeltaTable(str(lakehouse.table_path("t"))).history())
    for column in ("version", "operation", "readVersion", "operationParameters", "isBlindAppend"):
        assert [row[column] for row in ours] == [row.get(column) for row in theirs], column
    assert lakehouse.rows("""
        SELECT version, string(timestamp), operationMetrics.numOutputRows
        FROM (DESCRIBE HISTORY t LIMIT 2) h WHERE h.version < 2""") == [
        (1, "2024-01-02 12:00:00", "1")
    ]
    [detail] = lakehouse.sql("DESC DETAIL t")
    sizes = [path.stat().st_size for path in lakehouse.table_path("t").glob("*.parquet")]
    assert (detail["name"], detail["numFiles"]) == ("main.default.t", 3)
    assert detail["sizeInBytes"] == sum(sizes) and "changeDataFeed" in detail["tableFeatures"]
    error = lakehouse.sql_error("CREATE VIEW v AS SELECT 1 AS a; DESCRIBE HISTORY v")
    assert "[EXPECT_TABLE_NOT_VIEW" in error


@with_and_without_vectors
def test_restore_brings_back_rows_and_schema(lakehouse: Lakehouse, vectors: str) -> None:
    create(lakehouse, vectors)
    [report] = lakehouse.sql("""
        INSERT INTO t VALUES (1, 1), (2, 2), (3, 3);
        DELETE FROM t WHERE id = 1;
        DELETE FROM t WHERE id = 2;
        ALTER TABLE t ADD COLUMN extra INT;
        INSERT INTO t VALUES (4, 4, 4);
        RESTORE TABLE t TO VERSION AS OF 2""")
    assert (report["num_removed_files"], report["num_restored_files"]) == (2, 1)
    assert sorted(lakehouse.read_table("t"), key=str) == [{"id": 2, "v": 2}, {"id": 3, "v": 3}]
    lakehouse.sql("RESTORE t VERSION AS OF 5")
    assert lakehouse.rows("SELECT * FROM t ORDER BY id") == [(3, 3, None), (4, 4, 4)]


def test_restore_fails_if_files_are_gone(lakehouse: Lakehouse) -> None:
    three_days(lakehouse)
    lakehouse.sql("RESTORE t TO TIMESTAMP AS OF '2024-01-02'")
    live = DeltaTable(str(lakehouse.table_path("t"))).file_uris()
    for path in lakehouse.table_path("t").glob("*.parquet"):
        if str(path) not in live:
            path.unlink()
    assert "[DELTA_RESTORE_MISSING_DATA_FILES]" in lakehouse.sql_error("RESTORE t VERSION AS OF 2")
    assert ids(lakehouse, "t") == [0]


def test_the_range_of_table_changes(lakehouse: Lakehouse) -> None:
    three_days(lakehouse)
    assert lakehouse.rows("""SELECT id, _change_type, _commit_version, string(_commit_timestamp)
                             FROM table_changes('t', 1, 1)""") == [
        (1, "insert", 1, "2024-01-02 12:00:00")
    ]
    assert ids(lakehouse, "table_changes('main.default.t', 1, 99)") == [1, 2]
    assert ids(lakehouse, "table_changes('t', '2024-01-02', DATE '2024-01-03')") == [1]
    lakehouse.sql("""ALTER TABLE t UNSET TBLPROPERTIES ('delta.enableChangeDataFeed');
                     INSERT INTO t VALUES (4)""")
    assert ids(lakehouse, "table_changes('t', 1, 2)") == [1, 2]
    lakehouse.sql(f"""ALTER TABLE t SET TBLPROPERTIES ({FEED}); INSERT INTO t VALUES (6);
                      CREATE OR REPLACE TABLE t TBLPROPERTIES ({FEED}) AS SELECT 'x' AS id""")
    for arguments, code in {
        "": "WRONG_NUM_ARGS",
        ", 2, 1": "DELTA_INVALID_CDC_RANGE",
        ", 99": "DELTA_CDC_START_VERSION_AFTER_LATEST",
        ", 1, 4": "DELTA_MISSING_CHANGE_DATA",
        ", 4": "DELTA_MISSING_CHANGE_DATA",
        ", 6": "DELTA_CHANGE_DATA_FEED_INCOMPATIBLE_SCHEMA_CHANGE",
    }.items():
        assert f"[{code}" in lakehouse.sql_error(f"SELECT * FROM table_changes('t'{arguments})")


def test_feeds_of_other_writers(lakehouse: Lakehouse, shared: Path) -> None:
    folder = shared / "conformance" / "delta-tables"
    tables = json.loads((folder / "expected.json").read_text())["tables"]
    feeds = {name: table["change_feed"] for name, table in tables.items() if "change_feed" in table}
    assert "cdf-partitioned" in feeds
    for name, feed in feeds.items():
        source = f"table_changes('delta.`{folder / name}`', 0)"
        rows = lakehouse.rows(f"SELECT {', '.join(feed['columns'])} FROM {source}")
        assert Counter(rows) == Counter(map(tuple, feed["rows"])), name
    assert lakehouse.rows(f"""
        SELECT value, _change_type FROM table_changes('delta.`{folder}/dv-inline`', 4, 5)
        WHERE _commit_version = 5 ORDER BY 1""") == [(0, "insert"), (3, "delete"), (5, "insert")]


def random_change(rng: random.Random, version: int) -> str:
    key, value = rng.randrange(12), rng.randrange(3)
    return rng.choice(
        [
            f"INSERT INTO t SELECT id, id % 3 FROM range({key}, {key + 6})",
            f"UPDATE t SET v = {value} WHERE id % 4 = {key % 4}",
            f"DELETE FROM t WHERE id = {key}",
            f"DELETE FROM t WHERE v = {value}",
            f"""MERGE INTO t USING range({key}, {key + 3}) s ON t.id = s.id
                WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT (id, v) VALUES (s.id, 0)""",
            f"RESTORE t TO VERSION AS OF {min(version, 1)}",
            "OPTIMIZE t",
        ]
    )


@with_and_without_vectors
@pytest.mark.parametrize("clauses", ["", "PARTITIONED BY (v)"])
def test_the_feed_adds_up_to_every_version(
    lakehouse: Lakehouse, vectors: str, clauses: str
) -> None:
    rng = random.Random(vectors + clauses)
    create(lakehouse, vectors, clauses)
    changes = ["INSERT INTO t SELECT id, id % 3 FROM range(12)"]
    lakehouse.sql(";".join(changes + [random_change(rng, step + 1) for step in range(16)]))
    latest = DeltaTable(str(lakehouse.table_path("t"))).version()
    versions = " UNION ALL ".join(f"SELECT {n} AS n, * FROM t@v{n}" for n in range(latest + 1))
    held = lakehouse.rows(versions)
    feed = lakehouse.rows("SELECT id, v, _change_type, _commit_version FROM table_changes('t', 0)")
    rows: Counter[Any] = Counter()
    for version in range(latest + 1):
        for key, value, change, _ in (row for row in feed if row[3] == version):
            rows[key, value] += 1 if change in ("insert", "update_postimage") else -1
        assert rows == Counter(row[1:] for row in held if row[0] == version), version
    if vectors == "false":
        theirs = pyarrow.table(DeltaTable(str(lakehouse.table_path("t"))).load_cdf().read_all())
        columns = theirs.select(["id", "v", "_change_type", "_commit_version"]).to_pylist()
        assert Counter(feed) == Counter(tuple(row.values()) for row in columns)


def stream(lakehouse: Lakehouse, options: str = "") -> Pipeline:
    return Pipeline(lakehouse, f"CREATE STREAMING TABLE copy AS SELECT * FROM STREAM t {options}")


@with_and_without_vectors
def test_a_delete_stops_a_stream_unless_it_is_skipped(lakehouse: Lakehouse, vectors: str) -> None:
    create(lakehouse, vectors)
    lakehouse.sql("INSERT INTO t VALUES (1, 0), (2, 0)")
    stream(lakehouse).run()
    lakehouse.sql("DELETE FROM t WHERE id = 1; INSERT INTO t VALUES (3, 0)")
    assert "version 2 (DELETE)" in stream(lakehouse).fail()
    stream(lakehouse, "WITH (SKIPCHANGECOMMITS)").run()
    assert ids(lakehouse, "copy") == [1, 2, 3]
    lakehouse.sql("INSERT INTO t VALUES (4, 0); OPTIMIZE t; INSERT INTO t VALUES (5, 0)")
    stream(lakehouse).run()
    assert ids(lakehouse, "copy") == [1, 2, 3, 4, 5]
    lakehouse.sql("RESTORE t TO VERSION AS OF 1")
    assert "(RESTORE)" in stream(lakehouse).fail()


def test_a_new_deletion_vector_brings_no_new_rows(lakehouse: Lakehouse) -> None:
    create(lakehouse, "true")
    lakehouse.sql("INSERT INTO t SELECT id, 0 FROM range(10)")
    pipeline = stream(lakehouse, "WITH (ignoreDeletes = true)")
    pipeline.run()
    lakehouse.sql("DELETE FROM t WHERE id = 1")
    pipeline.run()
    lakehouse.sql("UPDATE t SET v = 1 WHERE id = 2")
    assert "[DELTA_SOURCE_TABLE_IGNORE_CHANGES]" in pipeline.fail()
    stream(lakehouse, "WITH (ignoreChanges = true)").run()
    assert pipeline.rows("copy") == sorted([(2, 1), *((key, 0) for key in range(10))])


def test_a_stream_stops_at_a_dropped_column(lakehouse: Lakehouse) -> None:
    create(lakehouse)
    pipeline = stream(lakehouse)
    pipeline.run()
    lakehouse.sql("""
        ALTER TABLE t SET TBLPROPERTIES ('delta.columnMapping.mode' = 'name');
        ALTER TABLE t ADD COLUMN extra INT; INSERT INTO t VALUES (1, 2, 3)""")
    pipeline.run()
    assert pipeline.rows("copy") == [(1, 2, 3)]
    lakehouse.sql("INSERT INTO t VALUES (4, 5, 6); ALTER TABLE t DROP COLUMN v")
    assert "[DELTA_STREAMING_INCOMPATIBLE_SCHEMA_CHANGE]" in pipeline.fail()
    pipeline.run("--full-refresh", "copy")
    assert pipeline.rows("copy") == [(1, 3), (4, 6)]


def test_a_stream_starts_where_it_is_told(lakehouse: Lakehouse) -> None:
    three_days(lakehouse)
    for options, expected in {
        "startingTimestamp = '2024-01-02'": [1, 2],
        "readChangeFeed = true, startingVersion = 2": [2],
        "readChangeFeed = true": [0, 1, 2],
    }.items():
        stream(lakehouse, f"WITH ({options})").run("--full-refresh-all")
        assert ids(lakehouse, "copy") == expected, options


@with_and_without_vectors
def test_auto_cdc_copies_a_table_from_its_feed(lakehouse: Lakehouse, vectors: str) -> None:
    create(lakehouse, vectors)
    pipeline = Pipeline(
        lakehouse,
        """CREATE TEMPORARY VIEW changes AS SELECT * FROM STREAM t WITH (readChangeFeed = true)
           WHERE _change_type <> 'update_preimage';
           CREATE STREAMING TABLE copy;
           CREATE FLOW f AS AUTO CDC INTO copy FROM STREAM changes KEYS (id)
           APPLY AS DELETE WHEN _change_type = 'delete' SEQUENCE BY _commit_version
           COLUMNS id, v;
           CREATE MATERIALIZED VIEW totals AS
           SELECT _change_type, count(*) AS n FROM table_changes('t', 0) GROUP BY ALL;
           CREATE MATERIALIZED VIEW first AS SELECT id FROM table_changes('t', 0, 1)""",
    )
    for change in (
        "INSERT INTO t SELECT id, 0 FROM range(6)",
        "UPDATE t SET v = 1 WHERE id < 3; DELETE FROM t WHERE id IN (0, 5); OPTIMIZE t",
        "RESTORE t TO VERSION AS OF 1",
        "INSERT OVERWRITE t VALUES (1, 7), (9, 9)",
    ):
        lakehouse.sql(change)
        pipeline.run()
        assert pipeline.rows("copy") == pipeline.rows("t"), change
        totals = "table_changes('t', 0) GROUP BY 1"
        assert pipeline.rows("totals") == pipeline.rows(totals, "_change_type, count(*)")
        assert ids(lakehouse, "first") == list(range(6))


def test_a_pipeline_reads_the_feed_of_its_own_table(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(
        lakehouse,
        f"""CREATE STREAMING TABLE audit AS
            SELECT v, _change_type AS change FROM STREAM t WITH (readChangeFeed = true);
            CREATE STREAMING TABLE t TBLPROPERTIES ({FEED});
            CREATE FLOW f AS AUTO CDC INTO t FROM STREAM {files("id INT, v INT")}
            KEYS (id) SEQUENCE BY v""",
    )
    for value in (1, 2):
        pipeline.land({"id": 1, "v": value})
        pipeline.run()
    assert pipeline.rows("audit") == [
        (1, "insert"),
        (1, "update_preimage"),
        (2, "update_postimage"),
    ]


def test_files_are_skipped_through_joins_and_with_vectors(lakehouse: Lakehouse) -> None:
    create(lakehouse, "true", "PARTITIONED BY (v)")
    lakehouse.sql("""
        INSERT INTO t VALUES (1, 1), (2, 1), (3, 1);
        DELETE FROM t WHERE id = 1;
        INSERT INTO t VALUES (100, 2);
        CREATE TABLE d AS SELECT int(id) AS k FROM range(2, 101)""")
    unmatched = "d LEFT JOIN t ON k = id WHERE (v IS NULL OR v = 1) AND k > 98"
    assert lakehouse.rows(f"SELECT k FROM {unmatched}") == [(99,)]
    preserved = "t LEFT JOIN d ON k = id AND v = 1 WHERE k IS NULL"
    assert lakehouse.rows(f"SELECT id FROM {preserved}") == [(100,)]
    for path in (lakehouse.table_path("t") / "v=2").iterdir():
        path.unlink()
    for source in (
        "t WHERE id BETWEEN 1 AND 3",
        "t JOIN d ON k = id WHERE v = 1 AND k > 0",
        "d JOIN t ON k = id AND id < 50",
        "d, t, d AS e WHERE d.k = id AND e.k = id AND v IN (0, 1)",
        "d LEFT JOIN t ON k = id AND v = 1 WHERE id IS NOT NULL",
        "(SELECT id, v AS w FROM t LEFT JOIN d ON k = id) WHERE w < 2",
    ):
        assert ids(lakehouse, source) == [2, 3], source
