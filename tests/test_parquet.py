"""What the Parquet writer writes, as lochan, delta-rs, Polars and pyarrow read it back."""

import json
import math
import random
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import Lakehouse, comparable

Source = Callable[[], Any]

DAYS = (-719162, 2932896)  # the years 1 to 9999
LEAVES = [
    *(pa.bool_(), pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.float32(), pa.float64()),
    *(pa.string(), pa.binary(), pa.date32(), pa.timestamp("us", "UTC"), pa.timestamp("us")),
    *(pa.decimal128(p, s) for p, s in [(4, 2), (9, 0), (18, 6), (19, 4), (28, 10), (38, 38)]),
]


def random_type(rng: random.Random, depth: int) -> pa.DataType:
    kind = rng.choice(["leaf", "list", "map", "struct"]) if depth else "leaf"
    if kind == "list":
        return pa.list_(random_type(rng, depth - 1))
    if kind == "map":
        return pa.map_(rng.choice([pa.string(), pa.int32()]), random_type(rng, depth - 1))
    if kind == "struct":
        return pa.struct([(f"f{i}", random_type(rng, depth - 1)) for i in range(rng.randint(1, 3))])
    return rng.choice(LEAVES)


def integers(rng: random.Random, low: int, high: int) -> Callable[[], int]:
    """Extreme, rising or clustered integers, each of which gets another encoding."""
    style, spread = rng.choice(["any", "rising", "near"]), 2 ** rng.randint(1, 60)
    last = rng.randint(low, high)

    def draw() -> int:
        nonlocal last
        if style == "any":
            return rng.choice([low, high, 0]) if rng.random() < 0.05 else rng.randint(low, high)
        if style == "near":
            return max(low, last - rng.randrange(spread))
        last = min(high, last + rng.randrange(5))
        return last

    return draw


def strings(rng: random.Random) -> Source:
    prefix = rng.choice(["", "", "id-", "ग्राहक-", "a long shared beginning, "])
    number = integers(rng, 0, 10**9)

    def draw() -> str:
        length = 3000 if rng.random() < 0.002 else rng.randrange(24)
        return "".join(rng.choices("ab\0é₹😀", k=length))

    return (lambda: f"{prefix}{number()}") if prefix else draw


def leaf_values(rng: random.Random, type_: pa.DataType) -> Source:
    if pa.types.is_boolean(type_):
        return lambda: rng.random() < 0.5
    if pa.types.is_integer(type_):
        return integers(rng, -(2 ** (type_.bit_width - 1)), 2 ** (type_.bit_width - 1) - 1)
    if pa.types.is_floating(type_):
        odd = [0.0, -0.0, *rng.choice([[], [math.nan], [math.inf, -math.inf]])]
        return lambda: rng.choice(odd) if rng.random() < 0.02 else rng.uniform(-1e6, 1e6)
    if pa.types.is_decimal(type_):
        unscaled = integers(rng, 1 - 10**type_.precision, 10**type_.precision - 1)
        return lambda: Decimal(f"{unscaled()}e-{type_.scale}")
    if pa.types.is_date(type_):
        return integers(rng, *DAYS)
    if pa.types.is_timestamp(type_):
        return integers(rng, DAYS[0] * 86_400_000_000, DAYS[1] * 86_400_000_000)
    return strings(rng) if pa.types.is_string(type_) else lambda: rng.randbytes(rng.randrange(40))


def values(rng: random.Random, type_: pa.DataType) -> Source:
    draw: Source
    if pa.types.is_map(type_):
        key, item = leaf_values(rng, type_.key_type), values(rng, type_.item_type)
        draw = lambda: list({key(): item() for _ in range(rng.randrange(3))}.items())  # noqa: E731
    elif pa.types.is_list(type_):
        element = values(rng, type_.value_type)
        draw = lambda: [element() for _ in range(rng.randrange(4))]  # noqa: E731
    elif pa.types.is_struct(type_):
        fields = {field.name: values(rng, field.type) for field in type_}
        draw = lambda: {name: field() for name, field in fields.items()}  # noqa: E731
    else:
        draw = leaf_values(rng, type_)
    pool = [draw() for _ in range(rng.choice([0, 0, 1, 7, 300]))]
    nulls = rng.choice([0, 0, 0, 0.001, 0.3, 0.3, 0.99, 1])
    return lambda: None if rng.random() < nulls else rng.choice(pool) if pool else draw()


def load(lakehouse: Lakehouse, table: pa.Table, clauses: str = "") -> list[Path]:
    """Makes the table `t` of these rows, and returns its data files."""
    source = lakehouse.root / "source.parquet"
    pq.write_table(table, source)
    lakehouse.sql(
        f"CREATE TABLE t {clauses} AS SELECT {', '.join(table.column_names)} "
        f"FROM read_files('{source}', format => 'parquet')"
    )
    return sorted(lakehouse.table_path("t").rglob("part-*.parquet"))


def by_id(rows: list[dict[str, Any]], names: list[str]) -> list[Any]:
    return [
        comparable([row[name] for name in names]) for row in sorted(rows, key=lambda r: r["id"])
    ]


def check_statistics(file: pq.ParquetFile) -> None:
    for group in range(file.num_row_groups):
        table = file.read_row_group(group)
        for index in range(file.metadata.num_columns):
            chunk = file.metadata.row_group(group).column(index)
            if "." in chunk.path_in_schema:
                continue
            column, stats = table[chunk.path_in_schema], chunk.statistics
            assert stats.null_count == column.null_count
            if stats.has_min_max:
                present = column.drop_null().to_pylist()
                assert (stats.min, stats.max) == (min(present), max(present))


