"""Errors that name a record, `lochan set-aside` and `lochan replay`."""

import gzip
import json
import os
import random
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from bad_files import Night, command_in, contents
from flows import Continuous, files

SCHEMA = "id INT, k STRING, seq INT, amount STRING, op STRING"
BRONZE = f"CREATE STREAMING TABLE bronze AS SELECT * FROM STREAM {files(SCHEMA)};"
SILVER = """
CREATE STREAMING TABLE silver (CONSTRAINT positive EXPECT (amount > 0) ON VIOLATION DROP ROW)
AS SELECT id, k, seq, op, CAST(amount AS INT) AS amount FROM STREAM bronze;
CREATE MATERIALIZED VIEW gold AS SELECT k, sum(amount) AS total FROM silver GROUP BY k;
"""
CDC = """
CREATE STREAMING TABLE current;
CREATE FLOW one AS AUTO CDC INTO current FROM STREAM silver KEYS (k)
APPLY AS DELETE WHEN op = 'D' SEQUENCE BY seq;
CREATE STREAMING TABLE history;
CREATE FLOW two AS AUTO CDC INTO history FROM STREAM silver KEYS (k)
APPLY AS DELETE WHEN op = 'D' SEQUENCE BY seq COLUMNS k, amount STORED AS SCD TYPE 2;
"""
DISTINCT = """
CREATE STREAMING TABLE firsts AS SELECT DISTINCT k, amount FROM STREAM silver;
CREATE STREAMING TABLE copies AS SELECT k, amount FROM STREAM firsts;
"""
ALL = ("bronze", "silver", "gold", "current", "history", "firsts", "copies")


def pay(id, amount=1, k="a", seq=None, op="U"):
    return {"id": id, "k": k, "seq": id if seq is None else seq, "amount": str(amount), "op": op}


def test_a_bad_night(lakehouse):
    night = Night(lakehouse, BRONZE + SILVER + CDC + DISTINCT, *ALL)
    night.deliver("in/1.json", pay(1, 10), pay(2, 20, "b"), pay(3, -5))
    night.run()
    bad = night.deliver("in/it's 2.json", pay(4, 7), "", pay(5, "x"), pay(6, 8, None), pay(7, 9))
    assert "CAST_INVALID_INPUT" in night.get_past(bad, 3)
    assert "AUTOCDC_NULL_KEY" in night.get_past(bad, 4)
    night.run()
    night.assert_as_fresh()
    aside = [("set aside", "it's 2.json", 3), ("set aside", "it's 2.json", 4)]
    assert night.rejected("bronze") == aside
    assert night.rejected("silver") == [("positive", "1.json", 3)]
    assert json.loads(night.rows("rejected_rows('bronze')", "record")[0][0]) == pay(5, "x")

    wrong = night.deliver("in/3.json", pay(8, 999), pay(9, 1, "b", op="D"), pay(10, -1), "{")
    night.run()
    version = night.version("bronze")
    plan = night.command("set-aside", wrong, "--dry-run")
    assert "4 records" in plan and "history" in plan and night.version("bronze") == version
    night.set_aside(wrong)
    night.assert_as_fresh()
    assert night.rejected("bronze") == [("set aside", "3.json", n) for n in (1, 2, 3, 4)] + aside
    assert night.rejected("silver") == [("positive", "1.json", 3)]
    assert "already" in night.command("set-aside", wrong)

    night.deliver("in/3.json", pay(8, 99), pay(9, 1, "b"))
    night.deliver("in/it's 2.json", pay(4, 7), "", pay(5, 6), pay(6, 8, None), pay(7, 9))
    del night.kept[bad][4]
    night.run()
    night.assert_as_fresh()
    assert "differ" not in night.command("verify")
    night.run("--full-refresh-all")
    night.assert_as_fresh()
    assert night.rejected("bronze") == aside[1:]
    audited = "SELECT count(*) FROM system.access.audit WHERE action_name = 'SET ASIDE'"
    assert lakehouse.rows(audited) == [(4,)]


@pytest.mark.parametrize(
    ("sql", "code"),
    [
        ("TABLE t (CONSTRAINT c EXPECT (id <> 2) ON VIOLATION FAIL UPDATE) AS", "EXPECTATION"),
        ("TABLE t (id INT, k STRING NOT NULL) AS", "NOT_NULL"),
        ("TABLE t TBLPROPERTIES ('delta.constraints.c' = 'id <> 2') AS", "VIOLATE_CONSTRAINT"),
    ],
)
def test_a_first_run_that_fails(lakehouse, sql, code):
    night = Night(
        lakehouse, f"CREATE STREAMING {sql} SELECT id, k FROM STREAM {files(SCHEMA)}", "t"
    )
    bad = night.deliver("in/1.json", pay(1), pay(2, k=None), pay(3))
    assert code in night.get_past(bad, 2)
    night.run()
    assert night.rows("t", "id") == [(1,), (3,)]
    assert night.rejected("t") == [("set aside", "1.json", 2)]


