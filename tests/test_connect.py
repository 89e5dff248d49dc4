"""The Spark Connect server, through the real client."""

import datetime
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
from conftest import Server
from pyspark import errors
from pyspark.sql import Row
from pyspark.sql import functions as F

ENDLESS = "SELECT sum(hash(a.id, b.id)) FROM range(10000000) a, range(10000000) b"


def test_every_type_comes_back(spark):
    [row] = spark.sql("""SELECT true AS b, 1Y AS y, 2S AS s, 3 AS i, 4L AS l, 1.5F AS f, 2.5D AS d,
        12.34 AS m, 'é' AS t, X'00FF' AS x, DATE '2024-02-29' AS day, NULL AS nothing,
        TIMESTAMP_NTZ '2024-01-02 03:04:05' AS at, INTERVAL 90 SECONDS AS span,
        array(1, NULL) AS a, map('k', 1) AS kv, named_struct('n', array('z')) AS st""").collect()
    assert tuple(row) == (
        *(True, 1, 2, 3, 4, 1.5, 2.5, Decimal("12.34"), "é", b"\0\xff"),
        *(datetime.date(2024, 2, 29), None, datetime.datetime(2024, 1, 2, 3, 4, 5)),
        *(datetime.timedelta(seconds=90), [1, None], {"k": 1}, Row(n=["z"])),
    )


def test_large_data_goes_both_ways_in_order(spark):
    rows = spark.range(700_000).withColumn("text", F.md5(F.col("id").cast("string"))).toPandas()
    assert rows.id.tolist() == list(range(700_000))
    assert spark.createDataFrame(rows).toPandas().equals(rows)
    assert spark.range(0).toPandas().columns.tolist() == ["id"]
    assert next(spark.range(10**10).toLocalIterator()) == Row(id=0)


def test_show_prints_as_spark_does(spark, capsys):
    frame = spark.sql("""SELECT * FROM VALUES ('a\\nb', X'0A', array(NULL, 1)),
        ('漢字 and a very long tail', NULL, NULL), ('', NULL, NULL) AS t(s, b, a)""")
    frame.show(2)
    frame.show(1, vertical=True)
    assert capsys.readouterr().out.splitlines() == [
        "+----------------------+----+---------+",
        "|                     s|   b|        a|",
        "+----------------------+----+---------+",
        "|                  a\\nb|[0A]|[NULL, 1]|",
        "|漢字 and a very lon...|NULL|     NULL|",
        "+----------------------+----+---------+",
        "only showing top 2 rows",
        "-RECORD 0--------",
        " s   | a\\nb      ",
        " b   | [0A]      ",
        " a   | [NULL, 1] ",
        "only showing top 1 row",
    ]
    spark.conf.set("spark.sql.repl.eagerEval.enabled", "true")
    assert "<td>&lt;b&gt;</td>" in spark.sql("SELECT '<b>'")._repr_html_()


@pytest.mark.parametrize(
    ("query", "exception", "condition"),
    [
        ("SELEC 1", errors.ParseException, "PARSE_SYNTAX_ERROR"),
        ("SELECT * FROM missing", errors.AnalysisException, "TABLE_OR_VIEW_NOT_FOUND"),
        ("SELECT 1 / id FROM range(1)", errors.ArithmeticException, "DIVIDE_BY_ZERO"),
        ("SELECT int('x')", errors.NumberFormatException, "CAST_INVALID_INPUT"),
        ("SELECT date('x')", errors.DateTimeException, "CAST_INVALID_INPUT"),
        ("SELECT array(1)[5]", errors.ArrayIndexOutOfBoundsException, "INVALID_ARRAY_INDEX"),
        ("SELECT raise_error('no')", errors.SparkRuntimeException, "USER_RAISED_EXCEPTION"),
    ],
)
def test_errors_are_pysparks_own(spark, query, exception, condition):
    with pytest.raises(exception) as raised:
        spark.sql(query).collect()
    assert raised.value.getCondition() == condition


def test_a_long_message_arrives_whole(spark):
    with pytest.raises(errors.SparkRuntimeException, match="é" * 9000 + "end"):
        spark.sql("SELECT raise_error(repeat('é', 9000) || 'end')").collect()


