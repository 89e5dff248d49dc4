"""Runs a command under faults, and checks what each one leaves behind."""

import os
import random
import re
import shutil
import signal
import sqlite3
import subprocess
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow
from conftest import LOCHAN, Lakehouse, comparable
from deltalake import DeltaTable, QueryBuilder
from faults.disk import Call, Disk, read_trace, walk

EXHAUSTIVE = os.environ.get("LOCHAN_FAULTS") == "all"
# SQLite has words of its own for them, and DuckDB takes a file that it cannot ask for as missing.
CAUSES = "Input/output error|No space left on device|cannot use the catalog|No files found"
RANDOM_NAMES = re.compile(r"[0-9a-f]{8}-[0-9a-f-]{27}|(?<=/)\d{7,}$")

Command = Sequence[str | Path]


def killed_at(lakehouse: Lakehouse, point: int, *args: str | Path) -> bool:
    """Kills the command before that change to the store. False if it succeeded with fewer."""
    lakehouse.env["LOCHAN_KILL_AT"] = str(point)
    done = lakehouse.run(*args, status=None)
    del lakehouse.env["LOCHAN_KILL_AT"]
    assert done.returncode in (0, -signal.SIGKILL), done.stderr
    return done.returncode != 0


class Faulty:
    """A command on a disk that fails, which can be run many times within a `with` block."""

    def __init__(
        self,
        lakehouse: Lakehouse,
        *args: str | Path,
        root: Path | None = None,
        victim: Path | str = "",
    ) -> None:
        self.traced = lakehouse.root / "trace"
        settings = {
            # If lochan loaded DuckDB itself, its calls would go straight to the C library.
            "LD_PRELOAD": f"{LOCHAN.parent / 'libfaulty_disk.so'} libduckdb.so",
            "ASAN_OPTIONS": f"{os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0",
            "DISK_ROOT": str(root or lakehouse.root),
            "DISK_TRACE": str(self.traced),
            "DISK_VICTIM": str(victim),
        }
        self.process = subprocess.Popen(
            [lakehouse.program, *args],
            env=lakehouse.env | settings,
            cwd=lakehouse.root,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self, number: int, kind: str) -> tuple[int, str]:
        """The exit status and all output, with a fault that faulty_disk.c knows at that call."""
        print(number, kind, file=self.process.stdin, flush=True)
        output = ""
        while not (line := self.process.stdout.readline()).startswith("#exit"):
            assert line, output
            output += line
        status = os.waitstatus_to_exitcode(int(line.split()[1]))
        assert status in (0, 1), (number, kind, status, output)
        assert not re.search("Sanitizer|runtime error:|INTERNAL_ERROR", output), output
        return status, output

    def succeed(self, kind: str = "none") -> str:
        status, output = self.run(0, kind)
        assert status == 0, output
        return output

    def trace(self) -> list[Call]:
        """The calls that it makes when nothing fails."""
        self.succeed("trace")
        return read_trace(self.traced)

    def __enter__(self) -> "Faulty":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate()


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


class Sweep(ExitStack):
    """Knows the uninterrupted result of a scenario, and compares every other with it."""

    def __init__(self, lakehouse: Lakehouse, scenario: Scenario) -> None:
        super().__init__()
        self.lakehouse, self.scenario = lakehouse, scenario
        self.command = self.enter_context(Faulty(lakehouse, *scenario.command))
        queries = [*(f"TABLE {name}" for name in scenario.tables), *scenario.results]
        self.results = self.observer(queries)
        self.everything = self.observer([*queries, *scenario.records])
        self.folders = [lakehouse.table_path(name) for name in scenario.tables]
        self.before = [foreign_rows(folder) for folder in self.folders]
        earlier = [versions(folder) for folder in self.folders]
        if (catalog := lakehouse.home / "catalog.db").exists():
            with closing(sqlite3.connect(catalog)) as database:  # which spares many reads
                database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        self.disk = Disk(lakehouse.home)
        self.calls = self.command.trace()
        self.disk.follow(self.calls)
        self.commits = [
            [rows, *(foreign_rows(folder, each) for each in versions(folder) - old)]
            for folder, rows, old in zip(self.folders, self.before, earlier, strict=True)
        ]
        self.expected = self.everything()
        self.expected_results = self.results()
        self.checked: set[Any] = set()

    def observer(self, queries: list[str]) -> Callable[[], Any]:
        script = " UNION ALL ".join(f"SELECT to_json(struct(*)) FROM ({each})" for each in queries)
        query = self.enter_context(Faulty(self.lakehouse, "sql", "--format", "csv", "-e", script))
        return lambda: (sorted(query.succeed().splitlines()), self.scenario.inspect())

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
                SELECT flow_name || substr(details, 28, 3) FROM events
                WHERE event_type = 'flow_progress'"""
            return tuple(sorted(database.execute(query)))

    def is_new(self, succeeded: bool, is_torn: bool) -> bool:
        """Most faults leave the same as some other, but for the names of files and the times."""
        files = walk(self.lakehouse.home, re.compile("catalog.db|(audit|locks|tmp)$").match)
        sizes = ((path, size if is_torn else min(size, 1)) for path, size in files)
        names = tuple(sorted((RANDOM_NAMES.sub("", path), size) for path, size in sizes))
        count = len(self.checked)
        self.checked.add((succeeded, names, self.catalog()))
        return len(self.checked) > count

    def check(self, succeeded: bool, fault: str, is_torn: bool = False) -> None:
        if not self.is_new(succeeded, is_torn):
            return
        try:
            seen = [foreign_rows(folder) for folder in self.folders]
            for rows, commits in zip(seen, self.commits, strict=True):
                assert rows in commits, "a reader sees what no commit has"
            if succeeded:
                assert self.results() == self.expected_results, "it succeeded with work missing"
            if self.scenario.repeatable or seen == self.before:
                self.command.succeed()
            assert self.everything() == self.expected
        except Exception as failure:
            failure.add_note(fault)
            raise

    def fail_at(self, number: int, kind: str) -> bool:
        """The call of that number, from 1, fails. Returns whether the command got over it."""
        self.disk.restore()
        status, output = self.command.run(number, kind)
        fault = f"{kind} at call {number}, {self.calls[number - 1]}:\n{output}"
        assert not status or re.search(rf"\[[A-Z_.]+\] .*({CAUSES})", output), fault
        self.check(not status, fault)
        return not status

    def fail_in_each_way(self, number: int) -> None:
        """Once, and from then on. Calls that need space take turns with the two errors."""
        if self.calls[number - 1].needs_space:
            for kind in ("eio", "enospc+") if number % 2 else ("enospc", "eio+"):
                self.fail_at(number, kind)
        elif self.fail_at(number, "eio"):  # else it ends there, whatever would follow
            self.fail_at(number, "eio+")

    def crash_after(self, calls: int, survival: float, succeeded: bool = False) -> None:
        self.disk.restore(self.disk.crash(calls, survival, random.Random(f"{calls} {survival}")))
        fault = f"{survival} kept after {calls} calls, {self.calls[calls - 1]}"
        self.check(succeeded, fault, is_torn=0 < survival < 1)


def some(cases: Sequence[Any], count: int) -> Sequence[Any]:
    """All for `make test-faults`, and else a few."""
    return cases if EXHAUSTIVE else random.Random(0).sample(cases, min(count, len(cases)))