def test_the_trail_leads_through_views_unions_joins_and_cdc(lakehouse):
    sql = f"""{BRONZE}
    CREATE MATERIALIZED VIEW names AS SELECT * FROM {files("k STRING, weight STRING", "names")};
    CREATE STREAMING TABLE both AS SELECT * FROM STREAM bronze
    UNION ALL SELECT * FROM STREAM {files(SCHEMA, "more")};
    CREATE STREAMING TABLE latest;
    CREATE FLOW f AS AUTO CDC INTO latest FROM STREAM both KEYS (id) SEQUENCE BY seq;
    CREATE MATERIALIZED VIEW copy AS SELECT *, current_timestamp() AS at FROM latest;
    CREATE MATERIALIZED VIEW total AS
    SELECT k, sum(CAST(amount AS INT) * CAST(weight AS INT)) AS n FROM copy JOIN names USING (k)
    GROUP BY k;"""
    night = Night(lakehouse, sql, "both", "latest", "total")
    names = night.deliver("names/1.json", {"k": "a", "weight": "2"}, {"k": "b", "weight": "?"})
    night.deliver("in/1.json", pay(1), pay(2), pay(3))
    night.deliver("more/1.json", pay(4))
    night.run()
    night.deliver("in/2.json", pay(5), pay(6), pay(7))
    bad = night.deliver("more/2.json", pay(8), pay(9, "x"))
    night.get_past(bad, 2)
    night.deliver("in/3.json", pay(10, k="b"))
    night.get_past(names, 2)
    night.assert_as_fresh()
    assert night.rejected("names") == [("set aside", "1.json", 2)]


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
    (lakehouse.root / "landing/p").mkdir()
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


def test_replay_and_undo(lakehouse):
    parts = """
    CREATE STREAMING TABLE parts (CONSTRAINT low EXPECT (n < 2) ON VIOLATION DROP ROW)
    AS SELECT id, explode(array(1, 2)) AS n FROM STREAM bronze;"""
    strict = BRONZE.replace(" AS ", " (CONSTRAINT few EXPECT (id < 4) ON VIOLATION DROP ROW) AS ")
    night = Night(lakehouse, strict + SILVER + CDC + parts, *ALL[:5], "parts")
    path = night.deliver("in/1.json", pay(1), pay(2, -2), pay(3, -30), pay(4), pay(5))
    night.run()
    night.command("set-aside", path, "--line", "1")
    night.edit(BRONZE + SILVER.replace("> 0", "> -9") + CDC + parts.replace("< 2", "< 3"))
    assert "Would replay 2 rejected rows" in night.command("replay", "silver", "--dry-run")
    for table in ("silver", "parts", "bronze", "silver"):
        night.command("replay", table)
    assert night.rejected("silver") == [("positive", "1.json", 3)]
    assert night.rejected("bronze") == [("set aside", "1.json", 1)]
    night.command("set-aside", path, "--line", "1", "--undo")
    night.assert_as_fresh()
    assert night.rejected("bronze") == night.rejected("parts") == []
    night.set_aside(path, 2)
    night.assert_as_fresh()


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


@pytest.mark.parametrize("seed", range(int(os.environ.get("LOCHAN_ASIDE_SEEDS", "1"))))
def test_random_nights(lakehouse, seed):
    chance = random.Random(seed)
    sql = BRONZE + SILVER + CDC + DISTINCT
    if seed % 2:
        sql = sql.replace("KEYS (k)", "KEYS (k) IGNORE NULL UPDATES")
    if seed % 3 == 2:
        sql = sql.replace("SEQUENCE BY seq;", "APPLY AS TRUNCATE WHEN id = 7 SEQUENCE BY seq;")
    night = Night(lakehouse, sql, *ALL)

    def record():
        amount, key = chance.choice([-1, 1, 2, 3]), chance.choice("abc")
        seq, op = chance.randrange(6), chance.choice("UUUD")
        return pay(chance.randrange(12), amount, key, seq, op) if chance.random() < 0.9 else "{"

    for step in range(8):
        night.deliver(f"in/{step}.json", *(record() for _ in range(chance.randint(2, 6))))
        if step == 0 or chance.random() < 0.7:
            night.run(*chance.choice([(), (), ("--refresh", "bronze")]))
        if step and chance.random() < 0.2:
            lakehouse.sql("OPTIMIZE bronze")
        path = chance.choice([path for path, lines in night.kept.items() if lines])
        if step and chance.random() < 0.7:
            night.set_aside(path, chance.choice([None, *night.kept[path]]))
    night.run()
    night.assert_as_fresh()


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
    return spark.readStream.table("bronze").dropDuplicates(["k"]).select(number("amount").alias("n"))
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
    for start in (0, 300, 600):
        paths += [
            night.deliver(f"in/{n}.json", pay(n, -1 if n == 5 else 1), pay(n, k=f"someone{n}"))
            for n in range(start, start + 300)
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
