"""lochan's side of the warm races in cases_python.py, as a notebook.

It runs one job for each line of its input, and prints the result as JSON. The table `rows` has
id, account, amount and note.
"""

import functools
import json
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

import pandas as pd
import pyarrow.compute as pc
from databricks.sdk.runtime import dbutils, spark
from delta.tables import DeltaTable
from pyspark.sql import functions

F: Any = functions
SIZE = int(dbutils.widgets.get("size"))


def rows() -> Any:
    return spark.table("rows")


def total(frame: Any, column: str = "amount") -> int:
    return int(frame.agg(F.sum(column)).first()[0])


def columns_added() -> int:
    frame = rows()
    for number in range(SIZE):
        frame = frame.withColumn(f"c{number}", F.col("amount") + number)
    return int(frame.toArrow()[-1].to_numpy().sum())


def columns_chained() -> int:
    frame = rows().withColumn("c0", F.col("amount"))
    for number in range(SIZE):
        frame = frame.withColumn(f"c{number + 1}", F.col(f"c{number}") + 1)
    return int(frame.toArrow()[-1].to_numpy().sum())


def columns_asked() -> int:
    frame = rows()
    for number in range(SIZE):
        frame = frame.withColumn(f"c{len(frame.columns)}", F.col("amount") + number)
    return len(frame.columns)


def unions() -> int:
    parts = (rows().where(F.col("account") == number) for number in range(SIZE))
    return total(functools.reduce(lambda left, right: left.union(right), parts))


def wide_select() -> int:
    frame = rows().select([(F.col("amount") + n).alias(f"c{n}") for n in range(SIZE)])
    return int(frame.toArrow()[-1].to_numpy().sum())


@functools.cache
def as_pandas() -> pd.DataFrame:
    return rows().toPandas()


@functools.cache
def as_tuples() -> list[tuple[Any, ...]]:
    return list(as_pandas().itertuples(index=False, name=None))


def from_pandas() -> int:
    frame = spark.createDataFrame(as_pandas())
    return total(frame.where(frame.id >= 0))


def from_tuples() -> int:
    return total(spark.createDataFrame(as_tuples(), rows().schema))


def collect() -> int:
    return len(rows().collect())


def to_pandas() -> int:
    return len(rows().toPandas())


def iterate() -> int:
    return sum(1 for _ in rows().toLocalIterator())


def show() -> None:
    rows()._show_string()


def cache() -> list[int]:
    sums = rows().groupBy("note").agg(F.sum("amount").alias("amount")).cache()
    counts = [sums.where(F.col("amount") > least).count() for least in range(0, 10_000, 1000)]
    sums.unpersist()
    return counts


def write() -> None:
    rows().write.mode("overwrite").saveAsTable("copied")


def sql_loop() -> int:
    text = "SELECT count(*) FROM rows WHERE account = {}"
    return sum(spark.sql(text.format(number)).first()[0] for number in range(SIZE))


def plain_udf() -> int:
    return total(rows().select(F.udf(lambda x: x % 7, "long")("amount").alias("amount")))


def pandas_udf() -> int:
    return total(rows().select(F.pandas_udf(lambda x: x % 7, "long")("amount").alias("amount")))


def arrow_udf() -> int:
    double = F.arrow_udf(lambda x: pc.multiply(x, 2), "long")
    return total(rows().select(double("amount").alias("amount")))


def small_groups() -> int:
    groups = rows().select("account", "amount").groupBy("account")
    return total(groups.applyInPandas(lambda it: it.nlargest(1, "amount"), groups._df.schema))


def map_batches() -> int:
    def large(batches: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        return (batch[batch.amount > 500] for batch in batches)

    return total(rows().mapInPandas(large, rows().schema))


def each_batch() -> int:
    sums: list[int] = []
    with tempfile.TemporaryDirectory() as checkpoint:
        writer = spark.readStream.table("rows").writeStream.option("checkpointLocation", checkpoint)
        writer = writer.foreachBatch(lambda batch, _: sums.append(total(batch)))
        writer.trigger(availableNow=True).start().awaitTermination()
    return sum(sums)


def merge() -> None:
    changes = spark.range(0, SIZE, 100).withColumn("amount", F.col("id") % 1000)
    merging = DeltaTable.forName(spark, "rows").alias("t").merge(changes.alias("s"), "t.id = s.id")
    merging.whenMatchedUpdate(set={"amount": "s.amount"}).execute()


job = globals()[dbutils.widgets.get("job")]
for _ in sys.stdin:
    print(json.dumps(job()))
