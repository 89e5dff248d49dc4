"""Users, grants, masks, row filters and the audit log, through `lochan sql --user` and pyspark."""

import json
import random
import sqlite3
from typing import Any

import psycopg
import pytest
from conftest import Lakehouse, Server, tuples
from flows import Pipeline, files
from pg_clients import connect

DENIED = "INSUFFICIENT_PERMISSIONS"
CLOSED = "POLICY_CANNOT_BE_APPLIED"
PEOPLE = """
CREATE USER asha PASSWORD 'open sesame'; CREATE USER ben PASSWORD 'ben''s own';
CREATE GROUP analysts; ALTER GROUP analysts ADD USER asha;
GRANT USE CATALOG ON CATALOG main TO `account users`;
GRANT USE SCHEMA ON SCHEMA default TO `account users`;
CREATE FUNCTION hide(card STRING) RETURN
  if(current_user() = 'owner' OR is_member('fraud'), card, '*' || right(card, 1));
CREATE FUNCTION near(region STRING) RETURN current_user() = 'owner' OR region = 'north';
"""
PAYMENTS = """
CREATE TABLE payments (id INT, card STRING MASK hide, region STRING)
  WITH ROW FILTER near ON (region)
  TBLPROPERTIES (delta.enableChangeDataFeed = true, delta.columnMapping.mode = 'name');
INSERT INTO payments VALUES (1, 'SECRET1', 'north'), (2, 'SECRET2', 'SECRETsouth');
GRANT SELECT ON payments TO analysts;
"""
SHOWN = [(1, "*1", "north")]


class User:
    def __init__(self, lakehouse: Lakehouse, name: str) -> None:
        self.lakehouse, self.name = lakehouse, name

    def rows(self, script: str) -> list[tuple[Any, ...]]:
        done = self.lakehouse.run("sql", "--user", self.name, "--format", "json", stdin=script)
        return sorted(
            (tuple(json.loads(row).values()) for row in done.stdout.splitlines()), key=repr
        )

    def output(self, *statements: str) -> str:
        script = ";\n".join(statements)
        done = self.lakehouse.run(
            "sql", "--user", self.name, "--keep-going", stdin=script, status=None
        )
        return done.stdout + done.stderr

    def fails(self, code: str, *statements: str) -> None:
        output = self.output(*statements)
        assert output.count(f"[{code}]") == len(statements), output
        assert "SECRET" not in output


@pytest.fixture
def asha(lakehouse: Lakehouse) -> User:
    lakehouse.sql(PEOPLE + PAYMENTS)
    return User(lakehouse, "asha")


def test_privileges_are_inherited_and_need_the_way_in(lakehouse: Lakehouse) -> None:
    lakehouse.sql("""CREATE USER u; CREATE GROUP inner_; CREATE GROUP outer_ WITH GROUP inner_;
        ALTER GROUP inner_ ADD USER u; CREATE CATALOG c; CREATE SCHEMA c.s;
        GRANT SELECT ON CATALOG c TO outer_; CREATE TABLE c.s.t AS SELECT 1 AS x""")
    user = User(lakehouse, "U")
    for lacking in ("USE CATALOG ON CATALOG c", "USE SCHEMA ON SCHEMA c.s"):
        assert f"GRANT {lacking} TO u" in user.output("SELECT * FROM c.s.t")
        lakehouse.sql(f"GRANT {lacking} TO u")
    assert user.rows("SELECT x, current_user(), is_member('OUTER_') FROM c.s.t") == [(1, "u", True)]
    assert user.rows("SHOW GRANTS ON TABLE c.s.t") == [("outer_", "SELECT", "CATALOG", "c")]
    assert user.rows("SHOW CATALOGS") == [("c",)]
    assert "still has SELECT" in User(lakehouse, "owner").output("REVOKE SELECT ON c.s.t FROM u")
    assert "INVALID_GROUP_MEMBER" in lakehouse.sql_error("ALTER GROUP inner_ ADD GROUP outer_")
    assert "INVALID_PRIVILEGE" in lakehouse.sql_error("GRANT READ VOLUME ON c.s.t TO u")
    assert "PRINCIPAL_DOES_NOT_EXIST" in lakehouse.sql_error("GRANT SELECT ON c.s.t TO nobody")
    lakehouse.sql("DROP USER u; CREATE USER u")
    user.fails(DENIED, "SELECT * FROM c.s.t", "SHOW TABLES IN c.s", "USE c.s", "DESCRIBE c.s.t")


