"""`lochan exec`: the forms of notebooks, their magics, dbutils, display and lakehouse paths."""

import csv
import json
import re
from collections import defaultdict
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path
from textwrap import dedent
from typing import Any

import pytest
from conftest import Lakehouse

WORKSPACE = "abfss://Dev@onelake.dfs.fabric.microsoft.com"


def source(*cells: str, sign: str = "#") -> str:
    """A notebook as Databricks exports it."""

    def marked(cell: str) -> str:
        cell = dedent(cell).strip()
        return re.sub("(?m)^", f"{sign} MAGIC ", cell) if cell.startswith("%") else cell

    body = f"\n\n{sign} COMMAND ----------\n\n".join(map(marked, cells))
    return f"{sign} Databricks notebook source\n{body}\n"


def jupyter(*cells: str, parameters: int = -1, **metadata: Any) -> str:
    listed = [
        {
            "cell_type": "code",
            "metadata": {"tags": ["parameters"] if number == parameters else []},
            "source": cell.splitlines(keepends=True),
        }
        for number, cell in enumerate(cells)
    ]
    prose = {"cell_type": "markdown", "source": ["%scala is not run here"]}
    return json.dumps({"nbformat": 4, "metadata": metadata, "cells": [*listed, prose]})


def line_of(path: Path, text: str) -> int:
    return next(n for n, line in enumerate(path.read_text().splitlines(), 1) if text in line)


def test_sql_notebook_needs_no_python(lakehouse: Lakehouse) -> None:
    lakehouse.env["PYSPARK_PYTHON"] = "/no/such/python"
    lakehouse.write("lib/fill.sql", "INSERT INTO IDENTIFIER(:name) VALUES (:who, ${n})")
    cells = [
        "%md\n# Prose; SELECT nothing",
        "CREATE WIDGET TEXT who DEFAULT 'nobody'; CREATE WIDGET TEXT name DEFAULT 't';"
        "CREATE WIDGET DROPDOWN n DEFAULT '1' CHOICES SELECT * FROM VALUES ('1'), ('2')",
        "CREATE TABLE t (who STRING, n INT)",
        '%run ./lib/fill $n="2"',
        "%run\n./lib/fill",
        "%sql SELECT sum(n) * 111 AS total FROM t",
        "REMOVE WIDGET n;\nSELECT :n",
    ]
    path = lakehouse.write("main.sql", source(*cells, sign="--"))
    done = lakehouse.run("exec", path, "--param", "who=O'Neil", "--schema", "Bank.raw", status=1)
    assert "333" in done.stdout
    assert f"main.sql:{line_of(path, 'SELECT :n')}:" in done.stderr
    assert lakehouse.rows("SELECT * FROM bank.raw.t ORDER BY n") == [("O'Neil", 1), ("O'Neil", 2)]


@pytest.mark.parametrize(
    "cell, complaint",
    [
        ("%scala\nval x = 1", "%scala"),
        ("x = 1\n%timeit x", "%timeit"),
        ("%pip uninstall pandas", "%pip uninstall"),
        ("%run ./absent", "there is no notebook"),
        ("%run ./main", "runs itself"),
        ("%run ./other extra", "cannot take `extra`"),
        ("%run ./other", "%r"),
    ],
)
def test_refused_before_any_cell_runs(lakehouse: Lakehouse, cell: str, complaint: str) -> None:
    lakehouse.write("other.py", source("%r\n1"))
    path = lakehouse.write("main.py", source("%sql CREATE TABLE t (a INT)", cell))
    errors = lakehouse.run("exec", path, status=1).stderr
    assert complaint in errors and re.search(r"(main|other)\.py:\d+", errors)
    assert not lakehouse.table_path("t").exists()


def test_bad_files_and_usage(lakehouse: Lakehouse) -> None:
    for name, content, complaint in [
        ("a.ipynb", "{", "not valid JSON"),
        ("b.ipynb", "[]", "no list of cells"),
        ("c.ipynb", jupyter("1", language_info={"name": "scala"}), "scala"),
        ("d.scala", "1", ".py, .sql or .ipynb"),
        ("e.py", b"\xff\xfe", "UTF-8"),
    ]:
        assert complaint in lakehouse.run("exec", lakehouse.write(name, content), status=1).stderr
    for arguments in [(), ("e.py", "--param", "x"), ("e.py", "--schema", "a.b.c")]:
        lakehouse.run("exec", *arguments, status=2)


