"""Tables that other engines wrote read as they should."""

import base64
import json
import random
import re
import struct
from datetime import datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake


def type_arguments(kind):
    """The parts between a nested type's angle brackets."""
    parts, depth = [""], 0
    for character in kind[kind.index("<") + 1 : -1]:
        depth += (character in "<(") - (character in ">)")
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return parts


def canonical(value, kind, printed):
    """One form for a value that lochan `printed` as JSON, or that expected.json holds."""
    if value is None:
        return None
    if kind.startswith("array"):
        return [canonical(item, type_arguments(kind)[0], printed) for item in value]
    if kind.startswith("struct"):
        fields = [field.split(":", 1) for field in type_arguments(kind)]
        return [canonical(value.get(name), inner, printed) for name, inner in fields]
    if kind.startswith("map"):
        key_kind, value_kind = type_arguments(kind)
        parse = json.loads if printed and key_kind != "string" else lambda key: key
        return sorted(
            repr((canonical(parse(key), key_kind, printed), canonical(item, value_kind, printed)))
            for key, item in (value.items() if printed else value)
        )
    if kind == "binary":
        return base64.b64decode(value) if printed else bytes.fromhex(value)
    if kind.startswith("decimal"):
        return Decimal(value).as_integer_ratio()
    if kind.startswith("timestamp"):
        return datetime.fromisoformat(value)
    if kind in ("float", "double"):
        return struct.pack(kind[0], float(value))
    return value


@pytest.fixture
def tables(shared):
    folder = shared / "conformance" / "delta-tables"
    expected = json.loads((folder / "expected.json").read_text())["tables"]
    return {folder / name: table for name, table in expected.items()}


def test_reference_tables(lakehouse, tables):
    lakehouse.env["TZ"] = "Asia/Kolkata"
    for path, table in tables.items():
        query = f"SELECT * FROM delta.`{path}`"
        lines = lakehouse.run("sql", "--format", "json", "-e", query).stdout.splitlines()
        assert len(lines) == table["row_count"], path.name
        columns = table["columns"]
        rows = [json.loads(line, parse_float=Decimal) for line in lines]
        actual = [[canonical(row[c["name"]], c["type"], True) for c in columns] for row in rows]
        if table["rows"] is not None:
            wanted = [
                [canonical(v, c["type"], False) for v, c in zip(row, columns, strict=True)]
                for row in table["rows"]
            ]
            assert sorted(map(repr, actual)) == sorted(map(repr, wanted)), path.name


def test_earlier_versions_of_reference_tables(lakehouse, tables):
    for path, table in tables.items():
        counts = table.get("row_count_by_version")
        if counts:
            query = " UNION ALL ".join(
                f"SELECT '{version}' v, count(*) n FROM delta.`{path}` VERSION AS OF {version}"
                for version in counts
            )
            assert dict(lakehouse.rows(query)) == counts, path.name
        for version, rows in table.get("rows_by_version", {}).items():
            query = f"SELECT * FROM delta.`{path}` VERSION AS OF {version} ORDER BY 1"
            assert lakehouse.rows(query) == list(map(tuple, rows)), path.name


@pytest.fixture
def foreign(lakehouse):
    """Three commits by delta-rs, in a folder whose name looks like a glob and a partition."""
    path = lakehouse.root / "id=9" / "t*[1]?"
    for version in range(3):
        write_deltalake(lakehouse.root / "made", pa.table({"id": [version]}), mode="append")
    path.parent.mkdir()
    return (lakehouse.root / "made").rename(path)


def commit_path(table, version):
    return table / "_delta_log" / f"{version:020}.json"


def test_awkward_folder_and_file_metadata(lakehouse, foreign):
    rows = lakehouse.rows(
        f"SELECT id, _metadata.file_name, _metadata.file_size FROM delta.`{foreign}`"
    )
    assert sorted(row[0] for row in rows) == [0, 1, 2]
    for value, name, size in rows:
        assert (foreign / name).stat().st_size == size
        assert pq.ParquetFile(foreign / name).read()["id"].to_pylist() == [value]


