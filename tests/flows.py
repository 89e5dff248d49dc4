"""A pipeline with a landing folder, for the tests of how flows refresh their tables."""

import json
import os
from typing import Any

from conftest import Lakehouse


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