def test_magics_widgets_and_other_notebooks(lakehouse: Lakehouse) -> None:
    lakehouse.env["LOCHAN_SECRET_BANK_API_KEY"] = "hunter2"
    lakehouse.write("work/helper.py", "from databricks.sdk.runtime import *\nseen = spark")
    lakehouse.write(
        "work/setup.py",
        source("rate = dbutils.widgets.get('rate')", "dbutils.notebook.exit('')", "rate = None"),
    )
    lakehouse.write(
        "work/child.py",
        source("""
            assert "rate" not in globals()
            try:
                dbutils.notebook.exit(10 // int(dbutils.widgets.get("n")))
            except KeyError:
                pass
        """),
    )
    cells = [
        """
        dbutils.widgets.text("who", "nobody")
        dbutils.widgets.dropdown("size", "4", ["4", "5"])
        assert dbutils.widgets.getAll() == {"who": "O'Neil", "size": "4"}
        text = '''
        %scala in a string
        '''
        """,
        '%run ./setup $rate="0.5"',
        "%sql\nCREATE VOLUME v;\nCREATE WIDGET TEXT late DEFAULT 'x';\n"
        "SELECT id, :who AS who FROM range(${size})",
        "%sql SELECT max(id) + 700 AS top, max(who) FROM _sqldf WHERE who = getArgument('who')",
        "%sh echo from-shell > /Volumes/main/default/v/note.txt",
        "%fs head /Volumes/main/default/v/note.txt",
        "%restart_python\nafter_magic = True",
        """
        import helper
        from pyspark.dbutils import DBUtils
        from pyspark.sql import SparkSession
        builder = SparkSession.builder.master("local[*]").appName("a").enableHiveSupport()
        assert builder.config("mine", 1).getOrCreate() is spark is helper.seen
        assert spark.conf.get("mine") == "1" and DBUtils(spark) is dbutils
        assert (rate, after_magic, dbutils.widgets.get("late")) == ("0.5", True, "x")
        assert tuple(_sqldf.first()) == (703, "O'Neil")
        from pyspark.context import SparkContext
        assert SparkContext.getOrCreate().broadcast(3).value == 3
        from pyspark.testing import assertDataFrameEqual
        assertDataFrameEqual(spark.range(2), spark.range(2))
        assert dbutils.notebook.run("child", 60, {"n": "2"}) == "5"
        context = dbutils.notebook.entry_point.getDbutils().notebook().getContext()
        assert context.notebookPath().get().endswith("work/main")
        assert context.apiToken().getOrElse(None) is None
        assert dbutils.jobs.taskValues.get("task", "key", debugValue=3) == 3
        assert dbutils.secrets.list("bank")[0].key == "api_key"
        print("key", dbutils.secrets.get(scope="bank", key="api-key"))
        spark.sparkContext.setLogLevel("WARN")
        for refused, words in [
            (lambda: sc.parallelize([1]), "parallelize is not supported"),
            (lambda: spark.range(1).rdd, "rdd"),
            (lambda: dbutils.secrets.get("bank", "pin"), "LOCHAN_SECRET_BANK_PIN"),
            (lambda: dbutils.widgets.get("rate"), "--param rate"),
            (lambda: dbutils.notebook.run("child", 0, {"n": "0"}), "ZeroDivisionError"),
            (lambda: dbutils.notebook.run("child", 0.01), "timed out"),
            (lambda: dbutils.data, "dbutils.data is not supported"),
        ]:
            try:
                raise SystemExit(refused())
            except Exception as error:
                assert words in str(error), error
        """,
        "dbutils.notebook.exit('the end')",
        "raise SystemExit('not reached')",
    ]
    path = lakehouse.write("work/main.py", source(*cells))
    output = lakehouse.run("exec", path, "--param", "who=O'Neil").stdout
    assert "703" in output and "from-shell" in output and "key [REDACTED]" in output
    assert output.endswith("the end\n")