def test_random_grants_agree_with_a_model(lakehouse: Lakehouse) -> None:
    chance = random.Random(7)
    tables = [f"c{c}.s{s}.t" for c in range(4) for s in range(4)]
    script = ["CREATE USER u; CREATE GROUP g WITH USER u; CREATE GROUP other"]
    script += [f"CREATE CATALOG c{c}" for c in range(4)]
    script += [f"CREATE SCHEMA {t[:5]}; CREATE VIEW {t} AS SELECT '{t}!' AS x" for t in tables]
    held = set()
    for _ in range(90):
        privilege = chance.choice(["USE CATALOG", "USE SCHEMA", "USE SCHEMA", "SELECT", "SELECT"])
        parts = 1 if privilege == "USE CATALOG" else chance.choice([1, 2, 2, 2, 2, 2, 2, 2])
        parts += privilege == "SELECT" and parts == 2 and chance.random() < 0.5
        grant = (
            privilege,
            ".".join(chance.choice(tables).split(".")[:parts]),
            chance.choice(["u", "g", "other"]),
        )
        on = f"{privilege} ON {['CATALOG', 'SCHEMA', 'VIEW'][parts - 1]} {grant[1]}"
        script.append(
            f"REVOKE {on} FROM {grant[2]}" if grant in held else f"GRANT {on} TO {grant[2]}"
        )
        held ^= {grant}
    lakehouse.sql(";".join(script))
    readable = {
        table
        for table in tables
        if {p for p, on, to in held if table.startswith(on) and to != "other"}
        == {"USE CATALOG", "USE SCHEMA", "SELECT"}
    }
    output = User(lakehouse, "u").output(*(f"SELECT * FROM {table}" for table in tables))
    assert {table for table in tables if f"{table}!" in output} == readable
    assert 0 < len(readable) < len(tables)


def test_a_reader_can_change_and_reach_nothing(lakehouse: Lakehouse, asha: User) -> None:
    folder = lakehouse.table_path("payments")
    asha.fails(
        DENIED,
        "INSERT INTO payments VALUES (3, 'x', 'y')",
        "DELETE FROM payments",
        "TRUNCATE TABLE payments",
        "DROP TABLE payments",
        "DROP FUNCTION hide",
        "CREATE OR REPLACE FUNCTION hide(c STRING) RETURN c",
        "CREATE OR REPLACE TABLE payments (x INT)",
        "ALTER TABLE payments ALTER COLUMN card DROP MASK",
        "ALTER TABLE payments DROP ROW FILTER",
        "ALTER TABLE payments RENAME TO mine",
        "ALTER TABLE payments OWNER TO asha",
        "ALTER TABLE payments SET TAGS ('a')",
        "COMMENT ON SCHEMA default IS 'x'",
        "RESTORE payments TO VERSION AS OF 0",
        "VACUUM payments",
        "GRANT ALL PRIVILEGES ON payments TO asha",
        "CREATE USER eve",
        "ALTER USER ben PASSWORD 'x'",
        "ALTER GROUP analysts ADD USER ben",
        "CREATE TABLE mine (x INT)",
        "CREATE CATALOG mine",
        "SELECT hide('x')",
        "SELECT * FROM system.access.audit",
        f"SELECT * FROM delta.`{folder}`",
        f"SELECT * FROM parquet.`{folder}`",
        f"SELECT * FROM read_files('{folder}', format => 'binaryFile')",
        f"DESCRIBE HISTORY '{folder}'",
        f"CREATE TEMPORARY VIEW v USING parquet OPTIONS (path '{folder}')",
        f"SET mounts = /Volumes/a/b/c={folder}",
        "SET lochan.threads = 1",
        "SELECT * FROM read_kafka(bootstrapServers => 'localhost:1', subscribe => 't')",
    )
    assert asha.rows("ALTER USER asha PASSWORD 'new'; SELECT * FROM payments") == SHOWN
    ben = User(lakehouse, "ben")
    ben.fails(
        DENIED,
        "DESCRIBE payments",
        "DESCRIBE HISTORY payments",
        "SHOW CREATE TABLE payments",
        "SELECT * FROM rejected_rows('payments')",
        "SELECT * FROM table_changes('payments', 0)",
    )
    assert "payments" not in ben.output(
        "SHOW TABLES", "SELECT * FROM information_schema.columns", "SELECT * FROM payment"
    )


