"""Input that is missing or bad, and the less usual ways to name it."""

import fcntl
import os
import subprocess

import pytest
from flows import Pipeline, files

OTHER = "CREATE MATERIALIZED VIEW other AS SELECT 1 AS id;"


@pytest.mark.parametrize(
    ("path", "error"),
    [
        ("/Volumes/main/default/absent/in", "CREATE VOLUME `main`.`default`.`absent`"),
        ("${landing}/absent", "PATH_NOT_FOUND"),
        ("${landing}/junk", "FAILED_READ_FILE"),
    ],
)
def test_bad_input_fails_its_own_flow_alone(lakehouse, path, error):
    lakehouse.write("landing/junk/a.parquet", "junk")
    source = f"STREAM read_files('{path}', format => 'parquet')"
    pipeline = Pipeline(lakehouse, f"{OTHER} CREATE STREAMING TABLE t AS SELECT * FROM {source}")
    assert error in lakehouse.run("dry-run", "--spec", pipeline.spec, status=1).stderr
    assert error in pipeline.fail()
    assert pipeline.rows("other") == [(1,)]


def test_a_wrong_option_fails_before_any_write(lakehouse):
    source = "STREAM read_files('${landing}', format => 'json', mode => 'LAX')"
    pipeline = Pipeline(lakehouse, f"{OTHER} CREATE STREAMING TABLE t AS SELECT * FROM {source}")
    assert "LAX" in pipeline.fail()
    assert pipeline.version("other") == -1


@pytest.mark.parametrize("table", ["TABLE(t)", "t", "'t'", "'main.default.t'"])
def test_the_event_log_of_a_table_that_never_got_a_row(lakehouse, table):
    pipeline = Pipeline(
        lakehouse,
        "CREATE MATERIALIZED VIEW t (CONSTRAINT no EXPECT (false) ON VIOLATION FAIL UPDATE) "
        "AS SELECT 1 AS id",
    )
    pipeline.fail()
    failures = f"event_log({table}) WHERE details:flow_progress.status = 'FAILED'"
    assert pipeline.rows(failures, "origin.flow_name") == [("main.default.t",)]


def test_file_names_and_a_filter_in_auto_cdc(lakehouse):
    pipeline = Pipeline(
        lakehouse,
        f"""CREATE STREAMING TABLE raw AS
              SELECT id, v, input_file_name() AS file FROM STREAM {files()};
            CREATE STREAMING TABLE newest;
            APPLY CHANGES INTO newest FROM STREAM {files()} KEYS (id)
              SEQUENCE BY _metadata.file_modification_time COLUMNS id, v;
            CREATE STREAMING TABLE small;
            APPLY CHANGES INTO small FROM STREAM raw KEYS (id) WHERE v < 9 SEQUENCE BY v""",
    )
    pipeline.land({"id": 1, "v": 9}, {"id": 2, "v": 9})
    pipeline.land({"id": 1, "v": 3})
    pipeline.run()
    assert pipeline.rows("newest") == [(1, 3), (2, 9)]
    assert pipeline.rows("small") == [(1, 3, f"file://{lakehouse.root}/landing/in/0002.json")]


def test_a_pipelines_views_keep_the_settings_of_their_file(lakehouse):
    lakehouse.write("project/in/a.json", '{"at": "2024-01-01T20:00:00Z"}')
    shown = "SELECT CAST(CAST(at AS TIMESTAMP) AS STRING) AS at FROM read_files('in')"
    spec = lakehouse.project(
        {
            "views.sql": "SET spark.sql.session.timeZone = Asia/Kolkata;"
            f"CREATE TEMPORARY VIEW passing AS {shown}; CREATE VIEW stored AS {shown}",
            "table.sql": "CREATE MATERIALIZED VIEW t AS SELECT * FROM passing",
        }
    )
    lakehouse.run("run", "--spec", spec)
    for name in ("t", "stored"):
        assert lakehouse.rows(f"SELECT * FROM {name}") == [("2024-01-02 01:30:00",)]


def test_spill_files_go_unless_their_process_is_alive(lakehouse):
    lakehouse.sql("SELECT 1")
    lakehouse.write("home/tmp/killed/spill/block", "rows")
    alive = lakehouse.write("home/tmp/alive/spill/block", "rows").parent.parent
    descriptor = os.open(alive, os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    lakehouse.sql("SELECT 1")
    os.close(descriptor)
    assert list((lakehouse.home / "tmp").iterdir()) == [alive]


def test_an_update_goes_on_when_nobody_reads_its_progress(lakehouse):
    unread, pipe = os.pipe()
    os.close(unread)
    command = [lakehouse.program, "run", "--spec", lakehouse.project(OTHER)]
    subprocess.run(command, env=lakehouse.env, stdout=pipe, stderr=pipe, timeout=300)
    os.close(pipe)
    assert lakehouse.rows("SELECT * FROM other") == [(1,)]


def test_a_stream_cannot_number_its_rows_afresh_in_each_batch(lakehouse):
    query = f"SELECT monotonically_increasing_id() AS n FROM STREAM {files('id INT')}"
    pipeline = Pipeline(lakehouse, f"CREATE STREAMING TABLE t AS {query}")
    pipeline.land({"id": 1})
    assert "monotonically_increasing_id() on a stream" in pipeline.fail()


def test_a_column_widens_with_its_files_if_the_table_allows_it(lakehouse):
    definition = """CREATE STREAMING TABLE t {} AS SELECT n FROM STREAM
        read_files('${{landing}}', schemaEvolutionMode => 'addNewColumnsWithTypeWidening')"""
    pipeline = Pipeline(lakehouse, definition.format(""))
    lakehouse.write("landing/a.csv", "n\n1\n")
    pipeline.run()
    lakehouse.write("landing/b.csv", "n\n5000000000\n")
    assert "delta.enableTypeWidening" in pipeline.fail()
    pipeline.edit(definition.format("TBLPROPERTIES (delta.enableTypeWidening = true)"))
    pipeline.run()
    assert pipeline.rows("t") == [(1,), (5000000000,)]
