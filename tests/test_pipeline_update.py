"""Updates: selection, failures, ownership, the lock, and what the event log tells of them."""

import fcntl
import json
import re
import shutil
import sqlite3
from contextlib import closing

import pytest
from faults.harness import killed_at

MV, ST = "CREATE MATERIALIZED VIEW", "CREATE STREAMING TABLE"
STREAM = "SELECT id FROM STREAM read_files('${landing}', format => 'json')"
CHAIN = f"""
    {ST} raw AS {STREAM};
    {ST} clean (CONSTRAINT positive EXPECT (id > 0) ON VIOLATION DROP ROW,
                CONSTRAINT small EXPECT (id < 2)) AS SELECT * FROM STREAM raw;
    {MV} total AS SELECT sum(id) AS id FROM clean;"""


@pytest.fixture(autouse=True)
def landed(lakehouse):
    lakehouse.write("landing/a.json", '{"id": 1}\n{"id": 2}\n{"id": -3}\n')


def ids(lakehouse, table):
    return sorted(row["id"] for row in lakehouse.read_table(table))


def summary(done):
    """The cells of each line that a run printed on stdout."""
    return [re.split(r"\s{2,}", line) for line in done.stdout.splitlines()]


def statuses(done):
    return {cells[0]: cells[1] for cells in reversed(summary(done)) if len(cells) > 1}


def table_files(lakehouse):
    return sorted((lakehouse.home / "Tables").rglob("*"))


def test_a_run_reports_rows_and_pass_rates_and_the_next_does_nothing(lakehouse):
    spec = lakehouse.project(CHAIN)
    done = lakehouse.run("run", "--spec", spec)
    assert ["clean", "updated", "append", "2", "1"] in [cells[:5] for cells in summary(done)]
    assert ["clean", "positive", "drop", "2", "1", "66.66%"] in summary(done)
    assert "clean: updated, 2 rows" in done.stderr and "\033" not in done.stderr
    before = table_files(lakehouse)
    assert "3 up to date" in lakehouse.run("run", "--spec", spec).stdout
    assert table_files(lakehouse) == before


def test_selective_and_full_refresh(lakehouse):
    spec = lakehouse.project(CHAIN)
    error = lakehouse.run("run", "--spec", spec, "--refresh", "total", status=1).stderr
    assert "`clean` has not been built yet" in error
    lakehouse.run("run", "--spec", spec)
    (lakehouse.root / "landing/a.json").unlink()
    lakehouse.write("landing/b.json", '{"id": 4}')
    done = lakehouse.run("run", "--spec", spec, "--refresh", "RAW", "--refresh=default.clean")
    assert statuses(done)["total"] == "excluded"
    assert (ids(lakehouse, "clean"), ids(lakehouse, "total")) == ([1, 2, 4], [3])
    lakehouse.run(
        "run", "--spec", spec, "--force", "--full-refresh", "raw, clean", "--refresh", "total"
    )
    assert (ids(lakehouse, "clean"), ids(lakehouse, "total")) == ([4], [4])
    assert "Try `total`" in lakehouse.run("run", "--spec", spec, "--refresh=totl", status=1).stderr
    lakehouse.run("run", "--spec", spec, "--refresh=raw", "--full-refresh-all", status=2)
    lakehouse.run("run", "--spec", spec, "--refresh=", status=2)


def test_a_full_refresh_replays_every_flow_of_a_table_once(lakehouse):
    spec = lakehouse.project(
        f"{ST} t AS {STREAM}; CREATE FLOW f AS INSERT ONCE INTO t BY NAME SELECT 9L id"
    )
    lakehouse.run("run", "--spec", spec)
    lakehouse.run("run", "--spec", spec, "--full-refresh-all")
    assert ids(lakehouse, "t") == [-3, 1, 2, 9]


def test_a_table_that_may_not_be_reset(lakehouse):
    guard = "TBLPROPERTIES ('pipelines.reset.allowed' = 'false') AS SELECT"
    spec = lakehouse.project(CHAIN.replace("AS SELECT id", f"{guard} id"))
    lakehouse.run("run", "--spec", spec)
    (lakehouse.root / "landing/a.json").unlink()
    error = lakehouse.run("run", "--spec", spec, "--full-refresh=raw", status=1).stderr
    assert "TABLE_NOT_RESETTABLE" in error
    lakehouse.run("run", "--spec", spec, "--full-refresh-all")
    assert ids(lakehouse, "clean") == [1, 2]
    spec = lakehouse.project(CHAIN.replace("AS SELECT *", f"{guard} *"))
    error = lakehouse.run("run", "--spec", spec, "--full-refresh-all", status=1).stderr
    assert "INVALID_RESETTABLE_DEPENDENCY" in error