def test_policies_hold_through_every_way_to_read(lakehouse: Lakehouse, asha: User) -> None:
    lakehouse.sql("""UPDATE payments SET id = 2 WHERE card = 'SECRET2';
        CREATE VIEW everything AS SELECT * FROM payments; GRANT SELECT ON VIEW everything TO asha;
        CREATE FUNCTION listed() RETURNS TABLE RETURN SELECT * FROM payments;
        GRANT EXECUTE ON FUNCTION listed TO asha""")
    for source in (
        "payments",
        "everything",
        "listed()",
        "payments VERSION AS OF 1",
        "table_changes('payments', 0)",
    ):
        assert asha.rows(f"SELECT id, card, region FROM {source}") == SHOWN
    assert len(lakehouse.rows("SELECT * FROM payments WHERE card LIKE 'SECRET%'")) == 2
    assert asha.rows("SELECT count(*) FROM payments") == [(1,)]
    assert asha.rows("SELECT count(*) FROM payments WHERE card = 'SECRET1' OR card > 'A'") == [(0,)]
    assert asha.rows("SELECT count(_metadata.file_name) FROM payments WHERE id > 0") == [(1,)]
    assert "SECRET" not in asha.output(
        "DESCRIBE HISTORY payments",
        "SELECT CAST(card AS INT) FROM payments",
        "SELECT * FROM payments WHERE raise_error(card) IS NULL",
    )
    for probe in (
        "payments WHERE if(id = 2, raise_error(region), true)",
        "everything WHERE 1 / (id - 2) < 9",
        "payments p JOIN range(9) r ON r.id = CAST(replace(region, 'north', '1') AS INT)",
    ):
        assert asha.rows(f"SELECT count(*) FROM {probe}") == [(1,)]
    lakehouse.sql("CREATE GROUP fraud WITH GROUP analysts")
    assert asha.rows("SELECT card FROM payments") == [("SECRET1",)]


def test_policies_with_lookups_and_failures(lakehouse: Lakehouse, asha: User) -> None:
    lakehouse.sql("""CREATE TABLE regions AS SELECT 'asha' AS who, 'north' AS region;
        CREATE FUNCTION mine(r STRING)
          RETURN EXISTS (SELECT 1 FROM regions WHERE who = current_user() AND region = r);
        ALTER TABLE payments SET ROW FILTER mine ON (region)""")
    forged = "CREATE TEMPORARY VIEW regions AS SELECT 'asha' AS who, 'SECRETsouth' AS region;"
    probe = "SELECT * FROM payments WHERE CAST(replace(region, 'north', '1') AS INT) = 1"
    assert asha.rows(forged + probe) == SHOWN
    lakehouse.sql("""CREATE FUNCTION rounded(c STRING, r STRING, n INT) RETURN CAST(c AS INT) div n;
        ALTER TABLE payments ALTER COLUMN card SET MASK rounded USING COLUMNS (region, 10)""")
    asha.fails("CAST_INVALID_INPUT", "SELECT card FROM payments")
    lakehouse.sql("""CREATE TABLE pay AS SELECT 7654321 AS n; GRANT SELECT ON pay TO asha;
        CREATE FUNCTION blur(n INT) RETURN n * 1000 % 7; ALTER TABLE pay ALTER n SET MASK blur""")
    overflow = asha.output("SELECT * FROM pay")
    assert "ARITHMETIC_OVERFLOW" in overflow and "7654321" not in overflow
    assert (
        "MASK main.default.rounded USING COLUMNS (region, 10)"
        in lakehouse.rows("SHOW CREATE TABLE payments")[0][0]
    )
    owner = User(lakehouse, "owner")
    owner.fails("UNRESOLVED_COLUMN", "ALTER TABLE payments ALTER COLUMN none SET MASK hide")
    owner.fails(
        "WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "ALTER TABLE payments SET ROW FILTER near ON ()"
    )
    owner.fails(
        "DATATYPE_MISMATCH.FILTER_NOT_BOOLEAN", "ALTER TABLE payments SET ROW FILTER hide ON (card)"
    )


