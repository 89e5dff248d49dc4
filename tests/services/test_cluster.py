"""`run --engine`: each pipeline runs in two lakehouses, one always here and one partly on Spark.

Set LOCHAN_TEST_ENGINE to the address of a Connect server of your own, to start no cluster.
"""

import json
import os
import subprocess
import sys
import time
from collections import Counter
from functools import partial

import pytest
from conftest import ROOT, Lakehouse, comparable
from deltalake import DeltaTable
from flows import files
from manual import Reader
from spark_cluster import FOR_SMALL_QUERIES, Cluster

WORKLOADS = ROOT / "bench/workloads"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    if "LOCHAN_TEST_ENGINE" in os.environ:
        yield None
        return
    with Cluster(tmp_path_factory.mktemp("cluster"), FOR_SMALL_QUERIES) as running:
        yield running


def rounded(value):
    """Sums of doubles differ in their last digits, with the order in which they are added."""
    return float(f"{value:.11g}") if isinstance(value, float) else value


def bag(lakehouse, query):
    rows = lakehouse.rows(query)
    return Counter(repr(comparable([rounded(value) for value in row])) for row in rows)


class Twins:
    def __init__(self, root, address):
        self.address, self.landing = address, root / "landing"
        self.here, self.there = Lakehouse(root), Lakehouse(root)
        self.here.home = root / "here"
        self.here.env["LOCHAN_HOME"] = str(self.here.home)
        self.deliveries = 0

    def define(self, sources):
        self.arguments = ["--spec", self.here.project(sources)]

    def use_workload(self, name, vectors="false"):
        self.arguments = ["--spec", WORKLOADS / name, "--conf", f"landing={self.landing}"]
        self.arguments += ["--conf", f"deletion_vectors={vectors}"]

    def generate(self, name, rows):
        command = [sys.executable, WORKLOADS / "generate.py", name, self.landing, str(rows)]
        subprocess.run([*command, "--batch", str(self.deliveries)], check=True)
        self.deliveries += 1

    def land(self, *records, folder="in"):
        """Later files have earlier names, so that only their times give their order."""
        self.deliveries += 1
        text = "".join(
            f"{json.dumps(each) if isinstance(each, dict) else each}\n" for each in records
        )
        path = self.here.write(f"landing/{folder}/{999 - self.deliveries}.json", text)
        os.utime(path, (1_700_000_000 + self.deliveries,) * 2)

    def on_spark(self, *more):
        return ["run", *self.arguments, "--engine", self.address, *more]

    def run(self, engine="spark", *more):
        said = self.there.run(
            *self.on_spark(*more) if engine == "spark" else ["run", *self.arguments]
        )
        self.catch_up()
        return said.stderr

    def catch_up(self):
        self.here.run("run", *self.arguments)
        ours, theirs = self.contents(self.here), self.contents(self.there)
        assert ours.keys() == theirs.keys()
        for name in ours:
            assert (name, theirs[name]) == (name, ours[name])
        assert not list(self.there.home.glob("**/_staging")) + list(
            self.there.home.glob("*/*/cluster")
        )

    def tables(self, lakehouse):
        logs = lakehouse.home.glob("Tables/*/*/*/_delta_log")
        return sorted(".".join(log.parts[-4:-1]) for log in logs)

    def contents(self, lakehouse):
        rows = partial(bag, lakehouse)
        found = {}
        for table in self.tables(lakehouse):
            found[table] = rows(f"SELECT * FROM {table}")
            found[f"{table} rejected"] = rows(
                f"SELECT flow, reason, record FROM rejected_rows('{table}')"
            )
            found[f"{table} strategies"] = [
                (each["strategy"], each["reason"]) for each in self.commits(lakehouse, table)
            ]
        found["quality"] = rows(
            f"""SELECT origin.flow_name, details:flow_progress.data_quality
                FROM event_log(TABLE({table})) WHERE details:flow_progress.status = 'COMPLETED'"""
        )
        return found

    def commits(self, lakehouse, table):
        """The parameters of the flows' commits, oldest first."""
        log = sorted(lakehouse.table_path(table).glob("_delta_log/[0-9]*.json"))
        actions = [json.loads(line) for path in log for line in path.read_text().splitlines()]
        infos = [
            each["commitInfo"]["operationParameters"] for each in actions if "commitInfo" in each
        ]
        return [each for each in infos if "strategy" in each]

    def engines(self, table):
        return [each.get("engine", "local") for each in self.commits(self.there, table)]

    def verify(self):
        self.there.run("verify", *self.arguments)


@pytest.fixture
def twins(tmp_path, cluster):
    return Twins(tmp_path, cluster.address if cluster else os.environ["LOCHAN_TEST_ENGINE"])


