"""What a pipeline does by itself to stay quick, and how it takes OPTIMIZE and VACUUM."""

import json
import subprocess
import sys
from typing import Any

import pyarrow.parquet
import pytest
from conftest import Lakehouse
from deltalake import DeltaTable
from flows import Pipeline, files
from test_upkeep import UNCHECKED, VECTORS, age

TABLES = ("bronze", "copy", "firsts", "totals", "latest")
BRONZE = f"""
    CREATE STREAMING TABLE bronze (CONSTRAINT known EXPECT (k >= 0) ON VIOLATION DROP ROW) %s
    AS SELECT * FROM STREAM {files("id INT, k INT")};"""
COPY = "CREATE STREAMING TABLE copy AS SELECT * FROM STREAM bronze;"
READERS = f"""{COPY}
    CREATE MATERIALIZED VIEW firsts
    AS SELECT * FROM bronze QUALIFY row_number() OVER (PARTITION BY k ORDER BY k) = 1;
    CREATE MATERIALIZED VIEW totals AS SELECT k, sum(id) AS total FROM bronze GROUP BY k;
    CREATE STREAMING TABLE latest;
    CREATE FLOW changes AS AUTO CDC INTO latest FROM STREAM bronze KEYS (k) SEQUENCE BY id;"""
EAGER = ("--conf", "spark.databricks.delta.autoCompact.minNumFiles=3")


def deliver(pipeline: Pipeline, ids: range, *args: str) -> None:
    for id in ids:
        pipeline.land({"id": id, "k": id % 3}, {"id": id, "k": -1})
        assert "not compacted" not in pipeline.run(*args)


def table(pipeline: Pipeline, name: str) -> DeltaTable:
    return DeltaTable(pipeline.lakehouse.table_path(name))


def compactions(pipeline: Pipeline, name: str) -> list[dict[str, Any]]:
    return [each for each in table(pipeline, name).history() if each["operation"] == "OPTIMIZE"]


def check_tables(pipeline: Pipeline, count: int) -> None:
    def stored(name: str) -> list[tuple[Any, ...]]:
        return sorted(tuple(row.values()) for row in pipeline.lakehouse.read_table(name))

    rows = [(id, id % 3) for id in range(count)]
    assert stored("bronze") == stored("copy") == rows
    assert stored("firsts") == rows[:3]
    assert stored("latest") == rows[-3:]
    assert stored("totals") == [(k, sum(range(k, count, 3))) for k in range(3)]
    assert pipeline.rows("rejected_rows('bronze')", "count(DISTINCT record), count(*)") == [
        (count, count)
    ]


def check_idle(pipeline: Pipeline, *args: str) -> None:
    before = [pipeline.version(name) for name in TABLES]
    pipeline.run(*args)
    assert [pipeline.version(name) for name in TABLES] == before


