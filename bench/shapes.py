"""Time lochan beside DuckDB and Polars on inputs of many shapes, and compare the results.

usage: shapes.py [SHAPE]... [--scale X] [--runs N] [--seed N] [--keep FOLDER]

Whole processes are timed in turns, on a warm page cache, and the best run of each counts. lochan
runs a pipeline that infers its schema and commits Delta tables. The peers are given the schema and
write plain Parquet. A line for each shape gives wall and CPU seconds, and the ratio to the faster
peer. Exits with 1 if a result differs or lochan is the slower.
"""

import argparse
import math
import os
import shutil
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from timing import LOCHAN, Cost, timed

PEERS = ("duckdb", "polars")
CLEAR_LEAD = 1.5  # a race that lochan leads by this ratio is not repeated

# A type is a name, a dict for a struct, or a list of one type for an array.
Schema = dict[str, Any]
PAYMENT: Schema = {
    "id": "VARCHAR",
    "customer": "VARCHAR",
    "merchant": "VARCHAR",
    "amount": "DOUBLE",
    "currency": "VARCHAR",
    "channel": "VARCHAR",
    "city": "VARCHAR",
    "sequence": "BIGINT",
    "is_abroad": "BOOLEAN",
}
WITH_TEXT = PAYMENT | {"memo": "VARCHAR", "link": "VARCHAR"}
NESTED: Schema = {
    "id": "VARCHAR",
    "amount": "DOUBLE",
    "card": {"holder": "VARCHAR", "expiry": {"month": "BIGINT", "year": "BIGINT"}},
    "shop": {"id": "VARCHAR", "place": {"city": "VARCHAR"}},
    "tags": ["VARCHAR"],
    "items": [{"sku": "VARCHAR", "quantity": "BIGINT", "price": "DOUBLE"}],
}
SPARSE: Schema = {"id": "VARCHAR", "amount": "DOUBLE"}
SPARSE |= {f"field{n}": "BIGINT" if n % 2 else "VARCHAR" for n in range(60)}
WIDE: Schema = {f"c{n}": ("INTEGER", "DOUBLE", "VARCHAR")[n % 3] for n in range(300)}


@dataclass
class Shape:
    """Files that are loaded into the table `raw`, from which the `derived` tables follow."""

    generator: str
    rows: int
    format: str = "json"
    schema: Schema = field(default_factory=PAYMENT.copy)
    derived: tuple[str, ...] = ()
    partition: str | None = None
    csv_options: str = ""  # for DuckDB


SHAPES = {
    "json-nested": Shape("nested", 1_000_000, schema=NESTED),
    "json-sparse": Shape("sparse", 1_000_000, schema=SPARSE),
    "json-escaped": Shape("escaped", 1_000_000, schema=WITH_TEXT),
    "json-non-ascii": Shape("non_ascii", 1_000_000, schema=WITH_TEXT),
    "json-key-order": Shape("key_order", 1_000_000),
    "csv-quoted": Shape("quoted", 2_000_000, "csv", WITH_TEXT),
    "csv-ragged": Shape("ragged", 2_000_000, "csv", csv_options=", null_padding = true"),
    "csv-wide": Shape("wide", 100_000, "csv", WIDE),
    "gzip": Shape("gzip", 1_000_000),
    "parquet": Shape("parquet", 4_000_000, "parquet"),
    "one-file": Shape("one_file", 28_000_000, schema=WITH_TEXT),  # 10 GB
    "tiny-files": Shape("tiny_files", 250_000),  # 50,000 of them
    "partitions": Shape(
        "partitions", 2_000_000, "json", PAYMENT | {"branch": "BIGINT"}, (), "branch"
    ),
    "repeated-keys": Shape("repeated_keys", 2_000_000, derived=("deduplicated",)),
    "repeated-keys-cdc": Shape("repeated_keys", 1_000_000, derived=("latest", "history")),
    "hot-key": Shape("hot_key", 2_000_000, derived=("deduplicated",)),
    "hot-key-cdc": Shape("hot_key", 1_000_000, derived=("latest", "history")),
    "long-text": Shape("long_text", 200_000, schema=WITH_TEXT),
}

