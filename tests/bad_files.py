"""A pipeline whose files go bad, and the fresh run that says what its tables should then hold."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from conftest import Lakehouse
from flows import Pipeline


def command_in(output: str) -> list[str]:
    """The arguments of the first `lochan set-aside` that an error prints."""
    found = re.search(r"^\s+lochan (set-aside .*)$", output, re.MULTILINE)
    assert found, output
    return shlex.split(found[1])


def contents(lakehouse: Lakehouse, tables: Iterable[str]) -> dict[str, list[str]]:
    """Each table's rows as JSON, by one query."""
    parts = [f"SELECT '{name}' AS t, to_json(struct(*)) AS row FROM {name}" for name in tables]
    rows: dict[str, list[str]] = {}
    for name, row in sorted(lakehouse.rows(" UNION ALL ".join(parts))):
        rows.setdefault(name, []).append(row)
    return rows


class Night(Pipeline):
    """It knows which records still count."""

    def __init__(self, lakehouse: Lakehouse, sql: str | Mapping[str, str], *tables: str) -> None:
        self.sources, self.tables = sql, tables
        self.kept: dict[Path, dict[int, str]] = {}
        super().__init__(lakehouse, sql)  # type: ignore[arg-type]

    def edit(self, sql: str) -> None:
        self.sources = sql
        super().edit(sql)

    def deliver(self, name: str, *records: dict[str, Any] | str) -> Path:
        lines = [each if isinstance(each, str) else json.dumps(each) for each in records]
        path = self.lakehouse.write(f"landing/{name}", "".join(f"{line}\n" for line in lines))
        self.deliveries += 1
        os.utime(path, (1_700_000_000 + self.deliveries,) * 2)
        self.kept[path] = dict(enumerate(lines, 1))
        return path

    def command(self, *args: str | Path, status: int = 0) -> str:
        done = self.lakehouse.run(*args, "--spec", self.spec, status=status)
        return done.stdout + done.stderr

    def set_aside(self, path: Path, line: int | None = None) -> str:
        if line:
            del self.kept[path][line]
        else:
            self.kept[path] = {}
        return self.command("set-aside", path, *(["--line", str(line)] if line else []))

    def get_past(self, path: Path, line: int) -> str:
        """Runs, expects the record to fail a flow, and does as the error says."""
        output = self.fail()
        assert f"{path}:{line}" in output, output
        command = command_in(output)
        assert command[1:4] == [str(path), "--line", str(line)], output
        del self.kept[path][line]
        self.lakehouse.run(*command)
        return output

    def assert_as_fresh(self, *tables: str) -> None:
        root = self.lakehouse.root / "fresh"
        shutil.rmtree(root, ignore_errors=True)
        fresh = Lakehouse(root)
        for path, lines in self.kept.items():
            text = "".join(f"{line}\n" for line in lines.values())
            copy = fresh.write(path.relative_to(self.lakehouse.root), text)
            if path.exists():
                os.utime(copy, (path.stat().st_mtime,) * 2)
        fresh.run("run", "--spec", fresh.project(self.sources))
        tables = tables or self.tables
        assert contents(self.lakehouse, tables) == contents(fresh, tables)

    def rejected(self, table: str) -> list[tuple[Any, ...]]:
        columns = "reason, substring_index(file, '/', -1), line"
        return sorted(self.rows(f"rejected_rows('{table}')", columns))
