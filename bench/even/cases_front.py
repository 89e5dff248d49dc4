"""Queries through `lochan sql`: by the number of rows, and by the size of the query itself.

The peer is a Python process in which DuckDB reads the same table's Parquet files. It prints
through a file of its own, because COPY may replace or remove its target, even /dev/stdout.
"""

import hashlib
import sys
from collections.abc import Callable, Iterator
from functools import partial

from timing import LOCHAN

from even.harness import Bench, Race, case

PEER = """
import duckdb, pathlib, sys
files, style, result = sys.argv[1:]
*before, query = sys.stdin.read().split(";")
duckdb.execute("SET max_expression_depth = 100000; SET memory_limit = '4GB'")
duckdb.execute("SET temp_directory = ''")
duckdb.execute(f"CREATE VIEW t AS SELECT * EXCLUDE (_lochan_arrival) FROM '{files}/*.parquet'")
for statement in before:
    duckdb.execute(statement)
duckdb.execute(f"COPY ({query}) TO '{result}' (FORMAT {style})")
sys.stdout.buffer.write(pathlib.Path(result).read_bytes())
"""

# A query, and DuckDB's spelling of it where that differs.
BY_ROWS: dict[str, tuple[str, ...]] = {
    "filter": ("SELECT count(*) n, sum(cents) s FROM t WHERE cents > 90000 AND state = 's1'",),
    "group by": ("SELECT state, day, count(*) n, sum(cents) s FROM t GROUP BY ALL ORDER BY 1, 2",),
    "many groups": (
        "SELECT card, sum(cents) s FROM t GROUP BY card ORDER BY s DESC, card LIMIT 9",
    ),
    "rollup": (
        "SELECT state, day, sum(cents) s FROM t GROUP BY ROLLUP (state, day)"
        " ORDER BY 1 NULLS FIRST, 2 NULLS FIRST",
    ),
    "join": ("SELECT count(*) n, sum(b.cents) s FROM t a JOIN t b ON a.card = b.id",),
    "window": (
        "SELECT max(s) s FROM (SELECT sum(cents) OVER (PARTITION BY card ORDER BY id) s FROM t)",
    ),
    "latest of each key": (
        "SELECT sum(cents) s FROM (SELECT cents FROM t"
        " QUALIFY row_number() OVER (PARTITION BY card ORDER BY id DESC) = 1)",
    ),
    "order and limit": ("SELECT * FROM t ORDER BY cents DESC, id LIMIT 100",),
    "distinct": ("SELECT count(*) n FROM (SELECT DISTINCT card, state FROM t)",),
    "correlated subquery": (
        "SELECT count(*) n FROM t a WHERE cents = (SELECT max(cents) FROM t WHERE card = a.card)",
    ),
    "IN subquery": (
        "SELECT count(*) n FROM t WHERE card IN (SELECT id FROM t WHERE cents < 5000)",
    ),
    "EXCEPT": ("SELECT count(*) n FROM (SELECT id FROM t EXCEPT SELECT card FROM t)",),
    "CTE read three times": (
        "WITH c AS (SELECT card, sum(cents) s FROM t GROUP BY card)"
        " SELECT count(*) n FROM c WHERE s < (SELECT max(s) FROM c) AND s > (SELECT min(s) FROM c)",
    ),
    "pivot": (
        "SELECT * FROM (SELECT day, state, cents FROM t)"
        " PIVOT (sum(cents) FOR state IN ('s0', 's1', 's2', 's3', 's4')) ORDER BY day",
    ),
    "explode": (
        "SELECT sum(x) s FROM (SELECT explode(array(id, card, cents)) x FROM t)",
        "SELECT sum(x) s FROM (SELECT unnest([id, card, cents]) x FROM t)",
    ),
    "recursive CTE": (
        "WITH RECURSIVE r AS (SELECT id, card, 0 AS hops FROM t WHERE cents < 1000 UNION ALL"
        " SELECT t.id, t.card, hops + 1 FROM r JOIN t ON t.id = r.card WHERE hops < 5)"
        " SELECT count(*) n, sum(id) s FROM r",
    ),
}


def each(count: int, pattern: str, between: str = ", ") -> str:
    return between.join(pattern.format(i=i, next=i + 1) for i in range(count))


def views(count: int) -> str:
    view = "CREATE TEMPORARY VIEW v{next} AS SELECT id, cents + 1 AS cents FROM v{i} WHERE id > {i}"
    first = "CREATE TEMPORARY VIEW v0 AS SELECT * FROM t"
    return f"{first};{each(count, view, ';')};SELECT sum(cents) s FROM v{count}"


def subqueries(count: int) -> str:
    closings = each(count, ") WHERE id > {i}", "")
    return f"SELECT sum(cents) s FROM ({'SELECT id, cents + 1 cents FROM (' * count}" + (
        f"SELECT * FROM t{closings})"
    )


