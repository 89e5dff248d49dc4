"""Kill a continuous pipeline at random while Kafka feeds it, then check every one of its tables."""

import argparse
import json
import multiprocessing
import random
import sys
import tempfile
import time
from pathlib import Path

from kafka_latency import EVENTS, broker_with_topics, feed, start_pipeline
from timing import json_rows

WINDOWS = """SELECT card, window.start, count(*) AS payments, sum(amount) AS spent FROM {}
    GROUP BY card, window(paid_at, '4 seconds', '2 seconds')"""
TABLES = f"""
CREATE STREAMING TABLE bronze AS SELECT * FROM STREAM events;
CREATE STREAMING TABLE silver AS SELECT id, card, amount FROM STREAM bronze WHERE amount > 100;
CREATE MATERIALIZED VIEW gold AS SELECT card, sum(amount) AS spent FROM silver GROUP BY card;
CREATE STREAMING TABLE windows AS
{WINDOWS.format("STREAM events WATERMARK paid_at DELAY OF INTERVAL 5 SECONDS")};
"""
CLOSED = "start + INTERVAL 9 SECONDS <= (SELECT max(paid_at) FROM bronze)"


def wanted_rows(events: int) -> dict[str, tuple[str, str]]:
    """For each table, a query of it and one that must give the same rows."""
    silver = "SELECT id, card, amount FROM bronze WHERE amount > 100"
    return {
        "bronze": ("SELECT id FROM bronze", f"SELECT id FROM range({events})"),
        "silver": ("TABLE silver", silver),
        "gold": ("TABLE gold", f"SELECT card, sum(amount) FROM ({silver}) GROUP BY card"),
        "windows": ("TABLE windows", f"SELECT * FROM ({WINDOWS.format('bronze')}) WHERE {CLOSED}"),
    }


def count(folder: Path, query: str) -> int:
    return int(json.loads(json_rows(folder / "home", f"SELECT count(*) AS n FROM ({query})"))["n"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=int, default=50_000, help="events a second")
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    chance, kills, faults = random.Random(given.seed), 0, 0
    with tempfile.TemporaryDirectory() as scratch, broker_with_topics(Path(scratch)) as client:
        folder = Path(scratch)
        feeder = multiprocessing.get_context("spawn").Process(
            target=feed, args=(client.servers, given.rate, given.seconds)
        )
        feeder.start()
        while feeder.is_alive():
            with start_pipeline(folder, client.servers, EVENTS + TABLES) as pipeline:
                time.sleep(chance.uniform(0.1, 3))
                if pipeline.poll() is not None:
                    sys.exit((folder / "run.log").read_text())
                pipeline.kill()
            kills += 1
        if start_pipeline(folder, client.servers, EVENTS + TABLES, "--triggered").wait():
            sys.exit((folder / "run.log").read_text())
        print(f"{kills} kills at {given.rate} events a second")
        for table, (found, wanted) in wanted_rows(given.rate * given.seconds).items():
            lost = count(folder, f"({wanted}) EXCEPT ALL ({found})")
            extra = count(folder, f"({found}) EXCEPT ALL ({wanted})")
            print(f"{table:8} {count(folder, found):>10,} rows, {lost} lost, {extra} too many")
            faults += lost + extra
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
