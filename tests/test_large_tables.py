"""Paths that only large tables take: our own Parquet reader, deduplication and the key index.

A statement that writes reads with our reader, and a query with DuckDB's, which is the oracle.
"""

import random

import pytest
from flows import Pipeline

ROWS = 300_000  # more than one row group

VALUES = {
    "flag": "h % 3 = 0",
    "tiny": "CAST(h % 200 - 100 AS TINYINT)",
    "small": "CAST(h % 60000 - 30000 AS SMALLINT)",
    "rising": "CAST(id * 3 AS INT)",
    "wide": "xxhash64(id)",
    "single": "CAST(h / 7 AS FLOAT)",
    "real": "h % 1000 / 8",
    "cents": "CAST(h % 9999 / 100 AS DECIMAL(4, 2))",
    "money": "CAST(h / 100 AS DECIMAL(18, 2))",
    "huge": "CAST(xxhash64(id) AS DECIMAL(20, 0)) * 1000003",
    "day": "date_add(DATE '2024-01-01', CAST(id / 5000 AS INT))",
    "moment": "timestamp_seconds(1700000000 + id)",
    "few": "repeat('é', h % 12)",
    "serial": "concat('TXN', lpad(id, 12, '0'))",
    "short_serial": "concat('000', id)",
    "long_serial": "concat(repeat('path/', 9), id, repeat('x', h % 3))",
    "noise": "left(md5(CAST(id AS STRING)), h % 33)",
    "bytes": "unhex(hex(id))",
    "drifting": "if(id < 100000, 'same', CAST(h AS STRING))",
}


def differences(lakehouse, a, b):
    """How many rows are in one query's result and not the other's, and how many the first has."""
    return lakehouse.rows(
        f"""SELECT (SELECT count(*) FROM (
                (({a}) EXCEPT ALL ({b})) UNION ALL (({b}) EXCEPT ALL ({a})))) AS differing,
              (SELECT count(*) FROM ({a})) AS total"""
    )[0]


