"""Time the SQL endpoint beside PostgreSQL: a query of a gold table, and a million rows.

usage: endpoint.py [--rows N] [--repeat N]

Both servers run on loopback with the same rows, and one client, psycopg, asks both. The million
rows are timed until libpq has the last, in text and in binary; each time is the median of the
repeats. PostgreSQL is the one in .env-services, with the table in its buffers.
Exits with 1 if the rows differ or a goal is missed.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

from merge import lochan, payments
from servers import Connection, connect, postgres, serve

GOAL_MILLISECONDS = 10
COLUMNS = """id bigint, customer text, merchant text, amount numeric(12, 2), currency text,
    channel text, status text, paid_at timestamptz"""
GOLD = """CREATE TABLE gold AS SELECT merchant, channel, count(*) AS payments, sum(amount) AS total
    FROM payments GROUP BY merchant, channel"""
QUESTION = """SELECT merchant, sum(total) AS total FROM gold WHERE channel = 'card'
    GROUP BY merchant ORDER BY total DESC, merchant LIMIT 10"""


class Server(NamedTuple):
    db: Connection
    pid: int  # of the process that answers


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


def ask(server: Server, query: str, binary: bool) -> Any:
    return server.db.pgconn.exec_params(query.encode(), [], result_format=binary)


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure(server: Server, query: str, binary: bool, runs: int) -> tuple[float, float]:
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


def race(ours: Server, peer: Server, rows: int, repeat: int) -> bool:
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
    with tempfile.TemporaryDirectory() as work:
        rows = payments(f"SELECT id FROM range({args.rows})", 0)
        lochan(Path(work), f"CREATE TABLE payments AS {rows}; {GOLD}")
        with (
            serve(Path(work) / "home") as served,
            postgres() as port,
            served.connect() as ours,
            connect(port, "postgres") as peer,
        ):
            copy_rows(ours, peer)
            servers = Server(ours, served.pid), Server(peer, peer.info.backend_pid)
            return 0 if race(*servers, args.rows, args.repeat) else 1


if __name__ == "__main__":
    sys.exit(main())
