"""Random nested queries that have one right result, in the SQL that Spark and DuckDB share."""

import re
from dataclasses import replace
from itertools import pairwise

from random_views import COLUMNS, KEYS, NUMBERS, SQL_TYPES, Generator, Relation

DUCKDB_AS_SPARK = """
SET default_null_order = 'nulls_first_on_asc_last_on_desc';
CREATE MACRO pmod(a, b) AS (a % b + b) % b;
CREATE MACRO concat(a, b) AS a || b;
CREATE MACRO conv(digits, base, new_base) AS '0x' || digits;
CREATE MACRO explode(list) AS unnest(list)"""


def for_duckdb(sql: str) -> str:
    sql = re.sub(r"(-?[\d.]+)D\b", r"\1::DOUBLE", sql).replace("<=>", "IS NOT DISTINCT FROM")
    return sql.replace("array(", "list_value(").replace("count_if(", "count(*) FILTER (WHERE ")


def digest(rows: Relation) -> str:
    """One row that depends on every value, but not on the rows' order or the sign of a zero."""
    cells = [
        f"CASE WHEN isnan({name}) THEN -1 ELSE CAST({name} * 4 AS BIGINT) * 2 END"
        if kind == "real"
        else name
        for name, kind in rows.columns.items()
    ]
    line = " || ' ' || ".join(f"coalesce(CAST({cell} AS STRING), '-')" for cell in cells)
    number = f"CAST(conv(substr(md5({line}), 1, 7), 16, 10) AS BIGINT)"
    return f"SELECT count(*) || ' ' || coalesce(sum({number}), 0) AS digest FROM {rows.sql}"