AUTO_CDC = """CREATE OR REFRESH STREAMING TABLE {0};
    CREATE FLOW {0}_changes AS AUTO CDC INTO {0} FROM STREAM(raw) KEYS (id) SEQUENCE BY sequence
    COLUMNS * EXCEPT (_rescued_data) STORED AS SCD TYPE {1};"""
LOCHAN_SQL = {
    "deduplicated": """CREATE OR REFRESH MATERIALIZED VIEW deduplicated AS SELECT * FROM raw
        QUALIFY row_number() OVER (PARTITION BY id ORDER BY sequence DESC) = 1;""",
    "latest": AUTO_CDC.format("latest", 1),
    "history": AUTO_CDC.format("history", 2),
}
# The sequence is unique, so the winners are found from two columns.
NEWEST = "FROM raw WHERE sequence IN (SELECT max(sequence) FROM raw GROUP BY id)"
DUCKDB_SQL = {
    "deduplicated": NEWEST,
    "latest": NEWEST,
    "history": """SELECT *, sequence AS __START_AT,
        lead(sequence) OVER (PARTITION BY id ORDER BY sequence) AS __END_AT FROM raw""",
}


def write_pipeline(shape: Shape, work: Path) -> Path:
    partitioned = f"PARTITIONED BY ({shape.partition})" if shape.partition else ""
    load = f"""CREATE OR REFRESH STREAMING TABLE raw {partitioned} AS
        SELECT * FROM STREAM read_files('{work}/landing', format => '{shape.format}');"""
    (work / "tables.sql").write_text("\n".join([load, *(LOCHAN_SQL[t] for t in shape.derived)]))
    spec = work / "spark-pipeline.yml"
    spec.write_text("name: shapes\nlibraries:\n  - glob:\n      include: tables.sql\n")
    return spec


def sql_type(kind: Any) -> str:
    if isinstance(kind, dict):
        return f"STRUCT({', '.join(f'{name} {sql_type(inner)}' for name, inner in kind.items())})"
    return f"{sql_type(kind[0])}[]" if isinstance(kind, list) else str(kind)


def run_duckdb(shape: Shape, landing: Path, out: Path) -> None:
    import duckdb

    db = duckdb.connect(config={"preserve_insertion_order": False})
    columns = {name: sql_type(kind) for name, kind in shape.schema.items()}
    source = {
        "json": f"read_ndjson('{landing}/*', columns = {columns})",
        "csv": f"read_csv('{landing}/*', columns = {columns}, header = true, auto_detect = false"
        f"{shape.csv_options})",
        "parquet": f"read_parquet('{landing}/*')",
    }[shape.format]
    layout = f"PARTITION_BY ({shape.partition})" if shape.partition else "PER_THREAD_OUTPUT"
    if shape.partition:
        db.execute("SET partitioned_write_max_open_files = 1000")
    db.execute(f"COPY (FROM {source}) TO '{out}/raw' (FORMAT parquet, {layout})")
    if shape.derived:
        db.execute(f"CREATE VIEW raw AS FROM '{out}/raw/*.parquet'")
    for table in shape.derived:
        db.execute(f"COPY ({DUCKDB_SQL[table]}) TO '{out}/{table}' (FORMAT parquet, {layout})")


