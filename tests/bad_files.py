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
from flows import Pipeline, files

SCHEMA = "id INT, k STRING, seq INT, amount STRING, op STRING"
BRONZE = f"CREATE STREAMING TABLE bronze AS SELECT * FROM STREAM {files(SCHEMA)};"
SILVER = """
CREATE STREAMING TABLE silver (CONSTRAINT positive EXPECT (amount > 0) ON VIOLATION DROP ROW)
AS SELECT id, k, seq, op, CAST(amount AS INT) AS amount FROM STREAM bronze;
CREATE MATERIALIZED VIEW gold AS SELECT k, sum(amount) AS total FROM silver GROUP BY k;
"""
CDC = """
CREATE STREAMING TABLE current;
CREATE FLOW one AS AUTO CDC INTO current FROM STREAM silver KEYS (k)
APPLY AS DELETE WHEN op = 'D' SEQUENCE BY seq;
CREATE STREAMING TABLE history;
CREATE FLOW two AS AUTO CDC INTO history FROM STREAM silver KEYS (k)
APPLY AS DELETE WHEN op = 'D' SEQUENCE BY seq COLUMNS k, amount STORED AS SCD TYPE 2;
"""
DISTINCT = """
CREATE STREAMING TABLE firsts AS SELECT DISTINCT k, amount FROM STREAM silver;
CREATE STREAMING TABLE copies AS SELECT k, amount FROM STREAM firsts;
"""
ALL = ("bronze", "silver", "gold", "current", "history", "firsts", "copies")


def pay(
    id: int | None,
    amount: int | str = 1,
    k: str | None = "a",
    seq: int | None = None,
    op: str = "U",
) -> dict[str, Any]:
    return {"id": id, "k": k, "seq": id if seq is None else seq, "amount": str(amount), "op": op}


def command_in(output: str) -> list[str]:
    """The arguments of the first `lochan set-aside` that an error prints."""
    found = re.search(r"^\s+lochan (set-aside .*)$", output, re.MULTILINE)
    assert found, output
    return shlex.split(found[1])


def contents(lakehouse: Lakehouse, tables: Iterable[str]) -> dict[str, list[str]]:
    """Each table's rows as JSON, by one query."""
    parts = [f"SELECT '{name}' AS t, to_json(struct(*)) AS row FROM {name}" for name in tables]
    rows: dict[str, list[str]] = {}
    for name, row in lakehouse.rows(" UNION ALL ".join(parts)):
        rows.setdefault(name, []).append(json.dumps(json.loads(row), sort_keys=True))
    return {name: sorted(rows[name]) for name in sorted(rows)}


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
