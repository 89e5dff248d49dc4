"""What a second user of a server is shown, through each of its ports."""

import re

import psycopg
import pytest
from conftest import Lakehouse, Server
from flows import Pipeline, files
from pg_clients import connect
from test_governance import DENIED, PEOPLE

from web import Client, eventually

PASSWORD = "open sesame"
SOURCE = f"""
CREATE STREAMING TABLE bronze (id INT, card STRING MASK hide, region STRING, extra STRING,
  CONSTRAINT known EXPECT (id > 0) ON VIOLATION DROP ROW,
  CONSTRAINT small EXPECT (id < 9) ON VIOLATION FAIL UPDATE)
TBLPROPERTIES (delta.enableChangeDataFeed = true)
AS SELECT * FROM STREAM {files("id INT, card STRING, region STRING")[:-1]},
  rescuedDataColumn => 'extra');
CREATE MATERIALIZED VIEW silver WITH ROW FILTER near ON (region) AS
  SELECT id, region, extra AS rest FROM bronze;
CREATE STREAMING TABLE latest WITH ROW FILTER near ON (region);
CREATE FLOW f AS AUTO CDC INTO latest FROM STREAM bronze KEYS (id) SEQUENCE BY id
  COLUMNS * EXCEPT (card);
CREATE STREAMING TABLE strict (id INT, card INT MASK blank) AS SELECT * FROM STREAM
  {files("id INT, card INT")[:-1]}, mode => 'DROPMALFORMED', rescuedDataColumn => '');
"""
DASHBOARD = """
title: Cards
panels:
  - { title: Rows, kind: table, sql: "SELECT *, length('${kafka.password}') FROM bronze" }
"""
JOB = "{ name: j, tasks: [{ task_key: t, sql_task: { file: { path: ./task.sql } } }] }"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    lakehouse = Lakehouse(tmp_path_factory.mktemp("governed"))
    lakehouse.sql(f"""{PEOPLE} GRANT SELECT ON SCHEMA default TO asha; CREATE VOLUME v;
        CREATE FUNCTION blank(n INT) RETURN NULL;
        CREATE SCHEMA vault; CREATE TABLE vault.SECRETs AS SELECT 1 AS SECRETcolumn""")
    pipeline = Pipeline(lakehouse, SOURCE)
    pipeline.land(
        {"id": 1, "card": "SECRET1", "region": "north", "note": "SECRET"},
        {"id": 0, "card": "SECRET0", "region": "north"},
        '{"id": 3, "card": SECRET3',
    )
    pipeline.run()
    pipeline.run("--full-refresh-all")
    pipeline.land({"id": 9, "card": "SECRET9", "region": "north"})
    pipeline.fail()
    lakehouse.sql("""CREATE VIEW lent AS SELECT * FROM bronze;
        CREATE TABLE vault.SECRETcopy AS SELECT * FROM bronze""")
    project = pipeline.spec.parent
    lakehouse.write(f"{project}/dashboards/cards.yml", DASHBOARD)
    lakehouse.write(f"{project}/job.yml", JOB)
    lakehouse.write(f"{project}/task.sql", "CREATE USER ben PASSWORD 'open sesame'")
    lakehouse.run("job", "run", project / "job.yml", status=1)
    settings = ["kafka.password=SECRET", "spark.sql.catalog.spark_catalog.key=SECRET"]
    settings.append("spark.sql.session.timeZone=Asia/Kolkata")
    with Server(lakehouse, project, *(f"--conf={each}" for each in settings)) as server:
        yield server
    assert "sesame" not in str(server.output.result())
    for file in lakehouse.home.rglob("*"):
        assert file.is_dir() or b"sesame" not in file.read_bytes(), file


def sign_in(server, user="asha", password=PASSWORD):
    token = password.replace(" ", "%20")
    spark = server.session(f"sc://localhost:{server.port}/;user_id={user};token={token}")
    type(spark)._default_session = type(spark)._active_session.session = spark
    return spark


@pytest.fixture(params=["postgres", "connect", "web"])
def ask(request, served):
    """Gives a statement's rows as asha sees them, or else its error, as text."""
    if request.param == "web":
        yield lambda sql: Client(served, "asha", PASSWORD).post("sql", sql=sql).body.decode()
        return
    is_spark = request.param == "connect"
    client = sign_in(served) if is_spark else connect(served, user="asha", password=PASSWORD)

    def run(sql):
        try:
            return str(client.sql(sql).collect() if is_spark else client.execute(sql).fetchall())
        except Exception as error:
            return f"error: {error}"

    yield run
    client.stop() if is_spark else client.close()


