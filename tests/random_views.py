"""Random materialized views, and random changes to the tables below them."""

import random
from collections.abc import Callable
from dataclasses import dataclass, replace

TABLES = ["a", "b", "c"]
COLUMNS = {"id": "int", "k": "key", "g": "text", "v": "int", "m": "money", "d": "real"}
SQL_TYPES = {
    "int": "INT",
    "key": "INT",
    "text": "STRING",
    "money": "DECIMAL(10, 2)",
    "real": "DOUBLE",
}
NUMBERS = ("int", "key", "money", "real")
KEYS = ("key", "text")


@dataclass(frozen=True)
class Relation:
    """What can follow FROM. Every one has a column of the kind `key`.

    A column of the kind `other` is only passed on. All `real` values are multiples of a quarter,
    so that their sums do not depend on the order of the rows.
    """

    sql: str
    columns: dict[str, str]
    ordered: bool = False  # no two rows have the same arrival, so ties have one winner
    joins: int = 0


@dataclass(frozen=True)
class View:
    name: str
    definition: str
    query: str  # gives the rows that it should hold


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.names = 0
        # With many keys, a change touches few of them, which takes other paths.
        self.keys, self.sizes = (60, [30, 150, 200]) if seed % 2 else (7, [2, 15, 40, 60])
        self.tables = {table: dict(COLUMNS) for table in TABLES}
        self.sources = [Relation(table, COLUMNS, ordered=True) for table in TABLES]

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def name(self) -> str:
        self.names += 1
        return f"c{self.names}"

    def column(self, rows: Relation, *kinds: str) -> str:
        return self.random.choice([name for name, kind in rows.columns.items() if kind in kinds])

    def value(self, kind: str) -> str:
        number = self.random.randrange(-20, 60)
        values = {
            "int": str(number),
            "key": str(number % self.keys),
            "text": self.random.choice(["'x'", "'y'", "'z'", "''", "'a rather long text'"]),
            "money": f"{number * 1.37:.2f}",
            "real": f"{number / 4}D",
        }
        return values[kind]

    def condition(self, rows: Relation) -> str:
        column = self.column(rows, *SQL_TYPES)
        operator = self.random.choice(["<", ">=", "<>", "<>"])
        test = f"{column} {operator} {self.value(rows.columns[column])}"
        return f"({test} OR {column} IS NULL)" if self.chance(0.5) else test

    # Queries

    def select(self, outputs: list[tuple[str, str]], rest: str, like: Relation) -> Relation:
        """A subquery of (expression, kind) under new names."""
        named = [(self.name(), *output) for output in outputs]
        items = ", ".join(f"{expression} AS {name}" for name, expression, _ in named)
        columns = {name: kind for name, _, kind in named}
        return replace(like, sql=f"(SELECT {items} FROM {rest})", columns=columns)

    def some_columns(self, rows: Relation, most: int = 5) -> list[tuple[str, str]]:
        count = min(len(rows.columns), self.random.randint(1, most))
        names = [self.column(rows, "key"), *self.random.sample(list(rows.columns), count)]
        return [(name, rows.columns[name]) for name in dict.fromkeys(names)]

    def some_keys(self, rows: Relation) -> list[str]:
        keys = [self.column(rows, "key"), self.column(rows, *KEYS, "int")]
        return list(dict.fromkeys(keys[: self.random.randint(1, 2)]))

    def filter(self, rows: Relation) -> Relation:
        rest = f"{rows.sql} WHERE {self.condition(rows)}"
        return self.select(list(rows.columns.items()), rest, rows)

    def project(self, rows: Relation) -> Relation:
        key = self.column(rows, "key")
        computed = [
            (f"pmod({key} + {self.column(rows, 'key', 'int')}, 5)", "key"),
            (f"CASE WHEN {self.condition(rows)} THEN {key} * 3 END", "int"),
            (f"concat('k', {key})", "text"),
            (f"array({key}, 1)", "other"),
        ]
        outputs = self.some_columns(rows) + self.random.sample(computed, 2)
        return self.select(outputs, rows.sql, rows)

    def join(self, rows: Relation) -> Relation:
        other = self.relation(self.random.randint(0, 1))
        other = self.select(self.some_columns(other), other.sql, other)
        kind = self.random.choice(["INNER", "INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"])
        if rows.joins + other.joins > 0:
            kind = self.random.choice(["SEMI", "ANTI"])  # so that the rows stay few
        operator = self.random.choice(["=", "=", "=", "<=>"])
        on = f"{self.column(rows, 'key', 'int')} {operator} {self.column(other, 'key')}"
        if self.chance(0.3):
            on += f" AND {self.condition(self.random.choice([rows, other]))}"
        rest = f"{rows.sql} {kind} JOIN {other.sql} ON {on}"
        if kind in ("SEMI", "ANTI"):
            return self.select(self.some_columns(rows), rest, rows)
        outputs = self.some_columns(rows, 3) + self.some_columns(other, 3)
        return self.select(outputs, rest, Relation("", {}, joins=1))

    def union(self, rows: Relation) -> Relation:
        other = self.relation(self.random.randint(0, 1))
        shared = set(other.columns.values()) - {"other"}
        outputs = [(name, kind) for name, kind in self.some_columns(rows) if kind in shared]
        others = ", ".join(self.column(other, kind) for _, kind in outputs)
        rest = f"{rows.sql} UNION ALL SELECT {others} FROM {other.sql}"
        return self.select(outputs, rest, Relation("", {}, joins=max(rows.joins, other.joins)))

    def distinct(self, rows: Relation) -> Relation:
        few = self.select(self.some_columns(rows, 2), rows.sql, replace(rows, ordered=False))
        return replace(few, sql=few.sql.replace("SELECT", "SELECT DISTINCT", 1))

    def aggregate(self, rows: Relation, foldable: bool) -> tuple[str, str]:
        number, anything = self.column(rows, *NUMBERS), self.column(rows, *SQL_TYPES)
        kind = rows.columns[number].replace("key", "int")
        calls = [
            ("count(*)", "int"),
            (f"count({anything})", "int"),
            (f"count_if({self.condition(rows)})", "int"),
            (f"sum({number})", kind),
            (f"sum({number})", kind),
            (f"avg({number})", "other"),
            (f"min({anything})", rows.columns[anything]),
            (f"max({anything})", rows.columns[anything]),
            (f"bool_and({self.condition(rows)})", "other"),
            (f"bool_or({self.condition(rows)})", "other"),
        ]
        others = [
            (f"count(DISTINCT {anything})", "int"),
            (f"sum(DISTINCT {number})", kind),
            (f"median({self.column(rows, 'key', 'int')})", "other"),
            (f"bit_xor({self.column(rows, 'key')})", "int"),
        ]
        call, kind = self.random.choice(calls if foldable else others)
        return f"{call} FILTER (WHERE {self.condition(rows)})" if self.chance(0.2) else call, kind

    def group(self, rows: Relation) -> Relation:
        keys = [(key, rows.columns[key]) for key in self.some_keys(rows)]
        if self.chance(0.2):
            keys[0] = (f"pmod({keys[0][0]}, 3)", "key")
        outputs = [self.aggregate(rows, True) for _ in range(self.random.randint(1, 4))]
        if self.chance(0.25):
            outputs.append(self.aggregate(rows, False))
        rest = rows.sql
        if self.chance(0.9):
            rest += " GROUP BY " + ", ".join(key for key, _ in keys)
        else:
            keys = []
        if self.chance(0.3):
            rest += f" HAVING count(*) {self.random.choice(['> 1', '<> 2', '< 9'])}"
        shown = keys if keys and self.chance(0.85) else [("pmod(count(*), 4)", "key")]
        return self.select(shown + outputs, rest, replace(rows, ordered=False))

    def window(self, rows: Relation) -> Relation:
        number = self.column(rows, *NUMBERS)
        over = f"PARTITION BY {', '.join(self.some_keys(rows))}"
        calls = [
            (f"count(*) OVER ({over})", "int"),
            (f"max({number}) OVER ({over})", rows.columns[number]),
            (f"rank() OVER ({over} ORDER BY {number})", "int"),
            (f"sum({number}) OVER ({over} ORDER BY {self.column(rows, *SQL_TYPES)})", "other"),
        ]
        outputs = self.some_columns(rows) + self.random.sample(calls, self.random.randint(1, 2))
        return self.select(outputs, rows.sql, rows)

    def deduplicate(self, rows: Relation) -> Relation:
        order = [self.column(rows, *KEYS) + self.random.choice(["", " DESC"])]
        if not rows.ordered:
            order += rows.columns
        over = f"PARTITION BY {', '.join(self.some_keys(rows))} ORDER BY {', '.join(order)}"
        kept = self.random.choice(["= 1", "= 1", "<= 2"])
        rest = f"{rows.sql} QUALIFY row_number() OVER ({over}) {kept}"
        return self.select(list(rows.columns.items()), rest, rows)

    def relation(self, depth: int) -> Relation:
        if depth == 0:
            return self.random.choice(self.sources if self.chance(0.5) else self.sources[:3])
        steps: list[Callable[[Relation], Relation]] = [
            self.filter,
            self.project,
            self.join,
            self.join,
            self.union,
            self.distinct,
            self.group,
            self.group,
            self.window,
            self.deduplicate,
        ]
        return self.random.choice(steps)(self.relation(depth - 1))

    def view(self, name: str, readable: bool = True) -> View:
        """A view, which those that are made later may read if it is `readable`."""
        if self.chance(0.1):  # gains the columns that its table gains
            rows = self.random.choice(self.sources[:3])
            rows = replace(rows, sql=f"(SELECT * FROM {rows.sql} WHERE {self.condition(rows)})")
        else:
            rows = self.relation(self.random.choice([1, 1, 2, 2, 3]))
        query = expected = f"SELECT * FROM {rows.sql}"
        clauses = ""
        if self.chance(0.3):
            rule, drops = self.condition(rows), self.chance(0.7)
            clauses = f"(CONSTRAINT rule EXPECT ({rule}) {'ON VIOLATION DROP ROW' * drops})"
            expected += f" WHERE {rule}" * drops
        clauses += self.properties()
        if readable:
            self.sources.append(replace(rows, sql=name))
        return View(name, f"CREATE MATERIALIZED VIEW {name} {clauses} AS {query};", expected)

    # Histories

    def properties(self) -> str:
        return " TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')" * self.chance(0.6)

    def values(self, table: str, count: int) -> str:
        rows = [
            ", ".join(
                f"CAST({'NULL' if self.chance(0.12) else self.value(kind)} AS {SQL_TYPES[kind]})"
                for kind in self.tables[table].values()
            )
            for _ in range(count)
        ]
        rows += self.random.choices(rows, k=count // 4)
        return "VALUES " + ", ".join(f"({row})" for row in rows)

    def create_tables(self) -> list[str]:
        columns = ", ".join(f"{name} {SQL_TYPES[kind]}" for name, kind in COLUMNS.items())
        statements = []
        for table in TABLES:
            partitioning = " PARTITIONED BY (k)" * self.chance(0.15)
            statements.append(f"CREATE TABLE {table} ({columns}){partitioning}{self.properties()}")
            count = self.random.choice(self.sizes)
            statements.append(f"INSERT INTO {table} {self.values(table, count)}")
        return statements

    def merge(self, table: str) -> str:
        names = ", ".join(self.tables[table])
        source = (
            f"SELECT * FROM {self.values(table, 4)} AS t({names})"
            " QUALIFY row_number() OVER (PARTITION BY id ORDER BY v) = 1"
        )
        return (
            f"MERGE INTO {table} t USING ({source}) s ON t.id = s.id"
            " WHEN MATCHED AND s.k < 2 THEN DELETE WHEN MATCHED THEN UPDATE SET *"
            " WHEN NOT MATCHED THEN INSERT *"
        )

    def change(self) -> str:
        table = self.random.choice(TABLES)
        columns = self.tables[table]
        if self.chance(0.03):
            added = self.name()
            columns[added] = "int"
            return f"ALTER TABLE {table} ADD COLUMN {added} INT"
        some = f"pmod(id, {self.keys * 2}) = {self.value('key')}"
        by_key = f"k = {self.value('key')}"
        some = self.random.choice([some, some, by_key, by_key, "k IS NULL"])
        column = self.random.choice(list(columns))
        value = "NULL" if self.chance(0.15) else self.value(columns[column])
        statements = [
            (4, f"INSERT INTO {table} {self.values(table, self.random.randint(1, 6))}"),
            (3, f"UPDATE {table} SET {column} = {value} WHERE {some}"),
            (3, f"DELETE FROM {table} WHERE {some}"),
            (3, self.merge(table)),
            (1, f"OPTIMIZE {table}"),
            (0.2, f"DELETE FROM {table}"),
            (0.2, f"INSERT OVERWRITE {table} {self.values(table, 12)}"),
        ]
        weights, texts = zip(*statements, strict=True)
        return self.random.choices(texts, weights)[0]