@pytest.mark.parametrize(
    ("name", "vectors", "engines"),
    [
        ("cards", "false", ["spark", "local", "spark"]),
        ("upi", "true", ["local", "spark", "local"]),
        ("ledger", "true", ["spark", "spark", "local"]),
        ("alerts", "false", ["spark", "local", "spark"]),
    ],
)
def test_workloads_switch_engines_between_deliveries(twins, name, vectors, engines):
    twins.use_workload(name, vectors)
    for engine in engines:
        twins.generate(name, 600 if twins.deliveries else 20000)
        twins.run(engine)
    twins.verify()
    expected = [twins.address if engine == "spark" else engine for engine in engines]
    assert any(twins.engines(table) == expected for table in twins.tables(twins.there))


def wait_until_writing(twins, run):
    while not any(twins.there.home.glob("Tables/*/*/*/_lochan/_staging/*/_temporary/0/*/attempt*")):
        assert run.poll() is None, run.communicate()
        time.sleep(0.02)


def test_lochan_and_then_a_worker_are_killed_in_mid_write(twins, cluster):
    if not cluster:
        pytest.skip("needs a cluster of its own")
    twins.use_workload("upi")
    twins.generate("upi", 60000)
    run = twins.there.start(*twins.on_spark())
    wait_until_writing(twins, run)
    run.kill()
    run.communicate()

    abandoned = set(twins.there.home.glob("Tables/*/*/*/_lochan/_staging/*"))
    run = twins.there.start(*twins.on_spark())
    while abandoned & set(twins.there.home.glob("Tables/*/*/*/_lochan/_staging/*")):
        time.sleep(0.02)
    wait_until_writing(twins, run)
    cluster.kill_worker()
    cluster.add_worker()
    said = run.communicate(timeout=300)
    assert run.returncode == 0, said
    twins.catch_up()
    twins.verify()


LAYOUTS = f"""
CREATE STREAMING TABLE raw (
  CONSTRAINT known EXPECT (id IS NOT NULL) ON VIOLATION DROP ROW,
  CONSTRAINT small EXPECT (amount < 100)
) AS SELECT *, _metadata.file_name FROM STREAM {files()};

CREATE MATERIALIZED VIEW latest PARTITIONED BY (city, seen)
TBLPROPERTIES ('delta.columnMapping.mode' = 'id', 'delta.enableChangeDataFeed' = 'true',
               'delta.enableDeletionVectors' = 'true') AS
SELECT id, city, CAST(seen AS TIMESTAMP) AS seen, CAST(amount AS DECIMAL(25, 2)) AS `the amount`,
  named_struct('ratio', IF(id = 3, double('NaN'), id / 2), 'tags', array(city)) AS more
FROM raw QUALIFY row_number() OVER (PARTITION BY id ORDER BY seen DESC) = 1;

CREATE MATERIALIZED VIEW cities TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true') AS
SELECT city, count(*) AS n, max(`the amount`) AS most, avg(id / 3) AS mean, min(seen) AS first
FROM latest GROUP BY city;
"""


def test_layouts_new_columns_and_the_change_feed(twins):
    def sale(id_, city, amount, day=1, **more):
        return {"id": id_, "city": city, "amount": amount, "seen": f"2024-03-0{day}"} | more

    twins.define(LAYOUTS)
    twins.arguments += ["--conf", "lochan.incremental=always"]
    cities = ["x=y/é %", "", None, "__HIVE_DEFAULT_PARTITION__", "Oban"]
    twins.land(*(sale(id_, cities[id_ % 5], id_ * 9) for id_ in range(20)), sale(None, "a", 1))
    twins.land(sale(1, "a tie, which loses", 5), sale(2, "later", -5, day=2))
    twins.run()
    twins.land(sale(19, "Oban", 1, day=3, extra="new"), sale(30, "Oban", "many"), "{broken")
    twins.run()
    twins.verify()
    for table in ("latest", "cities"):
        query = f"SELECT * EXCEPT (_commit_timestamp) FROM table_changes('{table}', 1)"
        assert bag(twins.there, query) == bag(twins.here, query)

    def bounds(lakehouse):
        added = DeltaTable(lakehouse.table_path("raw")).get_add_actions(flatten=True)
        return [
            pick(
                value
                for value in added[f"{pick.__name__}.{column}"].to_pylist()
                if value is not None
            )
            for pick in (min, max)
            for column in ("id", "city", "amount")
        ]

    assert bounds(twins.there) == bounds(twins.here)
    assert len(twins.there.read_table("raw")) == len(twins.here.read_table("raw"))


