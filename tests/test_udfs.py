"""Python functions of every kind, through the real client. The answers are Spark's."""

import datetime as dt
import os
import random
import signal
import time
import uuid
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pyspark.errors import PySparkException, PythonException
from pyspark.sql import Row, Window
from pyspark.sql import functions as F

EVERY_TYPE = """SELECT true b, 1Y y, 2S s, 3 i, 4L l, 1.5F f, 2.5D d, 1.25 small,
    CAST(-1e30 AS DECIMAL(38, 2)) large, 'é and more than twelve' text, X'00FF' bytes,
    DATE '1500-01-02' day, TIMESTAMP '2024-01-02 03:04:05.678901' instant,
    TIMESTAMP_NTZ '2024-01-02 03:04:05' wall, INTERVAL '1 02:03:04' DAY TO SECOND span,
    array('a', NULL) items, map('k', array(1.5D)) pairs,
    named_struct('a', 'x', 'b', named_struct('c', 'y')) nested"""


def rows(frame: Any) -> list[tuple[Any, ...]]:
    return [tuple(row) for row in frame.collect()]


def wait_for(condition: Any) -> Any:
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


@pytest.fixture
def payments(spark: Any) -> Any:
    data = [("a", 1, 1.0), ("b", 2, 4.0), ("a", 3, 2.0), (None, None, 8.0), ("a", 5, 6.0)]
    return spark.createDataFrame(data, "card string, n int, amount double")


def test_every_type_goes_to_a_worker_and_back(spark: Any) -> None:
    one = spark.sql(EVERY_TYPE)
    frame = one.union(one.select([F.lit(None).cast(f.dataType) for f in one.schema]))
    expected = rows(frame)
    for arrow in (False, True):
        same = [F.udf(lambda x: x, f.dataType, useArrow=arrow)(f.name) for f in frame.schema]
        assert rows(frame.select(same)) == expected
    assert rows(frame.mapInArrow(lambda batches: batches, frame.schema)) == expected
    assert rows(frame.mapInPandas(lambda batches: batches, frame.schema)) == expected
    kinds = F.udf(lambda *values: " ".join(type(value).__name__ for value in values))
    assert one.select(kinds(*one.columns)).first()[0] == (
        "bool int int int int float float Decimal Decimal str bytes date datetime datetime "
        "timedelta list dict Row"
    )


def test_results_of_another_type(spark: Any) -> None:
    cases = [
        ("int", "1", None),
        ("int", 1.0, None),
        ("int", True, None),
        ("int", 2**31, -(2**31)),
        ("bigint", 2**70, None),
        ("double", 1, None),
        ("boolean", 1, None),
        ("string", 1, "1"),
        ("string", True, "true"),
        ("string", 1e10, "1.0E10"),
        ("string", [1, None, "a"], "[1, null, a]"),
        ("string", {"a": 1.5}, "{a=1.5}"),
        ("binary", "é", "é".encode()),
        ("decimal(5,2)", Decimal("1.005"), Decimal("1.01")),
        ("decimal(5,2)", 1.5, None),
        ("date", dt.datetime(2024, 1, 2, 3), dt.date(2024, 1, 2)),
        ("array<int>", (1, "x"), [1, None]),
        ("array<int>", "x", None),
        ("map<string,double>", {1: 2}, {"1": None}),
        ("a int, b string", {"b": 1}, Row(a=None, b="1")),
    ]
    calls = [F.udf((lambda v: lambda: v)(value), kind)() for kind, value, _ in cases]
    assert rows(spark.range(1).select(calls)) == [tuple(case[2] for case in cases)]
    assert spark.range(1).select(F.udf(lambda: "7", "int", useArrow=True)()).first()[0] == 7


def test_names_keywords_and_sql(spark: Any, payments: Any) -> None:
    @F.udf("int")
    def Minus(a, b):
        return a - b

    frame = spark.range(1).select(Minus("id", F.lit(1)), Minus(b="id", a=F.lit(1)))
    assert frame.columns[0] == "Minus(id, 1)" and rows(frame) == [(-1, 1)]
    assert not spark.catalog.functionExists("less")
    spark.udf.register("Less", Minus)
    assert spark.catalog.functionExists("less")
    assert rows(spark.sql("SELECT LESS(5, 1), less(b => 5, a => 1)")) == [(4, -4)]
    spark.udf.register("less", lambda a, b: b)
    assert rows(spark.sql("SELECT less(5, 1)")) == [("1",)]

    def struct(value):
        return value + 1

    assert rows(spark.range(1).select(F.udf(struct, "int")("id"))) == [(1,)]
    odd = F.udf(lambda n: n and n % 2, "int")
    counts = payments.groupBy(odd("n")).count()
    assert Counter(dict(rows(counts))) == {1: 3, 0: 1, None: 1}