def run_polars(shape: Shape, landing: Path, out: Path) -> None:
    import polars as pl

    scalars = {"VARCHAR": pl.String, "DOUBLE": pl.Float64, "BOOLEAN": pl.Boolean}
    scalars |= {"BIGINT": pl.Int64, "INTEGER": pl.Int32}

    def dtype(kind: Any) -> Any:
        if isinstance(kind, dict):
            return pl.Struct({name: dtype(inner) for name, inner in kind.items()})
        return pl.List(dtype(kind[0])) if isinstance(kind, list) else scalars[kind]

    def sink(rows: Any, table: str) -> None:
        target: Any = out / table / "0.parquet"
        if shape.partition:
            target = pl.PartitionBy(out / table, key=shape.partition, include_key=False)
        rows.sink_parquet(target, compression="snappy", maintain_order=False, mkdir=True)

    scans: Any = {"json": pl.scan_ndjson, "csv": pl.scan_csv, "parquet": pl.scan_parquet}
    schema = {name: dtype(kind) for name, kind in shape.schema.items()}
    sink(scans[shape.format](landing / "*", schema=schema), "raw")
    sequence = pl.col("sequence")
    for table in shape.derived:
        raw = pl.scan_parquet(out / "raw" / "0.parquet")
        if table == "history":
            end = sequence.shift(-1).over("id", order_by="sequence")
            sink(raw.with_columns(__START_AT=sequence, __END_AT=end), table)
        else:
            newest = raw.group_by("id").agg(sequence.max())
            sink(raw.join(newest, on="sequence", how="semi"), table)


def digests(shape: Shape, tables: Path) -> list[Any]:
    """For each table, the number of its rows and the sum of their hashes."""
    import duckdb

    found = []
    for table in ("raw", *shape.derived):
        values = [f"{name}::{sql_type(kind)}" for name, kind in shape.schema.items()]
        values += ["__START_AT", "__END_AT"] if table == "history" else []
        files = f"{tables}/{table}/{'*=*/' if shape.partition else ''}*.parquet"
        query = f"SELECT count(*), sum(hash({', '.join(values)})) FROM '{files}'"
        found.append(duckdb.execute(query).fetchone())
    return found


def race(name: str, args: argparse.Namespace, work: Path) -> bool:
    from shape_inputs import Inputs

    shape, landing = SHAPES[name], work / "landing"
    if not landing.exists():
        landing.mkdir(parents=True)
        getattr(Inputs(landing, int(shape.rows * args.scale), args.seed), shape.generator)()
    commands = {"lochan": [LOCHAN, "run", "--spec", str(write_pipeline(shape, work))]}
    commands |= {p: [sys.executable, __file__, name, "--peer", p, str(work)] for p in PEERS}
    best = {engine: Cost(math.inf, math.inf) for engine in commands}
    runners = list(commands)
    for _ in range(args.runs):
        for engine in runners:
            shutil.rmtree(work / engine, ignore_errors=True)
            (work / engine).mkdir()
            os.sync()
            best[engine] = min(best[engine], timed(commands[engine], work / engine))
        peer = min(PEERS, key=lambda engine: best[engine])
        runners = ["lochan", peer]
        if (ratio := best[peer].seconds / best["lochan"].seconds) > CLEAR_LEAD:
            break
    ours = digests(shape, work / "lochan" / "Tables" / "main" / "default")
    agrees = ours == digests(shape, work / peer)
    times = "".join(f"  {e} {wall:5.2f} s ({cpu:5.2f} CPU)" for e, (wall, cpu, _) in best.items())
    print(f"{name:17}{times}  {ratio:4.1f}x{'' if agrees else '  OTHER ROWS'}", flush=True)
    return agrees and ratio >= 1


def main() -> int:
    parser = argparse.ArgumentParser(description="Time lochan on inputs of many shapes.")
    parser.add_argument("shapes", nargs="*", choices=SHAPES, metavar="SHAPE", help="%(choices)s")
    parser.add_argument("--scale", type=float, default=1, help="times the usual number of rows")
    parser.add_argument("--runs", type=int, default=3, help="the most, for a close race")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the inputs for next time")
    parser.add_argument("--peer", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.peer:
        peer, work = args.peer[0], Path(args.peer[1])
        run = run_duckdb if peer == "duckdb" else run_polars
        run(SHAPES[args.shapes[0]], work / "landing", work / peer)
        return 0
    met = True
    for name in args.shapes or SHAPES:
        with tempfile.TemporaryDirectory() as scratch:
            met &= race(name, args, (args.keep or Path(scratch)).resolve() / name)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
