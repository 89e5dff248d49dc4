"""The file readers, through `lochan sql`."""

import csv
import gzip
import io
import json
import random
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any

import pyarrow
import pyarrow.parquet
import pytest
from conftest import Lakehouse

PIECES = ["a", "bc", " ", ",", ";", '"', "'", "\n", "\t", "é", "😀", "{", "]", "x" * 40, "/"]


def read(options: str = "", path: str = "in") -> str:
    return f"read_files('{path}'{', ' if options else ''}{options})"


def select(lakehouse: Lakehouse, columns: str, options: str = "") -> tuple[list[Any], str]:
    """The rows as tuples, and the notices."""
    done = lakehouse.run("sql", "--format", "json", "-e", f"SELECT {columns} FROM {read(options)}")
    rows = [tuple(json.loads(line).values()) for line in done.stdout.split("\n") if line]
    return rows, done.stderr


def types(lakehouse: Lakehouse, source: str) -> dict[str, str]:
    rows = lakehouse.sql(f"DESCRIBE QUERY SELECT * FROM {source}")
    return {row["col_name"]: row["data_type"] for row in rows}


def use_small_blocks(lakehouse: Lakehouse, seed: int) -> None:
    lakehouse.env["LOCHAN_BLOCK_SIZE"] = str([16, 61, 500, 4099, 40_000][seed % 5])
    if seed % 2:
        lakehouse.env["LOCHAN_PORTABLE"] = "1"


def random_text(rng: random.Random, pieces: list[str]) -> str:
    return "".join(rng.choices(pieces, k=rng.choice([1, 1, 2, 3, 9])))


def random_shape(rng: random.Random, depth: int = 0) -> Any:
    kind = rng.choice([dict, list, str, str, int, float, bool][2 if depth > 2 else 0 :])
    if kind is dict or not depth:
        names = [f"k{n}" + "_" * rng.choice([0, 0, 30, 100]) for n in range(rng.randint(2, 7))]
        return {name: random_shape(rng, depth + 1) for name in names}
    return [random_shape(rng, depth + 1)] if kind is list else kind


def random_value(rng: random.Random, shape: Any) -> Any:
    if isinstance(shape, dict):
        keys = [key for key in shape if rng.random() < 0.9]
        if rng.random() < 0.2:
            rng.shuffle(keys)
        return {key: None if rng.random() < 0.1 else random_value(rng, shape[key]) for key in keys}
    if isinstance(shape, list):
        return [random_value(rng, shape[0]) for _ in range(rng.randint(0, 3))]
    if shape is str:
        return random_text(rng, [*PIECES, "\\", "\r", "\x01"])
    if shape is float:
        return round(rng.uniform(-1, 1) * 10 ** rng.randint(-6, 20), rng.randint(0, 9))
    return (
        rng.random() < 0.5 if shape is bool else rng.randint(-(2**63), 2**63) >> rng.randint(1, 63)
    )