EVENTS = files("k INT, seq INT, op STRING, a STRING, b INT")
CDC = f"""
CREATE TEMPORARY VIEW events AS SELECT * FROM STREAM {EVENTS};
CREATE STREAMING TABLE current;
CREATE FLOW one AS AUTO CDC INTO current FROM STREAM(events) KEYS (k) IGNORE NULL UPDATES
APPLY AS DELETE WHEN op = 'D' APPLY AS TRUNCATE WHEN op = 'T' SEQUENCE BY seq COLUMNS * EXCEPT (op);
CREATE STREAMING TABLE history
(CONSTRAINT kept EXPECT (b IS DISTINCT FROM 13) ON VIOLATION DROP ROW);
CREATE FLOW two AS AUTO CDC INTO history FROM (SELECT * FROM STREAM(events) WHERE op != 'T')
KEYS (k) APPLY AS DELETE WHEN op = 'D' SEQUENCE BY struct(seq, k) COLUMNS * EXCEPT (op, seq)
STORED AS SCD TYPE 2 TRACK HISTORY ON a;
"""


def test_auto_cdc_with_ties_late_events_and_a_truncate(twins):
    def event(k, seq, op="U", a=None, b=None):
        return {"k": k, "seq": seq, "op": op, "a": a, "b": b}

    twins.define(CDC)
    twins.land(event(1, 5, a="loses"), event(1, 5, a="too"), event(2, 5, a="x"), event(3, 1, b=13))
    twins.land(event(1, 5, a="wins"), event(2, 7, b=2), event(2, 9, "D"), event(4, 1, a="old"))
    twins.run()
    twins.land(event(1, 6, b=1), event(5, 8, a="y"))
    twins.run("local")
    twins.land(event(2, 6, a="late"), event(1, 6, a="again"), event(None, 3, "T"))
    twins.run()
    twins.verify()
    twins.land(event(None, 20, a="no key"))
    assert "AUTOCDC_NULL_KEY" in twins.there.run(*twins.on_spark(), status=1).stderr


STREAMS = """
from pyspark import pipelines as dp
from pyspark.sql import SparkSession, functions as F

spark = SparkSession.active()


def payments():
    reader = spark.readStream.format("cloudFiles").option("cloudFiles.format", "json")
    reader = reader.schema("id INT, at TIMESTAMP, amount DECIMAL(9, 2)")
    return reader.load(spark.conf.get("landing") + "/in")


@dp.table
def ever():
    return payments().dropDuplicates(["id"])


@dp.table
def lately():
    return payments().withWatermark("at", "1 hour").dropDuplicatesWithinWatermark(["id"])


@dp.table
def hourly():
    groups = payments().withWatermark("at", "1 hour").groupBy(F.window("at", "2 hours", "1 hour"))
    return groups.agg(F.count("id"), F.sum("amount"), F.min("at")).toDF("span", "n", "sum", "first")


@dp.table
def visits():
    timed = payments().withWatermark("at", "1 hour")
    return timed.groupBy("id", F.session_window("at", "20 minutes").alias("span")).count()
"""


def test_python_streams_keep_their_state_across_engines(twins):
    def land(*payments):
        twins.land(
            *(
                {"id": id_, "at": f"2024-01-01T{at}:00Z", "amount": twins.deliveries + n / 4}
                for n, (id_, at) in enumerate(payments)
            )
        )

    twins.define({"streams.py": STREAMS})
    land((1, "01:00"), (1, "01:10"), (2, "02:30"), (3, "05:00"), (None, "04:40"))
    assert "flow visits runs on this machine, because of a session window" in twins.run()
    land((3, "05:10"), (4, "05:20"), (5, "00:10"))
    twins.run("local")
    land((4, "05:30"), (1, "06:00"), (6, "00:20"), (7, "12:00"))
    twins.run()
    assert twins.engines("hourly") == [twins.address, "local", twins.address]
    assert set(twins.engines("visits")) == {"local"}


def test_many_dropped_rows_are_written_by_spark(twins):
    twins.define("""CREATE MATERIALIZED VIEW few (
        CONSTRAINT low EXPECT (id < 5) ON VIOLATION DROP ROW,
        CONSTRAINT even EXPECT (id % 2 = 0) ON VIOLATION DROP ROW
      ) AS SELECT id, nullif(id % 3, 0) AS third FROM range(100010)""")
    twins.run()
    assert twins.there.rows("SELECT count(*) FROM rejected_rows('few')") == [(100007,)]


