"""Makes the fuzzers' first inputs: `seeds.py FOLDER` writes FOLDER/TARGET/seeds/*.

Each target's C file says what its inputs look like.
"""

import contextlib
import hashlib
import re
import struct
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

TESTS = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(TESTS))

from conftest import Lakehouse, Server  # noqa: E402
from test_sql_files import read_cases  # noqa: E402

POSTGRES = [
    "SELECT $$a$$, E'\\n', \"a\"::text, '1 day'::interval, '{1,2}'::int[], '\\x0a'::bytea FROM t",
    "SELECT a = ANY(ARRAY[1, 2]), b ~* 'x', day AT TIME ZONE 'UTC' FROM t LIMIT 1 OFFSET 0",
    "SELECT to_char(at, 'YYYY-MM'), date_trunc('day', at), extract(epoch FROM at) FROM pay",
    "BEGIN ISOLATION LEVEL REPEATABLE READ; SAVEPOINT s; ROLLBACK TO s; RELEASE s; COMMIT",
    "SET LOCAL statement_timeout = '5s'; SET TIME ZONE 'Asia/Kolkata'; SHOW ALL; RESET ALL",
    "PREPARE p (int, text) AS SELECT $1 + 1, $2; EXECUTE p (1, 'a'); DEALLOCATE p; DISCARD ALL",
    "BEGIN; DECLARE c BINARY CURSOR WITH HOLD FOR SELECT * FROM shops; FETCH 1 c; CLOSE c",
    "COPY (SELECT * FROM pay) TO STDOUT WITH (FORMAT csv, HEADER, DELIMITER ';', NULL '')",
    "SELECT c.oid::regclass, relname FROM pg_catalog.pg_class c WHERE relname ~ '^t' ORDER BY 1",
    "SELECT column_name FROM information_schema.columns WHERE table_name = 't'",
    "SELECT version(), current_setting('timezone'), current_schema(); SHOW TABLES",
]
FRAGMENTS = [
    "a INT NOT NULL COMMENT 'x', `b c` STRUCT<x: ARRAY<DECIMAL(10,2)>, y: MAP<STRING, DATE>>",
    "a.element.id BIGINT, d INTERVAL DAY TO SECOND",
    "id BIGINT GENERATED ALWAYS AS IDENTITY, n INT DEFAULT 1, CONSTRAINT c EXPECT (n > 0)",
    "CASE WHEN a[0].b > 1 THEN x -> x + 1 END AS y",
]

SCHEMA = "schema=id INT, amount DECIMAL(10,2), at TIMESTAMP, day DATE, ok BOOLEAN, x DOUBLE"
COMMON_OPTIONS = [
    "",
    SCHEMA,
    f"{SCHEMA}, _corrupt_record STRING;mode=PERMISSIVE",
    f"{SCHEMA};rescuedDataColumn=r;dateFormat=dd/MM/yyyy;timestampFormat=yyyy-MM-dd HH:mm[:ss]",
    "schemaHints=id LONG, day DATE;readerCaseSensitive=false;locale=de-DE",
    "multiLine=true;mode=DROPMALFORMED;timeZone=Asia/Kolkata",
    "encoding=ISO-8859-1;mode=FAILFAST;inferColumnTypes=true",
]
JSON_OPTIONS = [
    "schema=s STRUCT<a: ARRAY<INT>, m: MAP<STRING, FLOAT>>, v VARIANT, b BINARY, id SHORT",
    "allowComments=true;allowUnquotedFieldNames=true;allowNumericLeadingZeros=true",
    "prefersDecimal=true;inferTimestamp=true;dropFieldIfAllNull=true;primitivesAsString=true",
    "allowBackslashEscapingAnyCharacter=true;allowUnquotedControlChars=true",
]
JSON_FILES = [
    '{"id":1,"amount":1.50,"at":"2024-01-02T03:04:05.6Z","day":"2024-01-02","ok":true}\n' * 3,
    '{"s":{"a":[1,null],"m":{"k":1e3}},"v":[{"é":"\\u00e9\\ud83d\\ude00"}],"b":"YQ=="}\n{"ID":',
    '[\n {id: 007, \'x\': NaN}, /* c */\n {"x": -Infinity, "id": 99999999999999999999}\n]',
]
CSV_OPTIONS = [
    "header=true;inferSchema=true;comment=#;nullValue=NA;emptyValue=e",
    "header=false;sep=||;quote=';escape=';skipRows=1",
    "ignoreLeadingWhiteSpace=true;ignoreTrailingWhiteSpace=true;enforceSchema=false;header=true",
]
CSV_FILES = [
    "id,amount,at,day,ok,x\n" + "1,1.50,2024-01-02 03:04:05,2024-01-02,true,1e3\n" * 3,
    '\ufeffTitle\r\n\r\nid;amount;day\r\n007;"1.234,50";13/01/2024\r\n2;(3,00) €;\r\n3\r\n',
    'a,a,\n"x ""y""\nz","\\"", NA \n#c\n\'p\'||q,2,3,4\n"open',
]

