"""Functions on strings, times, collections and JSON against Python, over many rows."""

import base64
import hashlib
import json
import random
import re
import zlib
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import pytest
from conftest import Lakehouse

ROWS = 2500  # more than one batch
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)


def compute(
    lakehouse: Lakehouse, schema: str, inputs: list[dict[str, Any]], *exprs: str, zone: str = "UTC"
) -> list[list[Any]]:
    """The expressions' values for each input row."""
    lines = (json.dumps(row | {"id": number}) + "\n" for number, row in enumerate(inputs))
    path = lakehouse.write("input.json", "".join(lines))
    columns = ", ".join(f"{expr} AS c{number}" for number, expr in enumerate(exprs))
    rows = lakehouse.sql(f"""
        SET TIME ZONE '{zone}';
        SELECT {columns} FROM read_files('{path}', format => 'json', schema => 'id INT, {schema}')
        ORDER BY id""")
    return [[row.get(f"c{number}") for number in range(len(exprs))] for row in rows]


def text_of(chance: random.Random, letters: str, longest: int) -> str:
    return "".join(chance.choices(letters, k=chance.randint(0, longest)))


def test_strings_agree_with_python(lakehouse: Lakehouse) -> None:
    chance = random.Random(1)
    alphabets = ["azAZ@[`{ 09", "aB ßéÉΣσİ€😀\0'"]
    texts = [text_of(chance, chance.choice(alphabets), 30) for _ in range(ROWS)]
    checks: dict[str, Callable[[str], Any]] = {
        "upper(s)": str.upper,
        "lower(s)": str.lower,
        "trim(s)": lambda s: s.strip(" "),
        "substring(s, 3, 14)": lambda s: s[2:16],
        "right(s, 5)": lambda s: s[-5:],
        "reverse(s)": lambda s: s[::-1],
        "lpad(s, 20, '€')": lambda s: s[:20].rjust(20, "€"),
        "split(s, ' ')": lambda s: s.split(" "),
        "regexp_replace(s, '[a-z]+', '<$0>')": lambda s: re.sub("[a-z]+", r"<\g<0>>", s),
        "sha2(s, 256)": lambda s: hashlib.sha256(s.encode()).hexdigest(),
        "crc32(s)": lambda s: zlib.crc32(s.encode()),
        "base64(s)": lambda s: "\r\n".join(base64.encodebytes(s.encode()).decode().split()),
        "string(unbase64(base64(s)))": str,
        "url_decode(url_encode(s))": str,
        "get_json_object(to_json(struct(s)), '$.s')": str,
    }
    got = compute(lakehouse, "s STRING", [{"s": s} for s in texts] + [{}], *checks)
    assert got[:-1] == [[check(s) for check in checks.values()] for s in texts]
    assert got[-1] == [None] * len(checks)


def test_patterns_that_differ_by_row(lakehouse: Lakehouse) -> None:
    chance = random.Random(2)
    pairs = [(text_of(chance, "aé", 6), text_of(chance, "aé%_", 6)) for _ in range(ROWS)]
    rows = [{"s": s, "p": p, "r": p.replace("%", ".*").replace("_", ".")} for s, p in pairs]
    got = compute(lakehouse, "s STRING, p STRING, r STRING", rows, "s LIKE p", "s RLIKE r")
    assert got == [
        [bool(re.fullmatch(row["r"], row["s"])), bool(re.search(row["r"], row["s"]))]
        for row in rows
    ]


@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "Australia/Lord_Howe"])
def test_times_agree_with_python(lakehouse: Lakehouse, zone: str) -> None:
    chance = random.Random(3)
    day = 86_400_000_000
    spans = [(-700_000 * day, 2_900_000 * day), (19_817 * day, 19_821 * day)]
    spans += [(19_791 * day, 19_793 * day), (20_030 * day, 20_031 * day)]  # the clocks change
    times = [EPOCH + chance.randint(*chance.choice(spans)) * MICROSECOND for _ in range(ROWS)]
    times = [time.astimezone(ZoneInfo(zone)) for time in times]
    rows = [
        {"s": time.isoformat(), "wall": time.replace(tzinfo=None).isoformat()} for time in times
    ]
    got = compute(
        lakehouse,
        "s STRING, wall STRING",
        rows,
        "unix_micros(timestamp(s))",
        "unix_micros(to_timestamp(wall))",
        "unix_micros(to_timestamp(s, \"y-M-d'T'HH:mm:ss[.SSSSSS]XXXXX\"))",
        "date_format(s, 'y D E H m')",
        "array(hour(s), weekday(timestamp(s)), weekofyear(timestamp(s)))",
        zone=zone,
    )
    assert got == [
        [
            (time - EPOCH) // MICROSECOND,
            (time.replace(fold=0) - EPOCH) // MICROSECOND,
            (time - EPOCH) // MICROSECOND,
            f"{time.year} {time.timetuple().tm_yday} {time:%a} {time.hour} {time.minute}",
            [time.hour, time.weekday(), time.isocalendar().week],
        ]
        for time in times
    ]


