"""What lochan commits is right for delta-rs and Polars too, whatever happens meanwhile."""

import itertools
import json
import shutil
from datetime import UTC, date, datetime
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import read_delta
from deltalake import DeltaTable, QueryBuilder, write_deltalake


def actions(lakehouse, kind, table="t"):
    commits = sorted((lakehouse.table_path(table) / "_delta_log").glob("*.json"))
    lines = [json.loads(line) for commit in commits for line in commit.read_text().splitlines()]
    return [line[kind] for line in lines if kind in line]


def ids_where(lakehouse, column, value):
    """The rows that equal the value, on which the readers that prune files must agree."""
    path = str(lakehouse.table_path("t"))
    arrow = DeltaTable(path).to_pyarrow_table(filters=[(column, "=", value)])["id"].to_pylist()
    polars = pl.scan_delta(path).filter(pl.col(column) == value).collect()["id"].to_list()
    assert sorted(arrow) == sorted(polars), (column, value)
    return sorted(arrow)


def test_statistics_never_hide_a_row(lakehouse):
    long, top = "x" * 40, "y" * 31 + "\U0010ffff" * 3
    lakehouse.sql(f"""
        CREATE TABLE t (id INT, s STRING, at TIMESTAMP, d DOUBLE, f FLOAT, n BIGINT,
            amount DECIMAL(38,4), day DATE, flag BOOLEAN, raw BINARY, inner STRUCT<a: INT>);
        INSERT INTO t VALUES (1, '{long}b', TIMESTAMP'2024-01-01 00:00:00.123456', 0.1, 0.1,
            9007199254740993, 1234567890123456789012345678901234.5678, DATE'2024-02-29', true,
            X'ff', struct(5));
        INSERT INTO t VALUES (2, '{top}', TIMESTAMP'1969-12-31 23:59:59.999999', 2, -0.0, -1, -0.5,
            DATE'0001-01-01', false, X'00', NULL);
        INSERT INTO t (id, s, d) VALUES (3, 'é\\"', double('NaN')), (4, 'a', 7);
        INSERT INTO t (id, at, d)
            VALUES (5, TIMESTAMP'9999-12-31 23:59:59.999999', double('Infinity'));
        INSERT INTO t (id) VALUES (6)""")
    rows = lakehouse.read_table("t")
    assert len(rows) == 6
    for row, column in itertools.product(
        rows, ["s", "at", "d", "f", "n", "amount", "day", "flag", "raw"]
    ):
        if row[column] is not None and row[column] == row[column]:
            assert ids_where(lakehouse, column, row[column]) == [row["id"]]

    first, second, with_nan, infinite, _ = (
        json.loads(add["stats"], parse_float=Decimal) for add in actions(lakehouse, "add")
    )
    assert (first["minValues"]["s"], first["maxValues"]["s"]) == ("x" * 32, "x" * 31 + "y")
    assert first["maxValues"]["at"] == "2024-01-01T00:00:00.124Z"
    assert first["maxValues"]["amount"] == Decimal("1234567890123456789012345678901234.5678")
    assert (first["minValues"]["inner"], second["nullCount"]["inner"]) == ({"a": 5}, {"a": 1})
    assert set(with_nan) == set(infinite) == {"numRecords", "nullCount"}