def without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return [without_nulls(item) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("seed", range(12))
def test_random_json_comes_back(lakehouse: Lakehouse, seed: int) -> None:
    rng = random.Random(seed)
    shape = random_shape(rng)
    records = [{"id": n} | random_value(rng, shape) for n in range(2500)]
    if seed % 3:
        styles = [(",", ":"), (", ", ": "), (" ,\t", " :  ")]
        lines = [
            json.dumps(r, ensure_ascii=seed > 5, separators=rng.choice(styles)) for r in records
        ]
        text = rng.choice(["\n", "\r\n", "\n\n"]).join(lines)
    else:
        text = json.dumps(records, indent=1 if seed % 2 else None, ensure_ascii=False)
    if seed % 4:
        lakehouse.write("in/a.json", text)
    else:
        lakehouse.write("in/a.json.gz", gzip.compress(text.encode(), 1))
    use_small_blocks(lakehouse, seed)
    rows = lakehouse.sql(f"SELECT * FROM {read()} ORDER BY id")
    assert without_nulls(rows) == without_nulls(records)


@pytest.mark.parametrize("seed", range(12))
def test_random_csv_comes_back(lakehouse: Lakehouse, seed: int) -> None:
    rng = random.Random(seed)
    separator, line_end = rng.choice(",;\t"), rng.choice(["\n", "\r\n"])
    pieces = [*PIECES, "\\"] if seed % 2 else PIECES
    records = [
        (n, random_text(rng, pieces), round(rng.uniform(-1e5, 1e5), rng.randint(0, 4)), word)
        for n, word in enumerate(rng.choices([None, "plain", "thirteen char"], k=4000))
    ]
    text = io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(text, delimiter=separator, lineterminator=line_end, quoting=quoting)  # type: ignore[arg-type]
    writer.writerows([("id", "text", "amount", "word"), *records])
    encoding = "utf-16" if seed % 3 == 0 else "utf-8"
    lakehouse.write("in/a.csv", text.getvalue().encode(encoding))
    use_small_blocks(lakehouse, seed)
    source = read(f"encoding => '{encoding}'")
    rows = lakehouse.rows(f"SELECT * FROM {source} ORDER BY id")
    assert rows == [(*record, None) for record in records]


@pytest.mark.parametrize("name", ["a.json", "a.csv"])
def test_damage_loses_no_line_at_any_block_size(lakehouse: Lakehouse, name: str) -> None:
    rng = random.Random(7)
    form = '{"id":%d,"s":"x y","v":[1.5,{"a":2}]}' if name == "a.json" else '%d,"x, y",1.5'
    lines = [bytearray((form % n).encode()) for n in range(6000)]
    for line in rng.sample(lines[20:], 900):
        line[rng.randrange(len(line))] = rng.choice(b'"\\,{}[]:\x00\xff e')
    lakehouse.write(f"in/{name}", b"\n".join(lines))
    schema = "id INT, s STRING, v STRING, _corrupt_record STRING"
    results = []
    for seed in range(5):
        use_small_blocks(lakehouse, seed)
        rows, _ = select(lakehouse, "*", f"schema => '{schema}', multiLine => false")
        results.append(sorted(rows, key=repr))
    assert len(results[0]) == len(lines)
    assert all(result == results[0] for result in results)


@pytest.mark.parametrize("seed", range(3))
def test_csv_splits_alike_on_the_quick_path(lakehouse: Lakehouse, seed: int) -> None:
    """A separator of two bytes keeps every record to the general one."""
    rng = random.Random(seed)
    pieces = ["a", "12", '""', "\n", "\r\n", "\t", "é", "x" * 20] * 6 + ["\\", '"', "\r"]

    def cell() -> str:
        return f'"{random_text(rng, pieces)}"' if rng.random() < 0.6 else rng.choice(["b", 'c"d'])

    lines = ["@".join(cell() for _ in range(rng.choice([3] * 9 + [2, 4]))) for _ in range(3000)]
    use_small_blocks(lakehouse, seed + 2)
    results = []
    for separator in ("|", "||"):
        lakehouse.write("in/a.csv", ["\n", "\r\n"][seed % 2].join(lines).replace("@", separator))
        options = f"sep => '{separator}', schema => 'a STRING, b STRING, c STRING'"
        rows = lakehouse.sql(f"SELECT * FROM {read(options)}")
        results.append(sorted(repr(row).replace("|", "") for row in rows))
    assert results[0] == results[1] and len(results[0]) > 2000


@pytest.mark.parametrize(
    ("text", "expected", "option"),
    [
        ('n,s\n7,"a 12"" pan, steel"\n', [(7, 'a 12" pan, steel')], "escape"),
        ('n,s\n7,"say \\"hi\\", ok"\n8,"C:\\dir\\"\n', [(7, 'say "hi", ok'), (8, "C:\\dir\\")], ""),
        ('n,s\r\n7,"two\r\nlines"\r\n', [(7, "two\nlines")], "multiLine"),
        ("n;s\n7;1,5\n", [(7, 1.5)], "sep"),
        ("sep=;\nn;s\n7;x\n", [(7, "x")], "sep"),
        ("Monthly report\n\nn\ts\n7\tx\n8\ty\n", [(7, "x"), (8, "y")], "sep"),
        ("Monthly report,\nn,s\n7,x\n", [(7, "x")], "skipRows = 1"),
        ("\ufeffn,s\r7,x\r", [(7, "x")], ""),
        ('n,s\n7,"open\n8,y\n9,"z"\n', [(8, "y"), (9, "z")], "a.csv:2: malformed"),
    ],
)
def test_awkward_csv(lakehouse: Lakehouse, text: str, expected: list[Any], option: str) -> None:
    lakehouse.write("in/a.csv", text)
    rows, notices = select(lakehouse, "n, s")
    assert rows == expected
    assert option in notices


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", "Report\nname,city\nAda,Pune\n", "", "skipRows"),
        ("a.csv", "a,b\n1,2\n".encode("utf-16"), "", "UTF-16"),
        ("a.csv", "Straße\n1\n".encode("latin-1"), "", "encoding"),
        ("a.csv", "a,b\n1,2\n1\n", "mode => 'FAILFAST'", "a.csv:3"),
        ("a.csv", "a\n1\n", "heder => true", "`header`"),
        ("a.csv", "a\n1\n", "header => 'maybe'", "INVALID_OPTION_VALUE"),
        ("a.csv", "a\n1\n", "ignoreCorruptFiles => true", "ignoreCorruptFiles"),
        ("a.csv", "a\n1\n", "encoding => 'klingon'", "klingon"),
        ("a.csv.gz", gzip.compress(b"a\n1\n" * 100, mtime=0)[:-9], "", "not a whole gzip file"),
        ("a.json", "[\n1\n", "multiLine => false", "multiLine"),
        ("a.json", "", "", "CF_EMPTY_DIR_FOR_SCHEMA_INFERENCE"),
        ("a.dat", "x", "", "format"),
        ("a.avro", "x", "format => 'avro'", "avro"),
    ],
)
def test_refusals_name_the_cause(
    lakehouse: Lakehouse, name: str, content: str | bytes, options: str, message: str
) -> None:
    lakehouse.write(f"in/{name}", content)
    assert message in lakehouse.sql_error(f"SELECT * FROM {read(options)}")