def test_lakehouse_paths_in_python(lakehouse: Lakehouse) -> None:
    script = """
        import glob, multiprocessing, os, pathlib, shutil
        import pandas, pytest

        spark.sql("CREATE VOLUME v")
        root, fs = "/Volumes/bank/raw/v", dbutils.fs
        os.makedirs(f"{root}/a/b")
        pathlib.Path(root, "a/b/one.txt").write_text("one")
        shutil.copytree(f"{root}/a", f"{root}/c")
        assert sorted(glob.glob("/Volumes/*/*/v/**/*.txt", recursive=True)) == [
            f"{root}/a/b/one.txt", f"{root}/c/b/one.txt"]
        assert [folder for folder, _, _ in os.walk(f"{root}/c")] == [f"{root}/c", f"{root}/c/b"]
        assert [entry.path for entry in os.scandir(f"{root}/c")] == [f"{root}/c/b"]
        assert list(pathlib.Path(root, "c").rglob("*.txt")) == [pathlib.Path(root, "c/b/one.txt")]
        shutil.rmtree(f"{root}/c")
        assert open(f"/dbfs{root}/a/b/one.txt").read() == fs.head(f"dbfs:{root}/a/b/one.txt")
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply(os.listdir, [root]) == ["a"]

        table = pandas.DataFrame({"n": [1, 2]})
        table.to_csv("abfss://box@acct/t.csv", index=False)
        table.to_parquet(f"{root}/t.parquet")
        assert pandas.read_csv(pathlib.Path("abfss://box@acct/t.csv")).equals(table)
        assert pandas.read_parquet(f"{root}/t.parquet").equals(table)

        assert fs.put(f"{root}/d/x.json", '{"n": 1}') and fs.mkdirs(f"{root}/e")
        assert fs.cp(f"{root}/d/x.json", f"{root}/e") and fs.mv(f"{root}/e", f"{root}/f", True)
        [file] = fs.ls(f"{root}/f/")
        assert file[:3] == (f"dbfs:{root}/f/x.json", "x.json", 8) and file.isFile()
        assert spark.read.json(file.path).first().n == 1
        assert fs.mount(f"{root}/f", "/mnt/f") and os.listdir("/dbfs/mnt/f") == ["x.json"]
        assert fs.unmount("/mnt/f") and not os.path.exists("/dbfs/mnt/f")
        for action, words in [
            (lambda: open(f"{root}/../w.txt", "w"), "leads out"),
            (lambda: fs.put("abfss://box@acct/../w.txt", ""), "leads out"),
            (lambda: os.makedirs("/Volumes/bank/raw/absent/x"), "CREATE VOLUME"),
            (lambda: fs.rm("/Volumes/bank", True), "names no volume"),
            (lambda: fs.rm(f"{root}/d"), "recurse"),
            (lambda: fs.cp(root, f"{root}/d", True), "inside itself"),
            (lambda: fs.put(f"{root}/d/x.json", ""), "already exists"),
            (lambda: fs.ls(f"{root}/absent"), "java.io.FileNotFoundException"),
            (lambda: fs.ls("dbfs:/tmp"), "mounts"),
            (lambda: open(f"{root}/absent"), f"'{root}/absent'"),
        ]:
            with pytest.raises(OSError, match=words):
                action()
        assert fs.rm(root, True) and fs.ls(root) == [] and not fs.rm(f"{root}/d")

        notebookutils.fs.put("Files/in/a.csv", "n\\n7\\n")
        assert mssparkutils.fs.exists("/lakehouse/default/Files/in/a.csv")
        assert [file.name for file in notebookutils.fs.ls("Files") if file.isDir] == ["in"]
        spark.read.csv("Files/in", header=True).write.format("delta").save("Tables/seven")
        assert spark.table("seven").collect() == spark.read.load("Tables/seven", "delta").collect()
    """
    (lakehouse.root / "box").mkdir()
    path = lakehouse.write("paths.py", dedent(script))
    lakehouse.run("exec", path, "--schema", "bank.raw", "--conf", "mounts=abfss://box@acct=box")
    assert (lakehouse.root / "box/t.csv").read_text() == "n\n1\n2\n"
    assert lakehouse.read_table("bank.raw.seven") == [{"n": "7"}]
    files = lakehouse.run("path", "/Volumes/bank/raw/files/in").stdout
    assert files == f"{lakehouse.home}/Volumes/bank/raw/files/in\n"