def test_rows_that_a_function_sees(spark: Any) -> None:
    inverse = F.udf(lambda n: 1 / n, "double")
    kept = spark.range(5000).selectExpr("id % 3 n").filter("n <> 0")
    assert kept.filter(inverse("n") > 0.6).count() == 1667
    unique = F.udf(lambda: uuid.uuid4().hex)
    assert spark.range(3000).select(unique()).distinct().count() == 3000
    twice = spark.range(3000).withColumn("a", unique.asNondeterministic()())
    twice = twice.withColumn("b", F.col("a")).filter("a < '8'")
    assert all(a == b < "8" for _, a, b in rows(twice))


def test_vectorized_functions(spark: Any, payments: Any) -> None:
    @F.pandas_udf("twice double, card string")
    def both(pair: pd.DataFrame, times: pd.Series) -> pd.DataFrame:
        return pd.DataFrame({"card": pair.card.str.upper(), "twice": pair.amount * times})

    @F.pandas_udf("int")
    def following(n: pd.Series) -> pd.Series:
        n.iloc[0] = 10
        return n + 1

    @F.arrow_udf("long")
    def length(text: pa.Array) -> pa.Array:
        return pc.utf8_length(text)

    pair = F.struct("card", "amount")
    frame = payments.coalesce(1).select(both(pair, times=F.lit(2)), following("n"), length("card"))
    assert rows(frame)[:4] == [
        ((2.0, "A"), 11, 1),
        ((8.0, "B"), 3, 1),
        ((4.0, "A"), 4, 1),
        ((16.0, None), None, None),
    ]
    spark.conf.set("spark.sql.session.timeZone", "Asia/Kolkata")
    instant = F.timestamp_seconds(F.lit(0))
    hour = F.pandas_udf(lambda t: t.dt.hour, "int")(instant)
    same = F.pandas_udf(lambda t: t, "timestamp")(instant).cast("long")
    assert rows(spark.range(1).select(hour, same)) == [(5, 0)]


def test_batches_that_are_larger_than_a_socket_holds(spark: Any) -> None:
    texts = spark.range(5000).select("id", F.expr("repeat(id || ' ', 400)").alias("text"))
    same = texts.where(F.arrow_udf(lambda text: text, "string")("text") == F.col("text"))
    assert rows(same.agg(F.sum("id"))) == [(sum(range(5000)),)]


