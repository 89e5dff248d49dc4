"""Pipelines written in Python, through the command line."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from conftest import ROOT

HEAD = "from pyspark import pipelines as dp\nfrom pyspark.sql import functions as F\n"


def land(lakehouse, name, *rows):
    lakehouse.write(f"landing/{name}.json", "".join(json.dumps(row) + "\n" for row in rows))


def line_of(text, marker):
    return next(number for number, line in enumerate(text.split("\n"), 1) if marker in line)


def commits(lakehouse):
    return sorted(lakehouse.home.rglob("_delta_log/*.json"))


EVERY_CALL = """
from __future__ import annotations
import dlt
import pyspark.pipelines as dp
from pyspark.pipelines import materialized_view
from pyspark.sql import functions as F
from pyspark.sql.types import LongType, StructField, StructType
import dataclasses, token
from shared_code.money import doubled
from sibling import LIMIT

@dataclasses.dataclass
class Voice:
    volume: int
    def shout(self, text): return text.upper()

assert dlt is dp and token.tok_name and callable(display) and dbutils.fs
spark.udf.register("shout", lambda text: Voice(1).shout(text), "string")
LARGEST = spark.table("limits").collect()[0].largest

@dlt.expect_or_drop("positive", "amount > 0")
@dlt.table(comment="as landed", table_properties={"quality": "bronze"}, partition_cols=["kind"])
@dlt.expect("small", f"amount < {LIMIT}")
def bronze() -> Undefined:
    return (spark.readStream.format("cloudFiles").option("cloudFiles.format", "json")
        .option("cloudFiles.inferColumnTypes", True).load(spark.conf.get("landing")))

@materialized_view(name="shape")
def _():
    frame = spark.read.table("from_sql")
    return spark.createDataFrame([(name,) for name in frame.columns], "name string")

@dlt.view
@dlt.expect_all_or_drop({"allowed": F.col("amount") <= LARGEST})
def allowed():
    bronze = dlt.read_stream("bronze")
    return bronze.select(bronze.id, "kind", doubled("amount").alias("amount"), "at")

@dlt.create_table(temporary=True)
def hidden():
    return spark.sql("SELECT * FROM STREAM(LIVE.allowed)")

@dlt.table(schema=StructType([StructField("total", LongType(), False)]))
def total():
    dlt.read("hidden").createOrReplaceTempView("scratch")
    return spark.sql("SELECT sum(amount) AS total FROM scratch")

dlt.create_target_table("both", schema="id BIGINT, next BIGINT GENERATED ALWAYS AS (id + 1)",
                        expect_all_or_fail={"known": "id IS NOT NULL"})

@dp.append_flow(target="both", once=True)
def backfill():
    return spark.range(100, 101)

@dp.append_flow(target="both")
def onward():
    return dlt.readStream("bronze").select("id")

for zone in ("UTC", "Asia/Kolkata"):
    @dp.materialized_view(name=f"in_{zone[-3:]}", spark_conf={"spark.sql.session.timeZone": zone})
    def hour(zone=zone):
        assert spark.conf.get("spark.sql.session.timeZone") == zone
        return spark.range(1).select(F.hour(F.timestamp_seconds("id")).alias("hour"))

dlt.create_streaming_live_table("history")
dlt.apply_changes(target="history", source="allowed", keys=[F.col("kind")], sequence_by="at",
                  apply_as_deletes="amount = 14", column_list=["kind", "amount"],
                  stored_as_scd_type="2")

dp.create_sink("out", "delta", {"tableName": "main.default.sunk"})

@dp.append_flow(target="out")
def to_sink():
    return spark.readStream.table("bronze").select("id")
