"""Runs a command under faults, and checks what each one leaves behind."""

import itertools
import os
import random
import re
import shutil
import signal
import sqlite3
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow
from conftest import LOCHAN, Lakehouse, comparable
from deltalake import DeltaTable, QueryBuilder
from faults.disk import Call, Disk, read_trace, walk

EXHAUSTIVE = os.environ.get("LOCHAN_FAULTS") == "all"
# The last is SQLite's, which has words of its own for them.
CAUSES = "Input/output error|No space left on device|cannot use the catalog"
RANDOM_NAMES = re.compile(r"[0-9a-f-]{36}|(?<=/)\d{7,}$")

Command = Sequence[str | Path]


def run_with(
    lakehouse: Lakehouse, settings: dict[str, str], *args: str | Path
) -> subprocess.CompletedProcess[str]:
    """With more variables in its environment, and whatever its exit status."""
    usual = lakehouse.env
    lakehouse.env = usual | settings
    try:
        return lakehouse.run(*args, status=None)
    finally:
        lakehouse.env = usual


def killed_at(lakehouse: Lakehouse, point: int, *args: str | Path) -> bool:
    """Kills the command before that change to the store. False if it succeeded with fewer."""
    done = run_with(lakehouse, {"LOCHAN_KILL_AT": str(point)}, *args)
    assert done.returncode in (0, -signal.SIGKILL), done.stderr
    return done.returncode != 0


def kills(lakehouse: Lakehouse, *args: str | Path) -> Iterator[None]:
    """Yields after the command was killed at each of its changes, each time from the same start."""
    start = Disk(lakehouse.home)
    for point in itertools.count(1):
        if not killed_at(lakehouse, point, *args):
            assert point > 2
            return
        yield
        start.restore()


def on_faulty_disk(
    lakehouse: Lakehouse, *args: str | Path, **settings: str | Path
) -> subprocess.CompletedProcess[str]:
    """`settings` are those of faulty_disk.c, in lower case and without their prefix."""
    variables = {f"DISK_{name.upper()}": str(value) for name, value in settings.items()}
    variables.setdefault("DISK_ROOT", str(lakehouse.root))
    variables["LD_PRELOAD"] = str(LOCHAN.parent / "libfaulty_disk.so")
    variables["ASAN_OPTIONS"] = f"{os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0"
    return run_with(lakehouse, variables, *args)


def trace(lakehouse: Lakehouse, *args: str | Path, **settings: str | Path) -> list[Call]:
    """The calls that the command makes when nothing fails."""
    done = on_faulty_disk(lakehouse, *args, trace=lakehouse.root / "trace", **settings)
    assert done.returncode == 0, done.stderr
    return read_trace(lakehouse.root / "trace")


def foreign_rows(folder: Path, version: int | None = None) -> list[str] | None:
    """What delta-rs reads, or None if there is no table."""
    if not any(folder.glob("_delta_log/[0-9]*")):
        return None
    reader = QueryBuilder().register("t", DeltaTable(folder, version)).execute("SELECT * FROM t")
    return sorted(repr(comparable(row)) for row in pyarrow.table(reader.read_all()).to_pylist())


def versions(folder: Path) -> set[int]:
    return {int(path.stem) for path in folder.glob("_delta_log/[0-9]*.json")}


@dataclass
class Scenario:
    """A command, and how to see what it did."""

    command: Command
    tables: Sequence[str]
    # Queries of what must be right as soon as the command succeeds, beside the tables' rows.
    results: Sequence[str] = ()
    # And of what a later run may have to make good.
    records: Sequence[str] = ()
    # What SQL cannot ask, of the former kind.
    inspect: Callable[[], Any] = lambda: None
    # A statement that would count twice is run again only if it left no trace.
    repeatable: bool = True