def test_a_failed_flow_skips_only_its_dependents(lakehouse):
    spec = lakehouse.project(f"""
        {MV} strict (CONSTRAINT p EXPECT (id > 0) ON VIOLATION FAIL UPDATE) AS SELECT * FROM raw;
        CREATE TEMPORARY VIEW v AS SELECT * FROM strict;
        {MV} child AS SELECT * FROM v; {MV} grandchild AS SELECT * FROM child; {CHAIN}""")
    done = lakehouse.run("run", "--spec", spec, status=1)
    assert "EXPECTATION_VIOLATION" in done.stderr
    assert statuses(done)["grandchild"] == "skipped, as strict failed"
    assert ids(lakehouse, "total") == [3]
    assert lakehouse.rows("""
        SELECT event_type, origin.flow_name, error.exceptions[0].error_class LIKE 'EXPECTATION%' e
        FROM event_log('project') WHERE level = 'ERROR' ORDER BY sequence""") == [
        ("flow_progress", "main.default.strict", True),
        ("update_progress", None, True),
    ]


@pytest.mark.parametrize("folder_exists", [True, False])
def test_an_empty_landing_folder_fails_its_flow_alone(lakehouse, folder_exists):
    if folder_exists:
        (lakehouse.root / "landing2").mkdir()
    late = STREAM.replace("}", "}2")
    spec = lakehouse.project(f"{ST} late AS {late}; {MV} after AS SELECT id FROM late; {CHAIN}")
    assert "not checked" in lakehouse.run("dry-run", "--spec", spec, status=1).stdout
    done = lakehouse.run("run", "--spec", spec, status=1)
    assert "landing2" in done.stderr and "3 updated, 1 failed, 1 skipped" in done.stdout
    lakehouse.write("landing2/a.json", '{"id": 7}')
    lakehouse.run("run", "--spec", spec)
    assert ids(lakehouse, "after") == [7]


def test_a_broken_stream_fails_alone_until_it_is_rebuilt(lakehouse):
    spec = lakehouse.project(f"{CHAIN} {MV} other AS SELECT count(*) id FROM raw")
    lakehouse.run("run", "--spec", spec)
    lakehouse.write("landing/b.json", '{"id": 4}')
    lakehouse.run("run", "--spec", spec, "--full-refresh=raw")
    assert "would fail" in lakehouse.run("dry-run", "--spec", spec, status=1).stdout
    done = lakehouse.run("run", "--spec", spec, status=1)
    assert "--full-refresh" in done.stderr and ids(lakehouse, "other") == [4]
    lakehouse.run("run", "--spec", spec, "--full-refresh=clean,total")
    assert ids(lakehouse, "total") == [7]


def test_a_moved_project_takes_its_table_along_and_loads_nothing_twice(lakehouse):
    sql = f"{ST} t AS " + STREAM.replace("${landing}", "in")
    lakehouse.write("project/in/a.json", '{"id": 1}')
    lakehouse.run("run", "--spec", lakehouse.project(sql))
    shutil.move(lakehouse.root / "project", lakehouse.root / "it's moved")
    error = lakehouse.run("run", "--spec", "it's moved", status=1).stderr
    assert "project/spark-pipeline.yml" in error
    lakehouse.sql(error[error.index("ALTER TABLE main.default.t SET PIPELINE") :])
    lakehouse.write("it's moved/in/b.json", '{"id": 2}')
    lakehouse.run("run", "--spec", "it's moved")
    assert ids(lakehouse, "t") == [1, 2]


def test_names_that_are_taken_and_definitions_that_are_removed(lakehouse):
    lakehouse.sql("CREATE TABLE total AS SELECT 0 AS id")
    spec = lakehouse.project(CHAIN)
    assert "ALREADY_EXISTS" in lakehouse.run("run", "--spec", spec, status=1).stderr
    assert not lakehouse.table_path("raw").exists()
    lakehouse.sql("DROP TABLE total")
    lakehouse.run("run", "--spec", spec)
    lakehouse.project(f"{MV} raw AS SELECT 1 id")
    error = lakehouse.run("run", "--spec", spec, status=1).stderr
    assert "CANNOT_CHANGE_DATASET_TYPE" in error
    lakehouse.sql(error[error.index("DROP ") :])
    lakehouse.run("run", "--spec", spec)
    assert (ids(lakehouse, "raw"), ids(lakehouse, "total")) == ([1], [3])