def test_policies_outlast_changes_and_fail_closed(lakehouse: Lakehouse, asha: User) -> None:
    values = "VALUES (1, 'SECRET1', 'north'), (2, 'SECRET2', 'SECRETsouth')"
    lakehouse.sql(f"""INSERT OVERWRITE payments {values}; RESTORE payments TO VERSION AS OF 1;
        CREATE OR REPLACE TABLE payments AS SELECT * FROM {values} AS t(id, CARD, region);
        ALTER TABLE payments RENAME TO moved""")
    assert asha.rows("SELECT * FROM moved") == SHOWN
    User(lakehouse, "owner").fails(
        "COLUMN_USED_BY_POLICY",
        "ALTER TABLE moved RENAME COLUMN card TO pan",
        "ALTER TABLE moved DROP COLUMN region",
    )
    lakehouse.sql("""ALTER TABLE moved ALTER COLUMN card DROP MASK;
        ALTER TABLE moved RENAME COLUMN card TO pan;
        ALTER TABLE moved ALTER COLUMN pan SET MASK hide""")
    asha.fails(CLOSED, "SELECT * FROM moved VERSION AS OF 1")
    lakehouse.sql("DROP FUNCTION hide; GRANT CREATE FUNCTION ON SCHEMA default TO asha")
    asha.fails(CLOSED, "SELECT * FROM moved", "SELECT count(*) FROM moved")
    asha.fails(DENIED, "CREATE FUNCTION hide(c STRING) RETURN c")
    lakehouse.sql("DROP TABLE moved; CREATE TABLE moved AS SELECT 1 AS x")
    asha.fails(DENIED, "SELECT * FROM moved")
    assert lakehouse.rows("SELECT * FROM moved") == [(1,)]


def test_writers_and_owners(lakehouse: Lakehouse, asha: User) -> None:
    lakehouse.sql("GRANT MODIFY, CREATE TABLE ON SCHEMA default TO asha")
    asha.fails(
        DENIED,
        "UPDATE payments SET region = card",
        "DELETE FROM payments WHERE CAST(card AS INT) > 0",
        "MERGE INTO payments USING range(3) r ON r.id = payments.id WHEN MATCHED THEN DELETE",
        "INSERT OVERWRITE payments SELECT * FROM payments",
        "ALTER TABLE payments ADD CONSTRAINT c CHECK (card = '')",
        f"CREATE TABLE outside (x INT) LOCATION '{lakehouse.root}/outside'",
    )
    asha.rows("""INSERT INTO payments VALUES (3, 'SECRET3', 'north');
        CREATE TABLE copied AS SELECT * FROM payments;
        DELETE FROM copied WHERE id = 3; CREATE VIEW lent AS SELECT id FROM payments;
        GRANT SELECT ON lent TO ben""")
    assert lakehouse.rows("SELECT * FROM copied") == SHOWN
    ben = User(lakehouse, "ben")
    assert ben.rows("SELECT * FROM lent") == [(1,), (3,)]
    asha.fails(DENIED, "ALTER VIEW lent OWNER TO owner")
    lakehouse.sql("REVOKE SELECT ON payments FROM analysts")
    ben.fails(DENIED, "SELECT * FROM lent")
    assert "PRINCIPAL_OWNS_OBJECTS" in lakehouse.sql_error("DROP USER asha")
    asha.rows("ALTER TABLE copied SET OWNER TO ben")
    asha.fails(DENIED, "DROP TABLE copied")
    assert ben.rows("DROP TABLE copied; SHOW TABLES") == [("default", "lent", False)]


def test_a_column_is_added_with_its_mask(lakehouse: Lakehouse, asha: User) -> None:
    lakehouse.sql("""ALTER TABLE payments ADD COLUMNS (pan STRING MASK hide, more STRUCT<a: INT>);
        UPDATE payments SET pan = card; CREATE TABLE plain (id INT);
        GRANT SELECT, MODIFY ON plain TO asha; GRANT EXECUTE ON FUNCTION hide TO asha""")
    asha.fails(DENIED, "ALTER TABLE plain ADD COLUMN pan STRING MASK hide")
    for faulty in ("x STRING MASK absent", "more.b STRING MASK hide", "id STRING MASK hide"):
        lakehouse.sql_error(f"ALTER TABLE payments ADD COLUMN {faulty}")
    assert asha.rows("SELECT * FROM payments") == [(*SHOWN[0], "*1", None)]


