"""Random nested queries, beside DuckDB on one thread and without its optimizers.

LOCHAN_SEEDS=100-200 tries other seeds.
"""

import os
import re
from dataclasses import replace

import duckdb
import pytest
from conftest import Lakehouse
from random_queries import DUCKDB_AS_SPARK, Queries, digest, for_duckdb

FIRST, LAST = map(int, os.environ.get("LOCHAN_SEEDS", "1-1").split("-"))
SEEDS = range(FIRST, LAST + 1)
SMALL, LARGE = [200, 40, 12], [110000, 23000, 20]
OUTER_VALUES = ["1", "4", "99", "CAST(NULL AS INT)"]


def load(lakehouse: Lakehouse, queries: Queries, sizes: list[int]) -> duckdb.DuckDBPyConnection:
    statements = queries.load(sizes)
    lakehouse.sql(";".join(sql + layout for sql, layout in statements))
    peer = duckdb.connect(config={"threads": 1})
    for sql in [DUCKDB_AS_SPARK, *(sql for sql, _ in statements), "PRAGMA disable_optimizer"]:
        peer.execute(for_duckdb(sql))
    return peer


def check(
    lakehouse: Lakehouse, peer: duckdb.DuckDBPyConnection, cases: list[tuple[str, list[str]]]
) -> None:
    """A case is a script, and the peer's query for each digest that it gives."""
    scripts = ";\n".join(script for script, _ in cases)
    run = lakehouse.run("sql", "--format", "plain", "--conf", "lochan.threads=4", stdin=scripts)
    found = iter(re.findall(r"^\d+ \d+$", run.stdout, re.MULTILINE))
    for script, queries in cases:
        for query in queries:
            assert [(next(found),)] == peer.sql(for_duckdb(query)).fetchall(), script


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("sizes", "count"), [(SMALL, 150), (LARGE, 24)], ids=["small", "large"])
def test_nested_queries(lakehouse: Lakehouse, seed: int, sizes: list[int], count: int) -> None:
    queries = Queries(seed)
    peer = load(lakehouse, queries, sizes)
    cases = []
    for number in range(count):
        rows = queries.query()
        script = digest(rows)
        if number % 4 == 0:  # a write reads its tables in other ways
            script = f"CREATE TABLE r{number} AS SELECT * FROM {rows.sql};"
            script += digest(replace(rows, sql=f"r{number}"))
        cases.append((script, [digest(rows)]))
    check(lakehouse, peer, cases)


@pytest.mark.parametrize("seed", SEEDS)
def test_correlated_queries(lakehouse: Lakehouse, seed: int) -> None:
    """The peer is given each outer value as a constant, lest it make the same mistake."""
    queries = Queries(seed)
    peer = load(lakehouse, queries, SMALL)
    outer = ", ".join(f"({n}, {value})" for n, value in enumerate(OUTER_VALUES))
    cases = [
        (
            f"SELECT ({query.replace('@', 'o')}) FROM VALUES {outer} AS t(at, o) ORDER BY at",
            [query.replace("@", value) for value in OUTER_VALUES],
        )
        for query in (digest(queries.query(correlated=True)) for _ in range(100))
        if "@" in query and not re.search("(FULL|SEMI|ANTI) JOIN", query)  # which are refused
    ]
    check(lakehouse, peer, cases)
