"""Scripts and statements, where a SQL file cannot show it: places, limits, files and owners."""

import random
import re
from pathlib import Path

import pytest
from conftest import Lakehouse


def test_an_error_points_at_the_text_as_written(lakehouse: Lakehouse) -> None:
    path = lakehouse.write("q.sql", "SELECT 1;\nSELECT ${items}, 'é', ${items} + nope;\n")
    error = lakehouse.run("sql", "-f", path, "--conf", "items=1,\n2,\n3", status=1).stderr
    assert f"{path}:2:34\n    SELECT ${{items}}, 'é', ${{items}} + nope;\n{' ' * 37}^^^^\n" in error


def test_references_within_settings(lakehouse: Lakehouse) -> None:
    conf = ["--conf", "a=${b}${b}", "--conf", "b=x", "--conf", "loop=${loop}"]
    done = lakehouse.run("sql", "--format=csv", *conf, "-e", "SELECT '${a}${unset}' AS v")
    assert done.stdout == "v\nxx\n" and "${unset} is not set" in done.stderr
    assert "refers to itself" in lakehouse.run("sql", *conf, "-e", "${loop}", status=1).stderr


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_notebook_source(lakehouse: Lakehouse, newline: str) -> None:
    cells = [
        "\ufeff-- Databricks notebook source\n-- MAGIC %md\n-- MAGIC It's 5\n-- MAGIC % of; all",
        "-- DBTITLE 1,First\nCREATE TEMPORARY VIEW v AS SELECT 7 AS n",
        "SELECT n FROM v -- no semicolon",
    ]
    notebook = "\n\n-- COMMAND ----------\n\n".join([*cells, ""]).replace("\n", newline)
    assert lakehouse.rows(notebook) == [(7,)]
    assert "%python cells" in lakehouse.sql_error(notebook + "-- MAGIC %python")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"SELECT 1;\nSELECT 'caf\xe9'", "line 2"),
        ("SELECT 1".encode("utf-16"), "UTF-16"),
        (b"SELECT 'open", "never closed"),
        (b"SELECT 1 /* open", "UNCLOSED_BRACKETED_COMMENT"),
    ],
)
def test_broken_text(lakehouse: Lakehouse, content: bytes, message: str) -> None:
    assert message in lakehouse.run("sql", "-f", lakehouse.write("q.sql", content), status=1).stderr


@pytest.mark.parametrize(
    ("start", "repeated"),
    [
        ("SELECT ", "("),
        ("SELECT ", "NOT "),
        ("SELECT ", "- "),
        ("SELECT ", "1 + "),
        ("SELECT a", "[0]"),
        ("SELECT ", "CASE WHEN "),
        ("SELECT 1::", "ARRAY<"),
        ("", "SELECT * FROM ("),
        ("", "SELECT 1 EXCEPT "),
        ("SELECT * FROM t", " JOIN t"),
        ("SELECT 1 GROUP BY ", "GROUPING SETS ("),
    ],
)
def test_deep_nesting_is_refused(lakehouse: Lakehouse, start: str, repeated: str) -> None:
    assert "TOO_COMPLEX" in lakehouse.sql_error(start + repeated * 20000)


def test_long_lists_are_not_deep(lakehouse: Lakehouse) -> None:
    numbers = [str(n) for n in range(1000)]
    listed = ", ".join(numbers)
    union = " UNION ALL ".join(f"SELECT {n}" for n in numbers)
    either = " OR ".join(f"n = {n}" for n in numbers)
    assert lakehouse.rows(f"SELECT count(*) FROM ({union})") == [(1000,)]
    query = f"SELECT count(*) FROM VALUES {listed} t(n) WHERE n IN ({listed}) AND ({either})"
    assert lakehouse.rows(query) == [(1000,)]


