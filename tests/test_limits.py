"""The limits of docs/limits.md: what is within one works, and what is beyond it is refused in
little time and memory. Those that take large inputs are in services/test_large_inputs.py."""

import json
import subprocess

import grpc
import pg_clients
import psycopg
import pytest
from conftest import Lakehouse, Server
from limits import Maker, caps, chained, landed, listed, nested, run_capped


def foreign_table(lakehouse: Lakehouse, fields: str) -> str:
    """A query of an empty table with these fields in its log."""
    schema = f'{{"type":"struct","fields":[{fields}]}}'
    actions = [{"protocol": {}}, {"metaData": {"id": "t", "schemaString": schema}}]
    log = lakehouse.write(f"t/_delta_log/{0:020}.json", "\n".join(map(json.dumps, actions)))
    return f"SELECT count(*) + 1 FROM delta.`{log.parent.parent}`"


def deep_delta_schema(depth: int, lakehouse: Lakehouse) -> str:
    kind = nested(depth - 1, '{"type":"array","elementType":', '"long"', "}")
    return foreign_table(lakehouse, f'{{"name":"a","type":{kind}}}')


def wide_structs(count: int, lakehouse: Lakehouse) -> str:
    inner = "{" + listed(999, '"k#":1') + "}"
    record = "{" + listed(count // 1000, f'"s#":{inner}') + "}"
    return f"SELECT count(*) FROM {landed(lakehouse, 'a.json', record)}"


# What makes SQL of a size, a size at which that gives 1, sizes beyond the limit, and the error.
CASES: dict[str, tuple[Maker, int, list[int], str]] = {
    "brackets": (
        lambda n, _: "SELECT " + nested(n, "(", "1", ")"),
        390,
        [401, 20000],
        "more than 400 levels",
    ),
    "queries": (
        lambda n, _: nested(n, "SELECT * FROM (", "SELECT 1", ")"),
        190,
        [401, 20000],
        "more than 400 levels",
    ),
    "scalar subqueries": (
        lambda n, _: nested(n, "SELECT (", "SELECT 1", ")"),
        16,
        [17, 90],
        "more than 16 deep",
    ),
    "EXISTS": (
        lambda n, _: nested(n, "SELECT 1 WHERE EXISTS (", "SELECT 1", ")"),
        12,
        [17, 90],
        "more than 16 deep",
    ),
    "CTEs in a row": (
        lambda n, _: chained(n, "SELECT x FROM @", "SELECT x FROM @"),
        600,
        [2001],
        "more than 2000 deep",
    ),
    "CTEs": (
        lambda n, _: f"WITH {listed(n, 'c# AS (SELECT 1)')} SELECT * FROM c0",
        1000,
        [10001],
        "at most 10000 names",
    ),
    "doubling plans": (
        lambda n, _: chained(
            n, "SELECT x FROM @ UNION ALL SELECT x FROM @", "SELECT max(x) FROM @"
        ),
        5,
        [60],
        "more than 100000 parts",
    ),
    "doubling columns": (
        lambda n, _: chained(n, "SELECT *, * FROM @", "SELECT count(*) FROM @"),
        10,
        [60],
        "TOO_MANY_COLUMNS",
    ),
    "doubling structs": (
        lambda n, _: chained(n, "SELECT struct(x a, x b) x FROM @", "SELECT count(*) FROM @"),
        8,
        [60],
        "TOO_MANY_COLUMNS",
    ),
    "doubling aliases": (
        lambda n, _: (
            "SELECT max(a0) FROM (SELECT 1 a0"
            + "".join(f", a{i} + a{i} a{i + 1}" for i in range(n))
            + ")"
        ),
        8,
        [60],
        "more than 100000 operations",
    ),
    "doubling operands": (
        lambda n, _: "SELECT " + nested(n, "CASE ", "1", " WHEN 0 THEN 0 WHEN 1 THEN 1 END"),
        6,
        [60],
        "more than 100000 operations",
    ),
    "types": (
        lambda n, _: chained(n, "SELECT array(x) x FROM @", "SELECT count(*) FROM @"),
        50,
        [401],
        "TYPE_TOO_DEEP",
    ),
    "columns": (
        lambda n, _: f"SELECT count(*) FROM (SELECT {listed(n, '1 c#')})",
        2000,
        [50001],
        "TOO_MANY_COLUMNS",
    ),
    "columns of a table": (
        lambda n, _: f"CREATE OR REPLACE TABLE t ({listed(n, 'c# INT')}); SELECT 1",
        5000,
        [50001],
        "TOO_MANY_COLUMNS",
    ),
    "nesting in a table": (
        lambda n, _: (
            f"CREATE OR REPLACE TABLE t (a {nested(n - 1, 'ARRAY<', 'INT', '>')}); SELECT 1"
        ),
        100,
        [101],
        "more than 100 deep",
    ),
    "columns in a log": (
        lambda n, house: foreign_table(house, listed(n, '{"name":"c#","type":"long"}')),
        2000,
        [50001],
        "TOO_MANY_COLUMNS",
    ),
    "nesting in a log": (deep_delta_schema, 400, [401], "TYPE_TOO_DEEP"),
    "great nesting in a log": (deep_delta_schema, 1, [100000], "DELTA_INVALID_SCHEMA"),
    "JSON nesting": (
        lambda n, house: (
            "SELECT count(*) FROM "
            + landed(house, "a.json", nested(n, '{"a":', "1", "}"), ", schema => 'b INT'")
        ),
        100,
        [101, 1000000],
        "more than 100 deep",
    ),
    "JSON columns": (
        lambda n, house: (
            "SELECT count(*) FROM " + landed(house, "a.json", ["{", listed(n, '"c#":1'), "}"])
        ),
        10000,
        [10001, 500000],
        "more than 10000 columns",
    ),
    "JSON fields": (wide_structs, 5000, [51000], "TOO_MANY_COLUMNS"),
    "CSV columns": (
        lambda n, house: (
            "SELECT count(*) FROM "
            + landed(house, "a.csv", [listed(n, "c#", ","), "\n", listed(n, "1", ",")])
        ),
        10000,
        [10001, 50000],
        "more than 10000 columns",
    ),
    "CSV header": (
        lambda n, house: "SELECT count(*) FROM " + landed(house, "a.csv", ["a" * n, "\n1"]),
        511 << 10,
        [513 << 10],
        "no whole record is in its first block",
    ),
    "VARIANT nesting": (
        lambda n, _: f"SELECT count(parse_json('{nested(n, '[', '1', ']')}'))",
        999,
        [1001, 100000],
        "MALFORMED_RECORD_IN_PARSING",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_limit(lakehouse: Lakehouse, case: str) -> None:
    make, within, beyond, error = CASES[case]
    assert run_capped(lakehouse, make(within, lakehouse)) == "1"
    for size in beyond:
        assert error in run_capped(lakehouse, make(size, lakehouse))


def field(number: int, content: bytes) -> bytes:
    """Of a protobuf message. The client's own encoder stops short of the server's limits."""

    def varint(value: int) -> bytes:
        return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)

    return varint(number << 3 | 2) + varint(len(content)) + content


def wrapped(depth: int, message: bytes, *numbers: int) -> bytes:
    for number in numbers * depth:
        message = field(number, message)
    return message


def test_limits_of_a_server(lakehouse: Lakehouse) -> None:
    def analyze(relation: bytes) -> str:
        request = field(1, b"s") + wrapped(1, relation, 1, 1, 4)
        try:
            call(request, metadata=[("authorization", f"Bearer {server.token}")])
        except grpc.RpcError as error:
            return str(error.details())
        return "fine"

    rows = field(15, b"\x10\x01\x18\x01")  # range(1)

    def limited(depth: int) -> bytes:
        return wrapped(depth, rows, 1, 8)

    def typed(depth: int) -> bytes:
        schema = wrapped(depth, field(7, b""), 1, 20)
        null = wrapped(1, schema, 1, 1, 3)
        return field(3, field(1, rows) + null)

    with Server(lakehouse) as server:
        subprocess.run([*caps(10, 1024), f"--pid={server.process.pid}"], check=True)
        with grpc.insecure_channel(f"127.0.0.1:{server.port}") as channel:
            call = channel.unary_unary("/spark.connect.SparkConnectService/AnalyzePlan")
            assert analyze(limited(1900)) == analyze(typed(99)) == "fine"
            assert "more than 2000 deep" in analyze(limited(4900))
            assert "more than 5000 calls deep" in analyze(limited(20000))
            assert "a type nests more than 100 deep" in analyze(typed(100))
        with pg_clients.Raw(server) as raw:
            raw.socket.sendall(b"Q" + ((16 << 20) + 5).to_bytes(4))
            assert b"at most 16777216 bytes" in raw.receive()[1]
        with pg_clients.connect(server) as db:
            with pytest.raises(psycopg.Error, match="at most 500000 words"):
                db.execute("SELECT 1" + ",1" * 250000)
            assert db.execute("SELECT 1" + " " * (15 << 20)).fetchone() == (1,)