def test_json_is_rescued_at_any_depth(lakehouse: Lakehouse) -> None:
    record = {"q": "two", "U": 1, "u": {"a": 1, "b": [2]}, "l": [1, "x"]}
    lakehouse.write("in/a.json", json.dumps(record) + '\n{"q":2}\n')
    options = "schema => 'q INT, u STRUCT<a: INT>, l ARRAY<INT>', rescuedDataColumn => 'r'"
    first, second = select(lakehouse, "q, u.a, l, r", options)[0]
    assert first[:3] == (None, 1, None)
    assert json.loads(first[3]) == record | {"u": {"b": [2]}, "_file_path": "in/a.json"}
    assert second == (2, None, None, None)


def test_ragged_csv(lakehouse: Lakehouse) -> None:
    lakehouse.write("in/a.csv", "1,2\n3,4,5,6\n")
    schema = "schema => 'a INT, b INT, c INT'"
    rows, notices = select(lakehouse, "*", schema)
    assert rows == [(1, 2, None), (3, 4, 5)]
    assert "a.csv:2" in notices
    rows, _ = select(lakehouse, "r", f"{schema}, rescuedDataColumn => 'r'")
    assert json.loads(rows[1][0])["_c3"] == "6"


def test_csv_columns_go_by_name(lakehouse: Lakehouse) -> None:
    lakehouse.write("in/a.csv", "id,x\n1,a\n")
    lakehouse.write("in/b.csv", "y,id\n2024-01-31,2\n")
    lakehouse.write("in/c.csv", "x,id\nc,3\n")
    assert select(lakehouse, "id, x, y")[0] == [
        (1, "a", None),
        (2, None, "2024-01-31"),
        (3, "c", None),
    ]


@pytest.mark.parametrize("name", ["a.json", "a.json.gz"])
def test_a_malformed_record_is_reported_with_its_line(lakehouse: Lakehouse, name: str) -> None:
    lines = [b'{"id":%d}' % n for n in range(20_000)]
    lines[12_344], lines[15_000] = b'{"id":', b'{"id":1,"s":"caf\xe9"}'
    lines[17_000] = b'{"id":' + b"[" * 5000
    text = b"\n".join(lines)
    lakehouse.write(f"in/{name}", gzip.compress(text) if name.endswith("gz") else text)
    use_small_blocks(lakehouse, 3)
    rows, notices = select(lakehouse, "count(*)")
    assert rows == [(19_997,)]
    assert all(f"{name}:{line}:" in notices for line in (12_345, 15_001, 17_001))


def test_inference_sees_every_record(lakehouse: Lakehouse) -> None:
    lines = ['{"a":1,"b":null,"c":{"x":true},"d":[]}'] * 30_000
    lines[25_000] = '{"a":1.5,"b":7,"c":{"y":"z"},"d":[1],"e":99999999999999999999}'
    lakehouse.write("in/a.json", "\n".join(lines))
    use_small_blocks(lakehouse, 4)
    assert types(lakehouse, read("schemaHints => 'c.x STRING, f DATE'")) == {
        "a": "double",
        "b": "bigint",
        "c": "struct<x:string,y:string>",
        "d": "array<bigint>",
        "e": "decimal(20,0)",
        "f": "date",
        "_rescued_data": "string",
    }


