"""OPTIMIZE, ZORDER BY, CLUSTER BY and VACUUM, and the clean-up of the log."""

import json
import os
import time
from pathlib import Path
from typing import Any

import pyarrow.parquet
import pytest
from conftest import Lakehouse
from deltalake import DeltaTable, write_deltalake

UNCHECKED = "SET spark.databricks.delta.retentionDurationCheck.enabled = false;"
VECTORS = "TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')"
DAY = 24 * 3600


def inserts(values: range, row: str = "{0}") -> str:
    return "".join(f"INSERT INTO t VALUES ({row.format(value)});" for value in values)


def ids(lakehouse: Lakehouse, source: str = "t") -> list[int]:
    return [id for (id,) in lakehouse.rows(f"SELECT id FROM {source} ORDER BY id")]


def foreign_ids(lakehouse: Lakehouse) -> list[int]:
    return sorted(row["id"] for row in lakehouse.read_table("t"))


def delta(lakehouse: Lakehouse) -> DeltaTable:
    return DeltaTable(lakehouse.table_path("t"))


def live_files(lakehouse: Lakehouse) -> list[dict[str, Any]]:
    files: list[dict[str, Any]] = pyarrow.table(delta(lakehouse).get_add_actions(True)).to_pylist()
    return files


def stored_files(lakehouse: Lakehouse) -> set[str]:
    root = lakehouse.table_path("t")
    names = (str(path.relative_to(root)) for path in root.rglob("*") if path.is_file())
    return {name for name in names if not name.startswith("_delta_log")}


def logged(lakehouse: Lakehouse, suffix: str) -> list[int]:
    log = lakehouse.table_path("t") / "_delta_log"
    return sorted(int(path.name[:20]) for path in log.glob(f"[0-9]*{suffix}"))


def commit_path(lakehouse: Lakehouse, version: int) -> Path:
    return lakehouse.table_path("t") / f"_delta_log/{version:020}.json"


def optimize(lakehouse: Lakehouse, clauses: str = "") -> dict[str, Any]:
    metrics: dict[str, Any] = lakehouse.sql(f"OPTIMIZE t {clauses}")[0]["metrics"]
    return metrics


def age(path: Path, days: float) -> Path:
    os.utime(path, (time.time() - days * DAY,) * 2)
    return path


def age_table(lakehouse: Lakehouse, days: float) -> None:
    """Makes it look as if all that has happened to the table was that much longer ago."""
    for path in lakehouse.table_path("t").rglob("*"):
        then = path.stat().st_mtime - days * DAY
        if path.suffix == ".json":
            actions = [json.loads(line) for line in path.read_text().splitlines()]
            for action in actions:
                if "remove" in action:
                    action["remove"]["deletionTimestamp"] -= int(days * DAY * 1000)
            path.write_text("".join(json.dumps(action) + "\n" for action in actions))
        os.utime(path, (then, then))


def test_many_appends_get_checkpoints_and_become_one_file(lakehouse: Lakehouse) -> None:
    lakehouse.sql("CREATE TABLE t (id INT);" + inserts(range(200)))
    assert logged(lakehouse, ".checkpoint.parquet") == list(range(10, 201, 10))
    metrics = optimize(lakehouse)
    assert (metrics["numFilesRemoved"], metrics["numFilesAdded"]) == (200, 1)
    assert metrics["filesAdded"]["totalSize"] == live_files(lakehouse)[0]["size_bytes"]
    assert foreign_ids(lakehouse) == list(range(200))
    actions = commit_path(lakehouse, 201).read_text()
    assert '"dataChange":true' not in actions and '"operation":"OPTIMIZE"' in actions
    assert optimize(lakehouse)["totalFilesSkipped"] == 1
    assert delta(lakehouse).version() == 201
    assert ids(lakehouse, "t VERSION AS OF 15") == list(range(15))


def test_opening_reads_only_the_last_checkpoint_and_what_follows(lakehouse: Lakehouse) -> None:
    lakehouse.sql("CREATE TABLE t (id INT);" + inserts(range(24)))
    for version in range(20):
        commit_path(lakehouse, version).write_text("damaged")
    assert ids(lakehouse) == list(range(24))
    pointer = lakehouse.table_path("t") / "_delta_log/_last_checkpoint"
    for stale in ('{"version": 10}', '{"version": 900}', "{", ""):
        pointer.write_text(stale)
        assert ids(lakehouse) == list(range(24))
    pointer.write_text('{"version": 20}')
    commit_path(lakehouse, 22).unlink()
    assert "DELTA_MISSING_FILES_UNEXPECTED_VERSION" in lakehouse.sql_error("SELECT * FROM t")


