"""What a case of the even-speed suite is made of."""

import subprocess
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from timing import LOCHAN, environment

Job = Callable[[], object]


@dataclass
class Bench:
    """A fresh folder and lakehouse, for one case at one size."""

    folder: Path
    size: int
    seed: int

    @property
    def home(self) -> Path:
        return self.folder / "home"

    @property
    def environment(self) -> dict[str, str]:
        return environment(self.home)

    def table(self, name: str) -> Path:
        return self.home / "Tables" / "main" / "default" / name

    def command(self, *words: str | Path, stdin: str = "") -> str:
        done = subprocess.run(
            words, env=self.environment, input=stdin, capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(f"{words} failed:\n{done.stderr[-2000:]}")
        return done.stdout

    def lochan(self, *words: str | Path) -> str:
        return self.command(LOCHAN, *words)

    def sql(self, text: str) -> str:
        """The rows of the statements, as CSV."""
        return self.command(LOCHAN, "sql", "--format", "csv", stdin=text)

    def pipeline(self, source: str, suffix: str = ".sql") -> Path:
        """The spec of a pipeline of one file."""
        (self.folder / f"tables{suffix}").write_text(source)
        spec = self.folder / "spark-pipeline.yml"
        spec.write_text(f"name: even\nlibraries:\n  - glob:\n      include: tables{suffix}\n")
        return spec


@dataclass
class Race:
    """The same job by lochan and by its peers. Results that are not None must be equal."""

    lochan: Job
    peers: dict[str, Job] = field(default_factory=dict)
    reset: Job = lambda: None  # runs before each job, and is not timed


@dataclass
class Case:
    name: str
    unit: str
    sizes: tuple[int, ...]  # the work is in proportion to the size
    prepare: Callable[[Bench], AbstractContextManager[Race]]


CASES: list[Case] = []


def case(name: str, unit: str, *sizes: int) -> Callable[[Callable[[Bench], Iterator[Race]]], None]:
    """Adds a generator that makes its input, yields the race, and then stops its servers."""
    return lambda prepare: CASES.append(Case(name, unit, sizes, contextmanager(prepare)))
