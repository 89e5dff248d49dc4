"""The disk or the memory runs out, or a landing file goes away while it is wanted."""

import re
import resource
import subprocess
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest
from conftest import Lakehouse
from faults.disk import Disk
from faults.harness import EXHAUSTIVE, Faulty, some
from faults.scenarios import ONE_THREAD, RAW, rows
from flows import Continuous, Pipeline

SANITIZED = "sanitized" in str(Lakehouse(Path()).program)
slow = pytest.mark.skipif(not EXHAUSTIVE, reason="for `make test-faults`")

EVENTS = "CREATE TABLE events AS SELECT id, id % 9 few, timestamp(1 + id div 1000) ts FROM range"
TIMED = "STREAM events WATERMARK ts DELAY OF INTERVAL 1 DAY"
SPILLERS = {
    "sort": "CREATE MATERIALIZED VIEW t AS SELECT count(*) AS n, max(place) AS last "
    "FROM (SELECT rank() OVER (ORDER BY md5(string(id))) AS place FROM events)",
    "windows": f"CREATE STREAMING TABLE t AS SELECT id, count(*) AS n FROM {TIMED} "
    "GROUP BY id, window(ts, '1 minute')",
    "cdc": "CREATE STREAMING TABLE t; CREATE FLOW f AS AUTO CDC INTO t FROM STREAM events "
    "KEYS (few) SEQUENCE BY id COLUMNS few STORED AS SCD TYPE 2",
}


def limit(size: str) -> tuple[str, ...]:
    return ("--conf", f"lochan.memory_limit={size}", *ONE_THREAD)