def test_many_small_files_are_counted_from_the_log(lakehouse):
    count = "SELECT count(*) FROM t"
    lakehouse.sql("""CREATE TABLE t PARTITIONED BY (p)
        TBLPROPERTIES (delta.enableDeletionVectors = true)
        AS SELECT id, id % 60 AS p FROM range(600); DELETE FROM t WHERE id < 7""")
    query = f"SELECT ({count}) whole, ({count} WHERE p = 3) part, count(*) FROM t a, t b"
    assert lakehouse.rows(query) == [(593, 9, 593**2)]
    file = next(lakehouse.table_path("t").rglob("part-*"))
    file.write_bytes(file.read_bytes()[:-1])
    assert "FAILED_READ_FILE" in lakehouse.sql_error(count)
    file.unlink()
    assert "FAILED_READ_FILE" in lakehouse.sql_error(count)


def protocol(*features):
    fields = {"readerFeatures": features, "writerFeatures": features}
    return json.dumps({"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **fields}})


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (None, "DELTA_MISSING_FILES_UNEXPECTED_VERSION"),
        ("", "DELTA_CORRUPT_LOG"),
        ('{"add": {"path": "x', "DELTA_CORRUPT_LOG.*line 1"),
        ('{"add": {}}', "DELTA_CORRUPT_LOG"),
        ('{"commitInfo": {}} {"remove": {"path": "x"}}', "DELTA_CORRUPT_LOG.*line 1"),
        ('{"add": {"path": "gone.parquet"}}', "FAILED_READ_FILE.*gone.parquet"),
        ('{"add": {"path": "%2E%2E/other.parquet"}}', "outside its table"),
        (protocol("catalogManaged"), "DELTA_UNSUPPORTED_FEATURES_FOR_READ.*catalogManaged"),
    ],
)
def test_a_bad_log_is_refused(lakehouse, foreign, text, error):
    commit_path(foreign, 1).unlink()
    if text is not None:
        commit_path(foreign, 1).write_text(text)
    assert re.search(error, lakehouse.sql_error(f"SELECT * FROM delta.`{foreign}`"))


def test_unknown_actions_and_a_partial_checkpoint_are_passed_over(lakehouse, foreign):
    commit_path(foreign, 3).write_text('{"somethingNew": {"path": "x"}}\n')
    (foreign / "_delta_log" / f"{3:020}.checkpoint.{1:010}.{2:010}.parquet").write_text("half")
    (foreign / "_delta_log" / "_last_checkpoint").write_text('{"version": 3}')
    assert lakehouse.rows(f"SELECT sum(id) FROM delta.`{foreign}`") == [(3,)]


def test_an_unknown_writer_feature_stops_writes_only(lakehouse, foreign):
    wanted = {"minReaderVersion": 1, "minWriterVersion": 7, "writerFeatures": ["rowTracking"]}
    commit_path(foreign, 3).write_text(json.dumps({"protocol": wanted}))
    assert lakehouse.rows(f"SELECT count(*) FROM delta.`{foreign}`") == [(3,)]
    error = lakehouse.sql_error(f"INSERT INTO delta.`{foreign}` VALUES (4)")
    assert "DELTA_UNSUPPORTED_FEATURES_FOR_WRITE" in error and "rowTracking" in error


def test_nested_fields_that_older_files_lack_are_null(lakehouse):
    path = lakehouse.root / "t"
    write_deltalake(path, pa.Table.from_pylist([{"s": {"a": 1}, "l": [{"x": 1}]}]))
    newer = [{"s": {"a": 2, "b": "b"}, "l": [{"x": 2, "y": 3}], "c": True}]
    write_deltalake(path, pa.Table.from_pylist(newer), mode="append", schema_mode="merge")
    DeltaTable(path).create_checkpoint()
    assert lakehouse.rows(f"SELECT s.a, s.b, l[0].y, c FROM delta.`{path}` ORDER BY 1") == [
        (1, None, None, None),
        (2, "b", 3, True),
    ]


