"""Deduplication, joins and sessions. A query is SQL, or else an expression over DataFrames."""

import random
from datetime import datetime, timedelta

from streams.cases import Case, Event, at, drifting, into_a

BOTH: dict[str, str | None] = {"a": "10 MINUTES", "b": "5 MINUTES"}
UNTIMED: dict[str, str | None] = {"a": None}


def by_minute(seed: int, steps: int = 4) -> list[list[Event]]:
    """Events at whole minutes, so that times repeat and meet the watermark. No `n` repeats."""
    draw = random.Random(seed)
    numbers = iter(range(1000))

    def event(step: int) -> Event:
        time = datetime(2024, 6, 1, 12) + timedelta(
            minutes=step * 6 + draw.randint(-19 if draw.random() < 0.4 else -6, 6)
        )
        clock = time.isoformat() if draw.random() < 0.95 else None
        return at(clock, draw.choice([*"ppqqr", None]), next(numbers), draw.random() < 0.8)

    return [[event(step) for _ in range(10)] for step in range(steps)]


def in_turn(seed: int) -> list[tuple[str, list[Event]]]:
    return list(zip("ababab", by_minute(seed, 6), strict=True))


def joined(kind: str, on: str, columns: str = "a.n AS l, b.n AS r") -> str:
    return f"SELECT {columns} FROM a {kind} JOIN b ON {on}"


def sessions(gap: str, values: str = "count(*) AS c, sum(n) AS total") -> str:
    return (
        f"SELECT session_window.start AS s, session_window.end AS e, k, {values} FROM a "
        f"GROUP BY k, session_window(ts, {gap})"
    )


NEAR = "a.k = b.k AND b.ts >= a.ts AND b.ts <= a.ts + INTERVAL 8 MINUTES"
AROUND = "a.k = b.k AND b.ts BETWEEN a.ts - INTERVAL 3 MINUTES AND a.ts + INTERVAL 9 MINUTES"
STRICT = "a.k = b.k AND b.ts > a.ts AND b.ts - INTERVAL 8 MINUTES < a.ts"
WINDOWS = (
    "SELECT x.n AS l, y.n AS r FROM (SELECT k, n, window(ts, '10 minutes') AS w FROM a) x {} JOIN "
    "(SELECT k, n, window(ts, '10 minutes') AS w FROM b) y ON x.k = y.k AND x.w = y.w"
)
JOIN_EDGES = [
    ("a", [at("12:00:00"), at("12:00:00.001", n=2), at("11:59:59.999", n=3), at("12:18:00", n=4)]),
    ("b", [at("12:13:00", "q")]),
    ("a", [at("12:18:00.001", n=5), at("12:08:00", n=6)]),
    ("b", [at("12:13:00.001", "q")]),
]
NULL_KEYS = [
    ("a", [at("12:00:00"), at("13:00:00", None, 2)]),
    ("b", [at("12:20:00", "q"), at("13:00:00", None, 2), at("13:00:00", "q", 3, ok=False)]),
    ("b", [at("12:01:00", n=4)]),
]
GAPS = "CASE k WHEN 'p' THEN '4 minutes' WHEN 'q' THEN '90 seconds' WHEN 'r' THEN '0 seconds' END"