# The unit, the smaller size, and the query of a size, over a small table.
BY_TEXT: dict[str, tuple[str, int, Callable[[int], str]]] = {
    "computed columns": (
        "columns",
        500,
        lambda n: f"SELECT {each(n, 'cents + {i} AS x{i}')} FROM t WHERE id = 7",
    ),
    "aggregates": ("columns", 200, lambda n: f"SELECT {each(n, 'max(cents + {i}) x{i}')} FROM t"),
    "joins": (
        "joins",
        10,
        lambda n: (
            "SELECT count(*) n FROM t t0 "
            + each(n, "JOIN t t{next} ON t{next}.id = t{i}.card", " ")
        ),
    ),
    "left joins": (
        "joins",
        5,
        lambda n: (
            f"SELECT {each(n, 'sum(t{next}.cents) s{i}')} FROM t t0 "
            + each(n, "LEFT JOIN t t{next} ON t{next}.id = t0.card + {i}", " ")
        ),
    ),
    "unions": (
        "branches",
        100,
        lambda n: (
            "SELECT sum(cents) s FROM ("
            + each(n, "SELECT cents FROM t WHERE id > {i}", " UNION ALL ")
            + ")"
        ),
    ),
    "chain of CTEs": (
        "CTEs",
        30,
        lambda n: (
            "WITH c0 AS (SELECT * FROM t), "
            + each(n, "c{next} AS (SELECT *, cents + {i} AS x{i} FROM c{i} WHERE id > {i})")
            + f" SELECT * FROM c{n} ORDER BY id LIMIT 3"
        ),
    ),
    "CASE": (
        "branches",
        500,
        lambda n: f"SELECT sum(CASE {each(n, 'WHEN id = {i} THEN {next}', ' ')} END) s FROM t",
    ),
    "OR": (
        "terms",
        100,
        lambda n: f"SELECT count(*) n FROM t WHERE {each(n, '(id = {i} AND cents > {i})', ' OR ')}",
    ),
    "IN list": (
        "values",
        5000,
        lambda n: f"SELECT count(*) n FROM t WHERE cents IN ({each(n, '{i}')})",
    ),
    "VALUES": (
        "rows",
        5000,
        lambda n: (
            "SELECT sum(a) s, max(b) b FROM (VALUES " + each(n, "({i}, 'v{next}')") + ") v(a, b)"
        ),
    ),
    "subqueries in FROM": ("levels", 10, subqueries),
    "views on views": ("views", 9, views),
}

BY_WIDTH: dict[str, Callable[[int], str]] = {
    "all": lambda n: "SELECT * FROM t ORDER BY id LIMIT 3",
    "one": lambda n: "SELECT sum(x7) s FROM t WHERE x1 > 0",
    "each by name": lambda n: f"SELECT {each(n, 't.x{i} AS y{i}')} FROM t WHERE id = 7",
}


def make_payments(bench: Bench, rows: int) -> None:
    bench.sql(f"""CREATE TABLE t AS SELECT id,
        pmod(xxhash64(id, {bench.seed}), {rows // 5}) card,
        pmod(xxhash64(id, {bench.seed}, 1), 100000) cents,
        concat('s', pmod(xxhash64(id, {bench.seed}, 2), 5)) state,
        date_add(DATE '2025-01-01', int(id * 50 div {rows})) day FROM range({rows})""")


def race(bench: Bench, ours: str, theirs: str = "", style: str = "csv") -> Race:
    def digest(query: str, *words: str) -> str:
        return hashlib.md5(bench.command(*words, stdin=query).encode()).hexdigest()

    peer = sys.executable, "-c", PEER, str(bench.table("t")), style, str(bench.folder / "result")
    return Race(
        partial(digest, ours, LOCHAN, "sql", "--format", style),
        {"duckdb": partial(digest, theirs or ours, *peer)},
    )


def by_rows(queries: tuple[str, ...], style: str, bench: Bench) -> Iterator[Race]:
    make_payments(bench, bench.size)
    yield race(bench, queries[0], queries[-1], style)


def by_text(query: Callable[[int], str], bench: Bench) -> Iterator[Race]:
    make_payments(bench, 1000)
    yield race(bench, query(bench.size))


def by_width(query: Callable[[int], str], bench: Bench) -> Iterator[Race]:
    columns = each(bench.size, f"id + {bench.seed} + {{i}} x{{i}}")
    bench.sql(f"CREATE TABLE t AS SELECT id, {columns} FROM range(100)")
    yield race(bench, query(bench.size))


for name, queries in BY_ROWS.items():
    case(f"query: {name}", "rows", 50_000, 1_000_000)(partial(by_rows, queries, "csv"))
for style in "csv", "json":
    case(f"query: print as {style}", "rows", 50_000, 1_000_000)(
        partial(by_rows, ("SELECT * FROM t ORDER BY id",), style)
    )
for name, (unit, size, text) in BY_TEXT.items():
    case(f"long query: {name}", unit, size, 10 * size)(partial(by_text, text))
for name, text in BY_WIDTH.items():
    case(f"wide table: {name}", "columns", 300, 3000)(partial(by_width, text))