def test_optimize_takes_the_partitions_that_are_named(lakehouse: Lakehouse) -> None:
    rows = "{0}, CASE {0} % 3 WHEN 0 THEN 'a:b' WHEN 1 THEN 'c' END"
    lakehouse.sql("CREATE TABLE t (id INT, p STRING) PARTITIONED BY (p);" + inserts(range(9), rows))
    assert optimize(lakehouse, "WHERE upper(p) = 'A:B'")["numFilesRemoved"] == 3
    assert optimize(lakehouse, "WHERE p = 'none'")["totalConsideredFiles"] == 0
    assert optimize(lakehouse)["partitionsOptimized"] == 2
    assert len(live_files(lakehouse)) == 3
    assert {(row["id"] % 3, row["p"]) for row in lakehouse.read_table("t")} == {
        (0, "a:b"),
        (1, "c"),
        (2, None),
    }


def test_optimize_purges_deletion_vectors(lakehouse: Lakehouse) -> None:
    lakehouse.sql(
        f"CREATE TABLE t {VECTORS} AS SELECT * FROM range(99); DELETE FROM t WHERE id < 9"
    )
    assert list(optimize(lakehouse)["deletionVectorStats"].values()) == [1, 9]
    assert [file["num_records"] for file in live_files(lakehouse)] == [90]
    assert foreign_ids(lakehouse) == list(range(9, 99))


@pytest.mark.parametrize("clauses", ["", "ZORDER BY (id, k)"])
def test_optimize_keeps_arrival(lakehouse: Lakehouse, clauses: str) -> None:
    lakehouse.sql("CREATE TABLE t (id INT, k INT);" + inserts(range(8, 0, -1), "{0}, {0} % 2"))
    first = "SELECT id FROM t QUALIFY row_number() OVER (PARTITION BY k ORDER BY k) = 1 ORDER BY id"
    assert lakehouse.rows(first) == [(7,), (8,)]
    optimize(lakehouse, clauses)
    assert lakehouse.rows(first) == [(7,), (8,)]


def test_optimize_fills_files_to_their_target_size(lakehouse: Lakehouse) -> None:
    load = "INSERT INTO t SELECT id, md5(string(id)) FROM range({0}000, {0}999);"
    lakehouse.sql(
        "CREATE TABLE t (id BIGINT, s STRING) TBLPROPERTIES ('delta.targetFileSize' = '200kb');"
        + "".join(load.format(part) for part in range(30))
    )
    assert 1 < optimize(lakehouse)["numFilesAdded"] < 8
    assert optimize(lakehouse)["numFilesRemoved"] == 0
    assert len(foreign_ids(lakehouse)) == 30 * 999


SCATTERED = """
    TBLPROPERTIES ('delta.targetFileSize' = '40kb') AS
    SELECT id, pow(pmod(hash(id), 1000), 4) AS skewed,
           named_struct('name', 'customer-' || lpad(pmod(hash(id, 1), 1000), 3, '0')) AS who
    FROM range(200000)
"""


def share_of_files_with(lakehouse: Lakehouse, column: str, value: Any) -> float:
    files = live_files(lakehouse)
    assert len(files) >= 16
    return sum(f[f"min.{column}"] <= value <= f[f"max.{column}"] for f in files) / len(files)


@pytest.mark.parametrize("clustered", [False, True])
def test_z_order_lets_statistics_skip_on_each_column(lakehouse: Lakehouse, clustered: bool) -> None:
    columns = "(skewed, who.name)"
    lakehouse.sql(f"CREATE TABLE t {f'CLUSTER BY {columns}' * clustered} {SCATTERED}")
    digest = "SELECT count(*), sum(hash(id, skewed, who)) FROM t"
    before = lakehouse.rows(digest)
    clauses = "" if clustered else f"ZORDER BY {columns}"
    optimize(lakehouse, clauses)
    assert share_of_files_with(lakehouse, "skewed", 100.0**4) < 0.4
    assert share_of_files_with(lakehouse, "who.name", "customer-900") < 0.4
    assert lakehouse.rows(digest) == before
    assert optimize(lakehouse, clauses)["numFilesRemoved"] == 0
    lakehouse.sql("INSERT INTO t VALUES (-1, NULL, NULL)")
    assert optimize(lakehouse, clauses)["numFilesRemoved"] == 1
    if clustered:
        assert optimize(lakehouse, "FULL")["totalFilesSkipped"] == 0