def test_long_arrays_sort_stably_by_a_comparator(lakehouse: Lakehouse) -> None:
    chance = random.Random(5)
    sizes = 0, 3, 500, 501, 512, 513, 1500, 20_000
    arrays = [[{"k": chance.randrange(99), "s": f"row {n}"} for n in range(size)] for size in sizes]
    got = compute(
        lakehouse,
        "a ARRAY<STRUCT<k: INT, s: STRING>>, m INT",
        [{"a": a, "m": 7} for a in arrays],
        "array_sort(a, (x, y) -> pmod(y.k, m) - pmod(x.k, m)).s",
    )
    assert got == [[[x["s"] for x in sorted(a, key=lambda x: -(x["k"] % 7))]] for a in arrays]
    undecided = "SELECT array_sort(sequence(1, 600), (x, y) -> nullif(x - y, 1))"
    assert "COMPARATOR_RETURNS_NULL" in lakehouse.sql_error(undecided)


def test_arrays_agree_with_python(lakehouse: Lakehouse) -> None:
    chance = random.Random(4)
    words = ["", "a", "b", "a word that is not held inline", "another one that is not"]
    pairs = [[chance.choices(words, k=chance.randint(0, 6)) for _ in "ab"] for _ in range(ROWS)]
    got = compute(
        lakehouse,
        "a ARRAY<STRING>, b ARRAY<STRING>",
        [{"a": a, "b": b} for a, b in pairs],
        "array_union(a, b)",
        "array_except(a, b)",
        "sort_array(concat(a, b))",
        "try_element_at(a, -2)",
        "filter(a, (x, i) -> i > 0 AND array_contains(b, x))",
        "aggregate(a, size(b), (n, x) -> 2 * n + length(x))",
        "array_sort(a, (x, y) -> length(y) - length(x))",
    )
    assert got == [
        [
            list(dict.fromkeys(a + b)),
            [x for x in dict.fromkeys(a) if x not in b],
            sorted(a + b),
            a[-2] if len(a) > 1 else None,
            [x for x in a[1:] if x in b],
            sum(len(x) << i for i, x in enumerate(reversed(a))) + (len(b) << len(a)),
            sorted(a, key=lambda x: -len(x)),
        ]
        for a, b in pairs
    ]


def test_colon_picks_parts_of_json_text(lakehouse: Lakehouse) -> None:
    raw = '{"Card": {"pan": "41", "fee": 1.50, "none": null}, "legs": [{"to": "a"}, {}], "a b": 1}'
    paths = {
        "raw:card.PAN": "41",
        "raw:['card']": None,
        "raw:Card": '{"pan":"41","fee":1.50,"none":null}',
        "raw:Card.none": None,
        "raw:legs[0].to": "a",
        "raw:legs[2]": None,
        "raw:legs[*].to": '["a",null]',
        "raw:`a b`": "1",
        "raw:Card.fee::DOUBLE": 1.5,
    }
    got = compute(lakehouse, "raw STRING", [{"raw": raw}, {"raw": raw[:-1]}], *paths)
    assert got == [list(paths.values()), [None] * len(paths)]


@pytest.mark.parametrize(
    ("expr", "error"),
    [
        ("repeat('a', 60) || 'b!' RLIKE '^(a+)+b$'", "REGEX_MATCH_LIMIT"),
        ("repeat('abc', 2000000000)", "EXCEED_LIMIT_LENGTH"),
        ("sequence(1, 2000000000)", "COLLECTION_SIZE_LIMIT_EXCEEDED"),
        ("date_format(now(), repeat('[', 33))", "INVALID_DATETIME_PATTERN"),
        ("date_format(now(), 'zzzz')", "zzzz"),
        ("from_utc_timestamp(now(), 'Asia/../UTC')", "INVALID_TIMEZONE"),
        ("to_json(array(1), map('pretty', 'true'))", "pretty"),
    ],
)
def test_limits_are_named(lakehouse: Lakehouse, expr: str, error: str) -> None:
    assert error in lakehouse.sql_error(f"SELECT {expr}")


def test_json_that_nests_too_deep_is_not_valid(lakehouse: Lakehouse) -> None:
    nested = "json_array_length(repeat('[', n) || repeat(']', n))"
    assert compute(lakehouse, "n INT", [{"n": 1000}, {"n": 100_000}], nested) == [[1], [None]]