def test_sessions_keep_their_own_settings_and_views(server, spark):
    other = server.session()
    spark.conf.set("spark.sql.session.timeZone", "Asia/Kolkata")
    spark.conf.set("mine", "1")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: spark.range(n).createOrReplaceTempView(f"v{n}"), range(12)))
    assert [spark.table(f"v{n}").count() for n in range(12)] == list(range(12))
    hour = "SELECT hour(timestamp_seconds(0))"
    assert (spark.sql(hour).first()[0], other.sql(hour).first()[0]) == (5, 0)
    assert not other.catalog.tableExists("v1") and other.conf.get("mine", None) is None
    spark.conf.unset("spark.sql.session.timeZone")
    assert spark.sql(hour).first()[0] == 0
    with pytest.raises(errors.PySparkException, match="spark.sql.caseSensitive"):
        spark.conf.set("spark.sql.caseSensitive", "true")
    other.stop()


def test_a_query_can_be_interrupted_alone(spark):
    def run(tag):
        spark.addTag(tag)
        spark.sql(ENDLESS).collect()

    with ThreadPoolExecutor(2) as pool:
        queries = {tag: pool.submit(run, tag) for tag in ("first", "second")}
        for tag, query in queries.items():
            assert not query.done()
            while not query.done():
                spark.interruptTag(tag)
                time.sleep(0.05)
            assert query.exception().getCondition() == "OPERATION_CANCELED"
    assert spark.range(3).count() == 3


@pytest.mark.parametrize("keep", ["cache", "localCheckpoint"])
def test_a_kept_frame_keeps_its_random_values(spark, keep):
    frame = getattr(spark.range(100).withColumn("key", F.expr("uuid()")), keep)()
    first = frame.collect()
    assert frame.join(frame.select("key"), "key").count() == 100
    assert frame.orderBy("id").collect() == first


def test_cached_groups_follow_all_that_they_come_from(spark):
    spark.sql("CREATE TABLE t AS SELECT id % 2 AS k, id AS n FROM range(4)")
    spark.table("t").createOrReplaceTempView("v")
    sums = spark.table("v").groupBy("k").agg(F.sum("n").alias("n")).orderBy(F.desc("k")).cache()
    for _ in range(2):
        assert [tuple(row) for row in sums.collect()] == [(1, 4), (0, 2)]
        assert sums.join(sums.select("k"), "k").where(sums.n > 3).count() == 1
    spark.sql("INSERT INTO t VALUES (0, 10)")
    assert [row.n for row in sums.collect()] == [4, 12]
    spark.table("t").where("n < 3").createOrReplaceTempView("v")
    assert [row.n for row in sums.collect()] == [1, 2]
    keys = spark.table("t").groupBy("k").agg(F.sum("n").alias("n")).drop("n").cache()
    assert keys.count() == 2
    assert [row.k for row in keys.where("n > 5").collect()] == [0]


def test_a_table_that_was_read_follows_other_writers_and_namesakes(server, spark):
    for number in range(5):
        spark.sql(f"CREATE TABLE t AS SELECT {number} AS n")
        assert [row.n for row in spark.table("t").collect()] == [number]
        spark.sql("DROP TABLE t PURGE")
    spark.sql("CREATE TABLE t AS SELECT 1 AS n")
    assert spark.table("t").count() == 1
    changes = "INSERT INTO t VALUES (2); ALTER TABLE t ADD COLUMN m INT"
    server.lakehouse.sql(f"USE {spark.catalog.currentDatabase()}; {changes}")
    assert [tuple(row) for row in spark.table("t").orderBy("n").collect()] == [(1, None), (2, None)]


def test_large_local_frames_keep_their_own_rows(spark):
    spark.conf.set("spark.sql.session.localRelationCacheThreshold", "1")
    spark.conf.set("spark.sql.session.localRelationChunkSizeRows", "2")
    texts = [[f"row {row} of the frame {frame}" for row in range(5)] for frame in range(6)]
    frames = [spark.createDataFrame(rows, "string") for rows in texts]
    frames[0].createOrReplaceTempView("first")
    for frame, rows in [*zip(frames, texts, strict=True)] * 2:
        assert [row.value for row in frame.collect()] == rows
    assert [row.value for row in spark.table("first").collect()] == texts[0]


def test_the_token_is_needed_and_kept_private(lakehouse):
    lakehouse.env["LOCHAN_TOKEN"] = ""
    with Server(lakehouse) as served:
        file = lakehouse.home / "token"
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        address = f"sc://localhost:{served.port}/"
        for url in (address, address + ";token=wrong"):
            with pytest.raises(errors.PySparkException, match="token is missing or wrong"):
                served.session(url).range(1).collect()
        session = served.session(f"{address};token={file.read_text()}")
        assert session.range(2).count() == 2
        session.stop()
