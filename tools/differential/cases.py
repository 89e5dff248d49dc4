"""Makes typed expressions and queries from a seed. Each brings the rows that it reads."""

import random
import re
from dataclasses import dataclass, field

from vocabulary import FAMILIES, FORMS, GENERIC, LITERALS, QUERIES, WORDS

SLOT = re.compile(r"<([a-zT]+)(!?)>")
NO_SLOT = {"int", "string"}  # as in 'array<int>'
ZONES = ["UTC", "UTC", "Asia/Kolkata", "America/New_York"]
ROOTS = ["bool", "int", "long", "dec", "double", "str", "str", "time", "any", "any", "last"]
QUERY_SHARE = 0.03
MISFIT_SHARE = 0.02


@dataclass
class Case:
    """An expression over the columns, or a query that reads them as the table `t`."""

    text: str
    ansi: bool = True
    zone: str = "UTC"
    is_query: bool = True
    columns: dict[str, list[str]] = field(default_factory=dict)
    parts: list[str] = field(default_factory=list)  # the expressions within it
    rows: int = 0

    @property
    def sql(self) -> str:
        if not self.is_query:
            return select([self])
        return f"WITH t AS (SELECT * FROM {values([self])}) {self.text}" if self.rows else self.text

    @property
    def key(self) -> str:
        return f"{self.ansi} {self.zone} {self.sql}"

    @property
    def settings(self) -> list[str]:
        return [f"SET spark.sql.ansi.enabled = {self.ansi}".lower(), f"SET TIME ZONE '{self.zone}'"]


def values(cases: list[Case]) -> str:
    columns = {"id": [str(row + 1) for row in range(cases[0].rows)]}
    for case in cases:
        columns |= case.columns
    rows = ", ".join(f"({', '.join(row)})" for row in zip(*columns.values(), strict=True))
    return f"VALUES {rows} AS t({', '.join(columns)})"


def select(cases: list[Case]) -> str:
    return f"SELECT id, {', '.join(case.text for case in cases)} FROM {values(cases)}"


class Generator:
    def __init__(self, seed: int, number: int) -> None:
        self.random = random.Random(f"{seed} {number}")
        self.number = number
        pick = self.random
        is_query = pick.random() < QUERY_SHARE
        self.case = Case("", pick.random() < 0.65, pick.choice(ZONES), is_query)
        self.case.rows = 5 if is_query else 3
        self.column_share = 0.9 if is_query else pick.choice([0, 0.5, 0.5, 1])

    def make(self) -> Case:
        if self.case.is_query:
            self.case.text = self.fill(self.random.choice(QUERIES), self.random.randint(0, 1))
        else:
            kind = self.settle(self.random.choice(ROOTS))
            self.case.text = self.compound(kind, self.random.choice([0, 0, 1, 1, 2]))
        return self.case

    def settle(self, kind: str) -> str:
        while kind in FAMILIES:
            kind = self.random.choice(FAMILIES[kind])
        return kind

    def fill(self, form: str, depth: int, generic: str = "ordered") -> str:
        generic = self.settle(generic)

        def slot(found: re.Match[str]) -> str:
            kind = generic if found[1] == "T" else self.settle(found[1])
            if kind in NO_SLOT and form[: found.start()].count("'") % 2:
                return found[0]
            if found[2] or kind in WORDS:
                return self.random.choice(LITERALS[kind])
            if kind in ("aggregate", "window"):
                return self.fill(self.random.choice(FORMS[kind]), depth)
            return self.expression(kind, depth)

        return SLOT.sub(slot, form)

    def compound(self, kind: str, depth: int) -> str:
        if kind != "last" and kind in LITERALS and self.random.random() < 0.08:
            return self.fill(self.random.choice(GENERIC), depth, kind)
        return self.fill(self.random.choice(FORMS[kind]), depth)

    def expression(self, kind: str, depth: int) -> str:
        pick = self.random
        if pick.random() < MISFIT_SHARE and not self.case.is_query:
            return "NULL" if pick.random() < 0.5 else self.leaf(pick.choice(["numeral", "small"]))
        if kind in FORMS and (kind not in LITERALS or (depth > 0 and pick.random() < 0.6)):
            self.case.parts.append(text := self.compound(kind, depth - 1))
            return text
        return self.leaf(kind)

    def leaf(self, kind: str) -> str:
        pick = self.random
        if pick.random() >= self.column_share:
            return pick.choice(LITERALS[kind])
        cells = [pick.choice(LITERALS[kind]) for _ in range(self.case.rows)]
        if kind == "dec":
            room = pick.choice(LITERALS["room"])
            cells = [f"TRY_CAST({cell} AS {room})" for cell in cells]
        if pick.random() < 0.4:
            cells[pick.randrange(len(cells))] = "NULL"
        name = f"c{self.number}_{len(self.case.columns)}"
        self.case.columns[name] = cells
        return name


def generate(seed: int, count: int) -> list[Case]:
    return [Generator(seed, number).make() for number in range(count)]