def test_z_order_takes_every_type_with_nulls(lakehouse: Lakehouse) -> None:
    lakehouse.sql("""
        CREATE TABLE t PARTITIONED BY (p) AS
        SELECT id, id % 2 AS p, id % 3 = 0 AS b, CAST(NULL AS INT) AS n,
               CAST(id / 7 AS DECIMAL(30, 3)) AS m, date_add(DATE '2020-01-01', int(id)) AS d,
               timestamp_seconds(id) AS ts, CAST(string(id) AS BINARY) AS y,
               element_at(array(float('NaN'), float('-inf'), NULL, 0.1F), int(id % 4) + 1) AS f,
               nullif('it''s ' || id % 5, 'it''s 0') AS s
        FROM range(500)""")
    assert optimize(lakehouse, "ZORDER BY b, n, m, d, ts, y, f, s")["numFilesAdded"] == 2
    assert foreign_ids(lakehouse) == list(range(500))


def test_clustering_can_change_and_keeps_other_writers_welcome(lakehouse: Lakehouse) -> None:
    def stored_order() -> Any:
        (path,) = delta(lakehouse).file_uris()
        return pyarrow.parquet.read_table(path)["id"].to_pylist()

    lakehouse.sql("CREATE TABLE t (id INT, k INT) CLUSTER BY (K);" + inserts(range(4), "{0}, -{0}"))
    assert delta(lakehouse).protocol().min_writer_version == 2
    more = pyarrow.table({"id": pyarrow.array([4], "int32"), "k": pyarrow.array([-4], "int32")})
    write_deltalake(lakehouse.table_path("t"), more, mode="append")
    optimize(lakehouse)
    assert stored_order() == [4, 3, 2, 1, 0]
    lakehouse.sql("ALTER TABLE t CLUSTER BY (id); ALTER TABLE t CLUSTER BY AUTO; OPTIMIZE t FULL")
    assert stored_order() == [0, 1, 2, 3, 4]
    lakehouse.sql("ALTER TABLE t CLUSTER BY NONE")
    assert delta(lakehouse).metadata().configuration == {}


@pytest.mark.parametrize(
    ("statement", "error"),
    [
        ("OPTIMIZE t WHERE id = 1", "DELTA_NON_PARTITION_COLUMN_REFERENCE"),
        ("OPTIMIZE t WHERE nothing = 1", "UNRESOLVED_COLUMN"),
        ("OPTIMIZE t ZORDER BY (p)", "DELTA_ZORDERING_ON_PARTITION_COLUMN"),
        ("OPTIMIZE t ZORDER BY (id.x)", "DELTA_ZORDERING_COLUMN_DOES_NOT_EXIST"),
        ("OPTIMIZE t ZORDER BY (a)", "DELTA_CLUSTERING_COLUMNS_DATATYPE_NOT_SUPPORTED"),
        ("OPTIMIZE t FULL", "DELTA_OPTIMIZE_FULL_NOT_SUPPORTED"),
        ("OPTIMIZE c ZORDER BY (id)", "DELTA_CLUSTERING_WITH_ZORDER_BY"),
        ("OPTIMIZE c WHERE id = 1", "DELTA_CLUSTERING_WITH_PARTITION_PREDICATE"),
        ("OPTIMIZE v", "EXPECT_TABLE_NOT_VIEW"),
        ("SET spark.databricks.delta.optimize.maxFileSize = big; OPTIMIZE t", "INVALID_CONF_VALUE"),
        ("CREATE TABLE u (id INT) CLUSTER BY (x)", "DELTA_COLUMN_NOT_FOUND_IN_SCHEMA"),
        ("CREATE TABLE u (id INT) CLUSTER BY (id, ID)", "COLUMN_ALREADY_EXISTS"),
        ("CREATE TABLE u (id INT, p INT) CLUSTER BY (id) PARTITIONED BY (p)", "SPECIFY_CLUSTER_BY"),
        ("VACUUM t RETAIN 167 HOURS", "DELTA_VACUUM_RETENTION_PERIOD_TOO_SHORT"),
        ("VACUUM t RETAIN -1 HOURS", "DELTA_VACUUM_RETENTION_PERIOD_NEGATIVE"),
        ("VACUUM t RETAIN 9 DAYS", "PARSE_SYNTAX_ERROR"),
        ("VACUUM t USING INVENTORY c", "USING INVENTORY"),
        ("VACUUM nothing", "TABLE_OR_VIEW_NOT_FOUND"),
    ],
)
def test_refusals(lakehouse: Lakehouse, statement: str, error: str) -> None:
    assert error in lakehouse.sql_error(f"""
        CREATE TABLE t (id INT, a ARRAY<INT>, p INT) PARTITIONED BY (p);
        CREATE TABLE c (id INT) CLUSTER BY (id); CREATE VIEW v AS SELECT 1 AS one; {statement}""")


