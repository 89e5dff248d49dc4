"""Time the erasure of one customer from the cards workload, beside loading it.

The customer is erased from the payments and then from the customers' feed, and both count.
Exit status 1: that took longer than the load, or the customer is still there.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from timing import LOCHAN, Command, Cost, deliver, json_rows, run_command, timed

CUSTOMER = "CUST0020579"
KEYS = {"transactions_bronze": "customer_id", "customers_cdc_bronze": "id"}
LEFT = f"""SELECT count(*) AS n FROM (
    SELECT customer_id AS id FROM bench.cards.transactions_deduped
    UNION ALL SELECT id FROM bench.cards.customers_history) WHERE id = '{CUSTOMER}'"""


def cost(commands: list[Command], home: Path) -> Cost:
    os.sync()
    costs = [timed(command, home) for command in commands]
    return Cost(sum(each.seconds for each in costs), sum(each.cpu_seconds for each in costs))


def count_left(home: Path) -> int:
    return int(json.loads(json_rows(home, LEFT))["n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--landing", type=Path, help="input that has been generated already")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        landing, home = args.landing or Path(work) / "landing", Path(work) / "home"
        if not args.landing:
            deliver("cards", landing, args.rows)
        erase: list[Command] = [
            [LOCHAN, "erase", f"bench.cards.{table}", "--key", f"{key}={CUSTOMER}", "--yes"]
            for table, key in KEYS.items()
        ]
        loads, erasures, is_gone = [], [], True
        for _ in range(args.runs):
            shutil.rmtree(home, ignore_errors=True)
            loads.append(cost([run_command("cards", landing)], home))
            is_gone &= count_left(home) > 0
            erasures.append(cost(erase, home))
            is_gone &= count_left(home) == 0
    for name, (seconds, busy, _) in {"load": min(loads), "erase": min(erasures)}.items():
        print(f"{name}: {seconds:.2f} s ({busy:.2f} s of CPU)")
    sys.exit(0 if is_gone and min(erasures).seconds <= min(loads).seconds else 1)


if __name__ == "__main__":
    main()
