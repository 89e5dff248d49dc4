"""Time lochan beside its peers on one workload, and check that every table agrees.

usage: race.py WORKLOAD [--update] [--rows N] [--delivery N] [--seed N] [--runs N] [--peers a,b]
               [--goal RATIO] [--max-mib N] [--max-stored RATIO]

Whole processes are timed in turns, on a warm page cache, from an empty output folder; the
best run of each counts. With --update deletion vectors are on, the history is loaded untimed, and
lochan is timed on a further delivery (1% by default) while the peers rebuild. The last line is the
ratio to the fastest peer. Exit status 1: a table differs, the ratio is below the goal, or lochan
passed --max-mib of memory or stored more than --max-stored times the fastest peer's bytes.

Peers: duckdb, polars, spark (plain Parquet), duckdb-delta, polars-delta, spark-delta, or the
sc:// address of a Spark Connect server that you started on this machine, such as Sail.
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

from sql_peer import TABLES

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent))
from timing import deliver, run_command, timed  # noqa: E402

Run = tuple[float, float, int, int]  # a Cost, and the MiB stored


def peer_command(peer: str, workload: str, landing: Path, out: Path) -> list[str | Path]:
    engine = peer.removesuffix("-delta")
    script: list[str | Path] = (
        [HERE / "polars_peer.py"] if engine == "polars" else [HERE / "sql_peer.py", engine]
    )
    return [
        sys.executable,
        *script,
        workload,
        landing,
        out,
        *(["--delta"] if engine != peer else []),
    ]


def megabytes(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) >> 20


def race(args: argparse.Namespace, work: Path) -> bool:
    landing, home, oracle = work / "landing", work / "home", work / "oracle"
    lochan = run_command(args.workload, landing, f"deletion_vectors={str(args.update).lower()}")
    deliver(args.workload, landing, args.rows, 0, args.seed)
    if args.update:
        timed(lochan, home)
    peers = args.peers.split(",")
    results: dict[str, list[Run]] = {name: [] for name in ["lochan", *peers]}
    for run in range(1, args.runs + 1):
        if args.update:
            deliver(args.workload, landing, args.delivery or args.rows // 100, run, args.seed)
        else:
            shutil.rmtree(home, ignore_errors=True)
        os.sync()
        results["lochan"].append((*timed(lochan, home), megabytes(home)))
        best = min(min(results[peer], default=(0,))[0] for peer in peers)
        for peer in peers:
            if results[peer] and min(results[peer])[0] > 2 * best:
                continue  # it will not be the fastest
            out = work / "peer"
            os.sync()
            results[peer].append(
                (*timed(peer_command(peer, args.workload, landing, out)), megabytes(out))
            )
            shutil.rmtree(out)

    # Only now, since a child's peak memory starts at its parent's.
    from compare import difference, read_delta

    timed(peer_command("duckdb", args.workload, landing, oracle))
    tables = home / "Tables" / "bench" / args.workload
    faults = {
        name: difference(read_delta(tables / name), oracle / name) for name in TABLES[args.workload]
    }
    for name, runs in results.items():
        seconds, _, memory, stored = min(runs)
        print(
            f"{name:14} {seconds:8.2f} s (slowest {max(runs)[0]:.2f})"
            f"  {memory:6} MiB peak  {stored:6} MiB stored"
        )
    if any(faults.values()):
        print("WRONG:", "; ".join(f"{name}: {fault}" for name, fault in faults.items() if fault))
        return False
    fastest = min(peers, key=lambda peer: min(results[peer]))
    ratio = min(results[fastest])[0] / min(results["lochan"])[0]
    memory = max(run[2] for run in results["lochan"])
    size = results["lochan"][-1][3] / max(results[fastest][-1][3], 1)
    print(
        f"{args.workload} {'update' if args.update else 'full load'}:"
        f" {ratio:.1f}x {fastest} (goal {args.goal}x), {memory} MiB peak, {size:.1f}x its bytes"
    )
    return bool(ratio >= args.goal and memory <= args.max_mib and size <= args.max_stored)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("workload", choices=TABLES)
    parser.add_argument("--update", action="store_true")
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--delivery", type=int)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--peers", default="duckdb,polars")
    parser.add_argument("--goal", type=float, default=0)
    parser.add_argument("--max-mib", type=int, default=1024)
    parser.add_argument("--max-stored", type=float, default=float("inf"))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        sys.exit(0 if race(args, Path(work)) else 1)


if __name__ == "__main__":
    main()
