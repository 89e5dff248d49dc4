"""Time each workload here and with --engine, at several sizes: a first load, then a 1% delivery.

Without --engine it starts a standalone cluster on this machine, whose workers have a core each.
Exit status 1: a table has another number of rows on the cluster.
"""

import argparse
import contextlib
import os
import sys
import tempfile
from pathlib import Path

from timing import ROOT, Cost, deliver, json_rows, run_command, timed

sys.path.append(str(ROOT / "tests"))
from spark_cluster import Cluster  # noqa: E402

WARM_UP_ROWS = 100_000


def row_counts(home: Path) -> str:
    tables = sorted(".".join(log.parts[-4:-1]) for log in home.glob("Tables/*/*/*/_delta_log"))
    query = "SELECT " + ", ".join(f"(SELECT count(*) FROM {name}) AS `{name}`" for name in tables)
    return json_rows(home, query)


def measure(args: argparse.Namespace, workload: str, rows: int) -> list[Cost]:
    """The load here and there, then the delivery here and there."""
    with tempfile.TemporaryDirectory(dir=args.folder) as work:
        landing, here, there = (Path(work) / name for name in ("landing", "here", "there"))
        command = run_command(workload, landing, "deletion_vectors=true")
        runs = []
        for batch, count in enumerate([rows, max(rows // 100, 1)]):
            deliver(workload, landing, count, batch)
            for home, more in ((here, []), (there, ["--engine", args.engine])):
                os.sync()
                runs.append(timed(command + more, home))
        ours, theirs = (row_counts(home) for home in (here, there))
        if ours != theirs:
            sys.exit(f"{workload} has other rows on the cluster:\n{ours}{theirs}")
    return runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=["cards", "upi", "ledger"])
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000, 5_000_000])
    parser.add_argument("--engine", help="a cluster of your own, as sc://HOST:PORT")
    parser.add_argument("--folder", help="storage that this cluster shares")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--mib", type=int, default=3072, help="for each worker")
    args = parser.parse_args()
    with contextlib.ExitStack() as stack:
        if not args.engine:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            settings = {"spark.sql.shuffle.partitions": str(4 * args.workers)}
            cluster = Cluster(folder, settings, args.workers, args.mib)
            args.engine = stack.enter_context(cluster).address
        measure(args, args.workloads[0], WARM_UP_ROWS)
        print("| Workload | Rows | Load here | On Spark | Delivery here | On Spark |")
        print("|---|---|---|---|---|---|")
        for workload in args.workloads:
            for rows in args.rows:
                cells = [f"{s:.2f} s, {mib} MiB" for s, _, mib in measure(args, workload, rows)]
                print(f"| {workload} | {rows:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