@pytest.mark.parametrize("seed", range(8))
def test_random_rows_read_back(lakehouse: Lakehouse, seed: int) -> None:
    rng = random.Random(seed)
    rows = [1, 70, 2049, 5000][seed % 4]
    types = LEAVES + [random_type(rng, 3) for _ in range(4)]
    columns = {"id": pa.array(range(rows)), "part": pa.array(rng.choices(range(3), k=rows))}
    for i, type_ in enumerate(types):
        draw = values(rng, type_)
        columns[f"c{i}"] = pa.array([draw() for _ in range(rows)], type_)
    table = pa.table(columns)
    names = table.column_names
    expected = by_id(table.to_pylist(), names)

    # Partitioning hands the writer scattered rows of each batch.
    files = load(lakehouse, table, "PARTITIONED BY (part)" if seed >= 4 else "")
    lakehouse.sql("CREATE TABLE again AS SELECT * FROM t")

    assert by_id(lakehouse.read_table("t"), names) == expected
    (again,) = lakehouse.table_path("again").glob("*.parquet")
    assert by_id(pq.read_table(again).to_pylist(), names) == expected
    for file in files:
        check_statistics(pq.ParquetFile(file))


def test_each_kind_of_column_gets_its_encoding(lakehouse: Lakehouse) -> None:
    import polars

    rng, rows = random.Random(1), 150_000
    table = pa.table(
        {
            "id": range(rows),
            "few": rng.choices(["card", "a transfer between banks", None], k=rows),
            "many": [f"C{rng.randrange(40_000)}" for _ in range(rows)],
            "serial": [f"TXN{i:012}" for i in range(rows)],
            "unique": [rng.randbytes(12).hex() for _ in range(rows)],
            "overflows": [rng.randbytes(50).hex() if i > 40_000 else "same" for i in range(rows)],
            "late": [i % 5 if i > 70_000 else None for i in range(rows)],
        }
    )
    (file,) = load(lakehouse, table)

    group = pq.ParquetFile(file).metadata.row_group(0)
    encodings = {
        group.column(i).path_in_schema: set(group.column(i).encodings)
        for i in range(group.num_columns)
    }
    assert "DELTA_BINARY_PACKED" in encodings["id"] & encodings["_lochan_arrival"]
    assert "RLE_DICTIONARY" in encodings["few"] & encodings["many"] & encodings["overflows"]
    assert "DELTA_BYTE_ARRAY" in encodings["serial"]
    assert encodings["unique"] == {"PLAIN", "RLE"}
    assert pq.read_table(file, columns=table.column_names).sort_by("id").equals(table)
    read = polars.read_delta(str(lakehouse.table_path("t"))).sort("id")
    assert read.equals(polars.DataFrame(table))
    assert lakehouse.rows(
        "SELECT count(*) FROM (SELECT * FROM t EXCEPT ALL SELECT "
        f"{', '.join(table.column_names)} FROM read_files('source.parquet', format => 'parquet'))"
    ) == [(0,)]


def test_large_values_are_spread_over_pages(lakehouse: Lakehouse) -> None:
    lakehouse.sql("CREATE TABLE t AS SELECT id, repeat(string(id), 100000) AS big FROM range(60)")
    rows = {row["id"]: row["big"] for row in lakehouse.read_table("t")}
    assert rows == {i: str(i) * 100_000 for i in range(60)}


def test_row_groups_are_of_a_size_for_parallel_scans(lakehouse: Lakehouse) -> None:
    lakehouse.sql("CREATE TABLE t AS SELECT id FROM range(1000000)")
    (file,) = lakehouse.table_path("t").glob("*.parquet")
    footer = pq.ParquetFile(file).metadata
    sizes = [footer.row_group(i).num_rows for i in range(footer.num_row_groups)]
    assert sum(sizes) == 1_000_000 and 240_000 <= max(sizes) <= 500_000


def test_null_counts_of_nested_fields(lakehouse: Lakehouse) -> None:
    lakehouse.sql(
        "CREATE TABLE t (s STRUCT<a: INT, l: ARRAY<INT>, z: STRING>);"
        "INSERT INTO t SELECT explode(array(NULL, struct(NULL, array(), 'x'), struct(4, NULL, 'b'),"
        " struct(-1, array(NULL, NULL), 'c')))"
    )
    log = (lakehouse.table_path("t") / "_delta_log" / f"{1:020}.json").read_text()
    (add,) = [action["add"] for action in map(json.loads, log.splitlines()) if "add" in action]
    stats = json.loads(add["stats"])
    assert stats["nullCount"] == {"s": {"a": 2, "l": 2, "z": 1}}
    assert stats["minValues"] == {"s": {"a": -1, "z": "b"}}
    assert stats["maxValues"] == {"s": {"a": 4, "z": "x"}}


def test_column_mapping_writes_field_ids(lakehouse: Lakehouse) -> None:
    lakehouse.sql(
        "CREATE TABLE t TBLPROPERTIES ('delta.columnMapping.mode' = 'name') AS "
        "SELECT 1 AS `a b`, named_struct('x', 2) AS s"
    )
    (file,) = lakehouse.table_path("t").rglob("*.parquet")
    schema = pq.read_schema(file)
    fields = [schema.field(0), schema.field(1), schema.field(1).type.field(0)]
    assert sorted(field.metadata[b"PARQUET:field_id"] for field in fields) == [b"1", b"2", b"3"]
    assert lakehouse.sql("SELECT * FROM t") == [{"a b": 1, "s": {"x": 2}}]
