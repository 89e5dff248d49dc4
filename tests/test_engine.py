"""What `--engine` refuses and reports before it needs a cluster. See services/test_cluster.py."""

import pytest
from flows import files

FINE = "CREATE MATERIALIZED VIEW fine AS SELECT id FROM range(3);"
MASKED = """
    CREATE FUNCTION hide(x INT) RETURN 0;
    CREATE TABLE secret (x INT MASK hide);
"""


@pytest.fixture
def engine(closed_port):
    return f"sc://127.0.0.1:{closed_port}"


@pytest.mark.parametrize(
    ("sql", "named"),
    [
        ("CREATE MATERIALIZED VIEW v AS SELECT * FROM secret", "a row filter or a column mask"),
        (
            "CREATE STREAMING TABLE v (n BIGINT GENERATED ALWAYS AS IDENTITY, x INT)"
            f" AS SELECT * FROM STREAM {files('x INT')}",
            "the identity column `n`",
        ),
    ],
)
def test_a_flow_that_cannot_run_there_is_refused_or_stays_here(lakehouse, engine, sql, named):
    lakehouse.sql(MASKED)
    lakehouse.write("landing/in/1.json", '{"x": 1}\n')
    check = ["dry-run", "--spec", lakehouse.project(FINE + sql), "--engine", engine]
    error = lakehouse.run(*check, status=1).stderr
    assert "UNSUPPORTED_FEATURE" in error and named in error and "pipeline.sql:1" in error
    said = lakehouse.run(*check, "--conf", "lochan.engine.fallback=true").stderr
    assert "flow v runs on this machine" in said and named in said
    assert "flow v" not in lakehouse.run(*check, "--refresh", "fine").stderr


def test_answers_that_may_differ_are_reported(lakehouse, engine):
    spec = lakehouse.project(
        "CREATE MATERIALIZED VIEW v AS"
        " SELECT approx_count_distinct(id) AS n, mode(id) AS usual FROM range(9)"
    )
    said = lakehouse.run("dry-run", "--spec", spec, "--engine", engine).stderr
    assert "flow v may answer differently" in said and "because of mode" in said
    assert "lochan's answer from approx_count_distinct" in said


def test_nothing_is_written_without_a_cluster_or_for_a_continuous_update(lakehouse, engine):
    run = ["run", "--spec", lakehouse.project(FINE), "--engine", f"{engine}/;token=hush"]
    error = lakehouse.run(*run, status=1).stderr
    assert engine.removeprefix("sc://") in error and "hush" not in error
    assert "a continuous update" in lakehouse.run(*run, "--continuous", status=1).stderr
    assert not lakehouse.table_path("fine").exists()


def test_a_local_run_clears_up_after_a_killed_run_on_a_cluster(lakehouse):
    spec = lakehouse.project(FINE + "CREATE PRIVATE MATERIALIZED VIEW own AS SELECT 1 AS x")
    lakehouse.run("run", "--spec", spec)
    (own,) = lakehouse.home.glob("Pipelines/*/*own")
    left = [own.parent / "cluster", lakehouse.table_path("fine") / "_lochan/_staging"]
    for folder in left:
        lakehouse.write(folder / "x/part-0.parquet", "")
    lakehouse.run("run", "--spec", spec)
    assert not any(folder.exists() for folder in left)


def test_a_flow_that_keeps_an_erased_key_out_is_refused(lakehouse, engine):
    lakehouse.write("landing/in/1.json", '{"name": "Asha Rao"}\n')
    spec = lakehouse.project(
        f"CREATE STREAMING TABLE t AS SELECT * FROM STREAM {files('name STRING')}"
    )
    lakehouse.run("run", "--spec", spec)
    lakehouse.run("erase", "t", "--key", "name=Asha Rao", "--yes")
    lakehouse.write("landing/in/2.json", '{"name": "Asha Rao"}\n')
    assert "erase" in lakehouse.run("dry-run", "--spec", spec, "--engine", engine, status=1).stderr