def test_raw_text_is_hidden_under_any_name(lakehouse: Lakehouse, asha: User) -> None:
    file = lakehouse.write("in/a.json", '{"id": 1, "note": "SECRET1"}\n{"id": SECRET2\n')
    read = f"""SELECT *, 'north' AS region FROM read_files('{file}', schema => 'id INT, bad STRING',
        rescuedDataColumn => 'extra', columnNameOfCorruptRecord => 'bad')"""
    tables = ["made", "filled", "copied", "loaded"]
    lakehouse.sql(f"""CREATE TABLE made TBLPROPERTIES (delta.columnMapping.mode = 'name') AS {read};
        CREATE TABLE filled (a INT, b STRING, c STRING, region STRING); INSERT INTO filled {read};
        ALTER TABLE made RENAME COLUMN extra TO rest;
        CREATE TABLE copied AS SELECT id, bad AS x, rest AS y, region FROM made;
        CREATE TABLE loaded (id INT, extra STRING, region STRING);
        COPY INTO loaded FROM (SELECT 1 AS id, extra, 'north' AS region FROM '{file}')
          FILEFORMAT = JSON FORMAT_OPTIONS ('rescuedDataColumn' = 'extra', 'mode' = 'PERMISSIVE');
        GRANT SELECT ON SCHEMA default TO asha""")
    assert asha.output("SELECT * FROM copied").count("SECRET") == 2
    lakehouse.sql(";".join(f"ALTER TABLE {t} SET ROW FILTER near ON (region)" for t in tables))
    output = asha.output(*(f"SELECT * FROM {t}" for t in [*tables, "made VERSION AS OF 0"]))
    assert output.count("north") == 10 and "SECRET" not in output, output
    lakehouse.sql("""DROP TABLE copied; CREATE TABLE copied WITH ROW FILTER near ON (x)
        AS SELECT 'north' AS x""")
    assert asha.rows("SELECT * FROM copied") == [("north",)]


def test_volumes(lakehouse: Lakehouse, asha: User) -> None:
    lakehouse.sql("CREATE VOLUME v; CREATE VOLUME other")
    own = lakehouse.write("home/Volumes/main/default/v/in/a.txt", "plain").parent
    hidden = lakehouse.write("home/Volumes/main/default/other/b.txt", "SECRET")
    read = "SELECT * FROM text.`/Volumes/main/default/v/{}`".format
    asha.fails(DENIED, read("in"))
    lakehouse.sql("""GRANT READ VOLUME ON VOLUME v TO asha;
        CREATE TABLE inside LOCATION '/Volumes/main/default/v/table' AS SELECT 'SECRET' AS x""")
    assert asha.rows(read("in")) == [("plain",)]
    asha.fails(DENIED, read("table"), read("t*/*"), read(""))
    (own / "link.txt").symlink_to(hidden)
    (own.parent / "door").symlink_to(hidden.parent)
    for user in (asha, User(lakehouse, "owner")):
        user.fails("INVALID_PATH", *map(read, ["../other", "in", "in/*.txt", "door", "door/b.txt"]))


def test_information_schema_and_tags(lakehouse: Lakehouse, asha: User) -> None:
    lakehouse.sql("""CREATE CATALOG far; CREATE SCHEMA far.s; CREATE TABLE far.s.t (x INT);
        CREATE VIEW described AS SELECT table_name, column_name FROM information_schema.columns;
        COMMENT ON TABLE payments IS 'paid';
        ALTER TABLE payments SET TAGS ('tier' = 'gold', 'gone');
        ALTER TABLE payments UNSET TAGS ('gone'); SET TAG ON COLUMN payments.id pii = low;
        ALTER TABLE payments RENAME COLUMN id TO n; ALTER SCHEMA default SET TAGS ('team' = 'x')""")
    expected = {
        "table_name, table_type, table_owner, comment FROM system.$.tables": [
            ("payments", "MANAGED", "owner", "paid")
        ],
        "column_name, ordinal_position, data_type FROM $.columns": [
            ("card", 2, "STRING"),
            ("n", 1, "INT"),
            ("region", 3, "STRING"),
        ],
        "grantee, privilege_type, inherited_from FROM $.table_privileges": [
            ("analysts", "SELECT", "NONE")
        ],
        "tag_name, tag_value FROM $.table_tags": [("tier", "gold")],
        "column_name, tag_name, tag_value FROM $.column_tags": [("n", "pii", "low")],
        "schema_name, tag_name FROM $.schema_tags": [("default", "team")],
        "column_name, mask_name FROM $.column_masks": [("card", "main.default.hide")],
        "filter_name, target_columns FROM $.row_filters": [("main.default.near", "region")],
    }
    for query, rows in expected.items():
        assert asha.rows("SELECT " + query.replace("$", "information_schema")) == rows
    asha.fails(DENIED, "SELECT * FROM far.information_schema.tables")
    assert lakehouse.rows("SELECT table_name FROM far.information_schema.tables") == [("t",)]
    assert len(lakehouse.rows("SELECT * FROM described")) == 5
    names = [row[1] for row in lakehouse.rows("SHOW TABLES IN system.information_schema")]
    lakehouse.sql(";".join(f"SELECT * FROM system.information_schema.{name}" for name in names))
    assert "routines" in names


