"""Bad files in each format, in Python pipelines, under kills, and in the cards example."""

import gzip
import json
import os
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
from bad_files import ALL, BRONZE, CDC, DISTINCT, SCHEMA, SILVER, Night, command_in, contents, pay
from example_systems import start
from flows import Continuous, files


def test_formats(lakehouse):
    def table(name, options):
        return f"""
        CREATE STREAMING TABLE {name} AS SELECT *
        FROM STREAM read_files('${{landing}}/{name}', {options});
        CREATE STREAMING TABLE {name}_n AS SELECT CAST(n AS INT) AS n FROM STREAM {name};"""

    night = Night(
        lakehouse,
        table("c", "format => 'csv', header => true, multiLine => true")
        + table("j", "format => 'json', multiLine => true")
        + table("z", "format => 'json'")
        + table("p", "format => 'parquet'")
        + table("f", "format => 'json', schema => 'n INT', mode => 'FAILFAST'"),
    )
    lakehouse.env["LOCHAN_BLOCK_SIZE"] = "4096"
    many = [str(n) for n in range(9000)]
    rows = "".join(f'{n},"a\r\nb"\r\n' if int(n) % 50 == 0 else f"{n},c\r\n" for n in many)
    lakehouse.write("landing/c/1.csv", f'n,note\r\n{rows}x,"d\r\ne"\r\n'.encode())
    lakehouse.write("landing/j/1.json", json.dumps([{"n": "1"}, {"n": "x"}], indent=1))
    text = "".join(json.dumps({"n": n}) + "\n" for n in [*many, "x", "1"])
    lakehouse.write("landing/z/1.json.gz", gzip.compress(text.encode()))
    lakehouse.write("landing/f/1.json", '{"n": 1}\n{"n": \n')
    lakehouse.write("landing/f/2.json.gz", "no gzip")
    lakehouse.write("landing/p/0.parquet", "no Parquet at all")
    pq.write_table(pa.table({"n": ["1", "2", "x"]}), lakehouse.root / "landing/p/1.parquet")
    for _ in range(2):
        for line in night.fail().splitlines():
            if line.lstrip().startswith("lochan set-aside"):
                lakehouse.run(*command_in(line))
    night.run()
    assert [len(night.rows(f"{name}_n")) for name in "cjzpf"] == [9000, 1, 9001, 2, 1]
    rejected = " UNION ALL ".join(f"SELECT line, record FROM rejected_rows('{t}')" for t in "cjzpf")
    assert sorted(lakehouse.rows(rejected), key=repr) == [
        (2, '{"n": '),
        (3, '{"n":"x","_rescued_data":null}'),
        (5, '{\n  "n": "x"\n }'),
        (9001, '{"n": "x"}'),
        (9182, 'x,"d\r\ne"'),
        (None, None),
        (None, None),
    ]


def test_a_file_that_has_changed_or_gone_and_wrong_requests(lakehouse):
    night = Night(lakehouse, BRONZE + SILVER + CDC, "bronze", "silver", "gold", "history")
    night.deliver("in/1.json", pay(1), pay(2))
    changed = night.deliver("in/2.json", pay(3, 30), pay(4, 40))
    gone = night.deliver("in/3.json", pay(5, 50), pay(6, 60))
    night.run()
    lakehouse.sql("OPTIMIZE bronze; OPTIMIZE silver")
    night.deliver("in/2.json", pay(3, 3))
    gone.unlink()
    assert "FILE_HAS_CHANGED" in night.command("set-aside", changed, "--line", "1", status=1)
    night.command("set-aside", "landing/in/2.json")
    night.set_aside(gone, 2)
    night.run()
    night.assert_as_fresh()
    assert [line for *_, line in night.rejected("bronze")] == [1, 2, 2]
    first = lakehouse.root / "landing/in/1.json"
    assert "NO_SUCH_RECORD" in night.command("set-aside", first, "--line", "3", status=1)
    assert "PATH_NOT_FOUND" in night.command("set-aside", "landing/in/9.json", status=1)
    assert "NOT_READ" in night.command("set-aside", night.spec, status=1)
    night.command("set-aside", first, "--line", "0", status=2)