TABLES = """
CREATE TABLE plain (id INT, s STRUCT<a: ARRAY<DATE>, m: MAP<STRING, DOUBLE>>, n DECIMAL(20,2),
  name VARCHAR(9), at TIMESTAMP, day DATE) PARTITIONED BY (day, name);
INSERT INTO plain VALUES (1, NULL, 1.5, 'a b', now(), DATE '2024-01-02');
ALTER TABLE plain ADD CONSTRAINT positive CHECK (id > 0);
CREATE TABLE marked TBLPROPERTIES (delta.enableDeletionVectors = true,
  delta.enableChangeDataFeed = true, 'delta.columnMapping.mode' = 'name')
  AS SELECT id, string(id) AS name FROM range(100);
DELETE FROM marked WHERE id = 3;
DELETE FROM marked WHERE id = 7;
"""
COLUMNS = [
    "id % 3 = 0, int(id * 7), nullif(id % 5, 1), tinyint(id % 9)",
    "float(id), id / 3, CAST(id AS DECIMAL(30,2)), CAST(id % 4 AS DECIMAL(4,2))",
    "'a long shared start ' || id, nullif(string(id % 3), '1'), string(NULL)",
    "xxhash64(id), md5(string(id)), array(id), parse_json('1')",
]


def unsealed(content: bytes) -> bytes:
    """A commit or a data file without its checksums, which would stop every changed input."""
    content = content.replace(b"(build 1)", b"(build 0)").replace(b"lochan1\0", bytes(8))
    return re.sub(rb'"lochanChecksum":"\w+",', b"", content)


def sql(_: Lakehouse) -> Iterator[bytes]:
    for path in sorted((TESTS / "sql").rglob("*.sql")):
        views: dict[str, str] = {}
        for case in read_cases(path):
            words = set(re.findall(r"\w+", case.sql))
            needed = "".join(text for name, text in views.items() if name in words)
            yield f"S{needed}{case.sql}".encode()
            if made := re.match(r"CREATE TEMP\w* (?:VIEW|FUNCTION) (\w+)", case.sql):
                views[made[1]] = case.sql
    yield from (f"P{text}".encode() for text in POSTGRES)
    yield from (f"F{text}".encode() for text in FRAGMENTS)


def landed(options: list[str], files: list[str]) -> Iterator[bytes]:
    for number, line in enumerate(COMMON_OPTIONS + options):
        for flavour, text in enumerate(files):
            yield bytes([number * 4 + flavour, 0]) + f"{line}\n{text}".encode()
    yield b"\0\0\n" + files[0].encode("utf-16")


def delta(lakehouse: Lakehouse) -> Iterator[bytes]:
    lakehouse.sql(TABLES)
    for table in map(lakehouse.table_path, ["plain", "marked"]):
        paths = sorted([*table.glob("_delta_log/*.json"), *table.glob("*.bin")])
        files = [path.name.encode() + b"\n" + unsealed(path.read_bytes()) for path in paths]
        yield b"\f\f".join(files)
        yield b"\f\f".join(files[:2])
        checkpoint = b".checkpoint.80a083e8-7026-4e79-81be-64bd76c43a11.json"
        yield b"\f\f".join(
            [
                files[0].replace(b".json", checkpoint, 1) + b'{"sidecar":{"path":"a"}}\n',
                b'_last_checkpoint\n{"version":0,"size":3,"parts":1}',
                files[1] + b'{"txn":{"appId":"a","version":1}}\n'
                b'{"domainMetadata":{"domain":"d","configuration":"{}","removed":false}}\n',
            ]
        )
    vector = b'"storageType":"i","pathOrInlineDv":"^Bg9^0rr910000000000iXQKl0rr91000005c8Xg00961"'
    yield re.sub(rb'"storageType":"u","pathOrInlineDv":"[^"]*"', vector, b"\f\f".join(files[:2]))


def parquet(lakehouse: Lakehouse) -> Iterator[bytes]:
    queries = [
        f"SELECT * FROM (SELECT {columns} FROM range({rows}))"
        f" AS t({', '.join('abcd'[: 3 if 'shared' in columns else 4])})"
        for columns in COLUMNS
        for rows in (5, 300)
    ]
    lakehouse.sql("".join(f"CREATE TABLE p{n} AS {query};" for n, query in enumerate(queries)))
    for number in range(len(queries)):
        for path in lakehouse.table_path(f"p{number}").glob("*.parquet"):
            yield from (path.read_bytes(), unsealed(path.read_bytes()))


