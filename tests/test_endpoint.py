"""The PostgreSQL endpoint, as psycopg, psycopg2, SQLAlchemy and pandas use it."""

import random
import struct
import subprocess
import threading
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

import psycopg
import psycopg2
import pytest
from conftest import ROOT, Lakehouse, Server
from flows import Pipeline, files
from pg_clients import COLUMNS, TABLES, Raw, address, connect, message

from web import Client

Connection = psycopg.Connection[Any]
ENDLESS = "SELECT sum(a.id * b.id % 7) FROM range(10000000) a, range(10000000) b"
SYNC = message(b"S")


@pytest.fixture(scope="module")
def served(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    lakehouse = Lakehouse(tmp_path_factory.mktemp("endpoint"))
    lakehouse.sql(TABLES)
    with Server(lakehouse) as running:
        yield running


@pytest.fixture
def db(served: Server) -> Iterator[Connection]:
    with connect(served) as connection:
        yield connection


def one(db: Connection, query: str, *values: Any, **options: Any) -> Any:
    (row,) = db.execute(query, values or None, **options).fetchall()
    return row[0] if len(row) == 1 else row


def column(db: Connection, query: str, *values: Any) -> list[Any]:
    return [value for (value,) in db.execute(query, values or None)]


def state(db: Connection, query: str, *values: Any) -> str | None:
    with pytest.raises(psycopg.Error) as raised:
        db.execute(query, values or None)
    return raised.value.sqlstate


VALUES = {
    "true": True,
    "-5Y": -5,
    "300S": 300,
    "-2147483648": -(2**31),
    "9223372036854775807": 2**63 - 1,
    "1.5F": 1.5,
    "1e-7": 1e-7,
    "1.25e22": 1.25e22,
    "100000D": 100000.0,
    "double('-inf')": float("-inf"),
    "0.00": Decimal("0.00"),
    "-12345678901234567890123456789012.000100": Decimal("-12345678901234567890123456789012.0001"),
    "'é\\n''🙂 and a long tail'": "é\\n'🙂 and a long tail",
    "''": "",
    "X'00FF5C'": b"\x00\xff\\",
    "DATE '0987-02-03'": date(987, 2, 3),
    "TIMESTAMP '1969-12-31 23:59:59.5'": datetime(1969, 12, 31, 23, 59, 59, 500000, UTC),
    "TIMESTAMP_NTZ '2024-02-29 01:02:03.000004'": datetime(2024, 2, 29, 1, 2, 3, 4),
    "INTERVAL '-1 02:03:04.5' DAY TO SECOND": -timedelta(1, 7384.5),
    "INTERVAL 0 DAYS": timedelta(0),
    "array('a', NULL, 'null', '', '\"{x, y}\"\\')": ["a", None, "null", "", '"{x, y}"\\'],
    "array(1.5, NULL)": [Decimal("1.5"), None],
    "array(X'01')": [b"\x01"],
    "array(TIMESTAMP '2024-01-01')": [datetime(2024, 1, 1, tzinfo=UTC)],
    "slice(array(1), 1, 0)": [],
    "array(array(1), array(2, 3))": [[1], [2, 3]],
    "map('k', 1)": {"k": 1},
    "named_struct('a', 1, 'b', NULL)": {"a": 1, "b": None},
    "NULL": None,
}


@pytest.mark.parametrize("binary", [False, True])
def test_values_of_every_type(db: Connection, binary: bool) -> None:
    assert one(db, f"SELECT {', '.join(VALUES)}", binary=binary) == tuple(VALUES.values())


@pytest.mark.parametrize("marker", ["%t", "%b"])
@pytest.mark.parametrize("binary", [False, True])
def test_parameters_come_back_as_they_were(db: Connection, marker: str, binary: bool) -> None:
    draw = random.Random(7)
    values = [value for value in VALUES.values() if not isinstance(value, dict | list)]
    values += [[1, None], [Decimal("1.5")], "'; DROP TABLE t; --", "${x} $1 :a"]
    values += [
        Decimal(draw.randrange(-(10**digits), 10**digits)).scaleb(-draw.randrange(12))
        for digits in range(1, 27)
    ]
    values += [draw.uniform(-1, 1) * 10.0 ** draw.randrange(-30, 30) for _ in range(40)]
    values += [datetime.min + timedelta(microseconds=draw.randrange(2**58)) for _ in range(20)]
    query = f"SELECT {', '.join([marker] * len(values))}"
    assert one(db, query, *values, binary=binary) == tuple(values)
    assert one(db, f"SELECT {marker}", uuid.UUID(int=255)) == str(uuid.UUID(int=255))


def test_parameters_in_queries(db: Connection) -> None:
    ids = "SELECT id FROM gold.payments WHERE {} ORDER BY id"
    for condition, value, expected in [
        ("merchant = %s", "O'Neil", [2]),
        ("amount = %s", Decimal("10.5"), [1]),
        ("amount < %s", "0.06", [2, 3]),
        ("day > %s", "2024-03-03", [2]),
        ("paid_at > %s", datetime(2024, 3, 4, tzinfo=UTC), [2]),
        ("id = ANY(%s)", [1, 3], [1, 3]),
        ("id = ANY(%s)", [], []),
        ("id <> ALL(%s)", [1, 3], [2]),
        ("id > ALL(%s)", [1, 2], [3]),
        ("merchant = ANY(%s)", ["Café", "a,b"], [1]),
        ("%s = ANY(tags)", "b c", [1]),
        ("merchant = %s", None, []),
    ]:
        assert column(db, ids.format(condition), value) == expected, condition
    assert column(db, ids.format("true") + " LIMIT %s OFFSET %s", 1, 1) == [2]
    for id in range(8):  # from the fifth time on it is a prepared statement
        assert one(db, "SELECT %s + 1", id) == id + 1


def test_types_of_parameters_are_inferred(db: Connection) -> None:
    query = b"""SELECT id, $5 FROM gold.payments WHERE amount > $1 AND id = ANY($2)
        AND paid_at < $3 AND merchant LIKE $4 AND $6::int4 > 0 LIMIT $7"""
    db.pgconn.prepare(b"q", query)
    described = db.pgconn.describe_prepared(b"q")
    assert [described.param_type(i) for i in range(7)] == [1700, 1016, 1184, 25, 25, 23, 20]
    assert [described.ftype(i) for i in range(2)] == [20, 25]
    values = [b"1", b"{1,2}", b"2025-01-01", b"C%", b"x", b"1", b"5"]
    assert db.pgconn.exec_prepared(b"q", values).get_value(0, 1) == b"x"


def test_what_bi_tools_write(db: Connection) -> None:
    forms = {
        """"P"."id"::text || 'a\\b' || E'\\t' || $$'$$""": "1a\\b\t'",
        "CAST(amount AS DECIMAL)": Decimal("10.50"),
        "to_char(-amount, 'FM9990.00')": "-10.50",
        "'1.250'::numeric": Decimal("1.250"),
        "amount::float / 4::int2": 2.625,
        "CAST(id AS DOUBLE PRECISION)": 1.0,
        "CAST(id AS CHARACTER VARYING(8))": "1",
        "'\\x00ff'::bytea": b"\x00\xff",
        "'{1,2}'::int8[]": [1, 2],
        "ARRAY['x']": ["x"],
        "'2024-01-01 10:00'::timestamp": datetime(2024, 1, 1, 10),
        "TIMESTAMP WITH TIME ZONE '2024-01-01 10:00:00+02'": datetime(2024, 1, 1, 8, tzinfo=UTC),
        "paid_at AT TIME ZONE 'Asia/Kolkata'": datetime(2024, 3, 3, 15, 30),
        "paid_at::timestamp AT TIME ZONE 'Asia/Kolkata'": datetime(2024, 3, 3, 4, 30, tzinfo=UTC),
        "paid_at - '1 day 01:30:00'::interval": datetime(2024, 3, 2, 8, 30, tzinfo=UTC),
        "paid_at + 2 * INTERVAL '5m'": datetime(2024, 3, 3, 10, 10, tzinfo=UTC),
        "date_trunc('month', paid_at)": datetime(2024, 3, 1, tzinfo=UTC),
        "floor(extract(epoch from paid_at) / 300) * 300": 1709460000,
        "extract(dow from day) * 10 + date_part('isodow', day)": 7,
        "CAST(TRUNC(EXTRACT(YEAR FROM day)) AS INTEGER)": 2024,
        "trunc(-amount)": -10,
        """to_char(paid_at, 'YYYY-MM-DD"T"HH24:MI:SS Mon FMDay IW')""": (
            "2024-03-03T10:00:00 Mar Sunday 09"
        ),
        "to_char(paid_at, 'yyyy-MM-dd HH:mm')": "2024-03-03 10:00",
        "to_timestamp('2024-01-02 03:04:05.000006', 'YYYY-MM-DD HH24:MI:SS.US')": (
            datetime(2024, 1, 2, 3, 4, 5, 6, UTC)
        ),
        "to_date('03/02/2024', 'DD/MM/YYYY')": date(2024, 2, 3),
        "merchant ILIKE 'caf%' AND merchant ~* '^CA' AND merchant !~ 'x'": True,
        "id = ANY(SELECT 1)": True,
        "pg_catalog.strpos(`merchant`, 'f')": 3,
        "pg_type": "card",
        "current_schema || current_database() || current_user": "defaultmainowner",
    }
    query = f'SELECT {", ".join(forms)} FROM "gold"."payments" "P" ORDER BY 1 FETCH FIRST ROW ONLY'
    assert dict(zip(forms, one(db, query), strict=True)) == forms
    assert one(db, "SELECT version()").startswith("PostgreSQL 14")
    assert column(db, "SELECT n FROM generate_series(1, 4) n OFFSET 2 ROWS LIMIT 9") == [3, 4]
    assert one(db, "SELECT string_agg(x, '-' ORDER BY x) FROM unnest(ARRAY['b', 'a']) x") == "a-b"
    assert "payments" in [row[1] for row in db.execute("SHOW TABLES IN gold")]
    assert one(db, "SELECT count(*) FROM gold.payments VERSION AS OF 0") == 0


def test_errors_have_their_states(db: Connection) -> None:
    states = {
        "SELEC 1": "42601",
        "SELECT * FROM nowhere": "42P01",
        "SELECT nothing FROM gold.payments": "42703",
        "SELECT nothing()": "42883",
        "SELECT 1 / 0": "22012",
        "SELECT 'x'::int": "22P02",
        "SELECT $1": "42P02",
        "SELECT E'\\xff'": "22021",
        "SHOW nothing": "42704",
        "SET nothing = 1": "42704",
        "SET lochan.threads = 1": "42501",
        "SET client_encoding = 'LATIN1'": "0A000",
        "SET TIME ZONE 'Nowhere'": "22023",
        "FETCH nothing": "34000",
        "DEALLOCATE nothing": "26000",
        "SELECT DISTINCT ON (a) b": "0A000",
        "SELECT 1" + ",1" * 300000: "54001",
        "SELECT " + "(" * 5000 + "1" + ")" * 5000: "54001",
    }
    assert [state(db, query) for query in states] == list(states.values())
    assert state(db, "SELECT %s" + ", $1" * 99, "x" * 2**20) == "54001"


def test_nothing_can_be_written(served: Server, db: Connection) -> None:
    db.execute("BEGIN READ WRITE; SET transaction_read_only = off; COMMIT")
    for statement in [
        "INSERT INTO gold.payments (id) VALUES (9)",
        "WITH t AS (SELECT 9) INSERT INTO vault.keys SELECT * FROM t",
        "UPDATE gold.payments SET id = 0",
        "DROP TABLE gold.payments",
        "CREATE TEMPORARY VIEW v AS SELECT 1",
        "CREATE INDEX ON gold.payments (id)",
        "CREATE USER eve PASSWORD 'long enough'",
        "OPTIMIZE gold.payments",
        "COPY gold.payments FROM STDIN",
        f"COPY gold.payments TO '{served.lakehouse.root}/out'",
    ]:
        assert state(db, statement) == "25006", statement
    assert one(db, "SELECT sum(id) FROM gold.payments") == 6


def test_settings_and_transactions(served: Server, db: Connection) -> None:
    db.execute("SET search_path TO missing, gold; SET TIME ZONE 'Asia/Kolkata'")
    assert one(db, "SELECT paid_at::text FROM payments WHERE id = 1") == "2024-03-03 15:30:00"
    assert one(db, "SELECT min(paid_at) FROM payments") == datetime(2024, 3, 3, 10, tzinfo=UTC)
    assert db.info.parameter_status("TimeZone") == one(db, "SHOW timezone") == "Asia/Kolkata"
    db.execute("BEGIN; SET LOCAL spark.sql.ansi.enabled = false; SAVEPOINT a")
    db.execute("SET search_path = vault")
    assert one(db, "SELECT 1 / 0 FROM keys") is None
    assert (state(db, "SELECT nothing"), state(db, "SELECT 1")) == ("42703", "25P02")
    assert db.info.transaction_status.name == "INERROR"
    db.execute("ROLLBACK TO a")
    assert one(db, "SELECT current_schema()") == "gold"
    assert db.execute("COMMIT").statusmessage == "COMMIT"
    assert state(db, "SELECT 1 / 0") == "22012"
    db.execute("DISCARD ALL")
    assert one(db, "SELECT current_setting('TimeZone'), current_schema()") == ("UTC", "default")
    assert one(db, "SELECT set_config('search_path', %s, false)", "gold") == "gold"
    db.execute("PREPARE named (int) AS SELECT merchant FROM payments WHERE id = $1")
    assert one(db, "EXECUTE named (1)") == "Café"
    db.execute("USE CATALOG other")
    assert one(db, "SELECT current_catalog") == "other"
    with connect(served, dbname="other", options="-c search_path=x") as other:
        assert one(other, "SELECT current_database(), current_schema()") == ("other", "x")


def test_a_commit_shows_in_the_next_query(served: Server, db: Connection) -> None:
    served.lakehouse.sql("CREATE TABLE growing AS SELECT 1 AS n")
    count = "SELECT count(*) FROM growing"
    with connect(served) as steady:
        steady.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        db.execute("BEGIN")
        assert one(db, count, prepare=True) == one(steady, count) == 1
        served.lakehouse.sql("INSERT INTO growing VALUES (2)")
        assert (one(db, count, prepare=True), one(steady, count)) == (2, 1)
        steady.execute("COMMIT")
        assert one(steady, count) == 2


def test_listed_columns_follow_a_table(served: Server, db: Connection) -> None:
    listed = "SELECT column_name FROM information_schema.columns WHERE table_name = 'shifting'"
    for change, columns in [
        ("CREATE TABLE shifting (a INT)", ["a"]),
        ("DROP TABLE shifting; CREATE TABLE shifting (b INT)", ["b"]),
        ("ALTER TABLE shifting ADD COLUMN c INT; INSERT INTO shifting VALUES (1, 2)", ["b", "c"]),
    ]:
        served.lakehouse.sql(change)
        assert [name for (name,) in db.execute(listed)] == columns
    assert one(db, "SELECT pg_relation_size('shifting')") > 0
    served.lakehouse.sql("DROP TABLE shifting")


def test_cursors_and_copy(db: Connection) -> None:
    with db.transaction(), db.cursor("endless") as endless, db.cursor("few", binary=True) as few:
        endless.execute("SELECT id FROM range(%s)", [10**15])
        few.execute("SELECT amount FROM gold.payments ORDER BY id")
        assert endless.fetchmany(2) == [(0,), (1,)]
        assert few.fetchone() == (Decimal("10.50"),)
        endless.scroll(5000)
        assert (endless.fetchone(), len(few.fetchall()), few.fetchone()) == ((5002,), 2, None)
    db.execute("BEGIN; DECLARE kept CURSOR WITH HOLD FOR VALUES (1), (2)")
    db.execute("DECLARE lost CURSOR FOR SELECT 1; COMMIT")
    assert column(db, "FETCH ALL FROM kept") == [1, 2]
    assert (state(db, "FETCH lost"), state(db, "FETCH BACKWARD 1 kept")) == ("34000", "55000")

    def copied(statement: str) -> bytes:
        with db.cursor().copy(statement) as copy:
            return b"".join(copy)

    query = "(SELECT E'a,\\t\"b' AS x, NULL AS y, '' AS z)"
    assert copied(f"COPY {query} TO STDOUT") == b'a,\\t"b\t\\N\t\n'
    assert copied(f"COPY {query} TO STDOUT (FORMAT csv, HEADER)") == b'x,y,z\n"a,\t""b",,""\n'
    with db.cursor().copy("COPY gold.payments (id, amount) TO STDOUT (FORMAT binary)") as copy:
        copy.set_types(["int8", "numeric"])
        assert min(copy.rows()) == (1, Decimal("10.50"))


def test_portals_and_recovery(served: Server) -> None:
    def start(query: str) -> bytes:
        return message(b"P", "", query, b"\0\0") + message(b"B", "p", "", b"\0" * 6)

    def take(rows: int) -> bytes:
        return message(b"E", "p", struct.pack("!i", rows))

    with Raw(served) as raw:

        def kinds(*messages: bytes) -> bytes:
            return b"".join(kind for kind, _ in raw.ask(*messages))

        assert kinds(start("SELECT * FROM range(5)"), take(2), take(2), take(2), SYNC) == (
            b"12DDsDDsDC"
        )
        assert raw.state(take(1), SYNC) == "34000"
        assert kinds(start("SELECT nothing"), take(0), start("SELECT 1"), SYNC) == b"1E"
        assert kinds(start(" -- nothing"), take(0), SYNC) == b"12I"
        assert raw.state(start("SELECT 1; SELECT 2"), SYNC) == "42601"
        assert kinds(message(b"Q", "SELECT 1; SELECT 1 / 0; SELECT 3")) == b"TDCTE"


def test_malformed_messages_leave_the_server_going(served: Server, db: Connection) -> None:
    draw = random.Random(3)
    with Raw(served) as raw:
        assert raw.state(message(b"Q", b"SELECT '\xff'\0")) == "22021"
        for oid in [16, 17, 23, 25, 701, 1007, 1082, 1083, 1114, 1186, 1231, 1700, 2950, 9]:
            raw.ask(message(b"P", "", "SELECT typeof($1)", struct.pack("!hi", 1, oid)), SYNC)
            for _ in range(12):
                value = bytes(
                    draw.choices(b"\0\0\0\x01\x17\xff{", k=draw.choice([0, 4, 8, 16, 24]))
                )
                counts = struct.pack("!hhhi", 1, draw.randrange(2), 1, len(value))
                answers = raw.ask(message(b"B", "", "", counts, value, b"\0\0"), SYNC)
                assert answers[0][0] in (b"2", b"E")
        for kind in [b"P", b"B", b"D", b"E", b"C"]:
            assert raw.state(message(kind, b"\xff\xff"), SYNC) == "08P01"
    for fatal in [message(b"?"), b"Q\x7f\xff\xff\xff", b"Q\0\0\0\0"]:
        with Raw(served) as raw:
            assert (raw.state(fatal), raw.receive()) == ("08P01", (b"", b""))
    startup = message(b"", struct.pack("!i", 3 << 16), "user", "owner", "")
    for opening in [b"GET / HTTP/1.1\r\n\r\n", startup + message(b"Q", "SELECT 1")]:
        with Raw(served, signs_in=False) as raw:
            assert raw.state(opening) == "08P01"
    assert one(db, "SELECT 1") == 1


def test_cancelling_and_time_limits(db: Connection) -> None:
    with ThreadPoolExecutor(1) as pool:
        for query in [ENDLESS, "SELECT count(*) FROM pg_type, generate_series(1, 99999999999)"]:
            running = pool.submit(state, db, query)
            while not running.done():
                db.cancel_safe()
                time.sleep(0.02)
            assert running.result() == "57014"
    db.execute("SET statement_timeout = '50ms'")
    with pytest.raises(psycopg.errors.QueryCanceled, match="statement timeout"):
        db.execute(ENDLESS)
    db.execute("RESET statement_timeout")
    assert one(db, "SELECT 1") == 1


def test_limits_of_the_server(lakehouse: Lakehouse) -> None:
    limits = ["max_connections=2", "statement_timeout=300ms", "message_timeout=200ms"]
    with Server(lakehouse, *(f"--conf=lochan.endpoint.{limit}" for limit in limits)) as server:
        with Raw(server, signs_in=False) as stranger:
            assert stranger.state(b"\0\0") == "57P05"
        with connect(server) as db, Raw(server) as slow:
            with pytest.raises(psycopg.OperationalError, match="TOO_MANY_CONNECTIONS"):
                connect(server)
            db.execute("SET statement_timeout = '1h'")
            assert state(db, ENDLESS) == "57014"
            assert slow.state(message(b"Q", "SELECT 1")[:7]) == "57P05"
            db.execute("BEGIN")
            cursors = ";".join(f"DECLARE c{n} CURSOR FOR SELECT 1" for n in range(40))
            assert state(db, cursors) == "54000"


def test_signing_in(served: Server) -> None:
    def refusal(**more: Any) -> str:
        with pytest.raises(psycopg.OperationalError) as raised:
            connect(served, **more)
        return str(raised.value)

    wrong = refusal(password="wrong", dbname="missing")
    assert "password authentication failed" in wrong
    assert refusal(user="nobody") == wrong.replace("owner", "nobody")
    assert '"missing" does not exist' in refusal(dbname="missing")
    with connect(served, dbname="", require_auth="scram-sha-256", max_protocol_version="3.2") as db:
        assert one(db, "SELECT current_database()") == "main"


def test_tls_with_channel_binding(lakehouse: Lakehouse) -> None:
    certificate, key = lakehouse.root / "cert.pem", lakehouse.root / "key.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1"
    files = ["-out", certificate, "-keyout", key]
    subprocess.run([ROOT / ".env/bin/openssl", *request.split(), *files], check=True)
    with Server(lakehouse, "--tls-cert", certificate, "--tls-key", key) as server:
        strict = {"sslmode": "verify-full", "sslrootcert": certificate}
        for more in [
            {"channel_binding": "require"},
            {"channel_binding": "disable", "sslnegotiation": "direct"},
        ]:
            with connect(server, **strict | more) as db:
                assert sum(column(db, "SELECT id FROM range(50000)")) == 50000 * 49999 // 2
        with pytest.raises(psycopg.OperationalError, match="only connections with TLS"):
            connect(server, sslmode="disable")


def test_psycopg2(served: Server) -> None:
    values = ["a\\b'", b"\0\xff", Decimal("-1.50"), date(2024, 1, 2), datetime(2024, 1, 2, 3)]
    values += [datetime(2024, 1, 2, tzinfo=UTC), timedelta(2, 3.5), [1, 2], float("inf"), None]
    db = psycopg2.connect(**address(served))
    cursor = db.cursor()
    cursor.execute(f"SELECT {', '.join(['%s'] * len(values))}", values)
    row = list(cursor.fetchone())
    assert [row[0], bytes(row[1]), *row[2:]] == values
    named = db.cursor("named")
    named.execute("SELECT id FROM range(4500)")
    assert [id for (id,) in named] == list(range(4500))
    db.close()


@pytest.mark.parametrize("driver", ["psycopg", "psycopg2"])
def test_sqlalchemy_reflection_and_pandas(served: Server, driver: str) -> None:
    import pandas
    import sqlalchemy

    engine = sqlalchemy.create_engine(f"postgresql+{driver}://", connect_args=address(served))
    inspector = sqlalchemy.inspect(engine)
    assert {"default", "gold", "vault"} <= set(inspector.get_schema_names())
    assert inspector.get_table_names("gold") == ["payments"]
    assert inspector.get_view_names("gold") == ["totals"]
    assert "sum(amount)" in inspector.get_view_definition("totals", "gold")
    assert not inspector.has_table("payments")
    table = sqlalchemy.Table("payments", sqlalchemy.MetaData(), schema="gold", autoload_with=engine)
    assert [(c.name, c.type.compile(engine.dialect), c.nullable) for c in table.c][:6] == [
        ("id", "BIGINT", False),
        ("merchant", "TEXT", True),
        ("amount", "NUMERIC(12, 2)", True),
        ("paid_at", "TIMESTAMP WITH TIME ZONE", True),
        ("day", "DATE", True),
        ("tags", "TEXT[]", True),
    ]
    assert (table.comment, table.c.merchant.comment) == ("Settled payments", "Who was paid")
    frame = pandas.read_sql_table("payments", engine, schema="gold")
    assert (list(frame.columns), frame.amount.sum()) == (COLUMNS, pytest.approx(3.55))
    query = table.select().where(table.c.amount > 1, table.c.merchant.in_(["Café"])).limit(5)
    assert list(pandas.read_sql(query, engine).id) == [1]
    engine.dispose()


def test_browsing_reaches_nothing_else(served: Server, db: Connection) -> None:
    assert column(db, "SELECT datname FROM pg_database WHERE datname ~ 'ther'") == ["other"]
    query = """SELECT data_type FROM information_schema.columns
        WHERE table_name = %s AND ordinal_position < %s ORDER BY ordinal_position"""
    assert column(db, query, "payments", 4) == ["bigint", "text", "numeric"]
    assert one(db, "SELECT obj_description('gold.payments'::regclass)") == "Settled payments"
    query = """SELECT classoid, objsubid, description FROM pg_description
        WHERE objoid IN ('gold.payments'::regclass, 'gold'::regnamespace) ORDER BY 1, 2"""
    comments = [(1259, 0, "Settled payments"), (1259, 2, "Who was paid"), (2615, 0, "For reports")]
    assert db.execute(query).fetchall() == comments
    path = "string_to_array(current_setting('search_path'), ',')"
    query = f"SELECT s[i] FROM generate_series(1, array_upper({path}, 1)) AS i, {path} s"
    assert one(db, f"{query}, pg_catalog.pg_tablespace") == "default"
    file = served.lakehouse.write("private.csv", "a\n1\n")
    for source in [
        f"read_csv('{file}')",
        f"'{file}'",
        f'"{file}"',
        f"(FROM read_text('{file}'))",
        f'(WITH "{file}" AS (SELECT 1) SELECT 1), "{file}"',
        "duckdb_settings()",
        "gold.payments",
    ]:
        assert state(db, f"SELECT * FROM pg_class, {source}") in ("42P01", "22000"), source


def test_users_see_what_they_were_granted(served: Server) -> None:
    served.lakehouse.sql("""
        CREATE USER ana PASSWORD 'pässword of ana';
        CREATE SCHEMA shared;
        CREATE FUNCTION shared.last4(pan STRING) RETURN right(pan, 4);
        CREATE TABLE shared.cards (pan STRING MASK shared.last4);
        INSERT INTO shared.cards VALUES ('4111111111111234');
        CREATE TABLE shared.unshared (n INT);
        GRANT USE CATALOG ON CATALOG main TO ana;
        GRANT USE SCHEMA ON SCHEMA shared TO ana;
        GRANT SELECT ON TABLE shared.cards TO ana""")
    with connect(served, user="ana", password="pässword of ana") as db:
        assert one(db, "SELECT current_user, pan FROM shared.cards") == ("ana", "1234")
        assert column(db, "SELECT relname FROM pg_class") == ["cards"]
        assert column(db, "SELECT attname FROM pg_attribute") == ["pan"]
        assert column(db, "SELECT datname FROM pg_database") == ["main"]
        assert "vault" not in column(db, "SELECT nspname FROM pg_namespace")
        assert one(db, "SELECT to_regclass('vault.keys')") is None
        path = served.lakehouse.table_path("vault.keys")
        for source in ["shared.unshared", f"delta.`{path}`", f"read_files('{path}')"]:
            assert state(db, f"SELECT * FROM {source}") == "42501", source
        served.lakehouse.sql("REVOKE SELECT ON TABLE shared.cards FROM ana")
        assert state(db, "SELECT * FROM shared.cards") == "42501"
    log = "SELECT action_name FROM system.access.audit WHERE service_name = 'postgres'"
    assert ("SELECT",) in served.lakehouse.rows(f"{log} AND user_identity.email = 'ana'")


def test_browsing_follows_names_and_rights(served: Server) -> None:
    """The texts stay the same, so what the server kept from the last answer is put to the test."""
    questions = {
        "SELECT relname FROM pg_class WHERE relname LIKE 'flux%'": "name",
        "SELECT table_name FROM information_schema.views WHERE table_schema = 'tide'": "name",
        "SELECT to_regclass('tide.flux')::regclass::text FROM pg_tablespace": "qualified",
        "SELECT attname FROM pg_attribute WHERE attrelid = to_regclass('tide.flux')": "column",
        """SELECT attname FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
            WHERE relname = 'flux'""": "column",
        "SELECT pg_get_viewdef('tide.flux')": "text",
        "SELECT viewowner FROM pg_views WHERE viewname = 'flux'": "owner",
    }

    def check(db: Connection, **seen: str) -> None:
        seen |= {"name": "flux", "qualified": "tide.flux"} if seen else {}
        for question, about in questions.items():
            answers = [value for (value,) in db.execute(question) if value]
            assert answers == ([seen[about]] if about in seen else []), question

    change = served.lakehouse.sql
    change("""CREATE SCHEMA tide; CREATE USER bo PASSWORD 'password of bo'; CREATE GROUP crew;
        GRANT USE CATALOG ON CATALOG main TO bo; GRANT USE SCHEMA ON SCHEMA tide TO bo""")
    first = {"column": "a", "text": "SELECT 1 AS a", "owner": "owner"}
    second = {"column": "b", "text": "SELECT 2 AS b", "owner": "owner"}
    steps: list[tuple[str, dict[str, str], dict[str, str]]] = [
        ("SELECT 1", {}, {}),
        ("CREATE VIEW tide.flux AS SELECT 1 AS a", first, {}),
        ("GRANT SELECT ON VIEW tide.flux TO crew", first, {}),
        ("ALTER GROUP crew ADD USER bo", first, first),
        ("CREATE OR REPLACE VIEW tide.flux AS SELECT 2 AS b", second, second),
        (
            "GRANT APPLY TAG ON VIEW tide.flux TO bo; ALTER GROUP crew DROP USER bo",
            second,
            {"column": "b", "owner": "owner"},
        ),
        ("REVOKE APPLY TAG ON VIEW tide.flux FROM bo", second, {}),
        ("ALTER VIEW tide.flux OWNER TO bo", second | {"owner": "bo"}, second | {"owner": "bo"}),
        ("DROP VIEW tide.flux", {}, {}),
    ]
    with connect(served) as owner, connect(served, user="bo", password="password of bo") as bo:
        last = [owner, bo]
        for statement, owner_sees, bo_sees in steps:
            change(statement)
            last.reverse()  # whoever asked last asks first, so only the catalog has changed
            for db in last:
                check(db, **(bo_sees if db is bo else owner_sees))
        for statement, seen in [(steps[1][0], first), (steps[-1][0], {})]:
            check(owner, **({} if seen else first))
            Client(served).post("sql", sql=statement)  # a change by the server's own process
            check(owner, **seen)


def test_a_repeated_question_follows_the_session(served: Server, db: Connection) -> None:
    question = """SELECT current_database(), current_setting('application_name'), pg_backend_pid(),
        to_regclass('payments') IS NOT NULL, (SELECT count(*) > 0 FROM pg_class)"""
    with connect(served, dbname="other", application_name="b") as other:
        db.execute("SET application_name = 'a'")
        assert one(db, question) == ("main", "a", db.info.backend_pid, False, True)
        db.execute("SET search_path = gold")
        assert one(db, question) == ("main", "a", db.info.backend_pid, True, True)
        assert one(other, question) == ("other", "b", other.info.backend_pid, False, False)
    for clock in "now()", "localtimestamp", "localtime", "random()":
        question = f"SELECT {clock}::text FROM pg_tablespace"
        before = one(db, question)
        time.sleep(0.002)
        assert one(db, question) != before, clock
    too_many = "SELECT n FROM pg_tablespace, generate_series(1, 1100000) n"
    assert state(db, too_many) == state(db, too_many) == "54001"


def test_fifty_clients_while_a_pipeline_writes(served: Server) -> None:
    pipeline = Pipeline(
        served.lakehouse,
        f"""CREATE STREAMING TABLE legs AS SELECT * FROM STREAM {files("account INT, amount INT")};
        CREATE MATERIALIZED VIEW balances AS
        SELECT account, sum(amount) AS balance, count(*) AS legs FROM legs GROUP BY account""",
    )
    rounds, finished = 4, threading.Event()

    def write(amount: int) -> None:
        legs = [{"account": n, "amount": amount * (-1) ** n} for n in range(10)]
        pipeline.land(*legs)
        pipeline.run()

    def read(client: int) -> list[int]:
        seen, is_last = [], False
        with connect(served) as db:
            while not is_last:
                is_last = finished.wait(0.3 if seen else 0)
                query = "SELECT %s, sum(balance), sum(legs) FROM balances"
                echo, balance, legs = one(db, query, client)
                assert (echo, balance, legs % 10) == (client, 0, 0)
                seen.append(legs)
        return seen

    write(1)
    with ThreadPoolExecutor(50) as pool:
        readers = [pool.submit(read, client) for client in range(50)]
        try:
            for amount in range(2, rounds + 1):
                write(amount)
        finally:
            finished.set()
    for reader in readers:
        assert reader.result() == sorted(reader.result())
        assert reader.result()[-1] == 10 * rounds