STATEFUL = """
from pyspark import pipelines as dp
from pyspark.sql import functions as F

def events():
    return spark.readStream.table("bronze").withColumn("at", F.timestamp_seconds("seq"))

@dp.table
def once():
    return events().dropDuplicates(["id"])

@dp.table
def after():
    return spark.readStream.table("once").select("id", F.col("amount").cast("int"))

@dp.table
def windows():
    grouped = events().withWatermark("at", "5 seconds").groupBy(F.window("at", "10 seconds"))
    return grouped.count().select(F.unix_seconds("window.start").alias("start"), "count")

@dp.table
def pairs():
    left, right = (events().select("k", F.col("seq").alias(name)) for name in ("a", "b"))
    return left.join(right, "k").where("a < b")

dp.create_sink("out", "delta", {"tableName": "main.default.sent"})

@dp.append_flow(target="out")
def send():
    return spark.readStream.table("bronze")
"""


def test_stateful_flows_sinks_and_other_pipelines(lakehouse):
    night = Night(lakehouse, {"a.sql": BRONZE, "b.py": STATEFUL}, "once", "after", "pairs")
    sql = "CREATE STREAMING TABLE far AS SELECT id, 10 div (id - 7) AS n FROM STREAM bronze"
    other = lakehouse.project(sql, "other")
    night.deliver("in/1.json", pay(1, seq=1))
    bad = night.deliver("in/2.json", pay(2, 20, seq=2), pay(3, 30, seq=21), pay(4, seq=22))
    night.deliver("in/3.json", pay(2, 21, seq=3), pay(5, seq=23))
    night.run()
    lakehouse.run("run", "--spec", other)
    output = night.set_aside(bad)
    assert "is a sink" in output and "closed window" in output and "pipeline other" in output
    last = night.deliver("in/4.json", pay(3, 31, seq=24), pay(7), pay(6, seq=50))
    night.run()
    night.assert_as_fresh()
    assert night.rows("windows") == [(0, 3), (20, 2)]
    night.deliver("in/5.json", pay(8, seq=51), pay(9, seq=4))
    night.run()
    assert [place for _, *place in night.rejected("windows")] == [["4.json", 2], ["5.json", 2]]
    command = command_in(lakehouse.run("run", "--spec", other, status=1).stderr)
    assert command == ["set-aside", str(last), "--line", "2", "--spec", str(night.spec)]
    lakehouse.run(*command)
    lakehouse.run("run", "--spec", other)
    assert night.rows("far", "id") == [(1,), (2,), (3,), (5,), (6,), (8,), (9,)]


def forget_origins(lakehouse):
    """Leaves the states as the release before wrote them."""
    for path in lakehouse.home.glob("Tables/*/*/*/_lochan/*/*"):
        if path.name.isdigit():
            state = json.loads(path.read_text())
            state["content"].pop("origins", None)
            state.pop("checksum", None)
            path.write_text(json.dumps(state))


def test_rows_of_an_earlier_release(lakehouse):
    stamped = BRONZE.replace("SELECT *", "SELECT *, uuid() AS u, current_timestamp() AS at")
    night = Night(lakehouse, stamped + SILVER + CDC + DISTINCT, *ALL[1:])
    night.deliver("in/1.json", pay(1, 10), pay(2, 20), pay(9, -1))
    wrong = night.deliver("in/2.json", pay(2, 20), pay(3, 30, "b"))
    night.run()
    bad = night.deliver("in/3.json", pay(4, 40), pay(5, "x"))
    night.fail()
    forget_origins(lakehouse)
    night.get_past(bad, 2)
    night.set_aside(wrong)
    night.assert_as_fresh()
    night.edit(night.sources.replace("> 0", "> -5"))
    night.command("replay", "silver")
    night.assert_as_fresh()


def test_kill_at_every_point(lakehouse):
    night = Night(lakehouse, BRONZE + SILVER + CDC, *ALL[:5])
    night.deliver("in/1.json", pay(1, 10), pay(2, 20))
    bad = night.deliver("in/2.json", pay(3, 30), pay(4, -1))
    night.run()
    before = shutil.copytree(lakehouse.home, lakehouse.root / "before")
    night.set_aside(bad)
    tables = [*night.tables, "rejected_rows(silver)", "(SELECT line FROM rejected_rows(bronze))"]
    expected = contents(lakehouse, tables)
    step = int(os.environ.get("LOCHAN_KILL_STEP", "5"))
    for point in range(1, 1000, step):
        shutil.rmtree(lakehouse.home)
        shutil.copytree(before, lakehouse.home)
        lakehouse.env["LOCHAN_KILL_AT"] = str(point)
        status = lakehouse.run("set-aside", bad, "--spec", night.spec, status=None).returncode
        del lakehouse.env["LOCHAN_KILL_AT"]
        if status == 0:
            break
        night.command("set-aside", bad)
        assert contents(lakehouse, tables) == expected, point
    assert point > 10


