"""Deduplication, joins of two streams and session windows."""

import json
import random
from collections import defaultdict
from datetime import UTC, datetime
from typing import Any

import pytest
from conftest import Lakehouse
from faults.harness import killed_at
from flows import Continuous, Pipeline, files
from streams.cases import SCHEMA, Case, at
from streams.operators import BOTH, NEAR, OPERATORS, joined, sessions
from test_streaming_state import case_sql, compare_with_spark, numbers, state_files, target

IMPORTS = "from pyspark import pipelines as dp\nfrom pyspark.sql import functions as F\n"


def case_python(name: str, case: Case) -> str:
    lines = [f"def {name}():"]
    for stream, delay in case.delays.items():
        path = f"spark.conf.get('landing') + '/{name}/{stream}'"
        watermark = f".withWatermark('ts', '{delay}')" if delay else ""
        lines += [f"    {stream} = spark.readStream.schema('{SCHEMA}').json({path}){watermark}"]
    lines += [f"    return {case.query}"]
    if case.mode != "update":
        return "\n".join(["@dp.table", *lines, ""])
    sink = f"dp.create_sink('{name}_sink', 'delta', {{'tableName': '{name}'}})"
    return "\n".join([sink, f"@dp.update_flow(target='{name}_sink')", *lines, ""])


def test_each_batch_of_sql_emits_what_spark_does(lakehouse: Lakehouse) -> None:
    cases = {name: case for name, case in OPERATORS.items() if case.query.startswith("SELECT")}
    pipeline = Pipeline(lakehouse, "".join(case_sql(name, case) for name, case in cases.items()))
    compare_with_spark(pipeline, cases)


def test_each_batch_of_a_dataframe_emits_what_spark_does(lakehouse: Lakehouse) -> None:
    cases = {name: case for name, case in OPERATORS.items() if not case.query.startswith("SELECT")}
    pipeline = Pipeline(lakehouse, "")
    code = IMPORTS + "".join(case_python(name, case) for name, case in cases.items())
    pipeline.spec = lakehouse.project({"cases.py": code})
    compare_with_spark(pipeline, cases)


def streams(delays: dict[str, Any]) -> str:
    return "".join(
        f"CREATE TEMPORARY VIEW {name} AS SELECT * FROM STREAM {files(SCHEMA, name)}"
        + (f" WATERMARK ts DELAY OF INTERVAL {delay};" if delay else ";")
        for name, delay in delays.items()
    )


def table(name: str, query: str, mode: str = "append") -> str:
    return target(name, query.replace("JOIN b", "JOIN STREAM b"), mode)


Row = tuple[int, str, int]  # seconds, key, a number of its own


def expected_pairs(left: list[Row], right: list[Row], before: int, after: int) -> list[Any]:
    pairs = [
        (a[2], b[2]) for a in left for b in right if a[1] == b[1] and -before <= b[0] - a[0] < after
    ]
    lone_left = {a[2] for a in left} - {pair[0] for pair in pairs}
    lone_right = {b[2] for b in right} - {pair[1] for pair in pairs}
    return [*pairs, *((n, None) for n in lone_left), *((None, n) for n in lone_right)]


def expected_sessions(batches: list[tuple[list[Row], int]], gap: int) -> list[Any]:
    """Each batch comes with the watermark after it."""
    closed = []
    open_by_key: dict[str, list[list[int]]] = defaultdict(list)
    for rows, watermark in batches:
        for time, key, _ in rows:
            open_by_key[key].append([time, time + gap, 1])
        for key, parts in open_by_key.items():
            merged: list[list[int]] = []
            for start, end, count in sorted(parts):
                if merged and start <= merged[-1][1]:
                    merged[-1][1:] = max(end, merged[-1][1]), merged[-1][2] + count
                else:
                    merged.append([start, end, count])
            closed += [(key, *session) for session in merged if session[1] <= watermark]
            open_by_key[key] = [session for session in merged if session[1] > watermark]
    return closed


