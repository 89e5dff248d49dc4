"""Time Python functions, beside Spark if an interpreter that has it is given.

usage: udfs.py [--rows N] [--groups N] [--repeat N] [--spark PYTHON]

Each case reads a table of payments, calls a function and sums its results. It takes its best of the
repeats, so workers are warm on both sides. Exits with 1 if the engines' sums differ.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from timing import LOCHAN

ROWS_PER_GROUP = 10


def cases(payments: Any, groups: int) -> dict[str, tuple[Any, Any]]:
    """For each case its input, and a DataFrame of the column `value`."""
    import pandas as pd
    from pyspark.sql import functions

    f: Any = functions

    def fee(amount: Any) -> Any:
        return amount * 0.029 + 0.3

    def fees(batches: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        return (pd.DataFrame({"value": fee(batch.amount)}) for batch in batches)

    def centred(group: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame({"value": (group.amount - group.amount.mean()).abs()})

    def median(amounts: pd.Series) -> float:
        return float(amounts.median())

    calls = {
        "udf, numbers": f.udf(fee, "double", useArrow=False)("amount"),
        "udf, strings": f.length(f.udf(lambda card: "****" + card[-4:])("card")),
        "udf, useArrow": f.udf(fee, "double", useArrow=True)("amount"),
        "pandas_udf": f.pandas_udf(lambda amounts: fee(amounts), "double")("amount"),
    }
    few = payments.filter(f"id < {groups * ROWS_PER_GROUP}")
    grouped = few.groupBy(f.col("id") % groups)
    medians = grouped.agg(f.pandas_udf(median, "double")("amount").alias("value"))
    return {name: (payments, payments.select(c.alias("value"))) for name, c in calls.items()} | {
        "mapInPandas": (payments, payments.mapInPandas(fees, "value double")),
        "applyInPandas, small groups": (few, grouped.applyInPandas(centred, "value double")),
        "aggregate, small groups": (few, medians),
    }


def measure(spark: Any, work: Path, options: dict[str, int]) -> dict[str, tuple[float, float]]:
    """Rows a second, and the sum."""
    columns = ["id", "'4000' || id % 100000 AS card", "CAST(id % 9973 AS DOUBLE) AS amount"]
    spark.range(options["rows"]).selectExpr(columns).write.parquet(str(work / "payments"))
    results = {}
    payments = spark.read.parquet(str(work / "payments"))
    for name, (source, frame) in cases(payments, options["groups"]).items():
        best = math.inf
        for _ in range(options["repeat"]):
            started = time.perf_counter()
            total = frame.selectExpr("sum(value)").collect()[0][0]
            best = min(best, time.perf_counter() - started)
        results[name] = source.count() / best, total
    return results


def inside(order: dict[str, Any]) -> None:
    from pyspark.sql import SparkSession

    builder = SparkSession.builder
    if order["engine"] == "Spark":
        builder = builder.master("local[*]").config("spark.ui.enabled", False)
        builder = builder.config("spark.sql.shuffle.partitions", os.cpu_count() or 1)
        for key in ("spark.driver.host", "spark.driver.bindAddress"):
            builder = builder.config(key, "127.0.0.1")
    results = measure(builder.getOrCreate(), Path.cwd(), order)
    Path("results.json").write_text(json.dumps(results))


def run(engine: str, command: list[str], options: dict[str, Any]) -> Any:
    with tempfile.TemporaryDirectory() as work:
        order = json.dumps(options | {"engine": engine})
        variables = {"LOCHAN_HOME": f"{work}/home", "UDF_BENCHMARK": order}
        if engine == "Spark":
            variables["PYSPARK_PYTHON"] = command[0]
        script = os.path.abspath(__file__)
        subprocess.run([*command, script], env=os.environ | variables, cwd=work, check=True)
        return json.loads(Path(work, "results.json").read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--groups", type=int, default=5000)
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--spark", type=os.path.abspath)
    options = vars(parser.parse_args())
    ours = run("lochan", [LOCHAN, "exec"], options)
    theirs = run("Spark", [options["spark"]], options) if options["spark"] else {}
    differing = []
    print(f"{'rows a second':28} {'lochan':>12}" + f" {'Spark':>12}" * bool(theirs))
    for name, (speed, total) in ours.items():
        line = f"{name:28} {speed:12,.0f}"
        if theirs:
            line += f" {theirs[name][0]:12,.0f} {speed / theirs[name][0]:6.1f}x"
            differing += [name] * (not math.isclose(total, theirs[name][1]))
        print(line)
    sys.exit(f"the sums differ for {differing}" if differing else 0)


if __name__ == "__main__":
    if "UDF_BENCHMARK" in os.environ:
        inside(json.loads(os.environ["UDF_BENCHMARK"]))
    else:
        main()
