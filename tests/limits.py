"""Runs SQL that is built to a given size, under caps on memory and processor time."""

import functools
import mmap
import subprocess
from collections.abc import Callable, Iterable

from conftest import LOCHAN, Lakehouse

Maker = Callable[[int, Lakehouse], str]


@functools.cache
def is_sanitized() -> bool:
    with LOCHAN.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as program:
        return program.find(b"san_init\0") >= 0


def caps(seconds: int, mebibytes: int) -> list[str]:
    """Goes before a command. A sanitizer reserves terabytes, and takes its time."""
    if is_sanitized():
        return ["prlimit", f"--cpu={seconds * 20}"]
    return ["prlimit", "--core=0", f"--cpu={seconds}", f"--data={mebibytes << 20}"]


def run_capped(lakehouse: Lakehouse, sql: str, seconds: int = 5, mebibytes: int = 512) -> str:
    """The last line of the result, or else the error."""
    command = [lakehouse.program, "sql", "--format=plain", "--conf=lochan.threads=2"]
    done = subprocess.run(
        [*caps(seconds, mebibytes), *command],
        env=lakehouse.env,
        input=sql,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode in (0, 1) and "Sanitizer" not in done.stderr, done.stderr[-2000:]
    return done.stderr if done.returncode else done.stdout.splitlines()[-1]


def listed(count: int, form: str, separator: str = ", ") -> str:
    return separator.join(form.replace("#", str(number)) for number in range(count))


def nested(depth: int, start: str, middle: str, end: str) -> str:
    return start * depth + middle + end * depth


def chained(count: int, step: str, last: str) -> str:
    """CTEs in a row; `@` stands for the one before."""
    steps = (f", c{n + 1} AS ({step.replace('@', f'c{n}')})" for n in range(count))
    return f"WITH c0 AS (SELECT 1 x){''.join(steps)} {last.replace('@', f'c{count}')}"


def landed(lakehouse: Lakehouse, name: str, parts: Iterable[str], options: str = "") -> str:
    """A file, as what follows FROM."""
    path = lakehouse.write(name, "".join(parts))
    return f"read_files('{path}', mode => 'FAILFAST'{options})"