def test_broken_rules_commit_nothing_and_no_token_is_kept(twins):
    twins.define("""
        CREATE MATERIALIZED VIEW rule (CONSTRAINT low EXPECT (id < 7) ON VIOLATION FAIL UPDATE)
          AS SELECT id FROM range(8);
        CREATE MATERIALIZED VIEW nulls (id BIGINT NOT NULL)
          AS SELECT nullif(id, 3) id FROM range(8);
        CREATE MATERIALIZED VIEW short (id VARCHAR(1)) AS SELECT string(id) id FROM range(11);
        CREATE MATERIALIZED VIEW zero AS SELECT 1 / id AS share FROM range(8);""")
    twins.address += "/;token=hush-hush"
    said = twins.there.run(*twins.on_spark(), status=1).stderr
    for part in ('low on the row {"id":7}', "`id` of", "with id = 10 violates", "DIVIDE_BY_ZERO"):
        assert part in said
    kept = [path for path in twins.there.home.rglob("*") if path.is_file()]
    assert not twins.tables(twins.there) and not any(".parquet" in path.name for path in kept)
    assert "hush" not in said and not any(b"hush" in path.read_bytes() for path in kept)
    assert any(twins.address.split("/;")[0].encode() in path.read_bytes() for path in kept)


SHAPES = f"""
CREATE STREAMING TABLE sales AS SELECT * FROM STREAM {files("shop INT, at TIMESTAMP, n INT")};
CREATE STREAMING TABLE shops AS SELECT * FROM STREAM {files("shop INT, town STRING", "shops")};
CREATE STREAMING TABLE mixed AS SELECT shop, 'sale' AS kind FROM STREAM {files("shop INT")}
UNION ALL SELECT shop, 'shop' FROM STREAM {files("shop INT", "shops")};
CREATE MATERIALIZED VIEW earliest AS
SELECT * FROM mixed QUALIFY row_number() OVER (PARTITION BY shop ORDER BY shop) = 1;
CREATE MATERIALIZED VIEW placed (CONSTRAINT many EXPECT (n > 1) ON VIOLATION DROP ROW) AS
SELECT n, town FROM sales LEFT JOIN shops USING (shop);
CREATE STREAMING TABLE closed AS SELECT window.end, town, total FROM (
  SELECT window, shop, sum(n) AS total FROM STREAM(sales) WATERMARK at DELAY OF INTERVAL 1 HOUR
  GROUP BY window(at, '1 hour'), shop) JOIN shops USING (shop);
"""


def test_joins_unions_and_closed_windows(twins):
    def sale(shop, hour, n):
        return {"shop": shop, "at": f"2024-01-01T{hour:02}:00:00Z", "n": n}

    twins.define(SHAPES)
    twins.arguments += ["--conf", "lochan.incremental=always"]
    twins.arguments += ["--conf", "spark.sql.session.timeZone=Asia/Kolkata"]
    twins.land(sale(1, 1, 2), sale(2, 1, 3), sale(2, 2, 3), sale(2, 2, 1))
    twins.land({"shop": 1, "town": "Oban"}, folder="shops")
    twins.run("local")
    twins.land(sale(1, 9, 4), sale(3, 9, 5))
    twins.land({"shop": 3, "town": "Ayr"}, {"shop": 2, "town": "Wick"}, folder="shops")
    twins.run()
    assert len(twins.there.rows("SELECT * FROM closed")) == 3
    assert twins.commits(twins.there, "placed")[-1]["strategy"] == "replace by key"


RETAINED = f"""
CREATE STREAMING TABLE raw AS SELECT k, CAST(at AS DATE) AS at
FROM STREAM {files("k INT, at STRING")};
CREATE STREAMING TABLE last TBLPROPERTIES ('lochan.auto_cdc.retention' = '10 days');
CREATE FLOW f AS AUTO CDC INTO last FROM STREAM(raw) KEYS (k) SEQUENCE BY at;
"""


def test_a_bad_record_is_named_and_set_aside_and_old_events_are_rejected(twins):
    twins.define(RETAINED)
    twins.land({"k": 1, "at": "2024-03-01"}, {"k": 2, "at": "never"})
    assert "998.json:2" in twins.there.run(*twins.on_spark(), status=1).stderr
    for lakehouse in (twins.here, twins.there):
        lakehouse.run("set-aside", twins.landing / "in/998.json", "--line", "2", *twins.arguments)
    twins.run()
    twins.land({"k": 3, "at": "2024-01-01"}, {"k": 1, "at": "2024-03-02"})
    twins.run()
    assert twins.there.rows("SELECT * FROM last") == [(1, "2024-03-02")]


def test_the_manual(lakehouse, twins):
    lakehouse.project("CREATE MATERIALIZED VIEW total AS SELECT sum(id) AS n FROM range(5)")
    with Reader(lakehouse) as reader:
        reader.stand_ins["sc://spark:15002"] = twins.address
        reader.shell("cd project", "its set-up")
        reader.follow(ROOT / "docs/cluster.md")
    assert lakehouse.rows("SELECT n FROM total") == [(10,)]
