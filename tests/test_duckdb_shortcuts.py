"""Queries for which DuckDB would have its scans of Parquet files skip rows that matter."""

import math

import duckdb
import pyarrow as pa
import pytest
from conftest import Lakehouse
from deltalake import write_deltalake


@pytest.fixture(scope="module")
def payments(tmp_path_factory: pytest.TempPathFactory) -> Lakehouse:
    lakehouse = Lakehouse(tmp_path_factory.mktemp("payments"))
    parts = [f"SELECT id, id % 9 FROM range({n}, {n + 20000})" for n in range(0, 160000, 20000)]
    lakehouse.sql(
        "CREATE TABLE pay (id BIGINT, shop BIGINT);"
        "CREATE TABLE watched AS SELECT id AS shop FROM range(1, 3);"
        + "".join(f"INSERT INTO pay {part};" for part in parts)
    )
    return lakehouse


@pytest.mark.parametrize(
    ("rows", "count"),
    [
        ("ORDER BY id LIMIT 100", 22),
        ("ORDER BY id DESC LIMIT 90000", 20000),
        ("ORDER BY id OFFSET 151000", 2000),
    ],
)
def test_a_join_does_not_choose_the_rows_of_a_limit(payments, rows, count):
    query = f"SELECT count(*) FROM (SELECT * FROM pay {rows}) JOIN watched USING (shop)"
    assert payments.rows(query) == [(count,)]


def test_the_first_rows_of_an_outer_join_keep_their_matches(payments):
    query = """SELECT pay.id, refund FROM (SELECT id AS refund FROM range(0, 160000, 100))
        FULL JOIN pay ON pay.id = refund ORDER BY pay.id LIMIT 2"""
    assert payments.rows(query) == [(0, 0), (1, None)]


def test_a_total_among_the_first_rows_counts_every_row(payments):
    query = """SELECT * FROM (SELECT id, 0 AS n FROM range(100, 200)
        UNION ALL SELECT id, count(*) FROM pay GROUP BY ROLLUP (id)) ORDER BY id LIMIT 2"""
    assert payments.rows(query) == [(None, 160000), (0, 1)]


def test_a_cte_with_random_values_keeps_its_order_and_its_values(payments):
    cte = "WITH drawn AS (SELECT id, rand() AS r, uuid() AS u FROM range(400000) ORDER BY id DESC)"
    assert payments.rows(f"{cte} SELECT id FROM drawn LIMIT 1 OFFSET 300000") == [(99999,)]
    twice = "SELECT count(*) FROM drawn JOIN drawn AS again USING (id, r, u) LIMIT 5"
    assert payments.rows(f"{cte} {twice}") == [(400000,)]


@pytest.mark.parametrize(
    ("old", "new", "value", "condition"),
    [
        ("DECIMAL(5, 1)", "DECIMAL(9, 3)", "1.2", "> 1.16"),
        ("INT", "DECIMAL(12, 2)", "5", "< 5.25"),
        ("INT", "DOUBLE", "5", "> 4.6"),
        ("FLOAT", "DOUBLE", "0.1", "> 0.1D"),
        ("DATE", "TIMESTAMP_NTZ", "'2024-03-01'", "< TIMESTAMP_NTZ '2024-03-01 12:00:00'"),
    ],
)
def test_a_filter_on_a_widened_column_is_not_rounded(lakehouse, old, new, value, condition):
    lakehouse.sql(
        f"""CREATE TABLE t TBLPROPERTIES ('delta.enableTypeWidening' = 'true')
            AS SELECT CAST({value} AS {old}) AS v FROM range(20000);
            ALTER TABLE t ALTER COLUMN v TYPE {new}"""
    )
    (file,) = lakehouse.table_path("t").glob("*.parquet")
    landed = lakehouse.write("landing/1.parquet", file.read_bytes())
    plain = f"read_files('{landed}', format => 'parquet', schema => 'v {new}')"
    for source in ["t"] if old == "DATE" else ["t", plain]:
        assert lakehouse.rows(f"SELECT count(*) FROM {source} WHERE v {condition}") == [(20000,)]


@pytest.mark.parametrize("condition", ["> 1", "= double('NaN')"])
def test_nan_is_found_though_a_writer_left_it_out_of_the_bounds(lakehouse, condition):
    folder = lakehouse.root / "rates"
    write_deltalake(folder, pa.table({"rate": [1.0, math.nan] * 10000}))
    assert lakehouse.rows(f"SELECT count(*) FROM delta.`{folder}` WHERE rate {condition}") == [
        (10000,)
    ]


def test_bytes_are_found_in_a_file_with_a_bloom_filter(lakehouse):
    file = lakehouse.root / "tokens.parquet"
    duckdb.sql(f"COPY (SELECT unhex('A' || range % 2) AS token FROM range(1000)) TO '{file}'")
    assert lakehouse.rows(f"SELECT count(*) FROM parquet.`{file}` WHERE token = X'A1'") == [(500,)]