def test_mangled_statements_fail_cleanly(lakehouse: Lakehouse) -> None:
    text = "".join(path.read_text() for path in sorted(Path(__file__).parent.glob("sql/syntax_*")))
    tokens = re.compile(r"'[\w %-]*'|\w+|<=>|=>|->|::|[-+*,.()<>=\[\]:]")
    statements = [tokens.findall(part) for part in re.sub(r"--.*", "", text).split(";\n")[:-1]]
    chance = random.Random(1)
    script = ""
    for _ in range(3000):
        words = list(chance.choice(statements))
        at = chance.randrange(len(words))
        words[at : at + chance.randrange(3)] = chance.choices(chance.choice(statements), k=at % 3)
        script += " ".join(words[: chance.choice([at + 1, 1000])]) + ";\n"
    errors = lakehouse.run("sql", "--keep-going", stdin=script, status=1).stderr
    assert errors.count("[PARSE_SYNTAX_ERROR]") > 1000 and "INTERNAL_ERROR" not in errors


def test_other_readers_see_created_tables(lakehouse: Lakehouse) -> None:
    lakehouse.sql("""CREATE TABLE t PARTITIONED BY (k) AS SELECT 1 AS id, 'a b' AS k;
        INSERT INTO t VALUES (2, NULL)""")
    rows = sorted(lakehouse.read_table("t"), key=lambda row: row["id"])
    assert rows == [{"id": 1, "k": "a b"}, {"id": 2, "k": None}]


def test_show_create_table_makes_the_same_table(lakehouse: Lakehouse) -> None:
    [(text,)] = lakehouse.rows(r"""CREATE TABLE t (
        `a-b` ARRAY<STRUCT<`x.y`: INT>> COMMENT 'it\'s \\', code VARCHAR(3) NOT NULL, at TIMESTAMP,
        day DATE GENERATED ALWAYS AS (CAST(at AS DATE)), CONSTRAINT known CHECK (code <> 'x'))
        PARTITIONED BY (day) COMMENT 'c' TBLPROPERTIES (team = 'cards'); SHOW CREATE TABLE t""")
    assert "GENERATED ALWAYS AS (CAST(at AS DATE))" in text and "varchar(3) NOT NULL" in text
    assert lakehouse.rows(f"DROP TABLE t; {text}; SHOW CREATE TABLE t") == [(text,)]


def test_a_pipelines_table_is_protected_and_can_move(lakehouse: Lakehouse) -> None:
    first = lakehouse.project("CREATE MATERIALIZED VIEW totals AS SELECT 1 AS n", name="first")
    second = lakehouse.project("CREATE MATERIALIZED VIEW totals AS SELECT 2 AS n", name="second")
    lakehouse.run("run", "--spec", first)
    for statement in [
        "INSERT INTO totals",
        "INSERT OVERWRITE totals",
        "CREATE OR REPLACE TABLE totals",
    ]:
        assert "belongs to the pipeline first" in lakehouse.sql_error(f"{statement} SELECT 5 AS n")
    assert "SET PIPELINE" in lakehouse.run("run", "--spec", second, status=1).stderr

    lakehouse.sql(f"ALTER TABLE totals SET PIPELINE '{second.relative_to(lakehouse.root)}'")
    lakehouse.run("run", "--spec", second)
    assert lakehouse.rows("TABLE totals") == [(2,)]
    assert ("Pipeline", "second", "") in lakehouse.rows("DESCRIBE EXTENDED totals")
    lakehouse.sql("DROP MATERIALIZED VIEW totals")
    assert not lakehouse.table_path("totals").exists()


def test_a_huge_filter_over_a_huge_union(lakehouse):
    branches = " UNION ALL ".join(f"SELECT id + {n} AS x FROM range(3)" for n in range(500))
    odd = " AND ".join(f"x <> {2 * n}" for n in range(2000))
    assert lakehouse.rows(f"SELECT count(*) FROM ({branches}) WHERE {odd}") == [(750,)]


def test_a_short_name_of_a_setting_is_only_a_parameter(lakehouse):
    done = lakehouse.run("sql", "--format=csv", "-e", "SET timezone=CET; SELECT current_timezone()")
    assert done.stdout.split()[-1] == "UTC" and "spark.sql.session.timeZone" in done.stderr