@pytest.mark.parametrize("seed", range(3))
def test_random_streams_with_kills_lose_and_double_nothing(lakehouse: Lakehouse, seed: int) -> None:
    draw = random.Random(seed)
    delay, before, after, gap = (draw.randint(1, most) for most in (150, 40, 90, 30))
    on = (
        f"a.k = b.k AND b.ts >= a.ts - INTERVAL {before} SECONDS "
        f"AND b.ts < a.ts + INTERVAL {after} SECONDS"
    )
    queries = {
        "pairs": joined("FULL", on),
        "partnered": joined("SEMI", on, "a.n"),
        "firsts": "SELECT DISTINCT k, n % 7 AS m FROM a",
        "visits": "SELECT k, unix_seconds(session_window.start) AS s, "
        "unix_seconds(session_window.end) AS e, count(*) AS c FROM a "
        f"GROUP BY session_window(ts, '{gap} seconds'), k",
    }
    sources = streams(dict.fromkeys("ab", f"{delay} SECONDS"))
    pipeline = Pipeline(lakehouse, sources + "".join(table(*each) for each in queries.items()))
    counter = iter(range(10**6))
    every: dict[str, list[Row]] = {"a": [], "b": []}
    on_time: dict[str, list[Row]] = {"a": [], "b": []}
    greatest, batches = {"a": 0, "b": 0}, []
    for batch in [*range(7), 5000]:
        watermark, own_watermark = min(greatest.values()) - delay, greatest["a"] - delay
        for name in "ab":
            middle, size = 1_700_000_000 + batch * 60, draw.choice([1, 5, 40, 200])
            rows = [
                (middle + draw.randint(-200, 50), f"key number {draw.randrange(12)}", next(counter))
                for _ in range(size)
            ]
            if batch == 5000:
                rows = [(middle, "the end", -1)]
            events = (at(datetime.fromtimestamp(t, UTC).isoformat(), k, n) for t, k, n in rows)
            pipeline.land(*events, folder=name)
            every[name] += rows
            on_time[name] += [row for row in rows if row[0] > watermark]
            greatest[name] = max(greatest[name], *(row[0] for row in rows))
            if name == "a":
                kept = [row for row in rows if row[0] + gap > own_watermark]
                batches.append((kept, greatest["a"] - delay))
        if killed_at(lakehouse, draw.randint(1, 60), "run", "--spec", pipeline.spec):
            pipeline.run()
    pairs = expected_pairs(on_time["a"], on_time["b"], before, after)
    expected = {
        "pairs": pairs,
        "partnered": {(a,) for a, b in pairs if a is not None and b is not None},
        "firsts": {(key, n % 7 if n >= 0 else n) for _, key, n in every["a"]},
        "visits": expected_sessions(batches, gap),
    }
    for name, wanted in expected.items():
        assert pipeline.rows(name) == sorted(wanted, key=repr), name
    late = sum(len(every[name]) - len(on_time[name]) for name in "ab")
    assert pipeline.rows("rejected_rows('pairs')", "count(*)") == [(late,)]
    assert pipeline.rows("rejected_rows('firsts')", "count(*)") == [(0,)]


@pytest.mark.parametrize(
    ("query", "mode", "words"),
    [
        (joined("", "a.ts < b.ts"), "append", "without an equality predicate"),
        (joined("LEFT", "a.k = b.k"), "append", "range condition"),
        (joined("SEMI", "a.k = b.k AND b.ts > a.ts", "a.n"), "append", "range condition"),
        (joined("FULL", "a.k = b.k AND b.ts < a.ts"), "append", "range condition"),
        (joined("", NEAR), "update", "append output mode"),
        (sessions("'1 minute'"), "update", "STREAMING_OUTPUT_MODE"),
        ("SELECT count(*) AS c FROM a GROUP BY session_window(ts, '1 hour')", "append", "global"),
        (
            f"SELECT DISTINCT * FROM ({joined('', NEAR, 'a.ts AS one, b.ts AS other')})",
            "append",
            "MULTIPLE_EVENT_TIME_COLUMNS",
        ),
    ],
)
def test_what_spark_refuses_is_refused(
    lakehouse: Lakehouse, query: str, mode: str, words: str
) -> None:
    pipeline = Pipeline(lakehouse, streams(BOTH) + table("t", query, mode))
    for name in BOTH:
        pipeline.land(at("12:00:00"), folder=name)
    assert words in pipeline.fail()