def test_cdc_with_several_flows_a_backlog_and_a_continuous_run(lakehouse):
    limited = files(SCHEMA, "more").replace(")", ", maxFilesPerTrigger => 1)")
    sql = f"""{BRONZE}
    CREATE STREAMING TABLE t (k STRING, seq INT, id INT NOT NULL);
    CREATE FLOW a AS AUTO CDC INTO t FROM STREAM bronze KEYS (k) SEQUENCE BY seq COLUMNS k, seq, id;
    CREATE FLOW b AS AUTO CDC INTO t FROM STREAM {limited} KEYS (k) SEQUENCE BY seq
    COLUMNS k, seq, id;"""
    night = Night(lakehouse, sql, "t")
    night.deliver("more/1.json", pay(1), pay(2, k="b"))
    wrong = night.deliver("in/1.json", pay(3), pay(4, k="c"))
    bad = night.deliver("more/2.json", pay(5, k="d"), pay(None, k="e", seq=6))
    assert "NOT_NULL" in night.get_past(bad, 2)
    night.set_aside(wrong)
    with Continuous(lakehouse, night.spec) as run:
        run.wait_for_rows("SELECT id FROM t", [(1,), (2,), (5,)])
        assert "ALREADY_RUNNING" in night.command("set-aside", bad, status=1)
        night.deliver("in/1.json", pay(6))
        run.wait_for_rows("SELECT id FROM t", [(2,), (5,), (6,)])
        bad = night.deliver("in/2.json", pay(7), pay(8, k=None))
        assert run.process.wait(60) == 1
    assert command_in(run.output())[1:4] == [str(bad), "--line", "2"]


PYTHON = """
from pyspark import pipelines as dp
from pyspark.sql import functions as F

@dp.table
def parsed():
    number = F.udf(lambda text: int(text), "int")
    firsts = spark.readStream.table("bronze").dropDuplicates(["k"])
    return firsts.select(number("amount").alias("n"))
"""


def test_a_python_function_fails_and_then_the_row_that_comes_back(lakehouse):
    night = Night(lakehouse, {"a.sql": BRONZE, "b.py": PYTHON}, "parsed")
    bad = night.deliver("in/1.json", pay(1, 1), pay(2, "x", "b"))
    night.get_past(bad, 2)
    loser = night.deliver("in/2.json", pay(3, "y"), pay(4, 4))
    night.run()
    del night.kept[bad][1], night.kept[loser][1]
    command = command_in(night.command("set-aside", bad, "--line", "1", status=1))
    assert command[1:4] == [str(loser), "--line", "1"]
    lakehouse.run(*command)
    night.assert_as_fresh()


def test_many_files_and_an_erased_person(lakehouse):
    night = Night(lakehouse, BRONZE + SILVER, "silver", "gold")
    paths = []
    for first in (0, 300, 600):
        paths += [
            night.deliver(f"in/{n}.json", pay(n, -1 if n == 5 else 1), pay(n, k=f"someone{n}"))
            for n in range(first, first + 300)
        ]
        night.run()
    assert night.rejected("silver") == [("positive", "5.json", 1)]
    lakehouse.run("erase", "bronze", "--key", "k=someone7", "--yes")
    night.set_aside(paths[7])
    night.set_aside(paths[400], 2)
    assert night.rejected("bronze") == [("set aside", "400.json", 2), ("set aside", "7.json", 1)]
    night.deliver("in/7.json", pay(7, 70))
    night.run()
    night.assert_as_fresh()


WATERMARKED = """
from pyspark import pipelines as dp
from pyspark.sql import functions as F

def landed():
    reader = spark.readStream.format("cloudFiles").option("cloudFiles.format", "json")
    return reader.load(spark.conf.get("landing") + "/in")

def events():
    timed = F.timestamp_seconds(F.col("seq").cast("int"))
    return spark.readStream.table("raw").withColumn("at", timed).withWatermark("at", "10 seconds")

@dp.table
def raw():
    return landed().select(landed().columns)

@dp.table
def direct():
    return landed().dropDuplicates(["id"])

@dp.table
def within():
    return events().dropDuplicatesWithinWatermark(["id"])

@dp.table
def sessions():
    return events().groupBy("k", F.session_window("at", "5 seconds")).count()

@dp.table
def refunded():
    refunds = events().where("op = 'R'").selectExpr("id AS paid", "at AS later")
    soon = F.expr("id = paid AND later BETWEEN at AND at + INTERVAL 5 SECONDS")
    return events().select("id", "at").join(refunds, soon, "left")
"""


