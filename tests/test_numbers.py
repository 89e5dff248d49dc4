"""Random numbers against Python's exact arithmetic, and failures in rows that no query needs."""

import decimal
import json
import math
import random
import re
import struct
from collections.abc import Callable
from decimal import Decimal

import pytest
from conftest import Lakehouse

EXACT = decimal.Context(prec=200, rounding=decimal.ROUND_HALF_UP)


def text_rows(lakehouse: Lakehouse, rows: list[dict[str, str]]) -> str:
    """A table function that reads the rows back as strings."""
    path = lakehouse.write("rows.json", "".join(json.dumps(row) + "\n" for row in rows))
    schema = ", ".join(f"{name} STRING" for name in rows[0])
    return f"read_files('{path}', format => 'json', schema => '{schema}')"


def as_decimal(value: Decimal, type_name: str) -> str | None:
    precision, scale = map(int, re.findall(r"\d+", type_name))
    rounded = value.quantize(Decimal(1).scaleb(-scale), context=EXACT)
    fits = rounded.copy_abs() < 10 ** (precision - scale)
    return f"{EXACT.plus(rounded):f}" if fits else None


def random_decimal(chance: random.Random, precision: int, scale: int) -> str:
    digits = "".join(chance.choices("0123456789059", k=chance.randint(1, precision)))
    return f"{chance.choice('+-')}{int(digits) or 1}e-{scale}"


@pytest.mark.parametrize(
    ("left", "right"),
    [((10, 2), (4, 4)), ((18, 0), (18, 9)), ((38, 18), (38, 18)), ((38, 0), (38, 37))],
)
def test_decimal_arithmetic_is_exact(
    lakehouse: Lakehouse, left: tuple[int, int], right: tuple[int, int]
) -> None:
    chance = random.Random(f"{left}{right}")
    pairs = [
        {"a": random_decimal(chance, *left), "b": random_decimal(chance, *right)}
        for _ in range(2500)
    ]
    models: dict[str, Callable[[Decimal, Decimal], Decimal]] = {
        "try_add": EXACT.add,
        "try_subtract": EXACT.subtract,
        "try_multiply": EXACT.multiply,
        "try_divide": EXACT.divide,
        "try_mod": EXACT.remainder,
    }
    columns = ", ".join(f"string({f}(x, y)) AS {f}, typeof({f}(x, y)) AS {f}_type" for f in models)
    rows = lakehouse.sql(
        f"SELECT a, b, {columns} FROM (SELECT *, a::DECIMAL{left} AS x, b::DECIMAL{right} AS y"
        f" FROM {text_rows(lakehouse, pairs)})"
    )
    assert len(rows) == len(pairs)
    for row in rows:
        for name, model in models.items():
            exact = model(Decimal(row["a"]), Decimal(row["b"]))
            assert row.get(name) == as_decimal(exact, row[f"{name}_type"]), (name, row)


def test_doubles_print_their_shortest_digits_and_round_by_them(lakehouse: Lakehouse) -> None:
    chance = random.Random(1)
    values = [struct.unpack("d", chance.randbytes(8))[0] for _ in range(2000)]
    values += [chance.randint(-(10**11), 10**11) / 1000 for _ in range(2000)]
    values += [chance.uniform(-1, 1) * 10 ** chance.randint(-5, 17) for _ in range(2000)]
    texts = [
        {"a": repr(value)}
        for value in values
        if abs(value) < 2**53 or 2**63 <= abs(value) < math.inf
    ]
    rows = lakehouse.sql(
        "SELECT a, string(double(a)) AS printed, string(round(double(a), 2)) AS rounded,"
        " string(try_cast(double(a) AS DECIMAL(18,2))) AS cents,"
        f" string(try_cast(a AS DECIMAL(18,2))) AS parsed FROM {text_rows(lakehouse, texts)}"
    )
    assert len(rows) == len(texts)
    for row in rows:
        digits = Decimal(row["a"])
        cents = as_decimal(digits, "decimal(18,2)") if digits.copy_abs() < 10**30 else None
        assert Decimal(row["printed"]) == digits
        assert ("E" in row["printed"]) != (Decimal("0.001") <= digits.copy_abs() < 10**7)
        assert row.get("cents") == row.get("parsed") == cents
        assert float(row["rounded"]) == float(cents or digits)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT sum(int(text)) FROM t WHERE good",
        "SELECT sum(1) FROM t WHERE good AND int(text) = 1",
        "SELECT sum(1) FROM (SELECT * FROM t WHERE length(text) * 2 < 5) WHERE int(text) = 1",
        "SELECT sum(n) FROM (SELECT int(text) AS n FROM t WHERE text NOT LIKE 'b%') WHERE n = 1",
        "SELECT sum(int(good AND int(text) = 1)) FROM t",
        "SELECT sum(int(text)) FILTER (WHERE good) FROM t",
        "SELECT sum(if(good, int(text), 0)) FROM t",
        "SELECT sum(1 div divisor) FROM t WHERE divisor <> 0",
        "SELECT sum(int(text)) FROM t JOIN VALUES (1) AS v(divisor) USING (divisor)",
    ],
)
def test_a_bad_value_in_a_dropped_row_fails_nothing(lakehouse: Lakehouse, query: str) -> None:
    rows = lakehouse.rows(
        "CREATE TABLE t AS SELECT id % 2 = 0 AS good, if(id % 2 = 0, '1', 'bad') AS text,"
        f" 1 - id % 2 AS divisor FROM range(200000); {query}"
    )
    assert rows == [(100000,)]


def test_a_failed_cast_names_the_value_and_the_place(lakehouse: Lakehouse) -> None:
    error = lakehouse.sql_error("SELECT 1,\n  CAST(concat('x', id) AS INT) FROM range(7, 8)")
    assert "[CAST_INVALID_INPUT]" in error
    assert "'x7'" in error and " 2:" in error and "try_cast" in error
