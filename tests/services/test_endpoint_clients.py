"""The PostgreSQL endpoint, as psql, the JDBC and ODBC drivers and Apache Superset use it."""

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
from conftest import ROOT, Lakehouse, Server
from pg_clients import COLUMNS, TABLES

HERE = Path(__file__).parent
SERVICES = ROOT / ".env-services"
SUPERSET_SETTINGS = """
SECRET_KEY = "only for this test, and long enough for its tokens"
WTF_CSRF_ENABLED = False
FAB_ROLES = {"Admin": [[".*", ".*"]]}  # `superset init` would take a minute
"""


@pytest.fixture(scope="module")
def served(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    lakehouse = Lakehouse(tmp_path_factory.mktemp("endpoint"))
    lakehouse.sql(TABLES)
    with Server(lakehouse) as running:
        yield running


def run(server: Server, *command: str | Path, stdin: str = "", **more: str) -> str:
    env = os.environ | {"PGPASSWORD": server.token, "LC_ALL": "C.UTF-8"} | more
    done = subprocess.run(
        command, input=stdin, env=env, capture_output=True, text=True, timeout=280
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_psql(served: Server) -> None:
    def psql(command: str) -> str:
        url = f"postgresql://owner@127.0.0.1:{served.pg_port}/main"
        return run(served, SERVICES / "bin/psql", "-XA", "-vON_ERROR_STOP=1", url, stdin=command)

    for command, expected in {
        r"\l": "other|owner|UTF8",
        r"\dn+": "gold|owner||For reports",
        r"\dt gold.*": "gold|payments|table|owner",
        r"\dt+ gold.pay*": "bytes|Settled payments",
        r"\dv *.*": "gold|totals|view|owner",
        "SET search_path = vault;\n\\d": "vault|keys|table|owner\n(1 row)",
        r"\d gold.payments": "id|bigint||not null|\nmerchant|text|||\namount|numeric(12,2)|||",
        r"\d+ gold.payments": "Who was paid",
        r"\d+ gold.totals": "sum(amount) AS total",
        r"\du": "owner",
        r"\df \di \dm \ds \dx \dT \dp \dE": "(0 rows)",
        r"\copy (SELECT 1, 'a,b') TO STDOUT CSV": '1,"a,b"',
        "\\set FETCH_COUNT 2\nSELECT id FROM range(3);": "id\n0\n1\n2\n",
        r"SELECT $1::int + 1 \bind 41 \g": "42",
    }.items():
        assert expected in psql(command), command


def test_jdbc(served: Server) -> None:
    (driver,) = SERVICES.glob("*/postgresql-*.jar")
    url = f"jdbc:postgresql://127.0.0.1:{served.pg_port}/main"
    output = run(served, SERVICES / "bin/java", "-cp", driver, HERE / "Metadata.java", url)
    said = dict(line.split("=", 1) for line in output.splitlines())
    assert "timestamptz" in said.pop("types").split("|")
    assert "payments" in said.pop("privileges") and "id" in said.pop("column privileges")
    assert {question: answer for question, answer in said.items() if answer} == {
        "catalogs": "main|other",
        "schemas": "default|gold|information_schema|pg_catalog|vault",
        "tables": "payments TABLE Settled payments|totals VIEW null",
        "columns": "merchant text 12|amount numeric 2|paid_at timestamptz 93|day date 91"
        "|tags _text 2003",
        "amount": "12 2",
        "schema": "gold true",
        "described": "numeric",
        "row": "[10.50 2024-03-03 15:30:00.0 [a, b c]]",
        "sum": "49995000",
    }


@pytest.mark.parametrize("declares", [0, 1])
def test_odbc(served: Server, declares: int) -> None:
    source = (
        f"Driver={SERVICES}/lib/psqlodbca.so;Server=127.0.0.1;Port={served.pg_port};Database=main;"
        f"Uid=owner;Pwd={served.token};UseDeclareFetch={declares};Fetch=2;"
        "ConnSettings=SET search_path TO gold"
    )
    script = "help\nhelp payments\nSELECT id, amount FROM payments WHERE day < {d '2024-03-04'}\n"
    script += "SELECT id FROM range(7)\n"
    output = run(served, SERVICES / "bin/isql", "-k", source, "-bv3", "-d|", stdin=script)
    assert "ERROR" not in output
    for expected in ["gold|payments|TABLE", "gold|payments|amount|2|numeric|12", "1|10.50", "5\n6"]:
        assert expected in output


def test_superset(served: Server, tmp_path: Path) -> None:
    url = f"postgresql://owner@127.0.0.1:{served.pg_port}/main"
    settings = tmp_path / "settings.py"
    settings.write_text(SUPERSET_SETTINGS)
    places = {"SUPERSET_HOME": str(tmp_path), "SUPERSET_CONFIG_PATH": str(settings)}
    python = ROOT / ".env-superset/bin/python"
    output = run(served, python, HERE / "superset_session.py", url, **places)
    shown = json.loads(output.splitlines()[-1])
    assert "gold" in shown.pop("schemas")
    assert shown == {
        "tables": ["payments", "totals"],
        "columns": COLUMNS,
        "chart": [["card", 10.5], ["upi", 0.05]],
        "editor": [{"n": 3}],
    }