def test_watermarks_and_a_file_that_keeps_python_from_loading(lakehouse):
    tables = ("raw", "direct", "within", "sessions", "refunded")
    night = Night(lakehouse, {"a.py": WATERMARKED}, *tables)
    night.deliver("in/d=1/1.json", pay(1, seq=100), pay(2, seq=101))
    lakehouse.write("landing/in/d=1/0.json.gz", "no gzip")
    lakehouse.run(*command_in(night.fail()))
    bad = night.deliver("in/d=2/2.json", pay(3, 5, seq=102), pay(1, seq=103, op="R"))
    night.deliver("in/d=2/3.json", pay(3, 6, seq=102))
    night.run()
    night.set_aside(bad)
    night.deliver("in/d=3/4.json", pay(9, seq=200, op="R"))
    night.run()
    night.assert_as_fresh()


def test_a_replay_doubles_nothing_that_a_backfill_has_let_in(lakehouse):
    night = Night(lakehouse, BRONZE + SILVER, "silver")
    night.deliver("in/1.json", pay(1), pay(2, -2))
    night.run()
    night.edit(BRONZE + SILVER.replace("> 0", "> -9"))
    night.command("backfill", "silver", "--column", "seq", "--from", "0", "--to", "9")
    night.deliver("in/2.json", pay(3))
    night.run()
    night.command("replay", "silver")
    night.assert_as_fresh()


CARDS = "fraud_detection.lakehouse"
TABLES = [
    f"{CARDS}.{name}"
    for name in (
        *("transactions_bronze", "transactions_enriched", "transactions_deduped"),
        *("transactions_scored", "fraud_alerts", "customers_current", "customers_history"),
    )
]


def test_cards(lakehouse):
    project = start(lakehouse, "cards", rows=3000, seed=7)
    landing = lakehouse.home / "Volumes/fraud_detection/lakehouse/raw_data"
    gold = project / "transformations/gold.py"
    rule = '@dp.expect_or_fail("plausible", "amount < 900000")\ndef transactions_scored'
    gold.write_text(gold.read_text().replace("def transactions_scored", rule))

    def run(*args, status=0):
        done = lakehouse.run(*args, "--spec", project, status=status)
        return done.stdout + done.stderr

    payments = min((landing / "transactions").iterdir()).read_text().splitlines()
    night = [json.loads(line) | {"transaction_id": f"N{i}"} for i, line in enumerate(payments[:3])]
    night[1]["amount"] = 999999
    bad = landing / "transactions/night_2030-01-01.json"
    bad.write_text("".join(json.dumps(record) + "\n" for record in night))
    error = run("run", status=1)
    assert (
        "/Volumes/fraud_detection/lakehouse/raw_data/transactions/night_2030-01-01.json:2" in error
    )
    lakehouse.run(*command_in(error))
    changes = max((landing / "customers").iterdir(), key=lambda path: path.stat().st_mtime)
    assert "forgets their events" in run("set-aside", changes)
    run("verify")
    mended = contents(lakehouse, TABLES)
    assert lakehouse.rows(f"""SELECT line FROM rejected_rows('{CARDS}.transactions_bronze')
        WHERE reason = 'set aside'""") == [(2,)]

    written = bad.stat()
    bad.write_text("".join(json.dumps(record) + "\n" for record in night[::2]))
    os.utime(bad, ns=(written.st_atime_ns, written.st_mtime_ns))
    shutil.move(changes, lakehouse.root)
    copy = shutil.copytree(project, lakehouse.root / "fresh")
    spec = copy / "spark-pipeline.yml"
    spec.write_text(spec.read_text().replace("schema: lakehouse", "schema: fresh"))
    lakehouse.run("run", "--spec", spec)
    fresh = contents(lakehouse, [name.replace(".lakehouse.", ".fresh.") for name in TABLES])
    assert list(mended.values()) == list(fresh.values())