def test_ipynb_with_parameters_figures_and_an_error(lakehouse: Lakehouse) -> None:
    cells = [
        "count = 1\nloud = False",
        "%matplotlib inline\nimport matplotlib.pyplot as plt, pandas\n!echo count is {count}\n"
        "assert (count, loud) == (3, True)\nplt.plot([1, 2])\nplt.show()",
        "%%sql\nSELECT concat('saved ', :saved) AS s",
        "table = pandas.DataFrame({'n': [4242]})\ndisplay(table)\ndisplay(table.plot())\n"
        "spark.range(515, 516).display()\ndisplayHTML('<b>hi</b>')\nplt.bar([1], [2])",
        "6 * 1111",
        "def fail():\n    return spark.sql('SELECT nope').collect()\nfail()",
    ]
    saved = {
        "application/vnd.databricks.v1+notebook": {"widgets": {"saved": {"currentValue": "w"}}}
    }
    path = lakehouse.write("nb.ipynb", jupyter(*cells, parameters=0, **saved))
    done = lakehouse.run("exec", path, "--param", "count=3", "--param", "loud=true", status=1)
    assert re.search("(?s)count is 3.*saved w.*4242.*515.*6666", done.stdout)
    figures = sorted((lakehouse.root / "output").glob("nb-*.png"))
    assert [figure.read_bytes()[:4] for figure in figures] == [b"\x89PNG"] * 3
    assert (lakehouse.root / "output/nb-1.html").read_text() == "<b>hi</b>"
    assert re.findall(r'File "(.*)", line (\d+)', done.stderr) == [
        (f"{path}[cell 6]", "3"),
        (f"{path}[cell 6]", "2"),
    ]
    assert "UNRESOLVED_COLUMN" in done.stderr


def test_errors_point_at_the_users_lines(lakehouse: Lakehouse) -> None:
    inner = lakehouse.write("inner.py", source("x = 1", "%sql\nSELECT 1;\nSELECT * FROM absent"))
    outer = lakehouse.write("outer.py", source("y = 2", "%run ./inner").replace("\n", "\r\n"))
    errors = lakehouse.run("exec", outer, status=1).stderr
    assert re.findall(r'File "(.*)", line (\d+)', errors) == [
        (str(outer), str(line_of(outer, "%run"))),
        (str(inner), str(line_of(inner, "absent"))),
    ]
    assert "TABLE_OR_VIEW_NOT_FOUND" in errors


def test_script_exit_status(lakehouse: Lakehouse) -> None:
    script = "import sys\nif __name__ == '__main__':\n    spark.stop()\n    sys.exit(3)\n"
    assert "status 3" in lakehouse.run("exec", lakehouse.write("s.py", script), status=1).stderr


def summarize(rows: list[dict[str, str]], *keys: str) -> dict[tuple[str, ...], list[Decimal]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[key] for key in keys)].append(Decimal(row["amount"]))
    return groups


def test_ledger_tutorial(lakehouse: Lakehouse, shared: Path) -> None:
    text = (shared / "reference/tutorials/ledger.txt").read_text()

    def listing(first: str, last: str) -> str:
        start = text.rindex(first)
        return text[start : text.index("\n", text.index(last, start)) + 1]

    landing = lakehouse.write("raw.csv", listing("transaction_id,account_id", "TXN020"))
    lakehouse.sql(
        "CREATE SCHEMA bronze; CREATE TABLE bronze.raw_transactions AS "
        f"SELECT * FROM read_files('{landing}', format => 'csv', header => true)"
    )
    lakehouse.env["LOCHAN_MOUNTS"] = f"{WORKSPACE}=catalog:main"
    silver = listing("# Cell 1: Read Bronze data", "Records dropped during cleansing")
    silver = re.sub(
        r"\[\[.*\]\]", f"{WORKSPACE}/Bronze.Lakehouse/Tables/dbo/raw_transactions", silver
    )
    gold = listing("# Cell 1: Read Silver data", "display(gold_merchant)")
    gold = gold.replace("<YourWorkspace>", "Dev").replace("<SilverLakehouse>", "Silver")
    said = lakehouse.run("exec", lakehouse.write("silver.py", silver), "--schema", "main.silver")
    notebook = lakehouse.write("gold.ipynb", jupyter(*re.split("(?=# Cell)", gold)))
    lakehouse.run("exec", notebook, "--schema", "main.gold")

    assert "Bronze row count: 20" in said.stdout and "during cleansing: 2" in said.stdout
    raw = csv.DictReader(landing.read_text().splitlines())
    clean = [row | {"category": row["category"].strip().lower()} for row in raw if row["amount"]]
    assert sorted(
        (row["transaction_id"], row["category"], row["amount"])
        for row in lakehouse.read_table("silver.silver_transactions")
    ) == [(row["transaction_id"], row["category"], Decimal(row["amount"])) for row in clean]

    def stored(table: str, keys: int) -> dict[tuple[str, ...], list[Any]]:
        rows = [list(row.values()) for row in lakehouse.read_table(f"gold.{table}")]
        return {tuple(map(str, row[:keys])): row[keys:] for row in rows}

    completed = [row for row in clean if row["status"] == "completed"]
    for table, key in [
        ("gold_daily_transaction_summary", "transaction_date"),
        ("gold_merchant_spending", "merchant"),
    ]:
        assert stored(table, 2) == {
            group: [len(a), sum(a), (sum(a) / len(a)).quantize(Decimal("0.01"), ROUND_HALF_UP)]
            for group, a in summarize(completed, key, "category").items()
        }
    accounts = stored("gold_account_balance_snapshot", 1)
    for group, amounts in summarize(completed, "account_id").items():
        days = [row["transaction_date"] for row in completed if row["account_id"] == group[0]]
        count, debits, net, first, last = accounts.pop(group)
        assert (count, debits, net) == (len(amounts), sum(amounts), sum(amounts))
        assert (str(first), str(last)) == (min(days), max(days))
    assert not accounts


