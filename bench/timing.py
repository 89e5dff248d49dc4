"""How the benchmarks run a process and measure it."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
WORKLOADS = ROOT / "bench" / "workloads"
LOCHAN = os.environ.get("LOCHAN", str(ROOT / "build" / "lochan"))

Command = Sequence[str | Path]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mib: int = 0  # starts from that of this process, so time children before large imports


def environment(home: Path | None) -> dict[str, str]:
    return os.environ | ({"LOCHAN_HOME": str(home)} if home else {})


def timed(command: Command, home: Path | None = None) -> Cost:
    """Exits with the process's output if it fails."""
    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        child = subprocess.Popen(command, env=environment(home), stdout=log, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            log.seek(0)
            sys.exit(f"{log.read()[-2000:].decode(errors='replace')}\n{command} failed")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024)


def json_rows(home: Path, query: str) -> str:
    command = [LOCHAN, "sql", "--format", "json", "-e", query]
    return subprocess.check_output(command, env=environment(home), text=True)


def resident_mib(process: int) -> float:
    pages = int(Path(f"/proc/{process}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def deliver(workload: str, landing: Path, rows: int, batch: int = 0, seed: int = 1) -> None:
    options = [str(rows), "--batch", str(batch), "--seed", str(seed)]
    timed([sys.executable, WORKLOADS / "generate.py", workload, landing, *options])


def run_command(workload: str, landing: Path, *settings: str) -> list[str | Path]:
    command: list[str | Path] = [LOCHAN, "run", "--spec", WORKLOADS / workload]
    for setting in (f"landing={landing}", *settings):
        command += ["--conf", setting]
    return command