def test_no_port_shows_what_a_policy_hides(ask):
    for sql, shown in {
        "SELECT * FROM bronze": "*1",
        "SELECT * FROM lent": "*1",
        "SELECT * FROM silver": "north",
        "SELECT * FROM bronze VERSION AS OF 0": "*1",
        "SELECT * FROM table_changes('bronze', 0)": "*1",
        "SELECT * FROM rejected_rows('bronze')": "known",
        "SELECT * FROM rejected_rows('strict')": "strict",
        "SELECT * FROM event_log(TABLE(bronze))": "FAILED",
        "SELECT CAST(card AS INT) FROM bronze": "*1",
        "SELECT raise_error(concat_ws('!', card, extra)) FROM lent": "*1",
        "SELECT * FROM system.access.table_lineage": "silver",
        "SELECT * FROM system.access.column_lineage": "rest",
        "SELECT * FROM system.information_schema.columns": "card",
        "SELECT * FROM system.information_schema.table_privileges": "asha",
        "SELECT * FROM system.lakeflow.job_task_run_timeline": "permission denied",
        "SELECT * FROM system.access.audit": "permission denied",
        "DESCRIBE EXTENDED bronze": "hide",
        "DESCRIBE HISTORY bronze": "",
        "DESCRIBE DETAIL bronze": "delta",
        "SHOW TABLES IN vault": "",
        "SET kafka.password": "",
        "SELECT '${kafka.password}${spark.sql.catalog.spark_catalog.key}'": "",
        "SET": "",
        "ALTER USER ben PASSWORD 'SECRET'": "error",
        "ALTER USER asha PASWORD 'SECRET'": "error",
        "SELECT * FROM latest": "north",
        "SELECT current_timezone()": "Kolkata",
    }.items():
        said = ask(sql)
        assert shown in said and "secret" not in said.lower(), (sql, said)


def test_settings_are_the_owners(served):
    assert Client(served).rows("SELECT '${kafka.password}'") == [["SECRET"]]
    spark = sign_in(served)
    spark.conf.set("mine", "own")
    assert spark.conf.getAll == {"spark.sql.session.timeZone": "Asia/Kolkata", "mine": "own"}
    assert spark.conf.get("kafka.password", None) is None
    spark.stop()


def test_browsing_shows_only_what_is_granted(served):
    with connect(served, user="asha", password=PASSWORD) as pg:
        for table in ("class", "attribute", "namespace", "tables", "settings", "description"):
            assert "secret" not in str(pg.execute(f"SELECT * FROM pg_{table}").fetchall()).lower()
        assert ("bronze",) in pg.execute("SELECT relname FROM pg_class").fetchall()
        size = "SELECT pg_relation_size(oid) FROM pg_class WHERE relname = 'bronze'"
        assert pg.execute(size).fetchall() == [(None,)]
        for sql in ("SHOW kafka.password", "SELECT current_setting('kafka.password')"):
            with pytest.raises(psycopg.Error):
                pg.execute(sql)


def test_the_web_ui(served):
    asha = Client(served, "asha", PASSWORD)
    panel = asha.get("dashboard/panel", id="project/cards", panel=1)
    assert panel.json["rows"] == [["1", "*1", "north", None, "6"]]
    for call in ("pipelines", "pipeline/events", "jobs", "job/output"):
        assert asha.get(call, run=1, attempt=1).code == DENIED
    assert asha.get("volume", path="/Volumes/main/default/v").code == DENIED
    assert asha.upload("/Volumes/main/default/v/a.csv", b"a").code == DENIED
    assert not re.search(b"lochan_(flow|job|pipeline)", asha.send("GET", "/metrics").body)


def test_the_endpoint_records_the_writes_that_it_refuses(served):
    writes = ["CREATE INDEX i ON bronze (id)", "CREATE TEMP VIEW v AS SELECT 1", "lock bronze"]
    writes += ["COPY bronze FROM STDIN", "ALTER ROLE ben PASSWORD 'open sesame'", "DROP VIEW lent"]
    with connect(served, user="ben", password="ben's own") as pg:
        for sql in writes:
            with pytest.raises(psycopg.errors.ReadOnlySqlTransaction):
                pg.execute(sql)
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            pg.execute("SET lochan.threads = 1")
    log = Client(served).rows("""SELECT action_name FROM system.access.audit
        WHERE user_identity.email = 'ben' AND response.status_code = 403 ORDER BY event_time""")
    assert log == [["CREATE"], ["CREATE"], ["LOCK"], ["COPY"], ["ALTER"], ["DROP VIEW"], ["SET"]]


@pytest.mark.parametrize("port", ["postgres", "connect"])
def test_guessing_is_slowed_down(served, port):
    user = f"{port}_user"
    Client(served).rows(f"CREATE USER {user} PASSWORD 'right'")
    signed_in, guesser = sign_in(served, user, "right"), sign_in(served, user, "wrong")
    assert signed_in.conf.get("spark.app.name") == "lochan"

    def is_held_up():
        with pytest.raises(Exception, match="password|token|too many") as refusal:
            if port == "postgres":
                connect(served, user=user, password="wrong")
            guesser.conf.get("spark.app.name")
        return "too many sign-ins" in str(refusal.value)

    eventually(is_held_up)
    assert signed_in.conf.get("spark.app.name") == "lochan"
    eventually(lambda: is_held_up() and Client(served, user, "right").get("user").status == 429)
    assert Client(served, "asha", PASSWORD).get("user").status == 200
    assert eventually(lambda: Client(served, user, "right").get("user").status == 200)