def postgres(_: Lakehouse) -> Iterator[bytes]:
    from pg_clients import message

    start = message(b"", struct.pack("!i", 3 << 16), "user", "guest", "options", "-c a.b=1", "")
    yield from (b"-" + start + message(b"Q", text) for text in POSTGRES)
    first = b"n,,n=,r=abc"
    yield (
        b"p"
        + message(b"", struct.pack("!i", 80877103))
        + start
        + (
            message(b"p", "SCRAM-SHA-256", struct.pack("!i", len(first)), first)
            + message(b"p", b"c=biws,r=abc,p=AAAA")
        )
    )
    values = {
        0: (b"x", b"1"),
        16: (b"true", b"\1"),
        17: (b"\\x00ff", b"\0"),
        20: (b"-12", bytes(8)),
        701: (b"1e3", bytes(8)),
        1007: (b"{1,NULL}", struct.pack("!7i", 1, 0, 23, 1, 1, 4, 7)),
        1082: (b"2024-01-02", bytes(4)),
        1184: (b"2024-01-02 03:04:05+01", bytes(8)),
        1186: (b"1 day 02:30:00", bytes(16)),
        1700: (b"1.50", struct.pack("!6h", 2, 0, 0, 2, 1, 5000)),
        2950: (b"80a083e8-7026-4e79-81be-64bd76c43a11", bytes(16)),
    }
    for oid, forms in values.items():
        for binary, value in enumerate(forms):
            formats = struct.pack("!hh", 1, binary)
            yield (
                b"-"
                + start
                + b"".join(
                    [
                        message(b"P", "s", "SELECT $1", struct.pack("!hi", 1, oid)),
                        message(b"D", b"S", "s"),
                        message(
                            b"B",
                            "",
                            "s",
                            formats,
                            struct.pack("!hi", 1, len(value)),
                            value,
                            formats,
                        ),
                        message(b"E", "", struct.pack("!i", 1)),
                        message(b"C", b"S", "s"),
                        message(b"S"),
                    ]
                )
            )


METHODS = ["AnalyzePlan", "ExecutePlan", "Config"]
CALLS = [
    "spark.conf.set('a', 'b'), spark.conf.get('a'), spark.conf.getAll",
    "spark.sql('SELECT :a FROM t', {'a': 1})",
    "pay.write.partitionBy('shop').mode('append').saveAsTable('u')",
    "pay.writeTo('u').partitionedBy('id').createOrReplace()",
    "pay.createOrReplaceTempView('v')",
    "spark.catalog.listTables()",
    "spark.read.schema('a INT').option('header', True).csv('/Volumes/main/default/v').schema",
    "pay.mergeInto('t', lit(True)).whenMatched().delete().whenNotMatched().insertAll().merge()",
]


def connect(lakehouse: Lakehouse, every: int = 1) -> Iterator[bytes]:
    """What the real client sends for the cases of frames.txt."""
    import frames

    sent: list[bytes] = []

    def recording(number: int, method: Any) -> Any:
        def call(request: Any, **more: Any) -> Any:
            kept = type(request)(session_id="s")
            for field, value in request.ListFields():
                if field.message_type and field.name not in ("user_context", "request_options"):
                    getattr(kept, field.name).CopyFrom(value)
            sent.append(bytes([number]) + kept.SerializeToString())
            return method(request, **more)

        return call

    lines = (TESTS / "frames.txt").read_text().splitlines()
    with Server(lakehouse) as server:
        spark = server.session()
        stub = spark.client._stub
        for number, name in enumerate(METHODS):
            setattr(stub, name, recording(number, getattr(stub, name)))
        scope = frames.names(spark)
        for case in ([line for line in lines if line[:1].isalpha()] + CALLS)[::every]:
            with contextlib.suppress(Exception):
                made = eval(case, scope)
                made.collect() if made.schema and len(sent) % 4 == 0 else None
        spark.stop()
    yield from sent
    yield from (bytes([number]) + b"\x0a\x01s" for number in range(len(METHODS), 10))


TARGETS: dict[str, Callable[[Lakehouse], Iterator[bytes]]] = {
    "sql": sql,
    "json": lambda _: landed(JSON_OPTIONS, JSON_FILES),
    "csv": lambda _: landed(CSV_OPTIONS, CSV_FILES),
    "delta": delta,
    "parquet": parquet,
    "postgres": postgres,
    "connect": connect,
}

if __name__ == "__main__":
    for target, make in TARGETS.items():
        folder = Path(sys.argv[1], target, "seeds")
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:
            for seed in make(Lakehouse(Path(scratch))):
                (folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