"""


def test_every_call_with_sql_on_both_sides(lakehouse):
    lakehouse.sql("CREATE TABLE limits AS SELECT 100 AS largest")
    lakehouse.write("project/shared_code/money.py", HEAD + "doubled = lambda c: F.col(c) * 2")
    spec = lakehouse.project(
        {
            "main.py": EVERY_CALL,
            "token.py": "",
            "sibling.py": HEAD + "LIMIT = 50\ndp.table(name='once')(lambda: spark.range(1))",
            "more.sql": "CREATE MATERIALIZED VIEW from_sql AS SELECT id, shout(kind) k FROM bronze",
        }
    )
    amounts = {1: 5, 2: -1, 3: 60, 4: 6}
    land(
        lakehouse, "a", *({"id": i, "kind": "x", "amount": a, "at": i} for i, a in amounts.items())
    )
    assert "total (materialized view)" in lakehouse.run("dry-run", "--spec", spec).stdout
    assert len(commits(lakehouse)) == 1
    lakehouse.run("run", "--spec", spec)
    assert lakehouse.rows("SELECT name FROM shape ORDER BY 1") == [("id",), ("k",)]
    assert lakehouse.rows("FROM in_utc UNION ALL FROM in_ata ORDER BY 1") == [(0,), (5,)]
    assert "TABLE_OR_VIEW_NOT_FOUND" in lakehouse.sql_error("SELECT * FROM hidden")
    assert lakehouse.rows("SELECT count(*) FROM rejected_rows('bronze')") == [(1,)]
    assert lakehouse.rows("""SELECT origin.flow_name, details:flow_definition.language
        FROM event_log(TABLE(bronze)) WHERE event_type = 'flow_definition'
        AND origin.flow_name RLIKE '[.](bronze|from_sql)$' ORDER BY 1""") == [
        ("main.default.bronze", "PYTHON"),
        ("main.default.from_sql", "SQL"),
    ]

    before = commits(lakehouse)
    assert (
        "edited" not in lakehouse.run("run", "--spec", "..", cwd=spec.parent / "shared_code").stderr
    )
    assert commits(lakehouse) == before

    land(lakehouse, "b", {"id": 5, "kind": "x", "amount": 7, "at": 5})
    lakehouse.run("run", "--spec", spec)
    assert lakehouse.rows("SELECT * FROM total") == [(36,)]
    assert lakehouse.rows("SELECT next FROM both ORDER BY 1") == [(2,), (4,), (5,), (6,), (101,)]
    assert lakehouse.rows("SELECT DISTINCT k FROM from_sql") == [("X",)]
    assert lakehouse.rows("SELECT * FROM sunk ORDER BY 1") == [(1,), (3,), (4,), (5,)]
    assert lakehouse.rows("SELECT * FROM history ORDER BY 3") == [("x", 10, 1, 4), ("x", 12, 4, 5)]
    assert "differ" not in lakehouse.run("verify", "--spec", spec).stdout


def test_a_change_to_what_a_query_only_names_is_a_change_of_definition(lakehouse):
    source = """
import helper
spark.range(int(spark.conf.get("viewed"))).createOrReplaceTempView("numbers")
dp.table(name="by_view")(lambda: spark.sql("SELECT count(*) AS n FROM numbers"))
dp.table(name="by_setting")(lambda: spark.sql("SELECT ${viewed} AS n"))
dp.table(name="by_module")(
    lambda: spark.range(1).select(F.udf(lambda: helper.number(), "int")().alias("n")))
"""
    for number in (1, 22):
        lakehouse.write("project/helper.py", f"def number(): return {number}")
        spec = lakehouse.project({"p.py": HEAD + source}, conf={"viewed": str(number)})
        lakehouse.run("run", "--spec", spec)
        rows = lakehouse.rows("FROM by_view UNION ALL FROM by_setting UNION ALL FROM by_module")
        assert rows == [(number,)] * 3


FAULTY = """from pyspark import pipelines as dp
from pyspark.sql import functions as F

@dp.table
@dp.expect_or_quarantine("pos", "qty > 0")  # no such call
def first(): return spark.range(1)

@dp.table(refresh_policy="auto")  # no such argument
def second(): return spark.range(1)

@dp.table
def good(): return spark.range(1)

@dp.table
def functions():
    frame = spark.table("good").withColumn("a", F.expr("no_such_one(id)"))  # in a string
    return frame.withColumn("b", F.expr("no_such_two(id)"))  # and another

@dp.table
def downstream(): return spark.table("functions").selectExpr("no_such_three(id)")  # held up

@dp.table
def misspelt(): return spark.table("good").select(F.col("idd"))  # a column

def helper():
    return 1 / 0  # inner

@dp.table
def raises(): return helper()  # outer

@dp.table
def stale(): return spark.range(spark.table("good").count())  # own rows

@dp.table
def jvm(): return spark.range(1).rdd  # no JVM

@dp.table  # returns nothing
def nothing(): pass

@dp.table
def writes(): spark.range(1).write.saveAsTable("written")  # a write

@dp.table
def itself(): return spark.range(len(spark.table("itself").columns))  # a cycle

@dp.table
@dp.expect("rule", "idd > 0")  # a rule
def ruled(): return spark.table("good")
"""


def test_dry_run_lists_all_faults_at_their_lines(lakehouse):
    sql = "CREATE MATERIALIZED VIEW m REFRESH POLICY AUTO AS SELECT 1;\n"
    sql += "CREATE MATERIALIZED VIEW n AS SELECT no_such_four(id) FROM m"
    spec = lakehouse.project({"a.py": FAULTY, "b.py": "x = 1\ndef (", "c.sql": sql})
    errors = lakehouse.run("dry-run", "--spec", spec, status=1).stderr.split("error: ")[1:]
    expected = {
        "# no such call": "expect_or_drop",
        "# no such argument": "refresh_policy",
        "# in a string": "no_such_one",
        "# and another": "no_such_two",
        "# held up": "no_such_three",
        "# a column": "UNRESOLVED_COLUMN",
        "# inner": f"a.py:{line_of(FAULTY, '# outer')}: def raises",
        "# own rows": "the rows of `good` cannot be read",
        "# no JVM": "rdd",
        "# returns nothing": "NoneType",
        "# a write": "cannot write",
        "# a cycle": "PIPELINE_GRAPH_CYCLE",
        "# a rule": "UNRESOLVED_COLUMN",
    }
    places = {f"a.py:{line_of(FAULTY, marker)}:": text for marker, text in expected.items()}
    places |= {"b.py:2:": "SyntaxError", "c.sql:1:": "REFRESH POLICY", "c.sql:2:": "no_such_four"}
    for place, text in places.items():
        assert any(place in error and text in error for error in errors), (place, errors)
    assert len(errors) == len(places), errors
    assert "site-packages" not in "".join(errors)
    assert not commits(lakehouse)


def test_dry_run_lists_what_is_unsupported_before_any_file_has_landed(lakehouse):
    source = """
