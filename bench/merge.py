"""Time MERGE beside delta-rs, and check that both give the same table.

usage: merge.py [--rows N] [--large-rows N] [--repeat N] [--goal X]

Merges 1% into a table of payments, half as updates scattered over the table and half as inserts,
with and without deletion vectors. lochan is timed as a whole process; delta-rs, on a table that it
wrote itself, from opening the table to the commit. Each takes its best of the repeats. Then merges
one row into a large table, and reports the peak memory and the files touched.
Exits with 1 if a result differs or a goal is missed.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from timing import LOCHAN, Cost, timed

MOST_MIB = 300
UPSERT = "ON t.id = s.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"


def payments(ids: str, salt: int) -> str:
    """A query with a payment for each `id` of the query `ids`."""

    def draw(column: int, limit: int) -> str:
        return f"pmod(xxhash64(id, {salt}, {column}), {limit})"

    def pick(column: int, *choices: str) -> str:
        return f"array{choices}[CAST({draw(column, len(choices))} AS INT)]"

    return f"""SELECT id, 'CUST' || {draw(1, 100_000)} AS customer,
        'MERCH' || {draw(2, 2000)} AS merchant,
        CAST({draw(3, 2_000_000)} / 100 AS DECIMAL(12, 2)) AS amount,
        {pick(4, "USD", "EUR", "INR")} AS currency,
        {pick(5, "card", "online", "mobile", "atm")} AS channel,
        {pick(6, "settled", "pending", "failed")} AS status,
        timestamp_seconds(1717200000 + id div 2) AS paid_at
    FROM ({ids})"""


def lochan(work: Path, sql: str) -> Cost:
    return timed([LOCHAN, "sql", "-e", sql], work / "home")


def create(work: Path, name: str, query: str, vectors: bool = False) -> Path:
    lochan(
        work,
        f"CREATE TABLE delta.`{work / name}`"
        f" TBLPROPERTIES (delta.enableDeletionVectors = {vectors}) AS {query}",
    )
    return work / name


def fresh_copy(table: Path) -> Path:
    copy = table.with_name(f"{table.name}_merged")
    shutil.rmtree(copy, ignore_errors=True)
    return shutil.copytree(table, copy, copy_function=os.link)


def merge_one_row(work: Path, rows: int) -> bool:
    met = True
    table = create(work, "large", payments(f"SELECT id FROM range({rows})", 0))
    source = payments(f"SELECT {rows // 2}L AS id", 1)
    for vectors in (False, True):
        copy = fresh_copy(table)
        if vectors:
            enabled = "delta.enableDeletionVectors = true"
            lochan(work, f"ALTER TABLE delta.`{copy}` SET TBLPROPERTIES ({enabled})")
        cost = lochan(work, f"MERGE INTO delta.`{copy}` t USING ({source}) s {UPSERT}")
        commit = max((copy / "_delta_log").glob("*.json")).read_text()
        touched = sum("remove" in json.loads(line) for line in commit.splitlines())
        print(
            f"1 row into {rows:,}, vectors {'on' if vectors else 'off'}: {cost.seconds:.2f} s,"
            f" {cost.peak_mib:.0f} MiB, {touched} of {len(list(table.glob('*.parquet')))} files"
        )
        met &= cost.peak_mib < MOST_MIB and touched == 1
    return met


def read_rows(table: Path) -> Any:
    """The rows of a table that has only been appended to, as an Arrow table."""
    import pyarrow.parquet

    return pyarrow.parquet.read_table(list(table.glob("*.parquet"))).drop(["_lochan_arrival"])


def merge_with_delta_rs(table: Path, source: Path) -> Cost:
    from deltalake import DeltaTable

    started, cpu_started = time.perf_counter(), time.process_time()
    changes = read_rows(source)
    merger = DeltaTable(table).merge(changes, "t.id = s.id", source_alias="s", target_alias="t")
    merger.when_matched_update_all().when_not_matched_insert_all().execute()
    return Cost(time.perf_counter() - started, time.process_time() - cpu_started)


def digest(table: Path) -> tuple[int, int]:
    """The number of rows and the sum of their hashes, as Polars reads them."""
    import polars

    row_hash = polars.struct(polars.all()).hash() % (1 << 32)
    count, total = (
        polars.scan_delta(str(table)).select(polars.len(), row_hash.sum()).collect().row(0)
    )
    return count, total


def merge_one_percent(work: Path, rows: int, repeat: int, goal: float) -> bool:
    from deltalake import write_deltalake

    half = rows // 200
    changed = (
        f"SELECT id * 200 + pmod(xxhash64(id), 200) AS id FROM range({half})"
        f" UNION ALL SELECT id FROM range({rows}, {rows + half})"
    )
    source = create(work, "source", payments(changed, 1))
    history = payments(f"SELECT id FROM range({rows})", 0)
    tables = {"off": create(work, "plain", history), "on": create(work, "marked", history, True)}
    write_deltalake(work / "peer", read_rows(tables["off"]))

    peer = min([merge_with_delta_rs(fresh_copy(work / "peer"), source) for _ in range(repeat)])
    expected = digest(work / "peer_merged")
    print(f"1% into {rows:,}, delta-rs: {peer.seconds:.2f} s ({peer.cpu_seconds:.2f} s of CPU)")
    met = True
    for vectors, table in tables.items():
        merge = "MERGE INTO delta.`{}` t USING delta.`{}` s " + UPSERT
        cost = min([lochan(work, merge.format(fresh_copy(table), source)) for _ in range(repeat)])
        agrees = digest(table.with_name(f"{table.name}_merged")) == expected
        print(
            f"1% into {rows:,}, vectors {vectors}: {cost.seconds:.2f} s"
            f" ({cost.cpu_seconds:.2f} s of CPU), {peer.seconds / cost.seconds:.1f}x delta-rs,"
            f" {'same rows' if agrees else 'OTHER ROWS'}"
        )
        met &= agrees and peer.seconds >= goal * cost.seconds
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description="Time MERGE beside delta-rs.")
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--large-rows", type=int, default=50_000_000, help="0 leaves this out")
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--goal", type=float, default=3, help="times as fast as delta-rs")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        # A child's peak memory starts from its parent's, so this goes before the large imports.
        met = not args.large_rows or merge_one_row(Path(folder), args.large_rows)
        met &= merge_one_percent(Path(folder), args.rows, args.repeat, args.goal)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
