"""Time the erasure of one customer from the cards workload, beside loading it.

The customer is erased from the payments and then from the customers' feed, and both count.
Exit status 1: that took longer than the load, or the customer is still there.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent / "peers"))
from race import WORKLOADS, timed

CUSTOMER = "CUST0020579"
KEYS = {"transactions_bronze": "customer_id", "customers_cdc_bronze": "id"}
LEFT = f"""SELECT count(*) FROM (
    SELECT customer_id AS id FROM bench.cards.transactions_deduped
    UNION ALL SELECT id FROM bench.cards.customers_history) WHERE id = '{CUSTOMER}'"""


def cost(commands: list[list[str | Path]], home: Path) -> tuple[float, float]:
    """Seconds on the clock and of the processors."""
    os.sync()
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    seconds = sum(timed(command, {"LOCHAN_HOME": str(home)})[0] for command in commands)
    return seconds, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def count_left(lochan: str, home: Path) -> int:
    command = [lochan, "sql", "--format", "csv", "-e", LEFT]
    output = subprocess.check_output(command, env=os.environ | {"LOCHAN_HOME": str(home)})
    return int(output.split()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--landing", type=Path, help="input that has been generated already")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--lochan", default="build/lochan")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        landing, home = args.landing or Path(work) / "landing", Path(work) / "home"
        if not args.landing:
            timed([sys.executable, WORKLOADS / "generate.py", "cards", landing, str(args.rows)])
        load = [args.lochan, "run", "--spec", WORKLOADS / "cards" / "spark-pipeline.yml"]
        load += ["--conf", f"landing={landing}"]
        erase: list[list[str | Path]] = [
            [args.lochan, "erase", f"bench.cards.{table}", "--key", f"{key}={CUSTOMER}", "--yes"]
            for table, key in KEYS.items()
        ]
        loads, erasures, is_gone = [], [], True
        for _ in range(args.runs):
            shutil.rmtree(home, ignore_errors=True)
            loads.append(cost([load], home))
            is_gone &= count_left(args.lochan, home) > 0
            erasures.append(cost(erase, home))
            is_gone &= count_left(args.lochan, home) == 0
    for name, (seconds, busy) in {"load": min(loads), "erase": min(erasures)}.items():
        print(f"{name}: {seconds:.2f} s ({busy:.2f} s of CPU)")
    sys.exit(0 if is_gone and min(erasures)[0] <= min(loads)[0] else 1)


if __name__ == "__main__":
    main()