def test_iterators(spark: Any, tmp_path: Path) -> None:
    log = tmp_path / "log"

    @F.pandas_udf("long")
    def added(pairs: Iterator[tuple[pd.Series, pd.Series]]) -> Iterator[pd.Series]:
        try:
            yield from (a + b for a, b in pairs)
        finally:
            with log.open("a") as file:
                file.write("x")

    @F.pandas_udf("long")
    def greedy(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        yield pd.concat(list(batches))

    numbers = spark.range(10_000, numPartitions=1)
    totals = numbers.select(F.sum(added("id", "id")), F.sum(greedy("id")))
    assert rows(totals) == [(99_990_000, 49_995_000)]
    assert log.read_text() == "x"


def test_aggregates_and_windows(spark: Any, payments: Any) -> None:
    @F.pandas_udf("double")
    def mean(values: pd.Series) -> float:
        return values.mean()

    @F.arrow_udf("double")
    def most(values: pa.Array) -> float:
        return pc.max(values).as_py()

    grouped = payments.groupBy("card").agg(mean("amount") + 1, most("amount")).orderBy("card")
    assert rows(grouped) == [(None, 9.0, 8.0), ("a", 4.0, 6.0), ("b", 5.0, 4.0)]
    assert rows(payments.agg(mean("n"))) == [(2.75,)]
    spark.udf.register("middle", mean)
    assert rows(spark.sql("SELECT middle(id) FROM range(4)")) == [(1.5,)]
    card = Window.partitionBy("card")
    frames = [card, card.orderBy("n"), card.orderBy("n").rowsBetween(-1, 0), Window.partitionBy()]
    for frame in frames:
        pairs = rows(payments.select(mean("amount").over(frame), F.avg("amount").over(frame)))
        assert len(pairs) == 5 and all(ours == theirs for ours, theirs in pairs)
    wide = spark.range(100_000).select(mean("id").over(Window.partitionBy(F.col("id") % 2)))
    assert sorted(rows(wide.distinct())) == [(49_999.0,), (50_000.0,)]


def test_map_in_pandas_and_arrow(spark: Any) -> None:
    def evens(batches):
        for batch in batches:
            yield batch[batch.id % 2 == 0]

    def count(batches):
        yield pd.DataFrame({"n": [sum(map(len, batches))]})

    def endless(batches):
        while True:
            yield pa.record_batch({"id": [1] * 5000})

    numbers = spark.range(100_000)
    assert numbers.mapInPandas(evens, "id long").toPandas().id.tolist() == [*range(0, 100_000, 2)]
    assert rows(numbers.mapInPandas(count, "n int").agg(F.sum("n"))) == [(100_000,)]
    assert rows(numbers.repartition(1).mapInPandas(count, "n int")) == [(100_000,)]
    assert rows(numbers.filter("id < 0").mapInPandas(evens, "id long")) == []
    assert rows(numbers.mapInArrow(endless, "id long").limit(2)) == [(1,), (1,)]
    again = numbers.mapInPandas(evens, "id long").mapInPandas(evens, "id long")
    assert again.join(again, "id").count() == 50_000


@pytest.mark.parametrize("seed", range(2))
def test_groups_agree_with_a_model(spark: Any, seed: int) -> None:
    draw = random.Random(seed)
    keys = [None, "a key of more than twelve bytes", *map(str, range(150))]
    data = [(draw.choice(keys[: draw.choice([2, 152])]), n, n % 97 or None) for n in range(6000)]
    frame = spark.createDataFrame(data, "k string, n long, gap int").coalesce(1)
    groups: dict[Any, list[Any]] = {}
    for row in data:
        groups.setdefault(row[0], []).append(row)

    def describe(key, group):
        assert list(group.index) == list(range(len(group)))
        name = None if pd.isna(key[0]) else key[0]
        return pd.DataFrame({"ns": [group.n.tolist()], "k": [name], "kind": str(group.gap.dtype)})

    found = frame.groupBy("k").applyInPandas(describe, "k string, ns array<long>, kind string")
    assert {k: (ns, kind) for k, ns, kind in rows(found)} == {
        k: ([row[1] for row in group], "int32" if all(row[2] for row in group) else "float64")
        for k, group in groups.items()
    }
    same = frame.groupBy(F.col("n") % 50, F.array("k")).applyInArrow(lambda t: t, frame.schema)
    assert Counter(rows(same)) == Counter(data)


def test_cogroups_and_pieces(spark: Any, payments: Any) -> None:
    limits = spark.createDataFrame([("a", 9), ("c", 7)], "owner string, most long")
    pairs = payments.dropna().groupBy("card").cogroup(limits.groupBy("owner"))

    def sizes(key, left, right):
        return pd.DataFrame([(key[0], len(left), right.most.sum())])

    def arrow_sizes(key, left, right):
        return pa.table({"k": [key[0].as_py()], "n": [len(left)], "m": [len(right)]})

    schema = "k string, n long, m long"
    assert sorted(rows(pairs.applyInPandas(sizes, schema))) == [
        ("a", 3, 9),
        ("b", 1, 0),
        ("c", 0, 7),
    ]
    assert sorted(rows(pairs.applyInArrow(arrow_sizes, schema)))[2] == ("c", 0, 1)

    def total(pieces: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        yield pd.DataFrame({"total": [sum(piece.amount.sum() for piece in pieces)]})

    assert rows(payments.groupBy().applyInPandas(total, "total double")) == [(21.0,)]


def test_foreach(spark: Any, tmp_path: Path) -> None:
    spark.range(3).foreach(lambda row: (tmp_path / f"row{row.id}").touch())
    spark.range(2).foreachPartition(lambda part: [(tmp_path / f"p{r.id}").touch() for r in part])
    assert sorted(os.listdir(tmp_path)) == ["p0", "p1", "row0", "row1", "row2"]


def test_table_functions(spark: Any) -> None:
    @F.udtf(returnType="n int, square int")
    class Squares:
        def eval(self, count):
            yield from ((n, n * n) for n in range(1, count + 1))

    @F.udtf(returnType="total long")
    class Total:
        total = 0

        def eval(self, row):
            self.total += row["id"]

        def terminate(self):
            yield (self.total,)

    assert rows(Squares(count=F.lit(2))) == [(1, 1), (2, 4)]
    assert Squares(F.lit(5000)).count() == 5000
    spark.udtf.register("squares", Squares)
    spark.udtf.register("total", Total)
    beside = spark.sql("SELECT id, square FROM range(3), LATERAL squares(id) ORDER BY 1, 2")
    assert rows(beside) == [(1, 1), (2, 1), (2, 4)]
    assert rows(spark.sql("SELECT * FROM total(TABLE(SELECT * FROM range(0, 5, 1)))")) == [(10,)]
    parted = "SELECT * FROM total(TABLE(SELECT * FROM range(5)) PARTITION BY id % 2 ORDER BY id)"
    assert sorted(rows(spark.sql(parted))) == [(4,), (6,)]
    assert sorted(rows(Total(spark.range(5).asTable().partitionBy(F.col("id") < 2)))) == [
        (1,),
        (9,),
    ]


def test_scores_a_model_that_is_unpickled_once_for_each_worker(spark: Any, tmp_path: Path) -> None:
    from sklearn.ensemble import RandomForestClassifier

    features = np.random.default_rng(1).random((500, 2))
    model = RandomForestClassifier(60, random_state=1).fit(features, features[:, 0] > 0.7)

    class Witness:
        def __reduce__(self):
            return eval, (f"open('{tmp_path}/' + str(__import__('os').getpid()), 'a').write('x')",)

    witness = Witness()

    @F.pandas_udf("double")
    def risk(a: pd.Series, b: pd.Series) -> pd.Series:
        assert witness
        return pd.Series(model.predict_proba(np.column_stack([a, b]))[:, 1])

    inputs = spark.range(10_000).selectExpr("id / 10000 a", "id % 7 / 7 b")
    for _ in range(2):
        scored = inputs.withColumn("risk", risk("a", "b")).toPandas()
        assert (scored.risk == model.predict_proba(scored[["a", "b"]].to_numpy())[:, 1]).all()
    assert {file.read_text() for file in tmp_path.iterdir()} == {"x"}


def test_errors_carry_the_traceback(spark: Any) -> None:
    def declined(value):
        print("about to fail")
        raise ValueError("card declined")

    numbers = spark.range(30_000)
    with pytest.raises(
        PythonException, match=r'(?s)test_udfs.py", line \d+, in declined.*declined'
    ):
        numbers.select(F.udf(declined)("id")).collect()
    groups = numbers.groupBy("id")
    failures = {
        "card declined": numbers.mapInPandas(lambda batches: map(declined, batches), "id long"),
        "ValueError": numbers.select(F.udf(declined)("id")).mapInArrow(lambda b: b, "a string"),
        "required length": numbers.select(F.pandas_udf(lambda s: s[:1], "long")("id")),
        "convert": numbers.select(F.pandas_udf(lambda s: s + 0.5, "long")("id")),
        "Missing: a": groups.applyInPandas(lambda group: group, "a long"),
        "UDF_RETURN_TYPE": groups.applyInPandas(lambda group: 1, "a long"),
        "TYPES_MISMATCH": groups.applyInArrow(lambda group: group, "id int"),
    }
    for text, frame in failures.items():
        with pytest.raises(PythonException, match=text):
            frame.collect()


def test_a_killed_worker_fails_one_query(spark: Any) -> None:
    process = spark.range(1).select(F.udf(os.getpid, "int")())
    for end in (lambda _: os._exit(3), lambda _: os.kill(os.getpid(), signal.SIGKILL)):
        numbers = spark.range(3)
        for frame in (numbers.select(F.udf(end)("id")), numbers.mapInArrow(end, "id long")):
            with pytest.raises(PySparkException, match="exited unexpectedly"):
                frame.collect()
    idle = process.first()[0]
    assert process.first()[0] == idle
    os.kill(idle, signal.SIGKILL)
    wait_for(lambda: ") Z" in Path(f"/proc/{idle}/stat").read_text())
    assert process.first()[0] != idle


def test_interruption_ends_a_sleeping_function(spark: Any, tmp_path: Path) -> None:
    def sleep(_):
        (tmp_path / str(os.getpid())).touch()
        time.sleep(600)

    numbers = spark.range(1)
    for frame in (numbers.select(F.udf(sleep)("id")), numbers.mapInArrow(sleep, "id long")):
        query = ThreadPoolExecutor(1).submit(frame.collect)
        (file,) = wait_for(lambda: list(tmp_path.iterdir()))
        spark.interruptAll()
        assert "OPERATION_CANCELED" in str(query.exception(60))
        assert wait_for(lambda: not Path("/proc", file.name).exists())  # noqa: B023
        file.unlink()


def test_workers_open_volumes(spark: Any) -> None:
    schema = spark.sql("SELECT current_schema()").first()[0]
    spark.sql("CREATE VOLUME files")
    path = f"/Volumes/main/{schema}/files/note.txt"
    spark.range(1).foreach(lambda row: Path(path).write_text("from a worker"))
    assert rows(spark.read.text(path)) == [("from a worker",)]
