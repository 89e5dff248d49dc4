"""Hundreds of projections and filters on top of each other, as loops of withColumn make them."""

import random

import pytest

# As SQL, and the same in Python. The last two are computed by kernels.
OPERATIONS = {
    "({} + {}) % 1000": lambda a, b: (a + b) % 1000,
    "CASE WHEN {0} > {1} THEN {0} - {1} ELSE {1} END": lambda a, b: a - b if a > b else b,
    "greatest({}, {})": max,
    "bigint(length(string({}))) + {} % 7": lambda a, b: len(str(a)) + b % 7,
    "bigint(reverse(string({}))) % 900 + {} % 2": lambda a, b: int(str(a)[::-1]) % 900 + b % 2,
}


def stacked(steps: list[str]) -> str:
    levels = [f"s{n + 1} AS ({step.format(below=f's{n}')})" for n, step in enumerate(steps)]
    first = "s0 AS (SELECT id AS c0 FROM range(200))"
    return f"WITH {', '.join([first, *levels])} SELECT * FROM s{len(steps)} ORDER BY c0"


@pytest.mark.parametrize("seed", range(4))
def test_a_random_stack(lakehouse, seed):
    draw, rows, steps = random.Random(seed), [[n] for n in range(200)], []
    for width in range(1, 90):
        a, b = width - 1 - draw.randrange(min(width, 3)), draw.randrange(width)
        sql, compute = draw.choice(list(OPERATIONS.items()))
        steps.append(f"SELECT *, {sql.format(f'c{a}', f'c{b}')} AS c{width} FROM {{below}}")
        rows = [[*row, compute(row[a], row[b])] for row in rows]
        if draw.random() < 0.1:
            steps.append(f"SELECT * FROM {{below}} WHERE (c{b} + c0) % 13 > 0")
            rows = [row for row in rows if (row[b] + row[0]) % 13]
    assert rows and lakehouse.rows(stacked(steps)) == list(map(tuple, rows))


def test_a_filter_guards_the_columns_above_it(lakehouse):
    steps = [f"SELECT *, c0 + {n} AS a{n} FROM {{below}}" for n in range(30)]
    steps += [
        "SELECT * FROM {below} WHERE c0 > 0",
        "SELECT *, 200 / c0 AS share FROM {below}",
        "SELECT c0, share + 1 AS more FROM {below}",
        "SELECT * FROM {below}",
    ]
    assert lakehouse.rows(stacked(steps))[:2] == [(1, 201.0), (2, 101.0)]


@pytest.mark.parametrize(
    ("pair", "last"),
    [
        (("length(string(c0 + {n}))", "a{n} + 1"), 4),
        (("if(c0 > {n}, {n}, {before})", "a{n} + 1"), 250),
    ],
)
def test_hundreds_of_columns_that_read_others_fit_in_memory(lakehouse, pair, last):
    steps = [
        f"SELECT *, {sql.format(n=n, before=f'b{n - 1}' if n else 'c0')} AS {name}{n} FROM {{below}}"
        for n in range(250)
        for name, sql in zip("ab", pair, strict=True)
    ]
    assert lakehouse.rows(stacked(steps))[0][-1] == last
