"""Runs a small pipeline many times, with one small file each, to show whether runs get slower.

python bench/many_runs.py [--runs 2000] [--deletion-vectors] [--keep DIR]
"""

import argparse
import json
import random
import statistics
import tempfile
from pathlib import Path

from timing import LOCHAN, Cost, timed

ROWS_PER_FILE = 50
ACCOUNTS = 500
EARLY_RUN = 20
WINDOW = 21

PIPELINE = """
CREATE STREAMING TABLE bronze (CONSTRAINT positive EXPECT (amount > 0) ON VIOLATION DROP ROW)
{properties}
AS SELECT * FROM STREAM read_files('${{landing}}', format => 'json',
                                   schema => 'id BIGINT, account INT, amount BIGINT, seq BIGINT');

CREATE MATERIALIZED VIEW deduplicated {properties}
AS SELECT * FROM bronze QUALIFY row_number() OVER (PARTITION BY id ORDER BY seq) = 1;

CREATE MATERIALIZED VIEW totals {properties}
AS SELECT account, count(*) AS payments, sum(amount) AS total FROM deduplicated GROUP BY account;

CREATE STREAMING TABLE latest {properties};
CREATE FLOW changes AS AUTO CDC INTO latest FROM STREAM bronze KEYS (account) SEQUENCE BY seq;
"""


def write_project(folder: Path, deletion_vectors: bool) -> Path:
    flag = "TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')" if deletion_vectors else ""
    (folder / "landing").mkdir(parents=True)
    (folder / "pipeline.sql").write_text(PIPELINE.format(properties=flag))
    spec = folder / "spark-pipeline.yml"
    settings = {
        "name": "many_runs",
        "libraries": [{"glob": {"include": "pipeline.sql"}}],
        "configuration": {"landing": str(folder / "landing")},
    }
    spec.write_text(json.dumps(settings))
    return spec


def deliver(landing: Path, run: int, rng: random.Random) -> None:
    """The file has one row that breaks the expectation and one that repeats a recent id."""
    first = run * ROWS_PER_FILE
    rows = [
        {"id": seq, "account": rng.randrange(ACCOUNTS), "amount": rng.randint(1, 9999), "seq": seq}
        for seq in range(first, first + ROWS_PER_FILE)
    ]
    rows[0]["amount"] = -1
    rows[1]["id"] = first - rng.randrange(1, ROWS_PER_FILE)
    (landing / f"{run:06}.json").write_text("".join(json.dumps(row) + "\n" for row in rows))


def time_run(spec: Path) -> Cost:
    return timed([LOCHAN, "run", "--spec", spec], spec.parent / "home")


def report(label: str, timings: list[Cost]) -> None:
    wall = [1000 * timing.seconds for timing in timings]
    cpu = statistics.median(1000 * timing.cpu_seconds for timing in timings)
    print(
        f"{label:>24}: median {statistics.median(wall):6.1f} ms (CPU {cpu:6.1f} ms),"
        f" slowest {max(wall):6.1f} ms",
        flush=True,
    )


def measure(folder: Path, runs: int, deletion_vectors: bool) -> None:
    spec = write_project(folder, deletion_vectors)
    rng = random.Random(1)
    timings: list[Cost] = []
    for run in range(1, runs + 1):
        deliver(folder / "landing", run, rng)
        timings.append(time_run(spec))
        if run in (EARLY_RUN + WINDOW // 2, runs):
            report(f"runs {max(run - WINDOW, 0) + 1} to {run}", timings[-WINDOW:])
            report("then with nothing new", [time_run(spec) for _ in range(WINDOW)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--deletion-vectors", action="store_true")
    parser.add_argument("--keep", type=Path, help="a new folder to work in, which is kept")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure((args.keep or Path(scratch)).resolve(), args.runs, args.deletion_vectors)


if __name__ == "__main__":
    main()