def test_what_never_expires_is_found_through_an_index(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(
        lakehouse,
        target(
            "t",
            "SELECT DISTINCT id % 150000 AS id, CAST(id % 3 AS STRING) AS k FROM STREAM numbers",
        )
        + target(
            "u",
            "SELECT x.id, y.id AS next FROM STREAM(numbers) x JOIN STREAM(numbers) y "
            "ON x.id + 70000 = y.id",
        ),
    )
    for first, end in [(0, 120_000), (149_990, 150_010), (149_995, 150_000)]:
        numbers(lakehouse, first, end)
        pipeline.run()
    assert pipeline.rows("t", "count(*), count(DISTINCT id)") == [(120_010, 120_010)]
    assert pipeline.rows("u", "count(*), count_if(next - id = 70000)") == [(50_025, 50_025)]
    total = "max(CAST(details:flow_progress.state.num_rows_total AS INT))"
    assert pipeline.rows("event_log(TABLE(t))", total) == [(2 * 120_025,)]  # both sides of u
    for name in "tu":
        assert not state_files(lakehouse, name)
        assert list((lakehouse.table_path(name) / "_lochan" / "_index").iterdir())


def test_many_rows_of_one_window_wait_and_then_leave_the_state(lakehouse: Lakehouse) -> None:
    side = (
        "(SELECT id, window(ts, '1 hour') AS w FROM STREAM numbers WATERMARK "
        "timestamp_seconds(3600 + id DIV 100) AS ts DELAY OF INTERVAL 1 HOUR WHERE id {})"
    )
    query = (
        f"SELECT x.id, y.id AS other FROM {side.format('% 2 = 0')} x "
        f"LEFT JOIN {side.format('% 2 = 1')} y ON x.w = y.w AND x.id < y.id % 1000"
    )
    pipeline = Pipeline(lakehouse, target("t", query))
    lakehouse.sql("CREATE TABLE numbers AS SELECT id * 2 AS id FROM range(20000)")
    pipeline.run()
    for first, end in [(701, 702), (10**6 + 998, 10**6 + 1000), (10**6 + 1000, 10**6 + 1001)]:
        numbers(lakehouse, first, end)
        pipeline.run()
    assert pipeline.rows("t WHERE id < 1e6", "count(*), count(other)") == [(20_000, 351)]
    assert sum(state_files(lakehouse, "t").values()) < 500


def test_the_first_arrival_wins_in_a_large_batch_and_feeds_auto_cdc(lakehouse: Lakehouse) -> None:
    code = f"""{IMPORTS}
@dp.temporary_view
def firsts():
    rows = spark.readStream.table("numbers").selectExpr("id % 40000 AS k", "id", "array(id) AS a")
    return rows.dropDuplicates(["k"])

dp.table(name="t")(lambda: spark.readStream.table("firsts"))
dp.create_streaming_table("latest")
dp.create_auto_cdc_flow(target="latest", source="firsts", keys=["k"], sequence_by="id")
"""
    spec = lakehouse.project({"firsts.py": code})
    lakehouse.sql("CREATE TABLE numbers AS SELECT id FROM range(30000)")
    for first, end in [(30_000, 39_000), (38_000, 90_000)]:
        numbers(lakehouse, first + 40_000, first + 40_010)
        numbers(lakehouse, first, end)
        lakehouse.run("run", "--spec", spec)
    for name in ["t", "latest"]:
        assert lakehouse.rows(
            f"SELECT count(*) AS c, count_if(id != k) AS l, count_if(a[0] = id) AS w FROM {name}"
        ) == [(40_000, 10, 40_000)]


def test_a_join_stays_warm_and_ignores_columns_that_it_does_not_read(lakehouse: Lakehouse) -> None:
    sql = streams(BOTH) + table("t", joined("LEFT", NEAR))
    pipeline = Pipeline(lakehouse, sql)
    pipeline.land(at("12:00:00"), at("12:01:00", "q", 2), folder="a")
    pipeline.land(at("12:00:00", "r"), folder="b")
    pipeline.run()
    pipeline.edit(sql.replace("ok BOOLEAN", "ok BOOLEAN, added STRING"))
    with Continuous(lakehouse, pipeline.spec) as run:
        for number, (name, event, rows) in enumerate(
            [
                ("b", at("12:05:00", n=7), [(1, 7)]),
                ("a", at("13:00:00", "r"), [(1, 7)]),
                ("b", at("12:30:00"), [(1, 7), (2, None)]),
            ]
        ):
            draft = lakehouse.write("draft", json.dumps(event))
            draft.rename(lakehouse.root / "landing" / name / f"more{number}.json")
            run.wait_for_rows("SELECT * FROM t", rows)
    pipeline.edit(streams(BOTH) + table("t", joined("LEFT", NEAR, "a.n AS l, b.n AS r, b.x")))
    assert "STATE_STORE_SCHEMA_NOT_COMPATIBLE" in pipeline.fail()


@pytest.mark.parametrize("kind", ["FULL", "SEMI"])
def test_a_backlog_is_joined_as_a_batch_query_is(lakehouse: Lakehouse, kind: str) -> None:
    time = "timestamp_seconds(1000000 + id * 7919 % 100003 + id DIV 10000000 * 200000)"
    query = (
        f"SELECT x.id {', y.id AS other' if kind == 'FULL' else ''} FROM {{0}} x {kind} JOIN "
        "(SELECT * FROM {0} WHERE id % 3 = 1) y ON x.id % 2 = y.id % 2 AND x.id != y.id "
        "AND y.ts BETWEEN x.ts - INTERVAL 7 SECONDS AND x.ts + INTERVAL 20 SECONDS"
    )
    stream = f"STREAM numbers WATERMARK {time} AS ts DELAY OF INTERVAL 0 SECONDS"
    pipeline = Pipeline(lakehouse, target("t", query.format(stream)))
    numbers(lakehouse, 0, 12_000)
    numbers(lakehouse, 10**7, 10**7 + 1)
    pipeline.run()
    digest = "count(*), bit_xor(xxhash64(*))"
    plain = query.format(f"(SELECT id, {time} AS ts FROM numbers WHERE id < 10000000)")
    assert pipeline.rows("t", digest) == pipeline.rows(f"({plain})", digest)


def test_a_large_first_load_is_deduplicated_under_a_watermark(lakehouse: Lakehouse) -> None:
    code = f"""{IMPORTS}
@dp.table
def t():
    rows = spark.readStream.table("events").withWatermark("ts", "2000 seconds")
    return rows.where("id != 7").dropDuplicatesWithinWatermark(["k"])
"""
    spec = lakehouse.project({"firsts.py": code})
    lakehouse.sql(
        """CREATE TABLE events AS
        SELECT id, id % 29000 AS k, timestamp_seconds(nullif(id, 5)) AS ts FROM range(30000)"""
    )
    lakehouse.run("run", "--spec", spec)
    late, known, new = (
        f"(-1, {k}, timestamp_seconds({s}))" for k, s in [(1, 9), (0, 3e4), (2, 3e4)]
    )
    lakehouse.sql(f"INSERT INTO events VALUES {late}, {known}, {new}")
    lakehouse.run("run", "--spec", spec)
    assert lakehouse.rows("SELECT count(*) AS n, count(ts) AS timed FROM t") == [(29_001, 29_000)]
    moved = "SELECT k, id FROM t WHERE id != k ORDER BY k"
    assert lakehouse.rows(moved) == [(0, 29_000), (2, -1), (7, 29_007)]
    assert lakehouse.rows("SELECT record:k FROM rejected_rows(t) ORDER BY 1") == [("0",), ("1",)]


def test_an_outer_row_without_a_time_is_rejected(lakehouse: Lakehouse) -> None:
    stream = f"STREAM {files('id INT, ts TIMESTAMP')} WATERMARK ts DELAY OF INTERVAL 1 SECOND"
    pipeline = Pipeline(
        lakehouse,
        f"""CREATE STREAMING TABLE t AS SELECT a.id FROM {stream} a LEFT JOIN {stream} b
        ON a.id = b.id AND a.id > 0 AND b.ts BETWEEN a.ts AND a.ts + INTERVAL 1 SECOND""",
    )
    pipeline.land({"id": 0}, {"id": 1}, {"id": 2, "ts": "2024-01-01"})
    pipeline.run()
    assert pipeline.rows("t") == [(0,), (2,)]
    assert pipeline.rows("rejected_rows(t)", "record:id") == [("1",)]
