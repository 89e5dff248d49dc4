"""Runs tests/sql/**/*.sql: SQL with its expected results inline.

    -- An ordinary comment.
    CREATE TABLE t AS SELECT 1 AS id, 'a' AS name;

    SELECT id, name, NULL, array(1.50) FROM t;
    --> 1 | a | NULL | [1.50]

    SELECT 1 / 0;
    --! DIVIDE_BY_ZERO

A statement ends at a line that ends with `;`. The lines after it may say:

    --> a | b     A row, as CAST(... AS STRING) prints its values, with \\n for a line break.
                  Rows may come in any order unless the statement has ORDER BY outside brackets.
    --> (none)    No rows.
    --: a | b     The names of the columns.
    --! CLASS     It fails with this error class, or one of its subclasses. Any further words
                  must occur in the message or the hint.

With none of these it only has to succeed. For types use typeof() or DESCRIBE QUERY.
A file runs in one process, on an empty lakehouse; `${dir}` is a scratch folder.
"""

import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from conftest import Lakehouse

FOLDER = Path(__file__).parent / "sql"
MARKER = "end_of_case"


@dataclass
class Case:
    line: int
    sql: str
    rows: list[str] = field(default_factory=list)
    columns: str | None = None
    error: str | None = None


def read_cases(path: Path) -> list[Case]:
    cases: list[Case] = []
    pending = ""
    for number, line in enumerate(path.read_text().split("\n"), 1):
        mark, rest = line[:3], line[4:].rstrip()
        if mark in ("-->", "--:", "--!"):
            assert cases and not pending, f"{path}:{number}: no `;` ends the statement before"
        if mark == "-->":
            cases[-1].rows.append(rest)
        elif mark == "--:":
            cases[-1].columns = rest
        elif mark == "--!":
            cases[-1].error = rest
        elif pending or (line.strip() and not line.startswith("--")):
            pending += line + "\n"
            if line.rstrip().endswith(";"):
                cases.append(Case(number, pending))
                pending = ""
    assert not pending, f"{path}: no `;` ends the last statement"
    return cases


def is_ordered(sql: str) -> bool:
    while (outer := re.sub(r"\([^()]*\)", "", sql)) != sql:
        sql = outer
    return re.search(r"\bORDER\s+BY\b", sql, re.IGNORECASE) is not None


def fault(case: Case, output: str) -> str | None:
    """What is wrong with the output of `--format plain`, if anything."""
    lines = [line.rstrip() for line in output.split("\n")[:-1] if not line.startswith("note: ")]
    failure = re.search(r"^error: \[.*", output, re.MULTILINE | re.DOTALL)
    if case.error:
        name, _, words = case.error.partition(" ")
        if failure and re.match(rf"error: \[{name}[].]", failure[0]) and words in failure[0]:
            return None
        return f"expected the error {case.error}"
    if failure:
        return "expected no error"
    if case.columns is not None and lines[:1] != [case.columns]:
        return f"expected the columns {case.columns}"
    expected = [] if case.rows == ["(none)"] else case.rows
    arrange = list if is_ordered(case.sql) else sorted
    if case.rows and arrange(lines[1:]) != arrange(expected):
        return "expected\n" + "\n".join(case.rows)
    return None


@pytest.mark.parametrize(
    "path", sorted(FOLDER.rglob("*.sql")), ids=lambda path: str(path.relative_to(FOLDER))
)
def test_sql_file(lakehouse: Lakehouse, path: Path) -> None:
    cases = read_cases(path)
    done = subprocess.run(
        [
            lakehouse.program,
            "sql",
            "--format=plain",
            "--keep-going",
            f"--conf=dir={lakehouse.root}",
        ],
        input="".join(f"{case.sql}SET {MARKER};\n" for case in cases),
        env=lakehouse.env,
        cwd=lakehouse.root,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
    )
    *outputs, tail = done.stdout.split(f"key | value\n{MARKER} | <undefined>\n")
    faults = [
        f"{path}:{case.line}: {case.sql}{problem}\nbut got\n{output}"
        for case, output in zip(cases, outputs, strict=False)
        if (problem := fault(case, output))
    ]
    if len(outputs) < len(cases):
        stopped = cases[len(outputs)]
        faults.append(f"{path}:{stopped.line}: {stopped.sql}exit status {done.returncode}")
    if faults or tail or done.returncode not in (0, 1):
        pytest.fail("\n".join([*faults, tail]), pytrace=False)
