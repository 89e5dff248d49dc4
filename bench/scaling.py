"""Time each full load on some rows and on ten times as many, under one memory limit.

Exit status 1: the larger took more than twelve times as long, or more memory than the limit.
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent / "peers"))
from race import WORKLOADS, timed


def load(args: argparse.Namespace, workload: str, rows: int) -> tuple[float, int]:
    """The best time, and the greatest peak of memory."""
    with tempfile.TemporaryDirectory() as work:
        landing, home = Path(work) / "landing", Path(work) / "home"
        timed([sys.executable, WORKLOADS / "generate.py", workload, landing, str(rows)])
        command = [args.lochan, "run", "--spec", WORKLOADS / workload / "spark-pipeline.yml"]
        command += ["--conf", f"landing={landing}", "--conf", "deletion_vectors=false"]
        command += ["--conf", f"lochan.memory_limit={args.mib}MiB"]
        runs = []
        for _ in range(args.runs):
            shutil.rmtree(home, ignore_errors=True)
            os.sync()
            runs.append(timed(command, {"LOCHAN_HOME": str(home)}))
    return min(runs)[0], max(peak for _, peak in runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=["cards", "upi", "ledger"])
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--mib", type=int, default=2048)
    parser.add_argument("--runs", type=int, default=2)
    parser.add_argument("--lochan", default="build/lochan")
    args = parser.parse_args()
    met = True
    for workload in args.workloads:
        (small, _), (large, peak) = (load(args, workload, args.rows * times) for times in (1, 10))
        print(f"{workload}: {small:.2f} s, then {large:.1f} s ({large / small:.1f}x), {peak} MiB")
        met &= large <= 12 * small and peak <= args.mib
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
