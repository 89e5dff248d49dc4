"""Reading files outside the bulk path: ad hoc queries, COPY INTO, and folders of many files."""

import json
import random
import shutil
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from even.harness import Bench, Job, Race, case

Row = dict[str, object]

# Prints the row of a query as `lochan sql` does. With a path, it writes a Delta table.
DUCKDB = """
import sys, duckdb
duckdb.sql("SET enable_progress_bar = false; SET autoinstall_known_extensions = false")
rows = duckdb.sql(sys.argv[1])
if sys.argv[2:]:
    import deltalake
    deltalake.write_deltalake(sys.argv[2], rows, mode="append")
else:
    print(*rows.fetchall()[0], sep=",")
"""
TOTALS = "SELECT count(*), sum(cents), count(DISTINCT shop) FROM "


def duckdb(bench: Bench, sql: str, *table: Path) -> Job:
    return lambda: bench.command(sys.executable, "-c", DUCKDB, sql, *table).strip() or None


def query(bench: Bench, sql: str, peer_sql: str) -> Race:
    return Race(lambda: bench.sql(sql).splitlines()[-1], {"DuckDB": duckdb(bench, peer_sql)})


def payments(bench: Bench, count: int) -> list[Row]:
    dice = random.Random(bench.seed)
    return [
        {
            "id": number,
            "shop": f"Shop {dice.randrange(5000)}",
            "cents": dice.randrange(1_000_000),
            "rate": dice.randrange(1, 10_000) / 100,
            "paid": f"2025-03-{number % 28 + 1:02} 10:{number % 60:02}:00",
            "online": dice.random() < 0.5,
        }
        for number in range(count)
    ]


