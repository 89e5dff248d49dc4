"""Time each built-in function beside DuckDB's nearest.

usage: functions.py [--rows N] [--only REGEX]

The peer is the DuckDB library that lochan links. Both read the same Parquet files, and take the
greatest of the function's values, or count those that have no order. The time is CPU time, less
lochan's start. functions.txt lists the pairs, and gives the reason for any that may take more than
twice as long. One that does is timed again, and the better run counts. Exits with 1 if one without
a reason still does.
"""

import argparse
import ctypes
import re
import sys
import tempfile
import time
from pathlib import Path

from merge import lochan

MOST_RATIO = 2
NOISE_SECONDS = 0.02

TABLE = """CREATE TABLE t AS SELECT *, string(n) AS digits, string(d) AS day_text,
    string(ts) AS time_text, string(m) AS money_text, binary(s) AS b, hex(s) AS hexed,
    base64(s) AS based, array(i % 7, k, i % 100, k % 3) AS a, array(k, i % 7) AS a2,
    split(s, ' ') AS words, map('fee', k, 'tax', i) AS mp, named_struct('i', i, 's', s) AS st,
    to_json(named_struct('id', n, 'card', named_struct('name', s), 'tags', array(k, i))) AS j,
    concat('https://shop.example/pay?id=', n, '&k=', k) AS url, k % 2 = 0 AS flag
FROM (SELECT id, h AS n, int(h % 1000000) AS i, int(h % 20 + 1) AS k,
    (h % 999999 + 1) / 1e6 AS f,
    h % 1000000 / 100D + 1 AS x, CAST(h % 1000000 / 100 + 1 AS DECIMAL(12,2)) AS m,
    CAST(h % 9000 / 10000 + 0.1 AS DECIMAL(8,4)) AS rate,
    date_add('2000-01-01', int(h % 9000)) AS d,
    timestamp_micros(1700000000000000 + h * 37) AS ts,
    concat('Shop ', h % 99991, ' of Branch-', h % 9973) AS s, nullif(h % 3, 0) AS maybe
    FROM (SELECT id, pmod(xxhash64(id), 1000000000000) AS h FROM range({rows})))"""


class Peer:
    def __init__(self) -> None:
        self.library = ctypes.CDLL(str(Path(sys.prefix, "lib/libduckdb.so")))
        database, self.connection = ctypes.c_void_p(), ctypes.c_void_p()
        self.library.duckdb_open(None, ctypes.byref(database))
        self.library.duckdb_connect(database, ctypes.byref(self.connection))
        self.sql("SET autoinstall_known_extensions = false; SET enable_external_file_cache = false")

    def sql(self, text: str) -> None:
        if self.library.duckdb_query(self.connection, text.encode(), None):
            sys.exit(f"DuckDB failed on {text}")


def read_pairs() -> list[tuple[str, str, str]]:
    lines = Path(__file__).with_suffix(".txt").read_text().splitlines()
    rows = [(line.split(" ; ") + ["", ""])[:3] for line in lines if line and line[0] != "#"]
    return [(ours, theirs if theirs not in ("", "=") else ours, why) for ours, theirs, why in rows]


def query(expression: str, size: str) -> str:
    """`[e]` is an array or a map, `{e}` an aggregate, and `SELECT ...` a whole query."""
    if expression[0] == "[":
        return f"SELECT max({size}({expression[1:-1]})) FROM t"
    if expression[0] == "{":
        return f"SELECT count(v), max(v) FROM (SELECT {expression[1:-1]} AS v FROM t GROUP BY k)"
    if expression.startswith("SELECT"):
        return expression
    return f"SELECT max(v) FROM (SELECT {expression} AS v FROM t)"


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--only", default="")
    args = parser.parse_args()
    missed = []
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        lochan(work, TABLE.format(rows=args.rows))
        start = min(lochan(work, "SELECT max(id) FROM range(9)").cpu_seconds for _ in range(5))
        peer = Peer()
        files = work / "home/Tables/main/default/t/*.parquet"
        peer.sql("SET TimeZone = 'UTC'")
        columns = "* REPLACE (make_timestamp(epoch_us(ts)) AS ts)"
        peer.sql(f"CREATE VIEW t AS SELECT {columns} FROM '{files}'")

        def measure(ours: str, theirs: str) -> tuple[float, float]:
            before = time.process_time()
            peer.sql(query(theirs, "len"))
            taken = time.process_time() - before
            return lochan(work, query(ours, "size")).cpu_seconds - start, taken

        print(f"{'CPU seconds':56} lochan DuckDB  ratio")
        for ours, theirs, why in read_pairs():
            if not re.search(args.only, ours):
                continue
            mine, peers = measure(ours, theirs)
            if mine > MOST_RATIO * peers + NOISE_SECONDS and not why:
                mine, peers = map(min, (mine, peers), measure(ours, theirs))
            is_slow = mine > MOST_RATIO * peers + NOISE_SECONDS
            note = (why or "TOO SLOW") if is_slow else ""
            print(f"{ours[:56]:56} {mine:6.2f} {peers:6.2f} {mine / peers:6.1f} {note}", flush=True)
            missed += [ours] if is_slow and not why else []
    sys.exit(f"more than twice as slow: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
