"""Time each full load on some rows and on ten times as many, under one memory limit.

Exit status 1: the larger took more than twelve times as long, or more memory than the limit.
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

from timing import deliver, run_command, timed


def load(args: argparse.Namespace, workload: str, rows: int) -> tuple[float, int]:
    """The best time, and the greatest peak of memory."""
    with tempfile.TemporaryDirectory() as work:
        landing, home = Path(work) / "landing", Path(work) / "home"
        deliver(workload, landing, rows)
        settings = "deletion_vectors=false", f"lochan.memory_limit={args.mib}MiB"
        runs = []
        for _ in range(args.runs):
            shutil.rmtree(home, ignore_errors=True)
            os.sync()
            runs.append(timed(run_command(workload, landing, *settings), home))
    return min(runs).seconds, max(run.peak_mib for run in runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=["cards", "upi", "ledger"])
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--mib", type=int, default=2048)
    parser.add_argument("--runs", type=int, default=2)
    args = parser.parse_args()
    met = True
    for workload in args.workloads:
        (small, _), (large, peak) = (load(args, workload, args.rows * times) for times in (1, 10))
        print(f"{workload}: {small:.2f} s, then {large:.1f} s ({large / small:.1f}x), {peak} MiB")
        met &= large <= 12 * small and peak <= args.mib
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