def write(path: Path, rows: list[Row]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        pyarrow.parquet.write_table(pa.Table.from_pylist(rows), path)
    elif path.suffix == ".csv":
        pyarrow.csv.write_csv(pa.Table.from_pylist(rows), path)
    else:
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def one_file(bench: Bench, format: str, copies: int = 10) -> Path:
    """Rows repeat, since making them takes Python longer than any engine takes to read them."""
    rows = payments(bench, bench.size // copies)
    path = write(bench.folder / "in" / f"rows.{format}", rows * (1 if format == "json" else copies))
    if format == "json":
        path.write_bytes(path.read_bytes() * copies)
    return path


def many_files(bench: Bench, format: str) -> Path:
    """A hundred files to a day, in a folder for each month."""
    content = write(bench.folder / f"one.{format}", payments(bench, 5)).read_bytes()
    for number in range(bench.size):
        day = bench.folder / "in" / f"month={number // 3000}" / f"day={number // 100 % 30}"
        if number % 100 == 0:
            day.mkdir(parents=True)
        (day / f"{number}.{format}").write_bytes(content)
    return bench.folder / "in"


def inferred(format: str, bench: Bench) -> Iterator[Race]:
    path = one_file(bench, format)
    yield query(bench, f"{TOTALS} read_files('{path}')", f"{TOTALS} '{path}'")


def folder(format: str, bench: Bench) -> Iterator[Race]:
    path = many_files(bench, format)
    yield query(bench, f"{TOTALS} read_files('{path}')", f"{TOTALS} '{path}/*/*/*.{format}'")


def wide(format: str, bench: Bench) -> Iterator[Race]:
    dice = random.Random(bench.seed)
    rows: list[Row] = [
        {f"c{column}": dice.randrange(1000) for column in range(bench.size)} for _ in range(20)
    ]
    first = write(bench.folder / "in" / f"0.{format}", rows)
    for copy in range(1, 10):
        shutil.copy(first, first.with_stem(str(copy)))
    totals = "SELECT count(*), sum(c7) FROM "
    keys_are_columns = ", map_inference_threshold = -1" if format == "json" else ""
    yield query(
        bench,
        f"{totals} read_files('{first.parent}')",
        f"{totals} read_{format}('{first.parent}/*'{keys_are_columns})",
    )


for name in ("csv", "json", "parquet"):
    case(f"query {name}, inferred", "rows", 1000, 500_000)(partial(inferred, name))
    case(f"query a folder of {name}", "files", 200, 3000)(partial(folder, name))
    case(f"query wide {name}", "columns", 300, 3000)(partial(wide, name))


def lines(ours: str, theirs: str, bench: Bench) -> Iterator[Race]:
    path = one_file(bench, "json")
    source = f"read_csv('{path}', columns = {{value: VARCHAR}}, sep = '\t', auto_detect = false)"
    yield query(bench, f"SELECT {ours} FROM text.`{path}`", f"SELECT {theirs} FROM {source}")


for name, ours, theirs in [
    ("query text", "sum(length(value))", "sum(length(value))"),
    (
        "from_json",
        "sum(from_json(value, 'cents BIGINT, shop STRING').cents)",
        """sum(from_json(value, '{"cents": "BIGINT", "shop": "VARCHAR"}').cents)""",
    ),
    (
        "parse_json to VARIANT",
        "sum(parse_json(value):cents::BIGINT)",
        "sum((value::JSON::VARIANT).cents::BIGINT)",
    ),
]:
    case(name, "rows", 1000, 200_000)(partial(lines, ours, theirs))


@case("query csv as strings", "rows", 1000, 500_000)
def strings(bench: Bench) -> Iterator[Race]:
    path = one_file(bench, "csv")
    yield query(
        bench,
        f"SELECT count(*), max(_c1) FROM csv.`{path}`",
        f"SELECT count(*), max(column1) FROM read_csv('{path}', header = 0, all_varchar = 1)",
    )


@case("query binary files", "files", 200, 3000)
def binary(bench: Bench) -> Iterator[Race]:
    path, totals = many_files(bench, "json"), "SELECT count(*), sum(octet_length(content)) FROM "
    yield query(bench, f"{totals} binaryFile.`{path}`", f"{totals} read_blob('{path}/*/*/*')")


def load(bench: Bench, ours: Callable[[], object], peer_sql: str) -> Race:
    """Into an empty Delta table."""

    def reset() -> None:
        for made in (bench.home, bench.folder / "peer"):
            shutil.rmtree(made, ignore_errors=True)

    return Race(ours, {"DuckDB": duckdb(bench, peer_sql, bench.folder / "peer")}, reset)


def stream(bench: Bench, options: str = "") -> Job:
    source = f"read_files('{bench.folder / 'in'}', format => 'json'{options})"
    spec = bench.pipeline(f"CREATE OR REFRESH STREAMING TABLE t AS SELECT * FROM STREAM {source}")
    return lambda: bench.lochan("run", "--spec", spec)


@case("COPY INTO", "rows", 1000, 500_000)
def copy_into(bench: Bench) -> Iterator[Race]:
    path = one_file(bench, "csv")
    sql = f"""CREATE TABLE t; COPY INTO t FROM '{path.parent}' FILEFORMAT = CSV
        FORMAT_OPTIONS ('header' = 'true', 'inferSchema' = 'true')
        COPY_OPTIONS ('mergeSchema' = 'true')"""
    yield load(bench, lambda: bench.sql(sql), f"FROM '{path}'")


@case("load with late new columns", "rows", 1000, 200_000)
def evolution(bench: Bench) -> Iterator[Race]:
    path = one_file(bench, "json")
    with path.open("a") as file:
        file.write('{"id": 0, "cents": 0.5, "refund": {"reason": "late"}}\n')
    yield load(bench, stream(bench), f"FROM read_json('{path}', sample_size = -1)")


@case("load with rescued data", "rows", 1000, 200_000)
def rescue(bench: Bench) -> Iterator[Race]:
    rest = "json_merge_patch(json, json_object('id', NULL, 'cents', NULL))::VARCHAR AS rest"
    yield load(
        bench,
        stream(bench, ", schema => 'id BIGINT, cents BIGINT', schemaEvolutionMode => 'rescue'"),
        f"""SELECT (json->>'id')::BIGINT AS id, (json->>'cents')::BIGINT AS cents, {rest}
            FROM read_ndjson_objects('{one_file(bench, "json")}')""",
    )


@case("landing folder, first load", "files", 1000, 100_000)
def first_load(bench: Bench) -> Iterator[Race]:
    yield load(bench, stream(bench), f"FROM '{many_files(bench, 'json')}/*/*/*.json'")


def later_run(new_files: int, bench: Bench) -> Iterator[Race]:
    """The peer only lists the folder with sizes and times, which any engine must do."""
    path, run = many_files(bench, "json"), stream(bench)
    day = path / "month=0" / "day=0"

    def land() -> None:
        for _ in range(new_files):
            shutil.copy(day / "0.json", day / f"new-{len(list(day.iterdir()))}.json")

    run()
    listing = f"SELECT '' FROM read_blob('{path}/*/*/*') HAVING max(last_modified) IS NOT NULL"
    yield Race(run, {"DuckDB": duckdb(bench, listing)}, land)


case("landing folder, nothing new", "files", 1000, 100_000)(partial(later_run, 0))
case("landing folder, one new file", "files", 1000, 100_000)(partial(later_run, 1))
