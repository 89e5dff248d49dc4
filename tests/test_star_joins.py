"""Aggregates over joins of a large table with small ones, beside DuckDB on one thread."""

import random
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest
from conftest import Lakehouse

TABLES = """
CREATE TABLE pay TBLPROPERTIES ('delta.enableDeletionVectors' = 'true') AS
SELECT id, nullif('M' || hash(id) % 150, 'M7') AS shop, 'K' || pmod(hash(id, 1), 3) AS kind,
  nullif(hash(id, 2) % 1000, 5) AS cents, CAST(hash(id, 3) / 100 AS DECIMAL(12, 2)) AS fee
FROM range(120000);
DELETE FROM pay WHERE id % 11 = 0;
CREATE TABLE shops AS SELECT nullif('M' || id % 110, 'M9') AS shop, 'city ' || id % 7 AS city,
  id AS floor FROM range(130);
CREATE TABLE kinds AS SELECT 'K' || id AS kind, id % 2 = 0 AS online FROM range(1, 5)"""

SOURCES = [
    "pay p JOIN shops s ON p.shop = s.shop",
    "shops s JOIN pay p USING (shop)",
    "pay p LEFT JOIN shops s ON p.shop = s.shop",
    "shops s LEFT JOIN pay p ON p.shop = s.shop",
    "pay p FULL JOIN shops s ON p.shop = s.shop",
    "shops s RIGHT JOIN pay p ON p.shop = s.shop",
    "pay p JOIN shops s ON p.shop = s.shop LEFT JOIN kinds k ON k.kind = p.kind",
    "pay p ANTI JOIN kinds k ON k.kind = p.kind JOIN shops s ON p.shop = s.shop",
    "shops s JOIN (SELECT * FROM pay WHERE id > 50) p ON p.shop = s.shop",
]
CONDITIONS = [
    "true",
    "cents > 100",
    "cents IS NULL",
    "city <> 'city 3' AND fee < 0",
    "city IS NULL OR p.kind = 'K1'",
    "cents > floor",
    "city = 'nowhere'",
]
KEYS = [[], ["city"], ["city", "p.kind"], ["upper(p.shop)"], ["floor % 2"]]
MEASURES = [
    "count(*)",
    "count(cents)",
    "sum(cents)",
    "sum(fee)",
    "sum(1)",
    "min(fee)",
    "max(p.kind)",
]
UNSPLIT = ["sum(floor)", "count(DISTINCT cents)"]


def random_query(draw: random.Random) -> str:
    keys = draw.choice(KEYS)
    measures = draw.sample(MEASURES, 3) + draw.sample(UNSPLIT, draw.random() < 0.2)
    grouping = f" GROUP BY {', '.join(keys)}" if keys else ""
    return (
        f"SELECT {', '.join(keys + measures)} FROM {draw.choice(SOURCES)} "
        f"WHERE {draw.choice(CONDITIONS)}{grouping}"
    )


def as_text(query: str, width: int) -> str:
    names = [f"c{n}" for n in range(width)]
    cells = " || ' ' || ".join(f"coalesce(CAST({name} AS STRING), '-')" for name in names)
    return f"SELECT {cells} AS line FROM ({query}) AS result({', '.join(names)})"


@pytest.fixture
def peer(lakehouse: Lakehouse) -> duckdb.DuckDBPyConnection:
    lakehouse.sql(TABLES)
    db = duckdb.connect(config={"threads": 1})
    for name in ("pay", "shops", "kinds"):
        live = "id % 11 <> 0" if name == "pay" else "true"
        files = lakehouse.table_path(name)
        db.execute(f"CREATE TABLE {name} AS FROM '{files}/*.parquet' WHERE {live}")
    return db


def test_random_aggregates(lakehouse, peer):
    draw = random.Random(1)
    for _ in range(80):
        query = random_query(draw)
        query = as_text(query, len(peer.sql(query).columns))
        assert sorted(lakehouse.rows(query)) == sorted(peer.sql(query).fetchall()), query


def test_a_join_above_an_aggregate_loses_no_rows_on_a_busy_machine(lakehouse):
    """Before 1.5.2, DuckDB's scan could meet a Bloom filter that was half built."""
    lakehouse.sql(
        """CREATE TABLE pay AS SELECT 'M' || id % 2000 AS shop FROM range(1000000);
           CREATE TABLE shops AS SELECT 'M' || id AS shop, id % 20 AS city FROM range(2000)"""
    )
    query = """SELECT sum(n) FROM (SELECT shop, count(*) AS n FROM pay GROUP BY shop)
        JOIN shops USING (shop) WHERE city <> 3;"""
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda _: lakehouse.run("sql", "-e", query * 40), range(4)))
    assert [run.stdout.count(" 950000 ") for run in runs] == [40] * 4


def test_the_two_zeros_stay_apart_below_a_join(lakehouse):
    rows = lakehouse.rows(
        """CREATE TABLE pay AS SELECT 'M' || id % 5 AS shop, (id % 2 - 0.5D) * 0 AS fee
             FROM range(120000);
           SELECT string(fee), count(*) FROM pay JOIN VALUES ('M1'), ('M3') AS s(shop) USING (shop)
           GROUP BY 1 ORDER BY 1"""
    )
    assert rows == [("-0.0", 24000), ("0.0", 24000)]