def test_vacuum_keeps_what_retained_versions_need(lakehouse: Lakehouse) -> None:
    lakehouse.sql("CREATE TABLE t (id INT, p STRING) PARTITIONED BY (p);")
    lakehouse.sql("INSERT INTO t VALUES (1, 'a:b 100%')")
    expired = stored_files(lakehouse)
    lakehouse.sql("INSERT OVERWRITE t VALUES (2, 'x+y'), (3, 'é')")
    age_table(lakehouse, 8)
    lakehouse.sql("INSERT OVERWRITE t VALUES (4, 'a b')")
    before = stored_files(lakehouse)
    assert lakehouse.sql("VACUUM t RETAIN 200 HOURS DRY RUN") == []
    listed = lakehouse.rows("VACUUM t DRY RUN")
    assert listed == [(f"file:{lakehouse.table_path('t') / name}",) for name in expired]
    assert stored_files(lakehouse) == before
    lakehouse.sql("VACUUM t")
    assert stored_files(lakehouse) == before - expired
    assert len(list(lakehouse.table_path("t").glob("p=*"))) == 3
    assert ids(lakehouse, "t VERSION AS OF 2") == [2, 3]
    assert foreign_ids(lakehouse) == [4]


def test_vacuum_deletes_strays_only_when_old_and_not_hidden(lakehouse: Lakehouse) -> None:
    lakehouse.sql("CREATE TABLE t AS SELECT 1 AS id")
    root = lakehouse.table_path("t")
    outside = age(lakehouse.write("outside/file", "x"), 9)
    (root / "link").symlink_to(outside.parent)
    lakehouse.write(root / "young.parquet", "x")
    for name in (
        "_own/a",
        ".a",
        "_a",
        "metadata/a",
        "inner/a",
        "inner/_delta_log/a",
        "_lochan/f/1",
    ):
        age(lakehouse.write(root / name, "x"), 9)
    kept = stored_files(lakehouse)
    for name in (
        "old.parquet",
        "deep/down/old",
        "_change_data/old",
        "_lochan/_index/gone.parquet.1",
    ):
        age(lakehouse.write(root / name, "x"), 9)
    assert lakehouse.sql("VACUUM t LITE DRY RUN") == []
    lakehouse.sql("VACUUM t FULL")
    assert stored_files(lakehouse) == kept
    assert outside.exists()


@pytest.mark.parametrize("mode", ["FULL", "LITE"])
def test_vacuum_follows_deletion_vectors_and_change_data(lakehouse: Lakehouse, mode: str) -> None:
    properties = VECTORS.replace(")", ", 'delta.enableChangeDataFeed' = 'true')")
    lakehouse.sql(f"CREATE TABLE t {properties} AS SELECT * FROM range(50)")
    lakehouse.sql("UPDATE t SET id = -1 WHERE id = 1; UPDATE t SET id = -2 WHERE id = 2")
    age_table(lakehouse, 8)
    lakehouse.sql(f"UPDATE t SET id = -3 WHERE id = 3; VACUUM t {mode}")
    assert sum("deletion_vector" in name for name in stored_files(lakehouse)) == 2
    assert len(lakehouse.rows("SELECT id FROM table_changes('t', 3)")) == 2
    assert ids(lakehouse, "t VERSION AS OF 2")[:4] == [-2, -1, 0, 3]
    lakehouse.sql(f"{UNCHECKED} VACUUM t {mode} RETAIN 0 HOURS")
    assert len(stored_files(lakehouse)) == len(live_files(lakehouse)) + 1
    assert foreign_ids(lakehouse) == [-3, -2, -1, 0, *range(4, 50)]