def test_the_clients_shortcuts_change_no_result(lakehouse: Lakehouse, closed_port: int) -> None:
    lakehouse.env["https_proxy"] = f"http://127.0.0.1:{closed_port}"
    code = """
        import sys
        from pyspark.sql import functions as F

        frame = base = spark.range(1).withColumn("a", F.lit(0))
        for step in range(600):
            frame = frame.withColumn("a", (frame.a if step < 5 else F.col("a")) + 1)
        most = spark.range(3).select(F.max("id")).scalar()
        frame = frame.withColumn("b", most).withColumn("c", F.col("b") + 1).drop("id")
        print(frame.columns, *frame.first(), base.columns, *base.first(), "pandas" in sys.modules)

        added = [1]
        plus = base.withColumn("b", F.udf(lambda a: a + added[0], "int")("a"))
        assert plus.columns
        added[0] = 2
        print(spark.createDataFrame(plus.drop("id").toPandas()).first().b)
    """
    done = lakehouse.run("exec", lakehouse.write("steps.py", source(code, "%sh")))
    assert done.stdout == "['a', 'b', 'c'] 600 2 3 ['id', 'a'] 0 0 False\n2\n"


def test_a_run_of_set_operations_keeps_each_step(lakehouse: Lakehouse) -> None:
    code = """
        from pyspark.sql import functions as F

        frame = spark.range(1)
        for step in range(1, 200):
            frame = frame.union(spark.range(step % 4, 4).union(spark.range(0)))
            if step == 100:
                frame = frame.withColumn("id", frame.id + 10)
        frame = frame.exceptAll(spark.range(2)).subtract(spark.range(3, 4))
        other = spark.sql("SELECT 5 AS b, 13 AS id")
        frame = frame.unionByName(other, allowMissingColumns=True).withColumn("id", -F.col("id"))
        print(*(f"{row.id}:{row.b}" for row in frame.sort("id", "b").collect()))
    """
    done = lakehouse.run("exec", lakehouse.write("sets.py", dedent(code)))
    assert done.stdout == "-13:None -13:5 -12:None -11:None -10:None -2:None -1:None 0:None\n"


def test_a_schema_is_the_callers_own_copy(lakehouse: Lakehouse) -> None:
    code = """
        frame = spark.range(1)
        for step in range(120):
            frame = frame.withColumn(f"c{len(frame.columns)}", frame.id)
        for each in (frame, frame.limit(1), spark.range(1)):
            for _ in range(2):
                each.schema.add("more", "long")[0].metadata["changed"] = True
            print(len(each.schema), each.columns[-1], each.schema[0].metadata)
    """
    done = lakehouse.run("exec", lakehouse.write("schema.py", dedent(code)))
    assert done.stdout.splitlines() == ["121 c120 {}", "121 c120 {}", "1 id {}"]


def test_rows_are_what_pyspark_makes(lakehouse: Lakehouse) -> None:
    code = """
        import gc, pickle
        from pyspark.sql import Row

        frame = spark.sql("SELECT id, id, struct(array(X'41', NULL) AS b) AS s FROM range(2)")
        first, second = frame.collect()
        first.__fields__ = ["x", "y", "z"]
        print(first, pickle.loads(pickle.dumps(second)), type(first) is Row, gc.isenabled())
        spark.conf.set("spark.sql.execution.pyspark.binaryAsBytes", "false")
        gc.disable()
        print(next(frame.toLocalIterator()).s.b, frame.select().collect(), gc.isenabled())
        print(frame.limit(0).collect(), frame.select().first().asDict())
        many = spark.range(10_000)
        assert [row.id for row in many.toLocalIterator()] == list(range(10_000))
        assert list(many.select().toLocalIterator()) == [Row()] * 10_000
    """
    assert lakehouse.run("exec", lakehouse.write("rows.py", dedent(code))).stdout.splitlines() == [
        "Row(x=0, y=0, z=Row(b=[b'A', None])) Row(id=1, id=1, s=Row(b=[b'A', None])) True True",
        "[bytearray(b'A'), None] [Row(), Row()] False",
        "[] {}",
    ]