OPERATORS = {
    "first_of_key": Case("a.dropDuplicates(['k', 'ok'])", into_a(*by_minute(1)), delays=UNTIMED),
    "first_of_time": Case("a.dropDuplicates(['k', 'ts'])", into_a(*by_minute(2))),
    "first_but_late": Case(
        "a.withColumn('m', F.col('n') % 25).dropDuplicates(['m'])", into_a(*by_minute(3))
    ),
    "first_within": Case(
        "a.dropDuplicatesWithinWatermark(['k']).select('k', 'n')",
        into_a(*by_minute(4, 6)),
        delays={"a": "4 MINUTES"},
    ),
    "first_then_count": Case(
        "a.dropDuplicates(['k', 'ts']).groupBy(F.window('ts', '5 minutes')).count()"
        ".select('window.end', 'count')",
        into_a(*by_minute(5)),
    ),
    "first_then_total": Case(
        "a.dropDuplicates(['k', 'ok']).groupBy('k').sum('n').toDF('k', 'total')",
        into_a(*by_minute(6, 2)),
        "complete",
        UNTIMED,
    ),
    "distinct_frame": Case("a.select('k', 'ts').distinct()", into_a(*by_minute(7, 3)), "update"),
    "distinct_timed": Case("SELECT DISTINCT k, ts FROM a", into_a(*by_minute(8, 3))),
    "distinct_update": Case("SELECT DISTINCT k FROM a", into_a(*by_minute(9, 2)), "update"),
    "distinct_complete": Case("SELECT DISTINCT k FROM a", into_a(*by_minute(9, 2)), "complete"),
    "union_distinct": Case(
        "SELECT k, ts FROM a UNION SELECT k, ts FROM b", in_turn(10)[:4], delays=BOTH
    ),
    "join_inner": Case(joined("", NEAR), in_turn(11), delays=BOTH),
    "join_endless": Case(joined("", "a.k = b.k"), in_turn(12)[:4], delays={"a": None, "b": None}),
    "join_unbounded": Case(joined("", "a.k = b.k"), in_turn(12), delays=BOTH),
    "join_where": Case(
        f"SELECT a.n AS l, b.n AS r FROM a, b WHERE {NEAR}", in_turn(13), delays=BOTH
    ),
    "join_left": Case(joined("LEFT", f"{NEAR} AND a.ok AND b.ok"), in_turn(14), delays=BOTH),
    "join_right": Case(joined("RIGHT", STRICT), in_turn(15), delays=BOTH),
    "join_full": Case(joined("FULL", f"{AROUND} AND a.n % 3 != b.n % 3"), in_turn(16), delays=BOTH),
    "join_semi": Case(joined("LEFT SEMI", AROUND, "a.n"), in_turn(17), delays=BOTH),
    # A sixth step would have Spark pair two NULL times, which `=` must not.
    "join_times": Case(joined("FULL", "a.ts = b.ts"), in_turn(18)[:5], delays=BOTH),
    "join_windows": Case(WINDOWS.format("LEFT"), in_turn(19), delays=BOTH),
    "join_one_watermark": Case(
        joined("LEFT", NEAR), in_turn(20), delays={"a": None, "b": "5 MINUTES"}
    ),
    "join_edges": Case(joined("LEFT", NEAR), JOIN_EDGES, delays=BOTH),
    "join_strict_edges": Case(joined("LEFT", STRICT), JOIN_EDGES, delays=BOTH),
    "join_null_keys": Case(joined("LEFT", f"{NEAR} AND b.ok"), NULL_KEYS, delays=BOTH),
    "join_then_count": Case(
        "SELECT window.end AS e, count(*) AS c, count(r) AS found FROM "
        f"({joined('LEFT', NEAR, 'a.ts, b.n AS r')}) GROUP BY window(ts, '5 minutes')",
        in_turn(21),
        delays=BOTH,
    ),
    "join_of_counts": Case(
        "SELECT window.end AS e, l, r FROM "
        "(SELECT window, count(*) AS l FROM a GROUP BY window(ts, '5 minutes')) FULL JOIN "
        "(SELECT window, count(*) AS r FROM b GROUP BY window(ts, '5 minutes')) USING (window)",
        in_turn(22),
        delays=BOTH,
    ),
    "join_of_firsts": Case(
        "a.dropDuplicates(['k', 'ts']).alias('a')"
        ".join(b.dropDuplicatesWithinWatermark(['k', 'ok']).alias('b'), "
        f"F.expr('{AROUND}'), 'left').selectExpr('a.n AS l', 'b.n AS r')",
        in_turn(23),
        delays=BOTH,
    ),
    "join_twice": Case(
        f"SELECT l, r, c.n FROM ({joined('LEFT', NEAR, 'a.k, a.ts, a.n AS l, b.n AS r')}) x "
        "LEFT JOIN b c ON x.k = c.k AND c.ts BETWEEN x.ts - INTERVAL 2 MINUTES AND x.ts",
        in_turn(30),
        delays=BOTH,
    ),
    "join_by_seconds": Case(
        joined("LEFT", "a.k <=> b.k AND CAST(b.ts AS LONG) < CAST(a.ts AS LONG) + 120"),
        in_turn(31),
        delays=BOTH,
    ),
    "join_itself": Case(
        "SELECT x.n AS l, y.n AS r FROM a x JOIN a y ON x.k = y.k AND x.n < y.n "
        "AND y.ts BETWEEN x.ts AND x.ts + INTERVAL 5 MINUTES",
        into_a(*by_minute(24)),
    ),
    "session_fixed": Case(
        sessions("'3 minutes'", "count(*) AS c, max(x) AS most, array_sort(collect_list(n)) AS ns"),
        into_a(*by_minute(25, 5)),
    ),
    "session_gaps": Case(sessions(GAPS), into_a(*by_minute(26, 5))),
    "session_complete": Case(sessions("'4 minutes'"), into_a(*drifting(27, 3)), "complete"),
    "session_frame": Case(
        "a.withColumn('w', F.session_window('ts', F.when(F.col('ok'), '3 minutes')"
        ".otherwise('1 minute'))).groupBy('w', 'k').count().select('w.*', 'k', 'count')",
        into_a(*by_minute(28)),
    ),
    "session_then_count": Case(
        "SELECT window.end AS e, sum(c) AS total FROM (SELECT window_time(w) AS t, c FROM (SELECT "
        "session_window AS w, count(*) AS c FROM a GROUP BY k, session_window(ts, '2 minutes'))) "
        "GROUP BY window(t, '10 minutes')",
        into_a(*by_minute(29, 5)),
    ),
}
