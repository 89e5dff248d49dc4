"""Time the cards workload in Python beside the same in SQL, and check that the tables are equal.

usage: python_pipeline.py [--rows N] [--landing DIR] [--runs N] [--allowance SECONDS]

Whole processes are timed in turns, each from an empty lakehouse; the best run of each counts.
Exits with 1 if a table differs, or if Python takes longer than SQL's time, the time to import
pyspark's client, and the allowance.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from timing import Command, deliver, json_rows, run_command, timed

IMPORTS = "import os, pyspark.sql.connect.session, pyspark.sql.connect.functions; os._exit(0)"


def differing_tables(work: Path) -> list[str]:
    differing = []
    for table in sorted((work / "SQL/Tables/bench/cards").iterdir()):
        twin = work / "Python/Tables/bench/cards" / table.name
        one, other = (f"SELECT * FROM delta.`{folder}`" for folder in (table, twin))
        queries = [f"DESCRIBE {one}", f"DESCRIBE {other}"]
        queries.append(f"({one} EXCEPT ALL {other}) UNION ALL ({other} EXCEPT ALL {one}) LIMIT 1")
        columns, twin_columns, unmatched = (json_rows(work / "check", each) for each in queries)
        if columns != twin_columns or unmatched:
            differing.append(table.name)
    return differing


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--landing", type=Path, help="files that generate.py has written")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--allowance", type=float, default=0.3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        landing = (given.landing or work / "landing").resolve()
        if not given.landing:
            deliver("cards", landing, given.rows)
        commands: dict[str, Command] = {
            "SQL": run_command("cards", landing),
            "import": [sys.executable, "-c", IMPORTS],
            "Python": run_command("cards-python", landing),
        }
        best = dict.fromkeys(commands, float("inf"))
        for _ in range(given.runs):
            for name, command in commands.items():
                shutil.rmtree(work / name, ignore_errors=True)
                best[name] = min(best[name], timed(command, work / name).seconds)
        differing = differing_tables(work)
    for name, seconds in best.items():
        print(f"{name:8}{seconds:7.2f} s")
    print(f"tables differ: {', '.join(differing)}" if differing else "all tables are equal")
    extra = best["Python"] - best["SQL"] - best["import"]
    print(f"Python costs {extra:+.2f} s beyond SQL and the import; {given.allowance} s is allowed")
    return int(bool(differing) or extra > given.allowance)


if __name__ == "__main__":
    sys.exit(main())
