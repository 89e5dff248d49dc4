"""Time each feature at a small and a large size, on fresh input, beside the best peer for the job.

The cases are in even/cases_*.py. The best run of each engine counts. Exit status 1: a result
differs, or lochan is slower than a peer, or its time grows faster than its work.
"""

import argparse
import importlib
import math
import random
import re
import sqlite3  # noqa: F401 (it needs a newer libstdc++ than the one that a wheel would load first)
import sys
import tempfile
import time
from pathlib import Path

from even.harness import CASES, Bench, Case, Race

NOISE = 1.25  # how far times move between runs
REPEAT_SECONDS = 2  # a job that has taken this long in all is not run again


def best_times(race: Race, runs: int) -> tuple[dict[str, float], bool]:
    """Each engine's seconds, and whether their results agree."""
    jobs = {"lochan": race.lochan} | race.peers
    times: dict[str, list[float]] = {name: [] for name in jobs}
    results = {}
    for _ in range(runs):
        for name, job in jobs.items():
            if sum(times[name]) < REPEAT_SECONDS:
                race.reset()
                started = time.perf_counter()
                results[name] = job()
                times[name].append(time.perf_counter() - started)
    stated = [result for result in results.values() if result is not None]
    agree = all(result == stated[0] for result in stated)
    return {name: min(seconds) for name, seconds in times.items()}, agree


def measure(case: Case, sizes: tuple[int, ...], seed: int, runs: int) -> bool:
    met, cost_before = True, math.inf
    for size in sizes:
        with (
            tempfile.TemporaryDirectory() as folder,
            case.prepare(Bench(Path(folder), size, seed)) as race,
        ):
            times, agree = best_times(race, runs)
        ours = times.pop("lochan")
        line = f"{case.name:36}{size:>11,} {case.unit:9}{ours:8.3f} s"
        misses = [] if agree else ["OTHER ROWS"]
        if times:
            peer = min(times, key=times.__getitem__)
            line += f"  {peer:10}{times[peer]:8.3f} s {times[peer] / ours:6.1f}x"
            misses += ["SLOWER"] if ours > times[peer] else []
        misses += ["GROWS FASTER"] if ours / size > cost_before * NOISE else []
        print(line, *misses, flush=True)
        met, cost_before = met and not misses, ours / size
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="of the names of the cases to run")
    parser.add_argument("--small", action="store_true", help="only the first size of each")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--seed", type=int, default=random.randrange(1_000_000))
    args = parser.parse_args()
    for path in sorted(Path(__file__).parent.glob("even/cases_*.py")):
        importlib.import_module(f"even.{path.stem}")
    print(f"seed {args.seed}")
    met = [
        measure(case, case.sizes[: 1 if args.small else None], args.seed, args.runs)
        for case in CASES
        if re.search(args.pattern, case.name)
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