AWKWARD = ["a:b", "50%", "a b+c", "x/y=z", "é☃", "*?[1]", "#{}^", "%3A", "it's", " ", "..", "a\\b"]


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("STRING", AWKWARD),
        ("BIGINT", [-(2**63), 0]),
        ("DOUBLE", [1.5, -1e20]),
        ("DECIMAL(5,2)", [Decimal("1.5"), Decimal("0.01")]),
        ("BOOLEAN", [True, False]),
        ("DATE", [date(2024, 2, 29)]),
        ("TIMESTAMP", [datetime(2020, 1, 1, 0, 0, 0, micros, UTC) for micros in (0, 123456)]),
        ("TIMESTAMP_NTZ", [datetime(2020, 1, 1, 0, 0, 0, micros) for micros in (0, 120000)]),
    ],
)
def test_partition_values(lakehouse, kind, values):
    texts = [f"string(X'{str(value).encode().hex()}')" for value in values] + ["NULL"]
    rows = ", ".join(f"({i}, CAST({text} AS {kind}))" for i, text in enumerate(texts))
    matches = lakehouse.rows(f"""
        CREATE TABLE t (id INT, p {kind}) PARTITIONED BY (p);
        INSERT INTO t VALUES {rows};
        SELECT count(*) FROM t JOIN (VALUES {rows}) v(id, p) ON t.id = v.id AND t.p <=> v.p""")
    assert matches == [(len(texts),)]
    assert {row["id"]: row["p"] for row in lakehouse.read_table("t")} == dict(
        enumerate([*values, None])
    )
    assert ids_where(lakehouse, "p", values[0]) == [0]


@pytest.mark.parametrize(
    ("definition", "protocol"),
    [
        ("(a INT)", [1, 2]),
        ("(a INT) TBLPROPERTIES (delta.enableChangeDataFeed = true)", [1, 4]),
        ("(a INT) TBLPROPERTIES (delta.columnMapping.mode = 'name')", [2, 5]),
        (
            "(a ARRAY<TIMESTAMP_NTZ>) TBLPROPERTIES (delta.enableChangeDataFeed = true)",
            [
                3,
                7,
                ["timestampNtz"],
                ["appendOnly", "invariants", "timestampNtz", "changeDataFeed"],
            ],
        ),
        (
            "(a INT) TBLPROPERTIES (delta.enableInCommitTimestamps = true)",
            [1, 7, ["appendOnly", "invariants", "inCommitTimestamp"]],
        ),
    ],
)
def test_the_protocol_is_the_lowest_that_serves(lakehouse, definition, protocol):
    lakehouse.sql(f"CREATE TABLE t {definition}; INSERT INTO t VALUES (NULL)")
    assert [list(action.values()) for action in actions(lakehouse, "protocol")] == [protocol]
    assert DeltaTable(lakehouse.table_path("t")).version() == 1


@pytest.mark.parametrize(
    ("definition", "error"),
    [
        ("(`Unit Price` INT, `qty(kg)` INT)", "`Unit Price`, `qty(kg)`"),
        ("(s STRUCT<`a=b`: INT>)", "DELTA_INVALID_CHARACTERS_IN_COLUMN_NAMES"),
        ("AS SELECT INTERVAL 1 DAY AS i", "DELTA_UNSUPPORTED_DATA_TYPES"),
        ("(a INT) PARTITIONED BY (a)", "DELTA_CANNOT_USE_ALL_COLUMNS_FOR_PARTITION"),
        ("(a INT, b ARRAY<INT>) PARTITIONED BY (b)", "DELTA_INVALID_PARTITION_COLUMN_TYPE"),
        ("(a INT) TBLPROPERTIES (delta.apendOnly = true)", "Did you mean delta.appendOnly?"),
        ("(a INT) TBLPROPERTIES (delta.checkpointInterval = 0)", "not a valid value"),
        ("(a INT) TBLPROPERTIES (delta.enableIcebergCompatV2 = true)", "UNSUPPORTED_FEATURE"),
    ],
)
def test_a_bad_definition_is_refused(lakehouse, definition, error):
    assert error in lakehouse.sql_error(f"CREATE TABLE t {definition}")
    assert not (lakehouse.table_path("t") / "_delta_log").exists()


def test_column_mapping_keeps_any_name(lakehouse):
    rows = lakehouse.sql("""
        CREATE TABLE t (`Unit Price` DOUBLE, `qty(kg)` STRUCT<`a b`: INT>, `p=` STRING)
        PARTITIONED BY (`p=`) TBLPROPERTIES (delta.columnMapping.mode = 'name');
        INSERT INTO t VALUES (2.5, struct(4), 'x');
        SELECT * FROM t""")
    assert rows == [{"Unit Price": 2.5, "qty(kg)": {"a b": 4}, "p=": "x"}]
    path = lakehouse.table_path("t")
    reader = QueryBuilder().register("t", DeltaTable(path)).execute("SELECT * FROM t")
    assert pa.table(reader.read_all()).to_pylist() == rows
    stored = pq.read_schema(next(path.glob("*/*.parquet")))[0]
    assert stored.name.startswith("col-") and stored.metadata[b"PARQUET:field_id"] == b"1"


