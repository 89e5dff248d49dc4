"""Race every peer on the three full loads, and draw the result.

usage: full_load.py [--chart FILE] [--peers a,b] [options of peers/race.py]

It starts Sail on loopback, as the peer `sail`. That server is warm and its start is not timed;
every other time is of a whole process. Exit status 1: a race missed its goal.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

RACE = Path(__file__).resolve().parent / "peers" / "race.py"
GOALS = {"cards": 4, "upi": 3, "ledger": 3}
NAMES = {
    "lochan": "lochan",
    "duckdb": "DuckDB",
    "polars": "Polars",
    "duckdb-delta": "DuckDB + delta-rs",
    "polars-delta": "Polars + delta-rs",
    "sail": "Sail",
    "spark": "Spark",
    "spark-delta": "Spark + Delta",
}
SAIL = """
import sys
from pysail.spark import SparkConnectServer
server = SparkConnectServer("127.0.0.1", 0)
server.start(background=True)
print(server.listening_address[1], flush=True)
sys.stdin.read()
server.stop()
"""


def race(workload: str, peers: list[str], options: list[str]) -> tuple[dict[str, float], bool]:
    """Each engine's best time, and whether the goal was met."""
    pipe = subprocess.PIPE
    command = [sys.executable, "-c", SAIL]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as sail:
        assert sail.stdout
        address = f"sc://127.0.0.1:{int(sail.stdout.readline())}"
        chosen = ",".join(address if peer == "sail" else peer for peer in peers)
        goals = ["--goal", str(GOALS[workload]), "--max-stored", "1.2"]
        command = [sys.executable, str(RACE), workload, "--peers", chosen, *goals, *options]
        done = subprocess.run(command, stdout=pipe, text=True)
    report = done.stdout.replace(address, "sail".ljust(14))
    print(report, end="", flush=True)
    times = re.findall(r"^(\S+) +([\d.]+) s \(", report, re.MULTILINE)
    return {name: float(seconds) for name, seconds in times}, not done.returncode


def draw(results: dict[str, dict[str, float]], file: Path) -> None:
    import matplotlib

    matplotlib.use("svg")
    from matplotlib import pyplot

    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "lochan", "font.size": 9})
    figure, axes = pyplot.subplots(1, len(results), figsize=(9, 2.6), sharey=True, layout="tight")
    for axis, (workload, times) in zip(axes, results.items(), strict=True):
        colours = ["#0b7285" if name == "lochan" else "#adb5bd" for name in times]
        bars = axis.barh([NAMES[name] for name in times], list(times.values()), color=colours)
        axis.bar_label(bars, fmt="%.1f s", padding=3)
        axis.set_title(workload, loc="left", fontweight="bold")
        axis.set_xticks([])
        axis.margins(x=0.25)
        axis.tick_params(length=0)
        axis.spines[:].set_visible(False)
    axes[0].invert_yaxis()
    figure.savefig(file, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--chart", type=Path)
    parser.add_argument("--peers", default=",".join(list(NAMES)[1:]))
    args, options = parser.parse_known_args()
    races = {workload: race(workload, args.peers.split(","), options) for workload in GOALS}
    if args.chart:
        draw({workload: times for workload, (times, _) in races.items()}, args.chart)
    sys.exit(0 if all(met for _, met in races.values()) else 1)


if __name__ == "__main__":
    main()
