"""Time the SQL endpoint beside PostgreSQL: a query of a gold table, and a million rows.

usage: endpoint.py [--rows N] [--repeat N]

Both servers run on loopback with the same rows, and one client, psycopg, asks both. The million
rows are timed until libpq has the last, in text and in binary; each server takes its best of the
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
from typing import Any

import psycopg
from merge import LOCHAN, lochan, payments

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
def our_endpoint(work: Path) -> Iterator[Connection]:
    env = os.environ | {"LOCHAN_HOME": str(work / "home"), "LOCHAN_TOKEN": PASSWORD}
    command = [LOCHAN, "serve", "--port=0", "--pg-port=0", "--connect-port=0"]
    server = subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True)
    with stopping(server), connect(server, r"(postgresql://\S+)", "{}") as db:
        yield db


@contextmanager
def postgres(work: Path) -> Iterator[Connection]:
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
        yield db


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


def timed(db: Connection, query: str, binary: bool = False) -> tuple[float, Any]:
    start = time.perf_counter()
    result = db.pgconn.exec_params(query.encode(), [], result_format=binary)
    return time.perf_counter() - start, result


def digest(result: Any) -> tuple[int, int]:
    """The number of rows and the sum of the hashes of their bytes."""
    fields = range(result.nfields)
    rows = (tuple(result.get_value(row, i) for i in fields) for row in range(result.ntuples))
    return result.ntuples, sum(map(hash, rows))


def race(ours: Connection, peer: Connection, rows: int, repeat: int) -> bool:
    medians = [
        statistics.median(timed(db, QUESTION)[0] for _ in range(200)) * 1000 for db in (ours, peer)
    ]
    print(f"gold table: lochan {medians[0]:.1f} ms, PostgreSQL {medians[1]:.1f} ms")
    met = medians[0] < GOAL_MILLISECONDS
    met &= ours.execute(QUESTION).fetchall() == peer.execute(QUESTION).fetchall()
    query = "SELECT * FROM payments"
    for binary in (False, True):
        turns = [[timed(db, query, binary)[0] for db in (ours, peer)] for _ in range(repeat)]
        mine, theirs = map(min, zip(*turns, strict=True))
        agrees = digest(timed(ours, query, binary)[1]) == digest(timed(peer, query, binary)[1])
        print(
            f"{rows:,} rows in {'binary' if binary else 'text'}: lochan {mine:.2f} s,"
            f" PostgreSQL {theirs:.2f} s, {theirs / mine:.1f}x,"
            f" {'same bytes' if agrees else 'OTHER BYTES'}"
        )
        met &= agrees and mine <= theirs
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
            copy_rows(ours, peer)
            return 0 if race(ours, peer, args.rows, args.repeat) else 1


if __name__ == "__main__":
    sys.exit(main())