def test_opening_needs_only_the_last_checkpoint_and_what_follows(lakehouse):
    inserts = "".join(f"INSERT INTO t VALUES ({i}, '{i % 3}');" for i in range(23))
    lakehouse.sql(f"CREATE TABLE t (id INT, p STRING) PARTITIONED BY (p); {inserts}")
    log = lakehouse.table_path("t") / "_delta_log"
    assert sorted(int(file.name[:20]) for file in log.glob("*.checkpoint.parquet")) == [10, 20]
    assert json.loads((log / "_last_checkpoint").read_text())["version"] == 20
    for file in log.glob("0*"):
        if int(file.name[:20]) < 20:
            file.unlink()
    query = "SELECT count(*) n, count_if(p = '1') FROM t"
    assert lakehouse.rows(query) == [(23, 8)]
    (log / ".lochan_checkpoint").unlink()
    assert lakehouse.rows(query) == [(23, 8)]
    assert sorted(row["id"] for row in lakehouse.read_table("t")) == list(range(23))
    assert ids_where(lakehouse, "id", 7) == [7]


def test_concurrent_inserts_lose_nothing(lakehouse):
    lakehouse.sql("CREATE TABLE t (id BIGINT) TBLPROPERTIES (delta.checkpointInterval = 4)")
    writers = [
        lakehouse.start(
            "sql", "-e", "".join(f"INSERT INTO t VALUES ({i});" for i in range(w, 40, 4))
        )
        for w in range(4)
    ]
    write_deltalake(lakehouse.table_path("t"), pa.table({"id": [40]}), mode="append")
    for writer in writers:
        errors = writer.communicate()[1]
        assert writer.returncode == 0, errors
    assert sorted(row["id"] for row in lakehouse.read_table("t")) == list(range(41))
    assert lakehouse.rows("SELECT count(*) n, count(DISTINCT id) FROM t") == [(41, 41)]


@pytest.mark.parametrize(
    "name", ["dv-partitioned-checkpoint", "checkpoint-v2-json", "in-commit-timestamps"]
)
def test_appending_to_a_table_of_sparks_keeps_it_readable(lakehouse, shared, name):
    path = shutil.copytree(shared / "conformance" / "delta-tables" / name, lakehouse.root / name)
    table, version = f"delta.`{path}`", DeltaTable(path).version()
    [(before,)] = lakehouse.rows(f"SELECT count(*) FROM {table}")
    lakehouse.sql(f"INSERT INTO {table} SELECT * FROM {table} LIMIT 1;" * 10)
    last = json.loads((path / "_delta_log" / "_last_checkpoint").read_text())["version"]
    reader = QueryBuilder().register("t", DeltaTable(path)).execute("SELECT * FROM t")
    assert last > version and pa.table(reader.read_all()).num_rows == before + 10
    assert lakehouse.rows(f"SELECT count(*) FROM {table}") == [(before + 10,)]


def test_another_engines_arrays_and_maps_without_nulls_get_none(lakehouse):
    number = pa.field("value", pa.int32(), nullable=False)
    schema = pa.schema({"a": pa.list_(number), "m": pa.map_(pa.string(), number)})
    write_deltalake(lakehouse.root / "t", pa.table([[[1]], [[("k", 1)]]], schema=schema))
    insert = f"INSERT INTO delta.`{lakehouse.root / 't'}` VALUES "
    assert "`a.element`" in lakehouse.sql_error(insert + "(array(1, NULL), NULL)")
    assert "`m.value`" in lakehouse.sql_error(insert + "(NULL, map('k', NULL))")
    lakehouse.sql(insert + "(array(2), map('k', 2)), (NULL, NULL)")
    assert len(read_delta(lakehouse.root / "t")) == 3
