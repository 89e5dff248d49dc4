"""Time the SQL endpoint beside PostgreSQL: a query of a gold table, and a million rows.

usage: endpoint.py [--rows N] [--repeat N]

Both servers run on loopback with the same rows, and one client, psycopg, asks both. The million
rows are timed until libpq has the last, in text and in binary; each time is the median of the
repeats. PostgreSQL is the one in .env-services, with the table in its buffers.
Exits with 1 if the rows differ or a goal is missed.
"""

import argparse
import os
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import psycopg
from merge import lochan, payments
from timing import LOCHAN

POSTGRES = Path(__file__).resolve().parent.parent / ".env-services" / "bin"
PASSWORD = os.urandom(12).hex()
GOAL_MILLISECONDS = 10
COLUMNS = """id bigint, customer text, merchant text, amount numeric(12, 2), currency text,
    channel text, status text, paid_at timestamptz"""
GOLD = """CREATE TABLE gold AS SELECT merchant, channel, count(*) AS payments, sum(amount) AS total
    FROM payments GROUP BY merchant, channel"""
QUESTION = """SELECT merchant, sum(total) AS total FROM gold WHERE channel = 'card'
    GROUP BY merchant ORDER BY total DESC, merchant LIMIT 10"""

Connection = psycopg.Connection[Any]


class Served(NamedTuple):
    db: Connection
    pid: int  # of the process that answers


@contextmanager
def stopping(server: subprocess.Popen[str]) -> Iterator[None]:
    try:
        yield
    finally:
        server.terminate()
        server.communicate()


def connect(server: subprocess.Popen[str], ready: str, url: str) -> Connection:
    """Once a line of the server's matches `ready`, whose groups fill in the URL."""
    assert server.stderr
    found = next(filter(None, (re.search(ready, line) for line in server.stderr)))
    return psycopg.connect(url.format(*found.groups()), password=PASSWORD, autocommit=True)


@contextmanager
def our_endpoint(work: Path) -> Iterator[Served]:
    env = os.environ | {"LOCHAN_HOME": str(work / "home"), "LOCHAN_TOKEN": PASSWORD}
    command = [LOCHAN, "serve", "--port=0", "--pg-port=0", "--connect-port=0"]
    server = subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True)
    with stopping(server), connect(server, r"(postgresql://\S+)", "{}") as db:
        yield Served(db, server.pid)


@contextmanager
def postgres(work: Path) -> Iterator[Served]:
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    data, secret = work / "data", work / "password"
    secret.write_text(PASSWORD)
    if user:
        subprocess.run(["chown", "-R", user, work], check=True)
    create = ["-D", str(data), "-Uowner", "-Ascram-sha-256", f"--pwfile={secret}", "-NEUTF8"]
    subprocess.run(
        [POSTGRES / "initdb", *create], user=user, cwd=work, check=True, stdout=subprocess.DEVNULL
    )
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = ["--shared_buffers=512MB", "--fsync=off", "--timezone=UTC", "--lc_messages=C"]
    command = [str(POSTGRES / "postgres"), f"-D{data}", "-h127.0.0.1", f"-p{port}", f"-k{work}"]
    server = subprocess.Popen(
        command + settings, user=user, cwd=work, stderr=subprocess.PIPE, text=True
    )
    url = f"postgresql://owner@127.0.0.1:{port}/postgres"
    with stopping(server), connect(server, "ready to accept", url) as db:
        yield Served(db, db.info.backend_pid)


def copy_rows(source: Connection, target: Connection) -> None:
    target.execute(f"CREATE TABLE payments ({COLUMNS})")
    with (
        source.cursor().copy("COPY payments TO STDOUT (FORMAT binary)") as reader,
        target.cursor().copy("COPY payments FROM STDIN (FORMAT binary)") as writer,
    ):
        for data in reader:
            writer.write(data)
    target.execute(GOLD)
    target.execute("VACUUM (FREEZE, ANALYZE)")


def ask(server: Served, query: str, binary: bool) -> Any:
    return server.db.pgconn.exec_params(query.encode(), [], result_format=binary)


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure(server: Served, query: str, binary: bool, runs: int) -> tuple[float, float]:
    """In milliseconds: the median of the runs, and the server's mean CPU time."""
    times, cpu_before = [], cpu_seconds(server.pid)
    for _ in range(runs):
        start = time.perf_counter()
        result = ask(server, query, binary)
        times.append(time.perf_counter() - start)
        result.clear()
    return statistics.median(times) * 1000, (cpu_seconds(server.pid) - cpu_before) / runs * 1000


def digest(result: Any) -> tuple[int, int]:
    """The number of rows and the sum of the hashes of their bytes."""
    fields = range(result.nfields)
    rows = (tuple(result.get_value(row, i) for i in fields) for row in range(result.ntuples))
    return result.ntuples, sum(map(hash, rows))


def race(ours: Served, peer: Served, rows: int, repeat: int) -> bool:
    met = True
    for label, query, binary, runs in [
        ("gold table", QUESTION, False, 200),
        (f"{rows:,} rows in text", "SELECT * FROM payments", False, repeat),
        (f"{rows:,} rows in binary", "SELECT * FROM payments", True, repeat),
    ]:
        answer, expected = (digest(ask(server, query, binary)) for server in (ours, peer))
        mine, my_cpu = measure(ours, query, binary, runs)
        theirs, their_cpu = measure(peer, query, binary, runs)
        print(
            f"{label}: lochan {mine:.1f} ms ({my_cpu:.1f} of CPU),"
            f" PostgreSQL {theirs:.1f} ms ({their_cpu:.1f} of CPU),"
            f" {'same bytes' if answer == expected else 'OTHER BYTES'}"
        )
        met &= answer == expected and answer[0] > 0
        met &= mine < (GOAL_MILLISECONDS if query == QUESTION else theirs)
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description="Time the SQL endpoint beside PostgreSQL.")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeat", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as mine, tempfile.TemporaryDirectory() as theirs:
        rows = payments(f"SELECT id FROM range({args.rows})", 0)
        lochan(Path(mine), f"CREATE TABLE payments AS {rows}; {GOLD}")
        with our_endpoint(Path(mine)) as ours, postgres(Path(theirs)) as peer:
            copy_rows(ours.db, peer.db)
            return 0 if race(ours, peer, args.rows, args.repeat) else 1


if __name__ == "__main__":
    sys.exit(main())
