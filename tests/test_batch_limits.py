"""maxFilesPerTrigger and maxBytesPerTrigger, and the record of many loaded files."""

import itertools
import json

from conftest import Lakehouse
from faults.harness import killed_at
from flows import Continuous, Pipeline, files


def limited(option: str, schema: str | None = None) -> str:
    return f"STREAM {files(schema)[:-1]}, {option})"


def batches(lakehouse: Lakehouse, table: str) -> list[int]:
    history = reversed(lakehouse.sql(f"DESCRIBE HISTORY {table}"))
    streamed = [each for each in history if each["operation"] == "STREAMING UPDATE"]
    return [int(each["operationMetrics"]["numOutputRows"]) for each in streamed]


def test_limits_cut_a_run_into_batches(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(
        lakehouse,
        f"""CREATE STREAMING TABLE by_files AS SELECT * FROM {limited("maxFilesPerTrigger => 2")};
        CREATE STREAMING TABLE by_bytes AS SELECT * FROM {limited("maxBytesPerTrigger => '25b'")};
        CREATE STREAMING TABLE onward AS
        SELECT * FROM STREAM by_files WITH (maxFilesPerTrigger = 1)""",
    )
    for value in 1, 2, 3, 4, 5.5:
        pipeline.land({"id": value})
    assert "3 updated" in pipeline.run()
    for value in 6, 7, 8:
        pipeline.land({"id": value})
    pipeline.run()
    assert batches(lakehouse, "by_files") == batches(lakehouse, "onward") == [2, 2, 1, 2, 1]
    assert batches(lakehouse, "by_bytes") == [3, 2, 3]
    assert pipeline.rows("onward", "id") == [(each,) for each in (1, 2, 3, 4, 5.5, 6, 7, 8)]
    assert "3 up to date" in pipeline.run()
    pipeline.edit(f"CREATE STREAMING TABLE t AS SELECT * FROM {limited('maxFilesPerTrigger => 0')}")
    assert "[INVALID_OPTION_VALUE]" in pipeline.fail()


def test_kills_within_a_snapshot_or_commit_lose_and_double_no_row(lakehouse: Lakehouse) -> None:
    lakehouse.sql("CREATE TABLE source (id INT, part INT) PARTITIONED BY (part)")
    pipeline = Pipeline(
        lakehouse,
        "CREATE STREAMING TABLE t AS SELECT id FROM STREAM source WITH (maxFilesPerTrigger = 2)",
    )
    for end in 7, 14:
        lakehouse.sql(f"INSERT INTO source SELECT id, id FROM range({end - 7}, {end})")
        for point in itertools.count(5, 3):
            if not killed_at(lakehouse, point, "run", "--spec", pipeline.spec):
                break
        assert sorted(pipeline.rows("t")) == [(each,) for each in range(end)]
    assert batches(lakehouse, "t") == [2, 2, 2, 1] * 2


def test_a_backlog_upstream_makes_no_row_late(lakehouse: Lakehouse) -> None:
    source = limited("maxFilesPerTrigger => 1", "at TIMESTAMP")
    pipeline = Pipeline(
        lakehouse,
        f"""CREATE STREAMING TABLE bronze AS SELECT * FROM {source};
        CREATE STREAMING TABLE onward AS SELECT window.start, count(*) AS n FROM STREAM bronze
        WATERMARK at DELAY OF INTERVAL 1 MINUTE GROUP BY window(at, '1 hour')""",
    )
    for hour in reversed(range(20)):
        pipeline.land({"at": f"2024-01-01T{hour:02}:30:00Z"})
    with Continuous(lakehouse, pipeline.spec) as run:
        run.wait_for_rows("SELECT sum(n) FROM onward", [(19,)])


def test_the_state_stays_small_however_many_files_were_loaded(lakehouse: Lakehouse) -> None:
    source = limited("maxFilesPerTrigger => 150", "id INT")
    pipeline = Pipeline(lakehouse, f"CREATE STREAMING TABLE t AS SELECT * FROM {source}")
    for end in 1000, 1600:
        while pipeline.deliveries < end:
            pipeline.land({"id": pipeline.deliveries})
        pipeline.run()
        assert pipeline.rows("t", "count(*) AS n, count(DISTINCT id) AS ids") == [(end, end)]
    assert "1 up to date" in pipeline.run()
    assert pipeline.rows("rejected_rows(t)") == []
    folder = lakehouse.table_path("t") / "_lochan/t"
    state = max(
        (each for each in folder.iterdir() if each.name.isdigit()), key=lambda p: int(p.name)
    )
    runs = json.loads(state.read_text())["side_files"]
    assert state.stat().st_size < 10_000 and 1 <= len(runs) <= 3
    (lakehouse.table_path("t") / next(run for run in runs if run.endswith(".marks"))).unlink()
    assert "[FLOW_STATE_DAMAGED]" in pipeline.fail()