@pytest.mark.parametrize("present", ["true", "hash(id, {n}) % 5 != 0", "id % 70000 > 40000"])
def test_rows_are_copied_whole_and_by_address(lakehouse, present):
    columns = ", ".join(
        f"if({present.format(n=n)}, {value}, NULL) AS {name}"
        for n, (name, value) in enumerate(VALUES.items())
    )
    firsts = "QUALIFY row_number() OVER (PARTITION BY k ORDER BY id) = 1"
    lakehouse.sql(
        f"""CREATE TABLE t AS SELECT id, if(id % 50 = 7, id - 3, id) AS k, {columns}
              FROM (SELECT id, pmod(hash(id), 1000000007) AS h FROM range({ROWS}));
            CREATE TABLE copied AS SELECT * FROM t;
            CREATE TABLE firsts AS SELECT * FROM t {firsts}"""
    )
    assert differences(lakehouse, "TABLE copied", "TABLE t") == (0, ROWS)
    unrepeated = "SELECT * FROM t WHERE id % 50 != 7"
    assert differences(lakehouse, "TABLE firsts", unrepeated) == (0, ROWS * 49 // 50)


def test_picked_columns_come_as_a_computed_query_gives_them(lakehouse):
    columns = ", ".join(f"if(h % 7 > 0, {value}, NULL) AS {name}" for name, value in VALUES.items())
    lakehouse.sql(
        f"""CREATE TABLE t PARTITIONED BY (part)
              TBLPROPERTIES ('delta.enableDeletionVectors' = 'true',
                             'delta.columnMapping.mode' = 'name')
            AS SELECT id, nullif(id % 3, 1) AS part, {columns}
              FROM (SELECT id, pmod(hash(id), 1000000007) AS h FROM range(30000));
            DELETE FROM t WHERE id % 10 = 0;
            ALTER TABLE t ADD COLUMN later STRING"""
    )
    for query, count in [
        ("SELECT * FROM t {}", 27000),
        ("SELECT later, part, id AS part, noise, noise FROM t {} LIMIT 2049", 2049),
        ("SELECT b AS a, a AS b FROM (SELECT id AS a, few AS b FROM t {} LIMIT 5) LIMIT 9", 5),
        ("SELECT id FROM t {} LIMIT 0", 0),
    ]:
        picked, computed = (
            lakehouse.run("sql", "--format", "json", "-e", query.format(where)).stdout.splitlines()
            for where in ("", "WHERE id >= 0")
        )
        assert picked == computed and len(picked) == count, query


@pytest.mark.parametrize("keys", [ROWS * 10, ROWS, 10])
def test_row_number_agrees_with_a_plain_sort(lakehouse, keys):
    lakehouse.sql(
        f"""CREATE TABLE t PARTITIONED BY (part)
              TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')
            AS SELECT id, id % 2 AS part, nullif(pmod(xxhash64(id), {keys}), 3) AS k, array(id) AS a
               FROM range({ROWS});
            DELETE FROM t WHERE id % 10 = 0"""
    )
    numbered = (
        "SELECT *, {}() OVER (PARTITION BY k, part ORDER BY id DESC) AS n FROM t WHERE id > 9"
    )
    assert differences(lakehouse, numbered.format("row_number"), numbered.format("rank")) == (
        0,
        (ROWS - 10) * 9 // 10,
    )


ORDERED = {
    "big": "array(-9223372036854775808, -1, 0, 9223372036854775807, NULL)",
    "tiny": "array(-128Y, 0Y, 127Y, NULL, NULL)",
    "flag": "array(true, false, NULL, true, false)",
    "day": "array(DATE'0001-01-01', DATE'1969-12-31', DATE'1970-01-01', DATE'9999-12-31', NULL)",
    "time": "transform(array(-1e12, -1, 0, 1e12, NULL), n -> timestamp_micros(bigint(n)))",
    "text": "array('', 'a', 'b', 'é', NULL)",
}


@pytest.mark.parametrize("keys", [8_000, 200_000])
def test_first_rows_agree_with_a_plain_sort(lakehouse, keys):
    columns = ", ".join(
        f"{values}[pmod(hash(id, '{name}'), 5)] AS {name}" for name, values in ORDERED.items()
    )
    lakehouse.sql(
        f"""CREATE TABLE t TBLPROPERTIES ('delta.enableDeletionVectors' = 'true') AS
              SELECT id, nullif(pmod(xxhash64(id), {keys}), 3) AS k, {columns} FROM range(30000);
            DELETE FROM t WHERE id % 10 = 0"""
    )
    firsts = "SELECT id FROM t WHERE id > 9 QUALIFY {}() OVER (PARTITION BY k, k ORDER BY {}) = 1"
    for name in ORDERED:
        for way in ("ASC", "DESC", "ASC NULLS LAST", "DESC NULLS FIRST"):
            found = firsts.format("row_number", f"{name} {way}")
            differing, total = differences(
                lakehouse, found, firsts.format("rank", f"{name} {way}, id")
            )
            assert total > 7000 and not differing, found


def test_a_damaged_file_is_an_error_or_is_read_but_never_a_crash(lakehouse):
    columns = ", ".join(f"if(h % 9 > 0, {value}, NULL) AS {name}" for name, value in VALUES.items())
    lakehouse.sql(
        f"CREATE TABLE t AS SELECT {columns} FROM (SELECT id, abs(hash(id)) AS h FROM range(5000))"
    )
    (file,) = lakehouse.table_path("t").glob("*.parquet")
    whole = file.read_bytes()
    rng = random.Random(1)
    failures = []
    for _ in range(20):
        damaged = bytearray(whole)
        for _ in range(60):
            damaged[rng.randrange(len(whole) - 3000)] = rng.randrange(256)
        file.write_bytes(damaged)
        done = lakehouse.run("sql", "-e", "CREATE OR REPLACE TABLE c AS TABLE t", status=None)
        assert done.returncode in (0, 1)
        failures += [done.stderr] if done.returncode else []
    assert failures
    assert all("FAILED_READ_FILE" in text and file.name in text for text in failures)


def test_the_key_index_is_only_a_cache(lakehouse):
    lakehouse.sql(
        f"CREATE TABLE events AS SELECT concat('key ', id) AS k, id AS v FROM range({ROWS})"
    )
    latest = "SELECT * FROM events QUALIFY row_number() OVER (PARTITION BY k ORDER BY v DESC) = 1"
    pipeline = Pipeline(
        lakehouse,
        f"""CREATE MATERIALIZED VIEW latest TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')
            AS {latest}""",
    )
    pipeline.run()

    def deliver(round):
        lakehouse.sql(
            f"""INSERT INTO events SELECT concat('key ', id * 601), {round * ROWS} + id
                FROM range({round * 100}, 600)"""
        )
        assert "replace by key" in pipeline.run()
        assert differences(lakehouse, "TABLE latest", latest) == (0, ROWS + 100)
        return list(lakehouse.home.glob("Tables/**/_lochan/_index/*"))

    indexes = deliver(1)
    assert indexes
    for index in indexes:
        index.write_bytes(b"cut short")
    for index in deliver(2):
        index.unlink()
    assert deliver(3)


def test_the_top_rows_of_thousands_of_columns(lakehouse, tmp_path):
    names = [f"c{n}" for n in range(3000)]
    rows = [[row * 7 % 100 + n for n in range(3000)] for row in range(100)]
    file = tmp_path / "wide.csv"
    file.write_text("\n".join(",".join(map(str, row)) for row in [names, *rows]))
    source = f"read_files('{file}', format => 'csv', header => true)"
    lakehouse.sql(f"CREATE TABLE t AS SELECT * FROM {source}")
    for table in ("t", source):
        found = lakehouse.rows(f"SELECT * FROM {table} ORDER BY c5 DESC LIMIT 3 OFFSET 1")
        assert [list(row[:3000]) for row in found] == sorted(rows, reverse=True)[1:4]
