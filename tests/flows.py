"""A pipeline with a landing folder, for the tests of how flows refresh their tables."""

import itertools
import json
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from conftest import INTERRUPTIBLE, Lakehouse


class Pipeline:
    def __init__(self, lakehouse: Lakehouse, sql: str) -> None:
        self.lakehouse = lakehouse
        self.deliveries = 0
        self.edit(sql)

    def edit(self, sql: str) -> None:
        self.spec = self.lakehouse.project(sql)

    def land(self, *records: dict[str, Any] | str, folder: str = "in") -> None:
        """Delivers one JSON file, which is newer than those before it."""
        self.deliveries += 1
        lines = [each if isinstance(each, str) else json.dumps(each) for each in records]
        text = "".join(f"{line}\n" for line in lines)
        path = self.lakehouse.write(f"landing/{folder}/{self.deliveries:04}.json", text)
        os.utime(path, (1_700_000_000 + self.deliveries,) * 2)

    def run(self, *args: str, status: int = 0) -> str:
        """All that the run printed."""
        done = self.lakehouse.run("run", "--spec", self.spec, *args, status=status)
        return done.stdout + done.stderr

    def fail(self, *args: str) -> str:
        return self.run(*args, status=1)

    def rows(self, source: str, columns: str = "*") -> list[tuple[Any, ...]]:
        return sorted(self.lakehouse.rows(f"SELECT {columns} FROM {source}"), key=repr)

    def version(self, table: str) -> int:
        log = self.lakehouse.table_path(table) / "_delta_log"
        return max((int(path.stem) for path in log.glob("[0-9]*.json")), default=-1)


def files(schema: str | None = None, folder: str = "in") -> str:
    """A call of read_files for a landing folder."""
    declared = f", schema => '{schema}'" if schema else ""
    return f"read_files('${{landing}}/{folder}', format => 'json'{declared})"


def wait_for(condition: Callable[[], Any], explain: Callable[[], Any] = str) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, explain()
        time.sleep(0.02)


def kill_points(lakehouse: Lakehouse, *args: str | Path, step: int = 1) -> Iterator[int]:
    """Runs a command on the lakehouse as it is now, killed ever later. Yields after each attempt
    where that was, and 0 after the last, which ran to its end."""
    saved = lakehouse.root / "home.saved"
    shutil.copytree(lakehouse.home, saved)
    for point in itertools.count(step, step):
        lakehouse.env["LOCHAN_KILL_AT"] = str(point)
        done = lakehouse.run(*args, status=None)
        del lakehouse.env["LOCHAN_KILL_AT"]
        assert done.returncode in (0, -signal.SIGKILL), done.stderr
        yield point if done.returncode else 0
        if not done.returncode:
            break
        shutil.rmtree(lakehouse.home)
        shutil.copytree(saved, lakehouse.home)
    shutil.rmtree(saved)


class Continuous:
    """`lochan run --continuous`, until the end of a `with` block, where it must stop cleanly."""

    def __init__(self, lakehouse: Lakehouse, spec: Path, *args: str) -> None:
        self.lakehouse = lakehouse
        self.log = lakehouse.root / "continuous.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*INTERRUPTIBLE, lakehouse.program, "run", "--spec", spec]
                + list(args or ["--continuous"]),
                env=lakehouse.env,
                cwd=lakehouse.root,
                stdout=log,
                stderr=log,
            )

    def output(self) -> str:
        return self.log.read_text()

    def wait_for_output(self, text: str) -> None:
        wait_for(lambda: text in self.output(), self.output)

    def rows(self, query: str) -> list[tuple[Any, ...]] | None:
        """None while a table of the query is yet to be made."""
        done = self.lakehouse.run("sql", "--format", "json", "-e", query, status=None)
        rows = [tuple(json.loads(line).values()) for line in done.stdout.splitlines()]
        return None if done.returncode else sorted(rows, key=repr)

    def wait_for_rows(self, query: str, expected: list[tuple[Any, ...]]) -> None:
        def arrived() -> bool:
            assert self.process.poll() is None, self.output()
            return self.rows(query) == sorted(expected, key=repr)

        wait_for(arrived, lambda: (self.rows(query), self.output()))

    def stop(self, sent: signal.Signals = signal.SIGTERM) -> int:
        self.process.send_signal(sent)
        return self.process.wait(60)

    def __enter__(self) -> "Continuous":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure:
            self.stop(signal.SIGKILL)
        elif self.process.poll() is None:
            assert self.stop() == 0, self.output()
        assert "Sanitizer" not in self.output() and "runtime error:" not in self.output()