def test_a_query_is_known_until_the_next_releases_it(lakehouse: Lakehouse) -> None:
    code = """
        import grpc
        from pyspark.sql.connect import proto

        client, seen = spark.client, []
        execute = client._stub.ExecutePlan
        client._stub.ExecutePlan = lambda sent, **rest: seen.append(sent) or execute(sent, **rest)
        for size in range(3):
            assert spark.range(size).count() == size
        for sent in seen:
            again = proto.ReattachExecuteRequest(
                session_id=sent.session_id,
                user_context=sent.user_context,
                operation_id=sent.operation_id,
            )
            try:
                list(client._stub.ReattachExecute(again, metadata=client._builder.metadata()))
            except grpc.RpcError as error:
                print(error.details().partition("]")[0].rpartition(".")[2])
    """
    done = lakehouse.run("exec", lakehouse.write("release.py", dedent(code)))
    assert done.stdout.split() == [*["OPERATION_NOT_FOUND"] * 2, "OPERATION_ABANDONED"]


def test_libraries_are_imported_when_used_and_are_the_real_ones(lakehouse: Lakehouse) -> None:
    code = """
        import gc, sys, threading
        from pyspark.sql import functions as F

        frame = spark.range(2).select(F.lit(1.5).alias("a"), F.lit("x").alias("b"), F.lit(True))
        frame.write.saveAsTable("t")
        late = ["numpy", "pyarrow", "pandas", "asyncio", "urllib.request", "pyspark.testing"]
        print([name for name in late if name in sys.modules])

        first = threading.Thread(target=frame.foreachPartition, args=[lambda rows: None])
        first.start()
        first.join()
        print(*frame.first())

        import asyncio, grpc, numpy, pyarrow, pyspark, urllib
        values = [numpy.int8(1), numpy.float32(2), numpy.bool_(True), numpy.arange(2)]
        print(*(kind for _, kind in frame.select(*map(F.lit, values)).dtypes))
        for data in (pyarrow.table({"a": [7]}), numpy.array([7]), [(7,)]):
            print(*spark.createDataFrame(data).first())
        pyspark.testing.assertDataFrameEqual(frame, spark.table("t"))
        modules = [numpy, pyarrow, asyncio, urllib.request, grpc.aio, pyspark.testing.utils]
        print({type(module) for module in modules}, gc.isenabled(), hasattr(urllib, "other"))

        async def ask():
            async with grpc.aio.insecure_channel(f"unix:{__file__}.socket") as channel:
                return channel.get_state().name

        print(asyncio.run(ask()))
    """
    done = lakehouse.run("exec", lakehouse.write("late.py", dedent(code)))
    assert "Traceback" not in done.stderr
    assert done.stdout.splitlines() == [
        "[]",
        "1.5 x True",
        "tinyint float boolean array<bigint>",
        *"777",
        "{<class 'module'>} True False",
        "IDLE",
    ]


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("IPython/__init__.py", "import asyncio.events, numpy.linalg"),
        ("grpc_health/__init__.py", "from asyncio import Future\nimport asyncio.events"),
    ],
)
def test_other_packages_that_the_client_imports(lakehouse: Lakehouse, file: str, text: str) -> None:
    lakehouse.write(f"packages/{file}", text)
    terminal = "def get_terminal_size(): return 80, 25"
    lakehouse.write("packages/IPython/utils/terminal.py", terminal)
    lakehouse.env["PYTHONPATH"] = str(lakehouse.root / "packages")
    name = file.partition("/")[0]
    code = f"import {name}\nprint(type({name}.asyncio), spark.range(2).count())"
    assert (
        lakehouse.run("exec", lakehouse.write("work/a.py", code)).stdout == "<class 'module'> 2\n"
    )


@pytest.mark.parametrize("name", ["csv", "numpy", "pyarrow"])
def test_a_notebook_may_have_the_name_of_a_module_that_pandas_needs(
    lakehouse: Lakehouse, name: str
) -> None:
    script = lakehouse.write(f"{name}.py", "print(len(spark.range(2).toPandas()))")
    assert lakehouse.run("exec", script).stdout == "2\n"