class Sweep:
    """Knows the uninterrupted result of a scenario, and compares every other with it."""

    def __init__(self, lakehouse: Lakehouse, scenario: Scenario) -> None:
        self.lakehouse, self.scenario = lakehouse, scenario
        self.folders = [lakehouse.table_path(name) for name in scenario.tables]
        self.before = [foreign_rows(folder) for folder in self.folders]
        earlier = [versions(folder) for folder in self.folders]
        self.disk = Disk(lakehouse.home)
        self.disk.restore()
        self.disk = Disk(lakehouse.home)
        self.calls = trace(lakehouse, *scenario.command)
        self.disk.follow(self.calls)
        self.commits = [
            [rows, *(foreign_rows(folder, each) for each in versions(folder) - old)]
            for folder, rows, old in zip(self.folders, self.before, earlier, strict=True)
        ]
        self.result = self.observe()
        self.whole_result = self.observe(*scenario.records)
        self.checked: set[Any] = set()

    def observe(self, *more: str) -> Any:
        queries = [*(f"TABLE {name}" for name in self.scenario.tables), *self.scenario.results]
        parts = (f"SELECT to_json(struct(*)) AS row, {i} AS query FROM ({query})"
                 for i, query in enumerate([*queries, *more]))  # fmt: skip
        return sorted(self.lakehouse.rows(" UNION ALL ".join(parts))), self.scenario.inspect()

    def catalog(self) -> Any:
        """Read from a copy, since opening it would repair it."""
        copy = self.lakehouse.root / "catalog"
        shutil.rmtree(copy, ignore_errors=True)
        copy.mkdir()
        for path in self.lakehouse.home.glob("catalog.db*"):
            shutil.copyfile(path, copy / path.name)
        with closing(sqlite3.connect(copy / "catalog.db")) as database:
            database.execute("PRAGMA synchronous = OFF")
            if not database.execute("SELECT 1 FROM sqlite_schema").fetchall():
                return None
            query = """SELECT name FROM entries UNION ALL SELECT folder FROM leftovers UNION ALL
                SELECT flow_name || details FROM events WHERE event_type = 'flow_progress'"""
            return tuple(sorted(database.execute(query)))

    def is_new(self, succeeded: bool) -> bool:
        """Most faults leave the same as some other, but for the names of files."""
        files = walk(self.lakehouse.home, re.compile("catalog.db|(audit|locks|tmp)$").match)
        names = tuple(sorted((RANDOM_NAMES.sub("", path), size) for path, size in files))
        count = len(self.checked)
        self.checked.add((succeeded, names, self.catalog()))
        return len(self.checked) > count

    def check(self, succeeded: bool, fault: str) -> None:
        if not self.is_new(succeeded):
            return
        try:
            seen = [foreign_rows(folder) for folder in self.folders]
            for rows, commits in zip(seen, self.commits, strict=True):
                assert rows in commits, "a reader sees what no commit has"
            if succeeded:
                assert self.observe() == self.result, "it succeeded with work missing"
            if self.scenario.repeatable or seen == self.before:
                self.lakehouse.run(*self.scenario.command)
            assert self.observe(*self.scenario.records) == self.whole_result
        except Exception as failure:
            failure.add_note(fault)
            raise

    def fail_at(self, number: int, kind: str) -> None:
        """The call of that number, from 1, fails in a way that faulty_disk.c knows."""
        self.disk.restore()
        done = on_faulty_disk(self.lakehouse, *self.scenario.command, fault=f"{number} {kind}")
        fault = f"{kind} at call {number}, {self.calls[number - 1]}:\n{done.stderr}"
        assert done.returncode in (0, 1), fault
        if done.returncode:
            assert re.search(rf"\[[A-Z_.]+\] .*({CAUSES})", done.stderr), fault
            assert "INTERNAL_ERROR" not in done.stderr, fault
        self.check(done.returncode == 0, fault)

    def crash_after(self, calls: int, survival: float, succeeded: bool = False) -> None:
        self.disk.restore(self.disk.crash(calls, survival, random.Random(f"{calls} {survival}")))
        self.check(succeeded, f"{survival} kept after {calls} calls, {self.calls[calls - 1]}")


def some(cases: Sequence[Any], count: int) -> Sequence[Any]:
    """All for `make test-faults`, and else a few."""
    return cases if EXHAUSTIVE else random.Random(0).sample(cases, min(count, len(cases)))