class Queries(Generator):
    """A join's second side has few rows or unique keys, so that no result is huge."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.ctes: list[str] = []

    def pick(self, *choices: str) -> str:
        return self.random.choice(choices)

    def table_rows(self, first: int, end: int, texts: int) -> str:
        def spread(count: int) -> str:
            return f"(id * {self.random.randrange(1000, 9000)} + id * id) % 10007 % {count}"

        values = [
            "id",
            f"nullif({spread(self.keys + 1)}, {self.keys})",
            f"CASE {spread(9)} WHEN 0 THEN NULL WHEN 1 THEN 'x' WHEN 2 THEN ''"
            f" ELSE 'a rather long text, and then some more of it ' || {spread(texts)} END",
            f"nullif({spread(80)} - 20, 3)",
            f"nullif({spread(80)} - 20, 4) * 1.37",
            f"CASE {spread(30)} WHEN 0 THEN NULL WHEN 1 THEN CAST('NaN' AS DOUBLE)"
            f" WHEN 2 THEN CAST('-0.0' AS DOUBLE) ELSE ({spread(40)} - 9) / 4D END",
        ]
        items = ", ".join(
            f"CAST({value} AS {SQL_TYPES[kind]}) AS {name}"
            for value, (name, kind) in zip(values, COLUMNS.items(), strict=True)
        )
        return f"SELECT {items} FROM range({first}, {end}) AS t(id)"

    def load(self, sizes: list[int]) -> list[tuple[str, str]]:
        """Statements, each with the clauses that only lochan is given."""
        columns = ", ".join(f"{name} {SQL_TYPES[kind]}" for name, kind in COLUMNS.items())
        statements = []
        for table, size in zip(self.tables, sizes, strict=True):
            layout = self.pick("", "", " PARTITIONED BY (k)" * (self.keys < 10))
            layout += (
                f" TBLPROPERTIES ('delta.enableDeletionVectors' = '{self.pick('true', 'false')}',"
                f" 'delta.columnMapping.mode' = '{self.pick('none', 'name', 'id')}')"
            )
            statements.append((f"CREATE TABLE {table} ({columns})", layout))
            texts = self.random.choice([3, 3, 40, 10000])
            for first, end in pairwise([0, size // 9, size // 3, size]):
                statements.append((f"INSERT INTO {table} {self.table_rows(first, end, texts)}", ""))
            statements.append((f"DELETE FROM {table} WHERE id % 13 = 5", ""))
        return statements

    def select(self, outputs: list[tuple[str, str]], rest: str, like: Relation) -> Relation:
        """Leaves out the kinds whose text differs between engines."""
        return super().select([item for item in outputs if item[1] != "other"], rest, like)

    def aggregate(self, rows: Relation, foldable: bool) -> tuple[str, str]:
        call, kind = super().aggregate(rows, foldable)
        return ("count(*)", "int") if "count_if" in call and "FILTER" in call else (call, kind)

    def order(self, *names: str) -> str:
        ways = ["", "", " DESC", " NULLS LAST", " DESC NULLS FIRST"]
        return "ORDER BY " + ", ".join(name + self.pick(*ways) for name in dict.fromkeys(names))

    def total_order(self, rows: Relation) -> str:
        first = self.column(rows, *self.random.choice([SQL_TYPES, ["key", "int"]]))
        return self.order(first, *self.random.sample(list(rows.columns), len(rows.columns)))

    def other(self) -> Relation:
        rows = self.relation(self.random.choice([0, 0, 1]))
        return self.select(self.some_columns(rows), rows.sql, rows)

    def limit(self, rows: Relation, most: int = 5000) -> Relation:
        count = self.random.choice([0, 1, 3, 5, 5, most, most])
        offset = self.pick("", "", " OFFSET 2", " OFFSET 11")
        rest = f"{rows.sql} {self.total_order(rows)} LIMIT {count}{offset}"
        return self.select(list(rows.columns.items()), rest, rows)

    def pair(self, rows: Relation, other: Relation, *kinds: str) -> tuple[str, str]:
        """A column of each that can be compared."""
        shared = set(rows.columns.values()) & set(other.columns.values())
        kind = self.pick(*[kind for kind in kinds if kind in shared] or ["key"])
        return self.column(rows, kind), self.column(other, kind)

    def match(self, rows: Relation, other: Relation, *operators: str) -> str:
        return f" {self.pick(*operators)} ".join(self.pair(rows, other, *SQL_TYPES))

    def join(self, rows: Relation) -> Relation:
        other = self.other()
        if self.chance(0.4):
            other = self.limit(other, 8)
            on = self.match(rows, other, "=", "=", "<=>", "<", ">=", "<>")
            on = f"({on} OR {self.match(rows, other, '=')})" if self.chance(0.2) else on
        else:
            left, right = self.pair(rows, other, *SQL_TYPES, "text")
            outputs = [(right, other.columns[right]), (f"max({self.column(other, 'key')})", "key")]
            outputs.append(self.aggregate(other, True))
            other = self.select(outputs, f"{other.sql} GROUP BY {right}", other)
            on = f"{left} {self.pick('=', '=', '=', '<=>')} {next(iter(other.columns))}"
        if self.chance(0.3):
            on += f" AND {self.condition(self.random.choice([rows, other]))}"
        if self.chance(0.2):
            on += f" AND {self.match(rows, other, '<', '>=', '<>', '=')}"
        sides = self.random.sample([rows, other], 2)
        kind = self.pick("INNER", "INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI")
        rest = f"{sides[0].sql} {kind} JOIN {sides[1].sql} ON {on}"
        shown = sides[: 1 if kind in ("SEMI", "ANTI") else 2]
        return self.select([c for side in shown for c in self.some_columns(side, 3)], rest, rows)

    def star(self, rows: Relation) -> Relation:
        """The shape in which a large table is summed up before its join."""
        other = self.limit(self.select(list(COLUMNS.items()), self.pick("b", "c"), rows), 8)
        on = " = ".join(self.pair(rows, other, "text"))
        both = Relation("", rows.columns | other.columns)
        keys = self.random.sample([self.column(other, *KEYS), self.column(both, *KEYS)], 1)
        calls = [("count(*)", "int")]
        for name in (self.column(rows, *NUMBERS), self.column(rows, *NUMBERS)):
            kind = rows.columns[name].replace("key", "int")
            calls.append((f"{self.pick('sum', 'min', 'max')}({name})", kind))
        rest = f"{rows.sql} {self.pick('', 'LEFT')} JOIN {other.sql} ON {on}"
        rest += f" WHERE {self.condition(both)} GROUP BY {self.pick('', 'ROLLUP')} ({keys[0]})"
        outputs = [(keys[0], both.columns[keys[0]]), ("pmod(count(*), 4)", "key"), *calls]
        return self.select(outputs, rest + " HAVING count(*) > 0", rows)

    def subquery(self, rows: Relation) -> Relation:
        other = self.other()
        where = self.condition(other) if self.chance(0.5) else "true"
        if self.chance(0.7):
            operator = self.pick("=", "=", "=", "<=>", "<", "<>")
            if operator != "=" or self.chance(0.5):
                other = self.limit(other, 30)
                where = self.condition(other)
            where += f" AND {f' {operator} '.join(self.pair(rows, other, 'key'))}"
        source = f"FROM {other.sql} WHERE {where}"
        left, right = self.pair(rows, other, *SQL_TYPES)
        call, kind = self.aggregate(other, True)
        call, kind = ("count(*)", "int") if kind == "other" else (call, kind)
        outputs, negation = self.some_columns(rows), self.pick("", "NOT ")
        match self.random.randrange(6):
            case 0:
                return self.select([*outputs, (f"(SELECT {call} {source})", kind)], rows.sql, rows)
            case 1:
                value = f"(SELECT {call} AS {(name := self.name())} {source})"
                return self.select([*outputs, (name, kind)], f"{rows.sql}, LATERAL {value}", rows)
            case 2:
                test = f"{left} {self.pick('=', '<', '<=>')} (SELECT max({right}) {source})"
            case 3:
                test = f"{negation}EXISTS (SELECT 1 {source})"
            case _:
                test = f"{left} {negation}IN (SELECT {right} {source})"
        test += f" OR {self.condition(rows)}" * self.chance(0.3)
        return self.select(outputs, f"{rows.sql} WHERE {test}", rows)

    def union(self, rows: Relation) -> Relation:
        operation = self.pick("UNION", "INTERSECT", "EXCEPT") + self.pick("", " ALL")
        other = self.other()
        pairs = [self.pair(rows, other, "key"), self.pair(rows, other, *SQL_TYPES)]
        rest = f"{rows.sql} {operation} SELECT {pairs[0][1]}, {pairs[1][1]} FROM {other.sql}"
        return self.select([(name, rows.columns[name]) for name, _ in pairs], rest, rows)

    def grouping_sets(self, rows: Relation) -> Relation:
        keys = self.some_keys(rows)
        sets = self.pick("ROLLUP ({0})", "CUBE ({0})", "GROUPING SETS (({0}), ({1}), ())")
        outputs = [(key, rows.columns[key]) for key in keys] + [(f"grouping({keys[0]})", "int")]
        outputs += [self.aggregate(rows, self.chance(0.7)) for _ in range(2)]
        by = sets.format(", ".join(keys), keys[-1])
        return self.select(outputs, f"{rows.sql} GROUP BY {by} HAVING count(*) > 0", rows)

    def frames(self, rows: Relation) -> Relation:
        """Rows that tie are equal in every column, so it does not matter which gets what."""
        number, anything = self.column(rows, *NUMBERS), self.column(rows, *SQL_TYPES)
        by = self.pick("", f"PARTITION BY {', '.join(self.some_keys(rows))}")
        start = self.pick("UNBOUNDED PRECEDING", "3 PRECEDING", "CURRENT ROW")
        frame = f"BETWEEN {start} AND {self.pick('CURRENT ROW', '2 FOLLOWING')}"
        total, partial = self.total_order(rows), self.order(self.column(rows, "key", "int"))
        calls = [
            (f"min({anything}) OVER ({by} {total} ROWS {frame})", rows.columns[anything]),
            (f"count({number}) OVER ({by} {partial} RANGE {frame})", "int"),
            (f"{self.pick('lag', 'lead')}({anything}) OVER ({by} {total})", rows.columns[anything]),
            (f"{self.pick('row_number()', 'ntile(3)')} OVER ({by} {total})", "int"),
            (f"dense_rank() OVER ({by} {self.order(anything)})", "int"),
        ]
        return self.select([*rows.columns.items(), self.random.choice(calls)], rows.sql, rows)

    def deduplicate(self, rows: Relation) -> Relation:
        keys = [*self.some_keys(rows), self.column(rows, *SQL_TYPES)][self.chance(0.5) :]
        order = list(rows.columns) if self.chance(0.5) else [self.column(rows, *SQL_TYPES)]
        number = f"row_number() OVER (PARTITION BY {', '.join(keys)} {self.order(*order)})"
        kept = self.pick("= 1", "= 1", "<= 1", "<= 2")
        rest = f"(SELECT *, {number} AS n FROM {rows.sql}) WHERE n {kept}"
        names = dict.fromkeys([self.column(rows, "key")] * (len(order) > 1) + keys + order)
        outputs = [(name, rows.columns[name]) for name in names]
        return self.select([*outputs, ("n", "key")], rest, rows)

    def explode(self, rows: Relation) -> Relation:
        items = f"array({self.column(rows, 'key')}, {self.column(rows, 'key')})"
        return self.select([*self.some_columns(rows), (f"explode({items})", "key")], rows.sql, rows)

    def cte(self, rows: Relation) -> Relation:
        """Makes it likely that the rest of the query reads these rows again."""
        self.ctes.append(f"{(name := self.name())} AS (SELECT * FROM {rows.sql})")
        self.sources += [replace(rows, sql=name)] * 6
        return self.sources[-1]

    def relation(self, depth: int) -> Relation:
        if depth == 0:
            return self.random.choice(self.sources)
        steps = [self.filter, self.project, self.union, self.distinct, self.window, self.frames]
        steps += [self.limit, self.grouping_sets, self.deduplicate, self.explode, self.star]
        steps += [self.join, self.subquery] * 3 + [self.group] * 2
        rows = self.random.choice(steps)(self.relation(depth - 1))
        return self.cte(rows) if self.chance(0.2) else rows

    def query(self, correlated: bool = False) -> Relation:
        """A correlated one may read a value of an outer query, which is written as @."""
        self.ctes, self.sources = [], self.sources[:3]
        for table in self.sources * correlated:
            term = self.pick("k = @", "k = @", "k <=> @", "k < @", "v + k > @ * 9")
            self.sources.append(replace(table, sql=f"(SELECT * FROM {table.sql} WHERE {term})"))
        rows = self.relation(self.random.randint(1, 4))
        ctes = f"WITH {', '.join(self.ctes)} " if self.ctes else ""
        return replace(rows, sql=f"({ctes}SELECT * FROM {rows.sql})")