def test_the_audit_log_and_passwords(lakehouse: Lakehouse, asha: User) -> None:
    asha.output("SELECT * FROM payments", "DROP TABLE payments")
    lakehouse.sql("DELETE FROM payments WHERE card = 'SECRET2'; DROP TABLE payments PURGE")
    owner = User(lakehouse, "owner")
    said = owner.output(
        "CREATE USER asha PASSWORD 'open sesame'",
        "CREATE USER x PASSWORD sesame",
        "CREATE USER x PASWORD 'open; sesame'",
        "ALTER USER nobody SET PASSWORD\n  'open sesame'",
        "CRATE USER x PASSWORD 'open sesame'",
        "DELETE FROM system.access.audit",
        "DROP TABLE system.access.audit",
        "CREATE USER x PASSWORD 'open sesame",
    )
    assert "sesame" not in said and said.count("[") >= 8
    log = lakehouse.rows("""SELECT user_identity.email, service_name, action_name,
        response.status_code FROM system.access.audit
        WHERE object_name = 'main.default.payments' ORDER BY event_time""")
    assert log[2:] == [
        ("owner", "sql", "GRANT", 200),
        ("asha", "sql", "SELECT", 200),
        ("asha", "sql", "DROP TABLE", 403),
        ("owner", "sql", "DELETE", 200),
        ("owner", "sql", "DROP TABLE", 200),
    ]
    for file in lakehouse.home.rglob("*"):
        assert file.is_dir() or not any(
            word in file.read_bytes() for word in (b"sesame", b"SECRET")
        )


def test_pipelines(lakehouse: Lakehouse) -> None:
    lakehouse.sql(
        PEOPLE + "GRANT SELECT ON SCHEMA default TO asha; CREATE FUNCTION fee(n INT) RETURN n * 2"
    )
    source = f"""
        CREATE STREAMING TABLE bronze (id INT, card STRING MASK hide, region STRING,
          _rescued_data STRING,
          CONSTRAINT known EXPECT (id > 0) ON VIOLATION DROP ROW,
          CONSTRAINT small EXPECT (id < 9) ON VIOLATION FAIL UPDATE)
        AS SELECT * FROM STREAM {files("id INT, card STRING, region STRING")[:-1]},
          rescuedDataColumn => '_rescued_data');
        CREATE TEMPORARY FUNCTION plus(n INT) RETURN n + 1;
        CREATE MATERIALIZED VIEW gold WITH ROW FILTER near ON (region)
        AS SELECT region, sum(plus(fee(id))) AS fees FROM bronze GROUP BY region;"""
    pipeline, asha = Pipeline(lakehouse, source), User(lakehouse, "asha")
    pipeline.land(
        {"id": 1, "card": "SECRET1", "region": "north", "extra": "SECRET"},
        {"id": 2, "card": "SECRET2", "region": "south"},
        {"id": 0, "card": "SECRET0", "region": "north"},
    )
    pipeline.run()
    assert asha.rows("SELECT card, _rescued_data FROM bronze") == [("*1", None), ("*2", None)]
    assert "SECRET" in lakehouse.rows("SELECT max(_rescued_data) FROM bronze")[0][0]
    assert asha.rows("SELECT reason, record FROM rejected_rows('bronze')") == [("known", None)]
    assert asha.rows("SELECT * FROM gold") == [("north", 3)]

    lakehouse.sql("""CREATE OR REPLACE FUNCTION fee(n INT) RETURN n * 10;
        ALTER TABLE bronze ALTER COLUMN region SET MASK hide""")
    pipeline.run()
    assert pipeline.rows("gold") == [("north", 11), ("south", 21)]
    pipeline.edit(source.replace("WITH ROW FILTER near ON (region)", ""))
    pipeline.run("--full-refresh-all")
    assert asha.rows("SELECT card, region FROM bronze") == [("*1", "*h"), ("*2", "*h")]
    assert len(asha.rows("SELECT * FROM gold")) == 2

    pipeline.land({"id": 9, "card": "SECRET9", "region": "north"})
    pipeline.fail()
    events = "SELECT * FROM event_log(TABLE(bronze))"
    assert "SECRET9" in str(lakehouse.rows(events))
    lakehouse.sql(f"CREATE VIEW events AS {events}")
    seen = str(asha.rows(events) + asha.rows("SELECT * FROM events"))
    assert "FAILED" in seen and "SECRET" not in seen
    User(lakehouse, "ben").fails(DENIED, events, "SELECT * FROM event_log('project')")
    assert ("pipeline", "main.default.gold") in lakehouse.rows(
        "SELECT service_name, object_name FROM system.access.audit"
        " WHERE action_name = 'FULL REFRESH'"
    )