def test_a_location_that_holds_another_table_is_refused(lakehouse):
    lakehouse.sql("CREATE TABLE other AS SELECT 0 AS id")
    spec = lakehouse.project(f"{MV} t LOCATION '{lakehouse.table_path('other')}' AS SELECT 1 id")
    assert "NON_EMPTY_LOCATION" in lakehouse.run("run", "--spec", spec, status=1).stderr
    assert ids(lakehouse, "other") == [0]


def test_a_second_run_is_told_who_holds_the_pipeline(lakehouse):
    spec = lakehouse.project(CHAIN)
    lakehouse.run("run", "--spec", spec)
    [(pipeline,)] = lakehouse.rows("SELECT DISTINCT origin.pipeline_id FROM event_log('project')")
    with open(lakehouse.home / "locks" / pipeline) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        error = lakehouse.run("run", "--spec", spec, status=1).stderr
        assert "PIPELINE_ALREADY_RUNNING" in error and "process" in error
        lakehouse.run("dry-run", "--spec", spec)


@pytest.mark.parametrize("clause", ["", "LOCATION '../elsewhere'"])
def test_a_kill_between_the_first_commit_and_the_catalog_row_is_made_good(lakehouse, clause):
    spec = lakehouse.project(f"{ST} t {clause} AS {STREAM}")
    folder = lakehouse.root / "elsewhere" if clause else lakehouse.table_path("t")
    for point in range(1, 100):
        for made in (lakehouse.home, folder):
            shutil.rmtree(made, ignore_errors=True)
        assert killed_at(lakehouse, point, "run", "--spec", spec)
        if list(folder.glob("_delta_log/0*.json")):
            break
    assert "TABLE_OR_VIEW_NOT_FOUND" in lakehouse.sql_error("SELECT * FROM t")
    lakehouse.run("run", "--spec", spec)
    assert lakehouse.rows("SELECT id FROM t ORDER BY id") == [(-3,), (1,), (2,)]


def test_the_event_log_and_rejected_rows(lakehouse):
    spec = lakehouse.project(f"""
        {MV} dropped AS SELECT count(*) id FROM rejected_rows('clean');
        {MV} flows AS SELECT count(*) id FROM event_log(TABLE(total))
          WHERE details:flow_progress.metrics IS NOT NULL AND origin.flow_name LIKE '%.total';
        {CHAIN}""")
    lakehouse.run("run", "--spec", spec)
    assert (ids(lakehouse, "dropped"), ids(lakehouse, "flows")) == ([1], [1])
    events = lakehouse.sql("SELECT * FROM event_log(TABLE(clean)) ORDER BY sequence")
    assert len({event["id"] for event in events}) == len(events)
    assert json.loads(events[-1]["details"]) == {
        "update_progress": {"state": "COMPLETED", "engine": "local"}
    }
    details = {
        event["event_type"]: json.loads(event["details"])[event["event_type"]]
        for event in events
        if event["origin"].get("flow_name") == "main.default.clean"
    }
    assert details["flow_definition"]["input_datasets"] == [{"name": "main.default.raw"}]
    [technique] = details["planning_information"]["technique_information"]
    assert technique["maintenance_type"] == "MAINTENANCE_TYPE_APPEND_ONLY"
    assert details["flow_progress"]["metrics"] == {"num_output_rows": 2}
    quality = details["flow_progress"]["data_quality"]
    assert quality["dropped_records"] == 1
    assert [(rule["name"], rule["failed_records"]) for rule in quality["expectations"]] == [
        ("positive", 1),
        ("small", 1),
    ]
    assert lakehouse.rows("SELECT record:id FROM rejected_rows(TABLE(clean))") == [("-3",)]
    assert "The pipelines are: project" in lakehouse.sql_error("SELECT * FROM event_log('nope')")


def test_a_lost_event_is_restored_from_far_back_in_the_log(lakehouse):
    lakehouse.sql("CREATE TABLE source AS SELECT 1 AS n")
    spec = lakehouse.project({"t.sql": "CREATE STREAMING TABLE t AS SELECT n FROM STREAM source"})
    lakehouse.run("run", "--spec", spec)
    with closing(sqlite3.connect(lakehouse.home / "catalog.db")) as catalog, catalog:
        catalog.execute("DELETE FROM events WHERE message LIKE '%COMPLETED%'")
        catalog.executemany(
            "INSERT INTO events SELECT NULL, pipeline, timestamp, update_id, ?, dataset_name,"
            " batch_id, level, 'flow_progress', message, details, error FROM events LIMIT 1",
            [(f"removed_{n}",) for n in range(600)],
        )
    lakehouse.run("run", "--spec", spec)
    completed = "FROM event_log(TABLE(t)) WHERE details:flow_progress.status = 'COMPLETED'"
    assert lakehouse.rows(f"SELECT origin.flow_name {completed}") == [("main.default.t",)]