def test_small_files_are_merged_and_readers_see_no_change(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(lakehouse, BRONZE % "" + READERS)
    deliver(pipeline, range(16))
    assert len(table(pipeline, "bronze").file_uris()) == 1
    check_idle(pipeline)
    deliver(pipeline, range(16, 20))
    check_tables(pipeline, 20)
    (compaction,) = compactions(pipeline, "bronze")
    assert compaction["operationParameters"]["auto"] == "true"
    assert pipeline.rows("bronze VERSION AS OF 4", "id") == [(id,) for id in range(5)]
    for name in TABLES:
        for folder in (lakehouse.table_path(name) / "_lochan").iterdir():
            assert len(list(folder.iterdir())) < 12, folder


def test_rows_are_copied_few_times(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(lakehouse, BRONZE % "")
    deliver(pipeline, range(32), *EAGER)
    assert len(table(pipeline, "bronze").file_uris()) <= 6
    written = lakehouse.table_path("bronze").glob("*.parquet")
    assert sum(pyarrow.parquet.read_metadata(path).num_rows for path in written) <= 32 * 5


@pytest.mark.parametrize(
    "key", ["delta.autoOptimize.autoCompact", "pipelines.autoOptimize.managed"]
)
def test_compaction_can_be_turned_off(lakehouse: Lakehouse, key: str) -> None:
    pipeline = Pipeline(lakehouse, BRONZE % f"TBLPROPERTIES ('{key}' = 'false')")
    deliver(pipeline, range(4), *EAGER)
    assert not compactions(pipeline, "bronze")


def test_only_a_run_that_commits_compacts(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(lakehouse, BRONZE % "PARTITIONED BY (k)")
    deliver(pipeline, range(7))
    pipeline.run(*EAGER)
    assert not compactions(pipeline, "bronze")
    deliver(pipeline, range(7, 8), *EAGER)
    assert len(table(pipeline, "bronze").file_uris()) == 1 + 1 + 2


def test_compaction_clusters(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(lakehouse, BRONZE % "CLUSTER BY (k)")
    deliver(pipeline, range(2, 5), *EAGER)
    (path,) = table(pipeline, "bronze").file_uris()
    assert pyarrow.parquet.read_table(path)["id"].to_pylist() == [3, 4, 2]


def test_optimize_and_vacuum_by_hand_disturb_no_flow(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(lakehouse, BRONZE % "" + READERS)
    deliver(pipeline, range(5))
    for name in TABLES:
        lakehouse.sql(f"OPTIMIZE {name} ZORDER BY (k); {UNCHECKED} VACUUM {name} RETAIN 0 HOURS")
    check_idle(pipeline)
    deliver(pipeline, range(5, 7))
    check_tables(pipeline, 7)


def test_an_idle_reader_outlives_the_retention_of_the_log(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(
        lakehouse, BRONZE % "TBLPROPERTIES ('delta.checkpointInterval' = '1')" + COPY
    )
    deliver(pipeline, range(3))
    lakehouse.sql("OPTIMIZE bronze; OPTIMIZE bronze ZORDER BY (k)")
    for commit in lakehouse.table_path("bronze").glob("_delta_log/*.json"):
        age(commit, 40)
    deliver(pipeline, range(3, 4))
    assert not (lakehouse.table_path("bronze") / f"_delta_log/{0:020}.json").exists()
    assert pipeline.rows("copy", "id") == [(0,), (1,), (2,), (3,)]


def test_indexes_of_removed_files_are_deleted(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(lakehouse, BRONZE % "")
    deliver(pipeline, range(1))
    (data,) = lakehouse.table_path("bronze").glob("*.parquet")
    index = lakehouse.write(data.parent / f"_lochan/_index/{data.name}.0123", "")
    deliver(pipeline, range(1, 2), *EAGER)
    assert index.exists()
    deliver(pipeline, range(2, 3), *EAGER)
    assert not index.exists()


def test_a_damaged_record_of_loaded_files_loads_nothing_twice(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(lakehouse, BRONZE % "")
    deliver(pipeline, range(1))
    (path,) = lakehouse.table_path("bronze").glob("_lochan/*/*[0-9]")
    state = json.loads(path.read_text())
    state["content"]["files"][0]["memory"]["files"] = "AAAA"
    path.write_text(json.dumps(state))
    assert "FLOW_STATE_DAMAGED" in pipeline.fail()


def test_old_events_are_deleted(lakehouse: Lakehouse) -> None:
    def updates() -> list[tuple[Any, ...]]:
        return pipeline.rows("event_log(TABLE(bronze))", "count(DISTINCT origin.update_id)")

    pipeline = Pipeline(lakehouse, BRONZE % "")
    deliver(pipeline, range(2))
    pipeline.run()
    # In a process of its own, since sqlite3 needs a newer C++ library than pyarrow has loaded.
    ageing = """UPDATE events SET timestamp = timestamp - 61 * 86400 * 1000000
        WHERE update_id <> (SELECT update_id FROM events ORDER BY sequence DESC)"""
    catalog = lakehouse.home / "catalog.db"
    subprocess.run([sys.executable, "-m", "sqlite3", catalog, ageing], check=True)
    pipeline.run("--conf", "lochan.event_log.retention=62 days")
    assert updates() == [(4,)]
    pipeline.run()
    assert updates() == [(3,)]


def test_views_follow_a_table_whose_old_files_were_vacuumed(lakehouse: Lakehouse) -> None:
    joined = "SELECT a.k, max(b.id) AS most FROM t a JOIN t b ON a.k = b.id GROUP BY a.k"
    summed = "SELECT k, sum(id) AS total FROM t GROUP BY k"
    pipeline = Pipeline(
        lakehouse,
        f"CREATE MATERIALIZED VIEW joined AS {joined}; CREATE MATERIALIZED VIEW summed AS {summed}",
    )
    sweep = f"OPTIMIZE t ZORDER BY (k); {UNCHECKED} VACUUM t RETAIN 0 HOURS;"
    for script in (
        f"CREATE TABLE t {VECTORS} AS SELECT id, id % 5000 AS k FROM range(200000)",
        f"{sweep} UPDATE t SET k = 9 WHERE id = 7",
        f"DELETE FROM t WHERE id = 8; {sweep}",
        f"INSERT INTO t VALUES (8, 6000), (6000, 8); {sweep}",
    ):
        lakehouse.sql(script)
        pipeline.run()
        assert pipeline.rows("joined") == pipeline.rows(f"({joined})")
        assert pipeline.rows("summed") == pipeline.rows(f"({summed})")