def test_a_policy_that_lets_the_owner_through_leaves_flows_as_they_were(
    lakehouse: Lakehouse,
) -> None:
    lakehouse.sql(f"{PEOPLE} CREATE TABLE cards AS SELECT 'SECRET1' AS card, 'south' AS region")
    pipeline = Pipeline(lakehouse, "CREATE MATERIALIZED VIEW copy AS SELECT * FROM cards")
    pipeline.run()
    lakehouse.sql("""ALTER TABLE cards ALTER COLUMN card SET MASK hide;
        ALTER TABLE cards SET ROW FILTER near ON (region)""")
    assert "copy: matches" in lakehouse.run("verify", "--spec", pipeline.spec).stdout
    lakehouse.sql("""CREATE OR REPLACE FUNCTION hide(card STRING) RETURN
        CASE WHEN card LIKE 'S%' THEN '*' WHEN current_user() = 'owner' THEN card END""")
    pipeline.run()
    assert pipeline.rows("copy") == [("*", "south")]


def test_python_pipelines_declare_policies(lakehouse: Lakehouse) -> None:
    lakehouse.sql(PEOPLE + "GRANT SELECT ON SCHEMA default TO asha")
    source = """from pyspark import pipelines as dp
@dp.materialized_view(
    schema="id INT, card STRING MASK hide, region STRING",
    row_filter="ROW FILTER near ON (region)",
)
def paid():
    rows = [(1, "SECRET1", "north"), (2, "SECRET2", "south")]
    return spark.createDataFrame(rows, "id INT, card STRING, region STRING")
"""
    lakehouse.run("run", "--spec", lakehouse.project({"paid.py": source}))
    assert User(lakehouse, "asha").rows("SELECT * FROM paid") == SHOWN


def test_a_notebook_shows_no_password(lakehouse: Lakehouse) -> None:
    notebook = lakehouse.write("users.py", "spark.sql(\"CREATE USER u PASSWORD 'sesame'\")\n" * 2)
    done = lakehouse.run("exec", notebook, status=1)
    assert "PRINCIPAL_ALREADY_EXISTS" in done.stderr and "sesame" not in done.stdout + done.stderr


def test_the_sql_endpoint(lakehouse: Lakehouse, asha: User) -> None:
    with Server(lakehouse) as server, connect(server, user="asha", password="open sesame") as pg:
        query = "SELECT * FROM payments WHERE id > %s"
        assert pg.execute(query, [0], prepare=True).fetchall() == SHOWN
        with pytest.raises(psycopg.errors.ReadOnlySqlTransaction):
            pg.execute("ALTER USER asha PASSWORD 'other'")
        lakehouse.sql("REVOKE SELECT ON payments FROM analysts")
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            pg.execute(query, [0], prepare=True)
    assert lakehouse.rows("""SELECT action_name, response.result FROM system.access.audit
        WHERE service_name = 'postgres' AND action_name != 'SIGN IN' ORDER BY event_time""") == [
        ("SELECT", "OK"),
        ("ALTER USER", "DENIED"),
        ("SELECT", "DENIED"),
    ]


def test_a_users_runaway_query_is_stopped(lakehouse: Lakehouse, asha: User) -> None:
    with Server(lakehouse, "--conf", "lochan.connect.query_timeout=1") as server:
        spark = server.session(f"sc://localhost:{server.port}/;user_id=asha;token=open%20sesame")
        with pytest.raises(Exception, match="QUERY_TIMED_OUT"):
            spark.sql("SELECT max(hash(id)) FROM range(1000000000000000)").collect()
        spark.client.close()


