"""Ordinary mistakes get an error that says what to do next."""

import pytest
from conftest import Lakehouse
from flows import Pipeline, files

LIBRARIES = "libraries:\n  - glob:\n      include: code/**\n"


def chain(raw: str, source: str) -> str:
    return f"""CREATE STREAMING TABLE {raw} AS SELECT * FROM STREAM {files("id INT")};
        CREATE STREAMING TABLE clean AS SELECT * FROM STREAM {source}"""


def test_a_renamed_source_doubles_no_row(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(lakehouse, chain("raw", "raw"))
    pipeline.land({"id": 1})
    assert "no longer defines" not in pipeline.run()

    pipeline.edit(chain("bronze", "raw"))
    assert "clean reads raw, which this pipeline no longer defines" in pipeline.run()

    pipeline.edit(chain("bronze", "bronze"))
    assert "could get its rows twice" in pipeline.fail()
    assert pipeline.rows("clean") == [(1,)]
    pipeline.run("--full-refresh", "clean")
    assert pipeline.rows("clean") == [(1,)]

    pipeline.edit(chain("other", "other WITH (startingVersion = 0)"))
    pipeline.run()
    assert pipeline.rows("clean") == [(1,), (1,)]


@pytest.mark.parametrize(
    ("spec", "hint"),
    [
        ("name: p\n" + LIBRARIES.replace("      inc", "    inc"), "belongs under `glob`, indent"),
        ("name: p\n  schema: s\n" + LIBRARIES, "Check the indentation"),
        ("name: p\n" + LIBRARIES, "starts at the folder of spark-pipeline.yml"),
    ],
)
def test_a_wrong_spec(lakehouse: Lakehouse, spec: str, hint: str) -> None:
    lakehouse.write("spark-pipeline.yml", spec)
    assert hint in lakehouse.run("run", status=1).stderr


def test_the_suggested_spec_works(lakehouse: Lakehouse) -> None:
    lakehouse.write("FOLDER/a.sql", "CREATE MATERIALIZED VIEW v AS SELECT 1 AS n")
    said = lakehouse.run("run", status=1).stderr.partition("two lines:")[2]
    lakehouse.write("spark-pipeline.yml", "\n".join(said.split("`")[1::2]))
    assert "1 updated" in lakehouse.run("run").stdout


def test_names_and_paths_that_lead_nowhere(lakehouse: Lakehouse) -> None:
    script = f"""CREATE SCHEMA sales; CREATE TABLE sales.totals (n INT);
        SELECT * FROM totals;
        SELECT * FROM prod.sales.orders;
        SELECT * FROM json.`{lakehouse.root}/absent`;
        CREATE MATERIALIZED LAKE VIEW v AS SELECT 1;
        SELECT * FROM json.`/Volumes/bank/raw/in`;"""
    errors = lakehouse.run("sql", "--keep-going", stdin=script, status=1).stderr
    assert "Did you mean `main`.`sales`.`totals`?" in errors
    assert "There is no catalog `prod` either." in errors
    assert "map it with the setting mounts" in errors
    assert "does not support materialized lake views" in errors
    lakehouse.sql(errors.partition("run in `lochan sql`:")[2])
    assert "Volumes/bank/raw/in" in lakehouse.run("path", "/Volumes/bank/raw/in").stdout

    lakehouse.sql(
        """CREATE USER asha PASSWORD 'correct horse';
        GRANT USE CATALOG ON CATALOG main TO asha; GRANT USE SCHEMA ON SCHEMA default TO asha"""
    )
    hidden = lakehouse.run("sql", "--user", "asha", "-e", "SELECT * FROM totals", status=1).stderr
    assert "TABLE_OR_VIEW_NOT_FOUND" in hidden and "sales" not in hidden


def test_a_fault_beside_typed_literals(lakehouse: Lakehouse) -> None:
    query = "SELECT DATE '2026-01-01', TIMESTAMP '2026-01-01', INTERVAL 1 DAY, X'00' FROM absent"
    spec = lakehouse.project(f"CREATE MATERIALIZED VIEW v AS {query}; CREATE MATERIALISED VIEW w")
    assert "PARSE_SYNTAX_ERROR" in lakehouse.run("dry-run", "--spec", spec, status=1).stderr


def test_an_argument_without_its_option(lakehouse: Lakehouse) -> None:
    assert "--execute before it" in lakehouse.run("sql", "SELECT 1", status=2).stderr
    assert "--spec before it" in lakehouse.run("run", ".", status=2).stderr


def test_python_mistakes(lakehouse: Lakehouse) -> None:
    table = "import dlt\n@dlt.table\ndef {}():\n    {}\n".format
    spec = lakehouse.project({"a.py": table("a", "spark.range(1)") + table("b", "import absent")})
    errors = lakehouse.run("dry-run", "--spec", spec, status=1).stderr
    assert "lack a `return`" in errors and "Install its package" in errors


def test_a_wrong_column_in_python_is_placed_as_in_sql(lakehouse: Lakehouse) -> None:
    source = """import dlt
from pyspark.sql.functions import col
@dlt.table
def a():
    return spark.range(3).select(col("idd") + 1)"""
    project = lakehouse.project({"a.py": source}).parent
    assert "\n  at transformations/a.py:5:" in lakehouse.run("run", status=1, cwd=project).stderr