def test_globs_partitions_and_metadata(lakehouse: Lakehouse) -> None:
    for name in ["n=1/a.txt", "n=2/b.txt", "n=2/c.txt", "n=2/_d.txt", ".n=3/a.txt", "n=4/a.log"]:
        lakehouse.write(f"in/{name}", "one\ntwo\n")
    source = read(path="in/n=*/{a,b,[ab]}.txt")
    columns = "n, _metadata.file_path, _metadata.file_size, count(*)"
    assert lakehouse.rows(f"SELECT {columns} FROM {source} GROUP BY ALL ORDER BY n") == [
        (1, "in/n=1/a.txt", 8, 2),
        (2, "in/n=2/b.txt", 8, 2),
    ]
    options = "format => 'binaryFile', pathGlobFilter => '*.log'"
    assert select(lakehouse, "path, length, string(content), n", options)[0] == [
        ("in/n=4/a.log", 8, "one\ntwo\n", 4)
    ]


def test_binary_files_are_listed_without_their_contents(lakehouse: Lakehouse) -> None:
    with lakehouse.write("in/film", "").open("wb") as file:
        file.truncate(2**30)
    options = "format => 'binaryFile'"
    assert select(lakehouse, "path, length", options)[0] == [("in/film", 2**30)]
    assert "FAILED_READ_FILE" in lakehouse.sql_error(f"SELECT md5(content) FROM {read(options)}")


def test_parquet_files_that_cannot_be_read_are_named(lakehouse: Lakehouse) -> None:
    path = lakehouse.write("in/a.parquet", "")
    pyarrow.parquet.write_table(pyarrow.table({"opens": [time(9)]}), path)
    error = lakehouse.sql_error(f"SELECT * FROM {read()}")
    assert "PARQUET_TYPE_NOT_SUPPORTED" in error and "opens" in error
    whole = path.read_bytes()
    for content in [b"PAR1", b"id,name\n1,one\n", whole[:-9], whole[:4] + whole[-8:]]:
        path.write_bytes(content)
        error = lakehouse.sql_error(f"SELECT * FROM {read()}")
        assert "CANNOT_READ_FILE_FOOTER" in error and "a.parquet" in error


def test_many_small_files(lakehouse: Lakehouse) -> None:
    for n in range(3000):
        lakehouse.write(f"in/{n}.json", f'{{"n":{n},"name":"longer than twelve {n}.json"}}')
    agree = "count_if(name = 'longer than twelve ' || _metadata.file_name)"
    assert select(lakehouse, f"count(DISTINCT n), {agree}")[0] == [(3000, 3000)]


def test_parquet_schemas_are_merged(lakehouse: Lakehouse) -> None:
    def write(name: str, **columns: Any) -> None:
        pyarrow.parquet.write_table(pyarrow.table(columns), lakehouse.write(f"in/{name}", ""))

    write(
        "p=1/a.parquet",
        id=pyarrow.array([1], pyarrow.int32()),
        at=[datetime(2024, 1, 31, tzinfo=UTC)],
        local=[datetime(2024, 1, 31)],
        s=[{"a": [date(2024, 1, 31)]}],
        m=pyarrow.array(
            [[("k", Decimal("1.50"))]], pyarrow.map_("string", pyarrow.decimal128(5, 2))
        ),
    )
    write("p=2/b.parquet", id=[2**40], s=[{"b": b"x"}])
    assert types(lakehouse, read()) == {
        "id": "bigint",
        "at": "timestamp",
        "local": "timestamp_ntz",
        "s": "struct<a:array<date>,b:binary>",
        "m": "map<string,decimal(5,2)>",
        "p": "int",
        "_rescued_data": "string",
    }
    assert sorted(select(lakehouse, "id, string(s.b), p, _metadata.file_name")[0]) == [
        (1, None, 1, "a.parquet"),
        (2**40, "x", 2, "b.parquet"),
    ]
    write("p=3/c.parquet", id=["three"])
    assert "c.parquet" in lakehouse.sql_error(f"SELECT * FROM {read()}")
