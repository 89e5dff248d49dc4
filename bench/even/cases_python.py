"""Notebooks, Python pipelines, DataFrames and Python functions, beside Polars and pandas."""

import functools
import json
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.compute as pc
from deltalake import DeltaTable
from timing import LOCHAN

from even.harness import Bench, Race, case


def make_rows(bench: Bench, count: int) -> Path:
    """The table `rows`, with ten rows an account."""
    random = np.random.default_rng(bench.seed)
    columns = {"id": np.arange(count), "account": random.integers(count // 10, size=count)}
    rows = pl.DataFrame(columns | {"amount": random.integers(1000, size=count)})
    file = bench.folder / "rows.parquet"
    rows.with_columns(note=pl.format("account {}", "account")).write_parquet(file)
    bench.sql(f"CREATE TABLE rows AS SELECT * FROM parquet.`{file}`")
    return bench.table("rows")


# A process races a process.


def polars_script(bench: Bench, code: str) -> str:
    return bench.command(sys.executable, "-c", f"import polars as pl\n{code}")


@case("python: start a notebook", "rows", 1000)
def start_notebook(bench: Bench) -> Iterator[Race]:
    table = make_rows(bench, bench.size)
    (notebook := bench.folder / "count.py").write_text("print(spark.table('rows').count())")
    code = f"print(pl.scan_delta('{table}').select(pl.len()).collect().item())"
    yield Race(
        lambda: bench.lochan("exec", notebook), {"Polars": lambda: polars_script(bench, code)}
    )


def declare_tables(bench: Bench) -> Path:
    make_rows(bench, 1000)
    source = f"""
from pyspark import pipelines as dp
from pyspark.sql import functions as F

for number in range({bench.size}):
    @dp.materialized_view(name=f"t{{number}}")
    def view(number=number):
        return spark.table("rows").where(F.col("amount") > number)
"""
    return bench.pipeline(source, ".py")


@case("python: pipeline", "tables", 1, 300)
def run_pipeline(bench: Bench) -> Iterator[Race]:
    spec, copies = declare_tables(bench), bench.folder / "copies"
    code = f"""
rows = pl.read_delta('{bench.table("rows")}')
for number in range({bench.size}):
    rows.filter(pl.col('amount') > number).write_delta(f'{copies}/t{{number}}')
"""

    def lochan() -> None:
        bench.lochan("run", "--spec", spec, "--full-refresh-all")

    def polars() -> None:
        polars_script(bench, code)

    yield Race(lochan, {"Polars": polars}, lambda: shutil.rmtree(copies, ignore_errors=True))


@case("python: pipeline, nothing new", "tables", 1, 300)
def run_again(bench: Bench) -> Iterator[Race]:
    spec = declare_tables(bench)
    bench.lochan("run", "--spec", spec)
    yield Race(lambda: bench.lochan("run", "--spec", spec))


# A running notebook, notebook_jobs.py, races these functions of the same names.


@dataclass
class Peer:
    table: Path
    size: int

    def rows(self) -> pl.LazyFrame:
        return pl.scan_delta(self.table)

    def total(self, frame: pl.LazyFrame) -> Any:
        return frame.select(pl.col("amount").sum()).collect().item()

    def columns_added(self) -> Any:
        frame = self.rows()
        for number in range(self.size):
            frame = frame.with_columns((pl.col("amount") + number).alias(f"c{number}"))
        return frame.collect()[:, -1].sum()

    def columns_chained(self) -> Any:
        frame = self.rows().with_columns(c0="amount")
        for number in range(self.size):
            frame = frame.with_columns((pl.col(f"c{number}") + 1).alias(f"c{number + 1}"))
        return frame.collect()[:, -1].sum()

    def columns_asked(self) -> int:
        frame = self.rows()
        for number in range(self.size):
            name = f"c{len(frame.collect_schema())}"
            frame = frame.with_columns((pl.col("amount") + number).alias(name))
        return len(frame.collect_schema())

    def unions(self) -> Any:
        rows = self.rows().collect().lazy()
        return self.total(pl.concat(rows.filter(account=number) for number in range(self.size)))

    def wide_select(self) -> Any:
        columns = ((pl.col("amount") + n).alias(f"c{n}") for n in range(self.size))
        return self.rows().select(columns).collect()[:, -1].sum()

    @functools.cached_property
    def as_pandas(self) -> pd.DataFrame:
        return self.rows().collect().to_pandas()

    @functools.cached_property
    def as_tuples(self) -> list[tuple[Any, ...]]:
        return self.rows().collect().rows()

    def from_pandas(self) -> Any:
        return self.total(pl.from_pandas(self.as_pandas).lazy().filter(pl.col("id") >= 0))

    def from_tuples(self) -> Any:
        return self.total(pl.LazyFrame(self.as_tuples, self.rows().collect_schema(), orient="row"))

    def collect(self) -> int:
        return len(self.rows().collect().rows(named=True))

    def to_pandas(self) -> int:
        return len(self.rows().collect().to_pandas())

    def iterate(self) -> int:
        return sum(1 for _ in self.rows().collect().iter_rows(named=True))

    def show(self) -> None:
        str(self.rows().head(20).collect())

    def cache(self) -> list[int]:
        sums = self.rows().group_by("note").agg(pl.sum("amount")).collect()
        return [len(sums.filter(pl.col("amount") > least)) for least in range(0, 10_000, 1000)]

    def write(self) -> None:
        self.rows().collect().write_delta(self.table.with_name("other"), mode="overwrite")

    def sql_loop(self) -> Any:
        rows = self.rows()
        counts = (rows.filter(account=n).select(pl.len()) for n in range(self.size))
        return sum(count.collect().item() for count in counts)

    def plain_udf(self) -> Any:
        remainder = pl.col("amount").map_elements(lambda x: divmod(x, 7)[1], pl.Int64)
        return self.total(self.rows().select(remainder))

    def through(self, function: Callable[[pl.Series], Any]) -> Any:
        column = pl.col("amount").map_batches(lambda x: pl.Series(function(x)), pl.Int64)
        return self.total(self.rows().select(column))

    def pandas_udf(self) -> Any:
        return self.through(lambda x: x.to_pandas() % 7)

    def arrow_udf(self) -> Any:
        return self.through(lambda x: pc.multiply(x.to_arrow(), 2))

    def small_groups(self) -> Any:
        groups = self.rows().select("account", "amount").collect().to_pandas().groupby("account")
        return groups[["account", "amount"]].apply(lambda it: it.nlargest(1, "amount")).amount.sum()

    def map_batches(self) -> Any:
        rows = self.rows().collect().to_pandas()
        return self.total(pl.from_pandas(rows[rows.amount > 500]).lazy())

    def merge(self) -> None:
        changes = pl.DataFrame({"id": range(0, self.size, 100)})
        changes = changes.with_columns(amount=pl.col("id") % 1000)
        merging = DeltaTable(self.table).merge(changes.to_arrow(), "t.id = s.id", "s", "t")
        merging.when_matched_update({"amount": "s.amount"}).execute()


def race_notebook(job: str, unit: str, peer: str, bench: Bench) -> Iterator[Race]:
    table = make_rows(bench, bench.size if unit == "rows" else 1000)
    copy = shutil.copytree(table, bench.folder / "peer" / "rows")
    command = [LOCHAN, "exec", str(Path(__file__).with_name("notebook_jobs.py"))]
    command += ["--param", f"job={job}", "--param", f"size={bench.size}"]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, env=bench.environment, stdin=pipe, stdout=pipe, text=True
    ) as notebook:

        def lochan() -> Any:
            assert notebook.stdin and notebook.stdout
            print(file=notebook.stdin, flush=True)
            return json.loads(notebook.stdout.readline())

        lochan()
        yield Race(lochan, {peer: getattr(Peer(copy, bench.size), job)} if peer else {})


for name, job, unit, small, large, peer in [
    ("withColumn", "columns_added", "columns", 50, 1000, "Polars"),
    ("withColumn of the last", "columns_chained", "columns", 30, 300, "Polars"),
    ("withColumn, then columns", "columns_asked", "columns", 30, 300, "Polars"),
    ("union", "unions", "parts", 20, 200, "Polars"),
    ("wide select", "wide_select", "columns", 100, 2000, "Polars"),
    ("createDataFrame of pandas", "from_pandas", "rows", 10_000, 1_000_000, "Polars"),
    ("createDataFrame of tuples", "from_tuples", "rows", 1000, 100_000, "Polars"),
    ("collect", "collect", "rows", 1000, 100_000, "Polars"),
    ("toPandas", "to_pandas", "rows", 10_000, 1_000_000, "Polars"),
    ("toLocalIterator", "iterate", "rows", 1000, 100_000, "Polars"),
    ("show", "show", "rows", 1000, 1_000_000, "Polars"),
    ("cache", "cache", "rows", 10_000, 1_000_000, "Polars"),
    ("write", "write", "rows", 10_000, 1_000_000, "Polars"),
    ("spark.sql in a loop", "sql_loop", "queries", 10, 100, "Polars"),
    ("udf", "plain_udf", "rows", 10_000, 1_000_000, "Polars"),
    ("pandas_udf", "pandas_udf", "rows", 10_000, 1_000_000, "Polars"),
    ("arrow_udf", "arrow_udf", "rows", 10_000, 1_000_000, "Polars"),
    ("applyInPandas", "small_groups", "rows", 1000, 10_000, "pandas"),
    ("mapInPandas", "map_batches", "rows", 10_000, 1_000_000, "Polars"),
    ("foreachBatch", "each_batch", "rows", 10_000, 1_000_000, ""),
    ("DeltaTable.merge", "merge", "rows", 10_000, 1_000_000, "delta-rs"),
]:
    case(f"python: {name}", unit, small, large)(functools.partial(race_notebook, job, unit, peer))