def capped(lakehouse: Lakehouse, kind: int, most: int, *args: str | Path) -> str:
    """What a command prints that must fail under a limit of the system's."""
    option = {resource.RLIMIT_FSIZE: "--fsize", resource.RLIMIT_DATA: "--data"}[kind]
    command = ["prlimit", f"{option}={most}", lakehouse.program, *args]
    done = subprocess.run(command, env=lakehouse.env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 1, done.stderr
    return done.stderr


@slow
@pytest.mark.parametrize("name", SPILLERS)
def test_a_full_disk_under_a_spill_commits_nothing(lakehouse: Lakehouse, name: str) -> None:
    lakehouse.sql(f"{EVENTS}({300_000 if name == 'windows' else 1_200_000})")
    start = Disk(lakehouse.home)
    spec = lakehouse.project(SPILLERS[name])
    with Faulty(
        lakehouse, "run", "--spec", spec, *limit("32MiB"), root=lakehouse.home / "tmp"
    ) as update:
        calls = enumerate(update.trace(), 1)
        spills = [(at, call) for at, call in calls if "/spill-" in call.path]
        expected = lakehouse.sql("TABLE t")
        writes = [at for at, call in spills if call.name == "write" and call.needs_space]
        reads = [at for at, call in spills if call.name == "read"]
        for at, kind in (writes[0], "enospc+"), (writes[1], "enospc"), (reads[0], "eio"):
            start.restore()
            status, output = update.run(at, kind)
            assert status == 1 and re.search(r"\[IO_ERROR\] .*/spill-", output), (kind, output)
            assert kind == "eio" or "Free some space" in output
            assert not any(lakehouse.table_path("t").rglob("*.json"))
        update.succeed()
    assert sorted(lakehouse.sql("TABLE t"), key=repr) == sorted(expected, key=repr)
    assert not any((lakehouse.home / "tmp").iterdir())


def test_a_full_disk_can_be_read_and_cleared(lakehouse: Lakehouse) -> None:
    lakehouse.sql("CREATE TABLE t AS SELECT 1 AS id; INSERT OVERWRITE t VALUES (2)")
    lakehouse.sql(f"CREATE SCHEMA s COMMENT '{'x' * 600_000}'")  # which empties SQLite's log
    unchecked = "SET spark.databricks.delta.retentionDurationCheck.enabled = false"
    script = f"{unchecked}; VACUUM t RETAIN 0 HOURS; SELECT id + 40 FROM t"
    with Faulty(lakehouse, "sql", "-e", script) as command:
        status, output = command.run(1, "enospc+")
    assert status == 0 and "42" in output, output
    assert len(list(lakehouse.table_path("t").glob("*.parquet"))) == 1


def test_a_limit_on_file_size_is_an_error(lakehouse: Lakehouse) -> None:
    lakehouse.sql("CREATE TABLE t (n BIGINT)")
    insert = "INSERT INTO t SELECT xxhash64(id) FROM range(200000)"
    assert "File too large" in capped(
        lakehouse, resource.RLIMIT_FSIZE, 1 << 20, "sql", "-e", insert
    )
    assert not any(lakehouse.table_path("t").glob("*.parquet"))
    assert lakehouse.rows(f"{insert}; SELECT count(*) FROM t") == [(200000,)]


def test_a_full_refresh_past_the_memory_limit_leaves_the_old_table(lakehouse: Lakehouse) -> None:
    lists = "SELECT size(collect_list(string(id))) AS n FROM range({})"
    pipeline = Pipeline(lakehouse, f"CREATE MATERIALIZED VIEW v AS {lists.format(3)}")
    pipeline.run()
    pipeline.edit(f"CREATE MATERIALIZED VIEW v AS {lists.format(1_000_000)}")
    errors = pipeline.fail("--full-refresh-all", *limit("8MiB"))
    assert "[OUT_OF_MEMORY]" in errors and "lochan.memory_limit" in errors
    assert lakehouse.read_table("v") == [{"n": 3}]
    pipeline.run()
    assert pipeline.rows("v") == [(1_000_000,)]


@slow
def test_state_does_not_run_far_past_the_memory_limit(lakehouse: Lakehouse) -> None:
    lakehouse.sql(f"{EVENTS}(800000)")
    pipeline = Pipeline(lakehouse, f"CREATE STREAMING TABLE t AS SELECT DISTINCT * FROM {TIMED}")
    errors = pipeline.fail(*limit("64MiB"))
    assert "[OUT_OF_MEMORY] the state of a stream needs more than 128 MiB" in errors
    pipeline.run()
    held = "max(details:flow_progress.state.num_rows_total::INT)"
    assert pipeline.rows("event_log(TABLE(t))", held) == [(800_000,)]


@slow
@pytest.mark.skipif(SANITIZED, reason="AddressSanitizer needs vast amounts of address space")
def test_memory_that_the_system_refuses_is_an_error(lakehouse: Lakehouse) -> None:
    lakehouse.sql(f"{EVENTS}(3000000)")
    spec = lakehouse.project(SPILLERS["windows"])
    errors = capped(lakehouse, resource.RLIMIT_DATA, 200 << 20, "run", "--spec", spec, *ONE_THREAD)
    assert "[OUT_OF_MEMORY]" in errors


@pytest.mark.parametrize("format", ["json", "csv", "parquet"])
def test_a_landing_file_that_vanishes_is_loaded_whole_or_not_at_all(
    lakehouse: Lakehouse, format: str
) -> None:
    def land(name: str, *ids: int) -> Path:
        lines = [f'{{"id": {id}}}' for id in ids] if format == "json" else ["id", *map(str, ids)]
        path = lakehouse.write(f"landing/{name}.{format}", "".join(f"{each}\n" for each in lines))
        if format == "parquet":
            pyarrow.parquet.write_table(pyarrow.table({"id": ids}), path)
        return path

    source = f"read_files('${{landing}}', format => '{format}')"
    spec = lakehouse.project(f"CREATE STREAMING TABLE t AS SELECT id FROM STREAM {source}")
    lakehouse.sql("SELECT 1")
    start = Disk(lakehouse.home)
    land("stays", 1)
    victim = land("goes", 2, 3)
    with Faulty(lakehouse, "run", "--spec", spec, *ONE_THREAD, victim=victim) as update:
        calls = enumerate(update.trace(), 1)
        moments = [at for at, call in calls if call.path == str(victim) and call.name != "read"]
        for at in some(moments, 2):
            start.restore()
            status, output = update.run(at, "vanish")
            if status:
                assert re.search(rf"(PATH_NOT_FOUND|FAILED_READ_FILE)\] .*{victim.name}", output), (
                    output
                )
                assert "hint: " in output, output
            update.succeed()
            assert lakehouse.rows("SELECT sum(id) FROM t") in ([(1,)], [(1,)] if status else [(6,)])
            land("goes", 2, 3)
            update.succeed()
            assert lakehouse.rows("SELECT sum(id) FROM t") == [(6,)]


@slow
def test_a_continuous_run_outlasts_files_that_come_and_go(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(lakehouse, RAW)
    pipeline.land(*rows((1, 0)))
    with Continuous(lakehouse, pipeline.spec) as run:
        run.wait_for_rows("SELECT id FROM raw", [(1,)])
        for n in range(300):
            pipeline.land(*rows((2, n)))
            (lakehouse.root / f"landing/in/{pipeline.deliveries - (n > 0):04}.json").unlink(True)
        pipeline.land(*rows((3, 0)))
        run.wait_for_rows("SELECT id FROM raw WHERE id <> 2", [(1,), (3,)])
        assert run.rows("SELECT count(*) - count(DISTINCT n) FROM raw WHERE id = 2") == [(0,)]
