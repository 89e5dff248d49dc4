"""init, dry-run, the terminal display of run, and the benchmark's workloads."""

import os
import pty
import signal
import subprocess
import sys

import pytest
from conftest import INTERRUPTIBLE, ROOT


def test_init_makes_a_project_that_runs(lakehouse):
    assert "my_shop.daily_totals" in lakehouse.run("init", "My Shop").stdout
    lakehouse.run("run", cwd=lakehouse.root / "My Shop")
    assert lakehouse.rows("SELECT sum(payments) FROM my_shop.daily_totals") == [(7,)]
    lakehouse.run("init", "--name", "second")
    lakehouse.run("run", "--spec", "second/spark-pipeline.yml")
    assert len(lakehouse.read_table("second.payments")) == 7


def test_init_never_overwrites(lakehouse):
    mine = lakehouse.write("p/spark-pipeline.yml", "mine")
    assert "already exists" in lakehouse.run("init", "p", status=1).stderr
    assert list(mine.parent.iterdir()) == [mine] and mine.read_text() == "mine"
    lakehouse.run("init", status=2)


def test_dry_run_shows_schemas_and_strategies_and_writes_nothing(lakehouse):
    lakehouse.run("init", "p")
    shown = lakehouse.run("dry-run", "--spec", "p").stdout
    assert "payments (streaming table)\n  append: " in shown and "decimal(12,2)" in shown
    assert not list(lakehouse.home.glob("Tables/*/p"))
    assert "PIPELINE_NOT_FOUND" in lakehouse.sql_error("SELECT * FROM event_log('p')")
    lakehouse.run("run", "--spec", "p")
    assert lakehouse.run("dry-run", "--spec", "p").stdout.count("skip: ") == 4
    lakehouse.write("p/landing/payments/next.json", '{"payment_id": "P9"}')
    shown = lakehouse.run("dry-run", "--spec", "p").stdout
    assert "fold: payments is refreshed first" in shown and shown.count("skip: ") == 1


def test_ctrl_c_on_a_terminal_stops_tidily(lakehouse):
    spec = lakehouse.project("""
        CREATE MATERIALIZED VIEW quick AS SELECT 1 AS id;
        CREATE MATERIALIZED VIEW endless AS SELECT max(hash(id)) h FROM range(10000000000000);""")
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [*INTERRUPTIBLE, lakehouse.program, "run", "--spec", spec],
        env=lakehouse.env | {"TERM": "xterm"},
        stderr=terminal,
    ) as run:
        os.close(terminal)
        try:
            shown = b""
            while b"updated" not in shown:
                shown += os.read(screen, 4096)
            run.send_signal(signal.SIGINT)
            while b"Stopped" not in shown:
                shown += os.read(screen, 4096)
            assert run.wait() == -signal.SIGINT
        finally:
            run.kill()
            os.close(screen)
    assert shown.count(b"\033[?7l") == shown.count(b"\033[?7h") > 0
    assert lakehouse.read_table("quick") == [{"id": 1}]
    assert lakehouse.rows("""SELECT details:update_progress.state FROM event_log('project')
        WHERE event_type = 'update_progress' ORDER BY sequence DESC LIMIT 1""") == [("CANCELED",)]


@pytest.mark.parametrize("workload", ["cards", "upi", "ledger"])
def test_a_workload_agrees_with_duckdb(workload):
    options = ["--rows=20000", "--runs=1", "--peers=duckdb", "--max-mib=100000"]
    race = subprocess.run(
        [sys.executable, ROOT / "bench/peers/race.py", workload, *options],
        capture_output=True,
        text=True,
    )
    assert race.returncode == 0, race.stdout + race.stderr