def test_checkpoints_hand_removed_files_on(lakehouse: Lakehouse) -> None:
    lakehouse.sql("CREATE TABLE t (id INT);" + inserts(range(35)).replace("INTO", "OVERWRITE"))
    log = lakehouse.table_path("t") / "_delta_log"
    removes = pyarrow.parquet.read_table(log / f"{30:020}.checkpoint.parquet")["remove"]
    assert len(removes.drop_null()) == 29
    assert '"remove"' not in (log / ".lochan_checkpoint").read_text()
    for version in range(30):
        commit_path(lakehouse, version).unlink()
    for name in stored_files(lakehouse):
        age(lakehouse.table_path("t") / name, 9)
    assert lakehouse.sql("VACUUM t DRY RUN") == []
    assert len(lakehouse.sql(f"{UNCHECKED} VACUUM t LITE RETAIN 0 HOURS DRY RUN")) == 34


def test_vacuum_refuses_a_table_that_it_could_not_write(lakehouse: Lakehouse) -> None:
    lakehouse.sql("CREATE TABLE t AS SELECT 1 AS id")
    protocol = {"minReaderVersion": 1, "minWriterVersion": 7, "writerFeatures": ["future"]}
    commit_path(lakehouse, 1).write_text(json.dumps({"protocol": protocol}))
    assert "DELTA_UNSUPPORTED_FEATURES_FOR_WRITE" in lakehouse.sql_error("VACUUM t")


@pytest.mark.parametrize(
    ("properties", "days", "earliest"),
    [
        ("'a' = 'b'", 40, 20),
        ("'a' = 'b'", 29, 0),
        ("'delta.logRetentionDuration' = 'interval 2 days'", 3, 20),
        ("'delta.enableExpiredLogCleanup' = 'false'", 40, 0),
    ],
)
def test_the_log_is_cleaned_past_its_retention(
    lakehouse: Lakehouse, properties: str, days: int, earliest: int
) -> None:
    lakehouse.sql(f"CREATE TABLE t (id INT) TBLPROPERTIES ({properties});" + inserts(range(28)))
    for version in range(29):
        age(commit_path(lakehouse, version), days)
    lakehouse.sql(inserts(range(28, 31)))
    assert logged(lakehouse, ".json") == list(range(earliest, 32))
    assert logged(lakehouse, ".checkpoint.parquet") == [10, 20, 30][earliest // 20 :]
    assert ids(lakehouse, "t VERSION AS OF 28") == list(range(28))
    assert foreign_ids(lakehouse) == list(range(31))


def test_optimize_beside_other_writers_loses_and_doubles_nothing(lakehouse: Lakehouse) -> None:
    lakehouse.sql("CREATE TABLE t (id INT);" + inserts(range(10)))
    deletes = "".join(f"DELETE FROM t WHERE id = {id};" for id in range(5))
    scripts = [inserts(range(10, 30)), deletes, "OPTIMIZE t;" * 6, "OPTIMIZE t ZORDER BY id;" * 3]
    for process in [lakehouse.start("sql", "-e", script) for script in scripts]:
        _, errors = process.communicate()
        assert process.returncode == 0, errors
    assert foreign_ids(lakehouse) == list(range(5, 30))


@pytest.mark.parametrize(
    "feature",
    [
        "'delta.appendOnly' = 'true'",
        "'delta.enableChangeDataFeed' = 'true'",
        "'delta.columnMapping.mode' = 'name'",
    ],
)
def test_upkeep_goes_with_table_features(lakehouse: Lakehouse, feature: str) -> None:
    lakehouse.sql(f"CREATE TABLE t (id INT, _p INT) PARTITIONED BY (_p) TBLPROPERTIES ({feature})")
    assert optimize(lakehouse)["filesAdded"]["min"] is None
    lakehouse.sql(inserts(range(4), "{0}, {0} % 2"))
    assert optimize(lakehouse, "WHERE _p = 0")["numFilesRemoved"] == 2
    assert optimize(lakehouse, "WHERE _p = 1 ZORDER BY id")["numFilesRemoved"] == 2
    lakehouse.sql(f"{UNCHECKED} VACUUM t RETAIN 0 HOURS")
    assert len(stored_files(lakehouse)) == 2
    assert lakehouse.rows("SELECT * FROM t ORDER BY id") == [(id, id % 2) for id in range(4)]


def test_show_create_keeps_clustering(lakehouse: Lakehouse) -> None:
    lakehouse.sql("CREATE TABLE t (id INT, who STRUCT<name: STRING>) CLUSTER BY (who.name, id)")
    before = delta(lakehouse).metadata().configuration
    ((create,),) = lakehouse.rows("SHOW CREATE TABLE t")
    lakehouse.sql(f"DROP TABLE t; {create}")
    assert delta(lakehouse).metadata().configuration == before != {}