def test_files_that_cannot_match_are_not_opened(lakehouse):
    path = lakehouse.root / "t"
    write_deltalake(
        path, pa.table({"id": [1, 2], "s": ["a", None], "p": ["x"] * 2}), partition_by="p"
    )
    write_deltalake(path, pa.table({"id": [8, 9], "s": ["m", "n"], "p": ["y"] * 2}), mode="append")
    next(path.glob("p=y/*")).unlink()
    for condition in ("p = 'x'", "3L > id", "id IN (1, 2, NULL)", "s < 'c' OR s IS NULL"):
        query = f"SELECT sum(id) FROM (SELECT * FROM delta.`{path}`) t WHERE {condition}"
        assert lakehouse.rows(query) == [(3,)]
    assert "FAILED_READ_FILE" in lakehouse.sql_error(f"SELECT id FROM delta.`{path}` WHERE id <= 8")


def test_skipping_files_changes_no_answer(lakehouse):
    rng = random.Random(7)
    values = {
        "n": ["-1", "0", "1", "9007199254740993"],
        "s": ["''", "'a'", "'ab'", f"'{'a' * 40}'", f"'{'a' * 40}b'", "'é'"],
        "at": [f"TIMESTAMP'2024-01-01 00:00:00.{micros:06}'" for micros in (0, 1, 999, 1000)],
        "d": ["-1D", "0D", "double('NaN')"],
        "m": ["-0.01", "0.10", "7.00"],
        "p": ["'a'", "'ab'", "'b'"],
    }

    def value(column):
        return rng.choice([*values[column], "NULL"])

    def condition(depth):
        if depth:
            joiner = rng.choice(["AND", "OR", "AND NOT"])
            return f"({condition(depth - 1)} {joiner} {condition(depth - 1)})"
        column = rng.choice(list(values))
        operator = rng.choice(["=", "<", "<=", ">", ">=", "<>", "<=>"])
        return rng.choice([
            f"{column} {operator} {value(column)}",
            f"{value(column)} {operator} {column}",
            f"{column} IN ({value(column)}, {value(column)})",
            f"{column} IS {rng.choice(['', 'NOT'])} NULL",
        ])  # fmt: skip

    rows = ", ".join(f"({', '.join(map(value, values))}, {i // 3})" for i in range(30))
    conditions = [condition(i % 2) for i in range(120)]
    filtered = " UNION ALL ".join(
        f"SELECT {i} i, count(*) n FROM t WHERE {text}" for i, text in enumerate(conditions)
    )
    skipping = lakehouse.rows(f"""
        CREATE TABLE t (n BIGINT, s STRING, at TIMESTAMP, d DOUBLE, m DECIMAL(9,2), p STRING, g INT)
        PARTITIONED BY (g, p); INSERT INTO t VALUES {rows}; {filtered}""")
    counts = ", ".join(f"count_if({text}) c{i}" for i, text in enumerate(conditions))
    assert sorted(skipping) == list(enumerate(lakehouse.rows(f"SELECT {counts} FROM t")[0]))


def test_filters_on_columns_that_files_lack_or_hold_narrower(lakehouse):
    path = lakehouse.root / "t"
    write_deltalake(path, pa.table({"file_row_number": pa.array([7, 5], pa.int32())}))
    metadata = next(
        json.loads(line)
        for line in commit_path(path, 0).read_text().splitlines()
        if "metaData" in line
    )
    kinds = {"file_row_number": "long", "added": "timestamp"}
    fields = [{"name": name, "type": kind} for name, kind in kinds.items()]
    metadata["metaData"]["schemaString"] = json.dumps({"type": "struct", "fields": fields})
    commit_path(path, 1).write_text(json.dumps(metadata))
    assert lakehouse.rows(f"""
        INSERT INTO delta.`{path}` VALUES (5000000000, now());
        SELECT file_row_number, added FROM delta.`{path}`
        WHERE file_row_number < 6000000000 AND added IS NULL ORDER BY 1 LIMIT 1""") == [(5, None)]