from pyspark.sql.functions import *
dp.table(name="a")(lambda: spark.read.json(spark.conf.get("landing")))
dp.table(name="b")(lambda: spark.table("a").select(countDistinct("x"), expr("no_such(y)")))
"""
    done = lakehouse.run("dry-run", "--spec", lakehouse.project({"p.py": HEAD + source}), status=1)
    assert "no function named `no_such`" in done.stderr and done.stderr.count("error: ") == 2


def test_each_folder_has_its_own_siblings(lakehouse):
    sources = {}
    for size in (1, 2):
        sources[f"f{size}/config.py"] = f"SIZE = {size}"
        sources[f"f{size}/p.py"] = HEAD + (
            f"import config\ndp.table(name='t{size}')(lambda: spark.range(config.SIZE))"
        )
    lakehouse.run("run", "--spec", lakehouse.project(sources))
    assert [len(lakehouse.sql(f"FROM t{size}")) for size in (1, 2)] == [1, 2]


def test_reading_its_own_table_on_import_is_refused(lakehouse):
    source = HEAD + "dp.table(name='t')(lambda: spark.range(3))\n"
    lakehouse.run("run", "--spec", lakehouse.project({"p.py": source}))
    spec = lakehouse.project({"p.py": source + "print(spark.table('t').count())"})
    assert "PIPELINE_DATASET_READ_EARLY" in lakehouse.run("run", "--spec", spec, status=1).stderr


def test_notebooks_are_sources(lakehouse):
    cells = ["# MAGIC %md\n# MAGIC words", "# MAGIC %run ../common", "import dlt"]
    cells += ["@dlt.table\ndef a(): return spark.range(SIZE)", "# MAGIC %sql SELECT * FROM a"]
    notebook = "# Databricks notebook source\n" + "\n\n# COMMAND ----------\n\n".join(cells)
    lakehouse.write("project/common.py", "# Databricks notebook source\nSIZE = 3")

    def jupyter(*sources):
        return json.dumps(
            {"nbformat": 4, "cells": [{"cell_type": "code", "source": text} for text in sources]}
        )

    python = "import dlt\n@dlt.table\ndef b():\n    return dlt.read('a').where('{}')"
    sql = "%sql\nCREATE MATERIALIZED VIEW c AS SELECT sum(id) AS n FROM b"
    spec = lakehouse.project({"a.py": notebook, "b.ipynb": jupyter(sql, python.format("idd > 1"))})
    assert "b.ipynb[cell 2]:4:" in lakehouse.run("run", "--spec", spec, status=1).stderr
    lakehouse.project({"b.ipynb": jupyter(sql, python.format("id > 1"))})
    lakehouse.run("run", "--spec", spec)
    assert lakehouse.rows("SELECT * FROM c") == [(2,)]


def is_alive(pid):
    for _ in range(500):
        if not Path(f"/proc/{pid}").exists():
            return False
        time.sleep(0.01)
    return True


@pytest.mark.parametrize("ending", ["os.kill(os.getpid(), 9)", "os._exit(0)"])
def test_a_killed_python_fails_the_run(lakehouse, ending):
    source = f"""
import os, subprocess
dp.table(name="fine")(lambda: spark.range(1))
@dp.table
def fatal():
    print(subprocess.Popen(["sleep", "60"]).pid, flush=True)
    {ending}
"""
    done = lakehouse.run("run", "--spec", lakehouse.project({"p.py": HEAD + source}), status=1)
    assert "PYTHON_PROCESS_DIED" in done.stderr and "p.py:6:" in done.stderr
    assert not commits(lakehouse) and not is_alive(int(done.stdout))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_killed_run_leaves_no_python(lakehouse, number):
    source = "import os, time\nprint(os.getpid(), flush=True)\ntime.sleep(60)"
    with lakehouse.start("run", "--spec", lakehouse.project({"p.py": source})) as run:
        python = int(run.stdout.readline())
        os.kill(run.pid, number)
        assert run.wait(20) != 0
    assert not is_alive(python)


def test_the_cards_workload_gives_the_tables_that_sql_does(lakehouse):
    script = [ROOT / "bench/python_pipeline.py", "--rows=5000", "--runs=1", "--allowance=1000"]
    done = subprocess.run([sys.executable, *script], capture_output=True, text=True)
    assert done.returncode == 0 and "all tables are equal" in done.stdout, done.stdout + done.stderr