def test_spark_connect(lakehouse: Lakehouse, asha: User) -> None:
    from pyspark.sql import functions as F

    lakehouse.sql("""CREATE TABLE plain AS SELECT 1 AS id, 'SECRET' AS note; CREATE VOLUME v;
        CREATE VIEW narrow AS SELECT id FROM plain; GRANT SELECT ON narrow TO asha;
        GRANT READ VOLUME, WRITE VOLUME ON VOLUME v TO asha; CREATE GROUP fraud WITH USER asha""")
    folder = str(lakehouse.table_path("payments"))
    with Server(lakehouse) as server:
        url = f"sc://localhost:{server.port}/;session_id=7c9e6679-7425-40de-944b-e07fc1f90ae7"
        owner = server.session(f"{url};token={server.token}")
        spark = server.session(f"{url};user_id=asha;token=open%20sesame")
        type(spark)._default_session = type(spark)._active_session.session = spark
        owner.sql("CREATE TEMPORARY VIEW kept AS SELECT 1")
        spark.sql("CREATE TEMPORARY FUNCTION one() RETURN 1")
        assert tuples(spark.sql("SELECT one(), current_user()")) == [(1, "asha")]
        assert [table.name for table in spark.catalog.listTables()] == ["narrow", "payments"]

        cached = spark.table("payments").withColumn("r", F.rand()).cache().drop("r")
        assert tuples(cached) == [(1, "SECRET1", "north")]
        owner.sql("DROP GROUP fraud")
        assert tuples(cached) == SHOWN
        assert spark.table("payments").select("id").filter("card = 'SECRET1'").count() == 0
        with pytest.raises(Exception, match="UNRESOLVED_COLUMN"):
            spark.table("narrow").filter("note = 'SECRET'").count()
        spark.range(2).write.json("/Volumes/main/default/v/out")
        assert spark.read.json("/Volumes/main/default/v/out").count() == 2

        for attempt in (
            lambda: spark.table("plain").schema,
            lambda: spark.read.format("delta").load(folder).count(),
            lambda: spark.range(1).write.csv(str(lakehouse.root / "out")),
            lambda: spark.range(1).write.format("delta").save("/Volumes/main/default/v/table"),
            lambda: spark.range(1).write.saveAsTable("mine"),
            lambda: spark.table("payments").write.mode("overwrite").saveAsTable("payments"),
            lambda: spark.range(1).select(F.udf(lambda x: x)("id")).collect(),
            lambda: spark.range(1).mapInArrow(lambda batches: batches, "id long").collect(),
            lambda: spark.udf.register("f", lambda x: x),
            lambda: spark.readStream.table("payments").writeStream.format("noop").start(),
            lambda: spark.conf.set("mounts", f"/Volumes/main/default/v={folder}"),
            lambda: spark.catalog.listColumns("plain"),
            lambda: spark.table("payments").inputFiles(),
            lambda: spark.table("narrow").inputFiles(),
        ):
            with pytest.raises(Exception, match=DENIED):
                attempt()
        owner.sql("ALTER USER asha PASSWORD 'changed'")
        with pytest.raises(Exception, match="UNAUTHENTICATED"):
            spark.range(1).collect()
        spark.client.close()  # waits for its releases, which would retry a stopped server
    log = lakehouse.rows("""SELECT DISTINCT response.status_code FROM system.access.audit
        WHERE service_name = 'connect' AND user_identity.email = 'asha' ORDER BY 1""")
    assert log == [(200,), (401,), (403,)]


def test_a_catalog_of_format_1_opens_whole(lakehouse: Lakehouse) -> None:
    lakehouse.sql("CREATE TABLE t COMMENT 'old' AS SELECT 1 AS x; CREATE VIEW v AS SELECT * FROM t")
    catalog = sqlite3.connect(lakehouse.home / "catalog.db")
    for (name,) in catalog.execute(
        "SELECT name FROM sqlite_schema WHERE type = 'table'"
    ).fetchall():
        if name not in ("entries", "leftovers", "events", "pipelines") and "sqlite" not in name:
            catalog.execute(f"DROP TABLE {name}")
    catalog.execute("ALTER TABLE entries DROP COLUMN managed_location")
    catalog.execute("PRAGMA user_version = 1")
    catalog.close()
    racers = [lakehouse.start("sql", "-e", f"CREATE USER u{i}") for i in range(3)]
    assert [racer.communicate()[1] for racer in racers] == [""] * 3
    lakehouse.sql("GRANT USE CATALOG, USE SCHEMA, SELECT ON CATALOG main TO u0")
    assert User(lakehouse, "u0").rows("SELECT * FROM v") == [(1,)]
    assert lakehouse.rows("SELECT comment FROM information_schema.tables") == [("old",), (None,)]
