"""Watermarks, windows and the state that they keep between batches."""

import json
import random
from collections import Counter, defaultdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pytest
from conftest import Lakehouse
from faults.harness import killed_at
from flows import Continuous, Pipeline, files
from streams.cases import CASES, SCHEMA, Case, at, windowed

SPARK = json.loads((Path(__file__).parent / "streams" / "spark.json").read_text())
STREAM = f"STREAM {files(SCHEMA)}"
SOURCE = (
    f"CREATE TEMPORARY VIEW a AS SELECT * FROM {STREAM} WATERMARK ts DELAY OF INTERVAL 10 MINUTES;"
)
COUNTS = windowed("'10 minutes'")


def target(name: str, query: str, mode: str = "append") -> str:
    """A table with all rows that were emitted, or in complete mode with the last batch's."""
    if not query.startswith("WITH"):
        query = query.replace("FROM a", "FROM STREAM a")
    if mode == "append":
        return f"CREATE STREAMING TABLE {name} AS {query};"
    return (
        f"CREATE SINK {name}_sink USING delta OPTIONS (tableName '{name}');"
        f"CREATE FLOW {name}_flow OUTPUT MODE {mode} AS INSERT INTO {name}_sink BY NAME {query};"
    )


def case_sql(name: str, case: Case) -> str:
    streams = ", ".join(
        f"{stream} AS (SELECT * FROM STREAM {files(SCHEMA, f'{name}/{stream}')}"
        + (f" WATERMARK ts DELAY OF INTERVAL {delay})" if delay else ")")
        for stream, delay in case.delays.items()
    )
    return target(name, f"WITH {streams} {case.query}", case.mode)


def canonical(rows: list[dict[str, Any]]) -> list[str]:
    def rounded(value: Any) -> Any:
        return round(value, 6) + 0.0 if isinstance(value, float) else value

    return sorted(json.dumps({k: rounded(v) for k, v in row.items()}) for row in rows)


def compare_with_spark(pipeline: Pipeline, cases: dict[str, Case]) -> None:
    lakehouse = pipeline.lakehouse
    for name, case in cases.items():
        for stream in case.delays:
            (lakehouse.root / "landing" / name / stream).mkdir(parents=True)
    everything = " UNION ALL ".join(
        f"SELECT '{name}' AS name, to_json(struct(*)) AS row FROM {name}" for name in cases
    )
    for step in range(max(len(case.steps) for case in cases.values())):
        for name, case in cases.items():
            for stream, events in case.steps[step : step + 1]:
                pipeline.land(*events, folder=f"{name}/{stream}")
        pipeline.run()
        tables = defaultdict(list)
        for name, row in lakehouse.rows(everything):
            tables[name].append(json.loads(row))
        for name, case in cases.items():
            so_far = SPARK[name][: step + 1]
            expected = so_far[-1] if case.mode == "complete" else sum(so_far, [])
            assert canonical(tables[name]) == canonical(expected), f"{name}, step {step}"


def test_each_batch_emits_what_spark_does(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(lakehouse, "".join(case_sql(name, case) for name, case in CASES.items()))
    compare_with_spark(pipeline, CASES)


class Model:
    """Spark's rules for a windowed count, sum and distinct count by key. Times are seconds."""

    def __init__(self, width: int, slide: int, start: int, delay: int) -> None:
        self.width, self.slide, self.start, self.delay = width, slide, start, delay
        self.watermark = 0
        self.open: dict[tuple[int, str], list[int]] = defaultdict(list)
        self.emitted: dict[str, list[tuple[Any, ...]]] = {"append": [], "update": []}
        self.late = 0

    def row(self, group: tuple[int, str]) -> tuple[Any, ...]:
        values = self.open[group]
        return (
            *group,
            len(values),
            sum(values),
            len(set(values)),
            values[0],
            values[-1],
            values[:],
        )

    def run(self, events: list[tuple[int, str, int]]) -> None:
        changed = set()
        for time, key, value in events:
            last = time - (time - self.start) % self.slide
            starts = range(last, time - self.width, -self.slide)
            groups = [(start, key) for start in starts if start + self.width > self.watermark]
            self.late += not groups
            changed.update(groups)
            for group in groups:
                self.open[group].append(value)
        self.emitted["update"] += map(self.row, changed)
        self.watermark = max(self.watermark, max(event[0] for event in events) - self.delay)
        for group in [group for group in self.open if group[0] + self.width <= self.watermark]:
            self.emitted["append"].append(self.row(group))
            del self.open[group]


@pytest.mark.parametrize("seed", range(4))
def test_random_streams_with_kills_match_a_model(lakehouse: Lakehouse, seed: int) -> None:
    draw = random.Random(seed)
    slide = draw.randint(2, 20)
    model = Model(slide + draw.randint(0, 50), slide, draw.randrange(slide), draw.randint(0, 200))
    query = (
        "SELECT unix_seconds(window.start) AS s, k, count(*) AS c, sum(n) AS total, "
        "approx_count_distinct(n) AS kinds, first(n) AS head, last(n) AS tail, "
        f"collect_list(n) AS values FROM {STREAM} WATERMARK ts DELAY OF INTERVAL {model.delay} "
        f"SECONDS GROUP BY k, window(ts, '{model.width} seconds', '{slide} seconds', "
        f"'{model.start} seconds')"
    )
    pipeline = Pipeline(lakehouse, "".join(target(f"t_{m}", query, m) for m in model.emitted))
    for batch in range(20 if seed == 0 else 6):
        middle = 1_700_000_000 + batch * (2 if seed == 0 else 60)
        events = [
            (middle + draw.randint(-200, 50), f"key number {draw.randrange(30)}", draw.randrange(9))
            for _ in range(draw.choice([1, 5, 40, 300]))
        ]
        pipeline.land(
            *(at(datetime.fromtimestamp(t, UTC).isoformat(), key, n) for t, key, n in events)
        )
        model.run(events)
        if killed_at(lakehouse, draw.randint(1, 25), "run", "--spec", pipeline.spec):
            pipeline.run()
    for mode, rows in model.emitted.items():
        assert pipeline.rows(f"t_{mode}") == sorted(rows, key=repr), mode
    assert pipeline.rows("rejected_rows('t_append')", "count(*)") == [(model.late,)]
    assert len(state_files(lakehouse, "t_append")) <= 18


def state_files(lakehouse: Lakehouse, table: str) -> dict[str, int]:
    return {path.name: path.stat().st_size for path in lakehouse.table_path(table).rglob("*.state")}


def test_late_rows_are_kept_and_an_idle_run_commits_nothing(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(lakehouse, SOURCE + target("t", COUNTS))
    pipeline.land(at("12:25:00"))
    pipeline.land(at("12:01:00"))  # the order of a first load's files makes nothing late
    assert "close windows" in pipeline.run()
    pipeline.land(at("12:03:00", "who"), at("12:12:00"))
    pipeline.run()
    assert pipeline.rows("t", "minute(s), c") == [(0, 1)]
    [(reason, record)] = pipeline.rows("rejected_rows('t')", "reason, record")
    assert reason == "late: the watermark was 2024-06-01 12:15:00"
    assert json.loads(record)["k"] == "who"
    version = pipeline.version("t")
    pipeline.run()
    assert pipeline.version("t") == version
    [(state,)] = pipeline.rows(
        "event_log(TABLE(t)) WHERE details:flow_progress.state.num_rows_dropped_by_watermark = '1'",
        "details:flow_progress.state",
    )
    assert json.loads(state)["watermark"] == "2024-06-01T12:15:00.000Z"
    assert json.loads(state)["num_rows_total"] == 2


@pytest.mark.parametrize("future", ["2025-06-01T12:00:00", "2099-01-01T00:00:00"])
def test_a_jump_of_the_watermark_is_reported_with_its_cost(
    lakehouse: Lakehouse, future: str
) -> None:
    pipeline = Pipeline(lakehouse, SOURCE + target("t", COUNTS))
    pipeline.land(at("12:01:00"))
    assert "jumped" not in pipeline.run()
    pipeline.land(at("12:02:00"), at(future))
    assert f"because of an event at {future.replace('T', ' ')}" in pipeline.run()
    pipeline.land(at("12:03:00"), at("12:04:00"), at("09:00:00"))
    assert "made 2 rows late" in pipeline.run()
    assert pipeline.rows("t", "c") == [(2,)]
    assert pipeline.rows("rejected_rows('t')", "count(*), count_if(reason LIKE '%jump%')") == [
        (3, 2)
    ]
    warnings = pipeline.rows("event_log(TABLE(t)) WHERE level = 'WARN'", "message")
    assert [("jumped" in message) for (message,) in warnings] == [True, True]


def test_an_edit_keeps_state_that_still_fits(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(lakehouse, SOURCE + target("t", COUNTS))
    pipeline.land(at("12:01:00"))
    pipeline.run()
    pipeline.edit(SOURCE + target("t", windowed("'10 minutes'", "count(*) * 10 AS c")))
    assert "was edited" in pipeline.run()
    pipeline.land(at("12:02:00"), at("12:30:00"))
    pipeline.run()
    assert pipeline.rows("t", "c") == [(20,)]
    for query in [
        windowed("'5 minutes'"),
        windowed("'10 minutes'", "max(n) AS c"),
        windowed("'10 minutes'", keys="k"),
        "SELECT ts AS s, ts AS e, n AS c FROM a",
    ]:
        pipeline.edit(SOURCE + target("t", query))
        said = pipeline.fail()
        assert "STATE_STORE_SCHEMA_NOT_COMPATIBLE" in said and "--full-refresh" in said
    pipeline.edit(SOURCE + target("t", windowed("'1 minute'")))
    pipeline.run("--full-refresh", "t")
    assert pipeline.rows("t", "minute(s), c") == [(1, 1), (2, 1)]


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda data: data.replace(b"who", b"why")]
)
def test_damaged_state_is_noticed(lakehouse: Lakehouse, damage: Any) -> None:
    pipeline = Pipeline(lakehouse, SOURCE + target("t", windowed("'10 minutes'", keys="k")))
    pipeline.land(at("12:01:00", "who"))
    pipeline.run()
    [path] = lakehouse.table_path("t").rglob("*.state")
    path.write_bytes(damage(path.read_bytes()))
    pipeline.land(at("12:30:00"))
    assert "FLOW_STATE_DAMAGED" in pipeline.fail()
    pipeline.run("--full-refresh", "t")
    assert pipeline.rows("t", "k") == [("who",)]


@pytest.mark.parametrize(
    ("query", "mode", "words"),
    [
        ("SELECT k, count(*) AS c FROM a GROUP BY k", "append", "STREAMING_OUTPUT_MODE"),
        ("SELECT * FROM a", "complete", "STREAMING_OUTPUT_MODE"),
        (f"SELECT s, sum(c) AS c FROM ({COUNTS}) GROUP BY s", "update", "append output mode"),
        (f"{COUNTS} ORDER BY c", "update", "ORDER BY"),
        (
            COUNTS.replace("FROM a", "FROM a WATERMARK ts DELAY OF INTERVAL 1 DAY"),
            "append",
            "already",
        ),
        (COUNTS.replace("FROM a", f"FROM {STREAM} WATERMARK ts DELAY OF 5"), "append", "delay"),
    ],
)
def test_what_a_mode_cannot_compute_is_refused(
    lakehouse: Lakehouse, query: str, mode: str, words: str
) -> None:
    pipeline = Pipeline(lakehouse, SOURCE + target("t", query, mode))
    pipeline.land(at("12:00:00"))
    assert words in pipeline.fail()


def numbers(lakehouse: Lakehouse, first: int, end: int) -> None:
    lakehouse.sql(
        "CREATE TABLE IF NOT EXISTS numbers (id BIGINT); "
        f"INSERT INTO numbers SELECT id FROM range({first}, {end})"
    )


NUMBERS = "STREAM numbers WATERMARK timestamp_seconds(1000000 + {}) AS ts DELAY OF INTERVAL {}"


def test_state_is_saved_by_change_and_shrinks_with_the_watermark(lakehouse: Lakehouse) -> None:
    source = NUMBERS.format("id DIV 100", "1 HOUR")
    query = f"SELECT id, count(*) AS c FROM {source} GROUP BY id, window(ts, '1 minute')"
    pipeline = Pipeline(lakehouse, target("t", query))
    numbers(lakehouse, 0, 50_000)
    pipeline.run()
    before = state_files(lakehouse, "t")
    numbers(lakehouse, 5, 8)
    pipeline.run()
    added = [size for name, size in state_files(lakehouse, "t").items() if name not in before]
    assert sum(before.values()) > 500_000 and len(added) == 1 and added[0] < 200
    for far in (1_000_000, 1_000_001):  # the state before the last is kept too
        numbers(lakehouse, far, far + 1)
        pipeline.run()
    assert sum(state_files(lakehouse, "t").values()) < 200
    assert Counter(pipeline.rows("t", "c")) == {(1,): 49_997, (2,): 3}


def test_a_large_first_load_spills(lakehouse: Lakehouse) -> None:
    values = (
        "count(*) AS c, max(id) AS top, approx_count_distinct(id % 7) AS d, min('v' || id) AS v"
    )
    query = (
        f"SELECT window.start AS s, id % 50021 AS k, {values} FROM {{}} "
        "GROUP BY window(ts, '10 minutes', '5 minutes'), k HAVING k % 50 = 0 OR c > 3"
    )
    time = "id * 7919 % 3600"
    spec = lakehouse.project(
        target("t", query.format(NUMBERS.format(time, "0 SECONDS"))),
        conf={"lochan.memory_limit": "32MB", "lochan.threads": "2"},
    )
    numbers(lakehouse, 0, 400_000)
    lakehouse.run("run", "--spec", spec)
    plain = query.format(f"(SELECT id, timestamp_seconds(1000000 + {time}) AS ts FROM numbers)")
    closed = f"SELECT * FROM ({plain}) WHERE unix_seconds(s) + 600 <= 1003599"
    assert lakehouse.rows(
        f"SELECT count(*) > 5000 AS many, bit_xor(xxhash64(*)) = "
        f"(SELECT bit_xor(xxhash64(*)) FROM ({closed})) AS same FROM t"
    ) == [(True, True)]


def test_distinct_counts_are_exact_when_few_and_close_when_many(lakehouse: Lakehouse) -> None:
    sizes = [1, 64, 512, 3_000, 100_000]
    counts = ", ".join(f"approx_count_distinct(id % {size}) AS d{size}" for size in sizes)
    query = (
        f"SELECT {counts}, approx_count_distinct(id, 0.005) AS fine, "
        f"count(DISTINCT id % 1000) AS exact FROM STREAM numbers "
        "GROUP BY id >= 0"
    )
    pipeline = Pipeline(lakehouse, target("t", query, "complete"))
    for first, end in [(0, 60_000), (40_000, 100_000)]:
        numbers(lakehouse, first, end)
        pipeline.run()
    [(*found, fine, exact)] = pipeline.rows("t")
    assert found[:3] == sizes[:3] and exact == 1000
    assert found[3:] == pytest.approx(sizes[3:], rel=0.05)
    assert fine == pytest.approx(100_000, rel=0.01)


def test_a_limit_on_files_gives_the_batches_of_spark(lakehouse: Lakehouse) -> None:
    source = SOURCE.replace("format =>", "maxFilesPerTrigger => 1, format =>")
    pipeline = Pipeline(lakehouse, source + target("t", COUNTS))
    pipeline.land(at("12:01:00"), at("12:25:00"))
    pipeline.land(at("12:03:00"))  # the watermark has passed it, but not the previous one
    pipeline.land(at("12:04:00"), at("12:41:00"))
    pipeline.run()
    assert pipeline.rows("t", "minute(s), c") == [(0, 2), (20, 1)]
    assert pipeline.rows("rejected_rows('t')", "record:ts") == [("2024-06-01T12:04:00.000Z",)]


def test_a_continuous_run_keeps_its_state_warm(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(lakehouse, SOURCE + target("t", COUNTS) + target("u", COUNTS, "update"))
    pipeline.land(at("12:01:00"))
    with Continuous(lakehouse, pipeline.spec) as run:
        run.wait_for_rows("SELECT c FROM u", [(1,)])
        run.wait_for_rows("SELECT c FROM t", [])
        for path in lakehouse.table_path("t").rglob("*.state"):
            path.write_bytes(b"not read again")
        for name, clock in [("b", "12:02:00"), ("c", "12:30:00")]:
            draft = lakehouse.write("draft", json.dumps(at(clock)))
            draft.rename(lakehouse.root / "landing" / "in" / f"{name}.json")
        run.wait_for_rows("SELECT c FROM u", [(1,), (2,), (1,)])
        run.wait_for_rows("SELECT c FROM t", [(2,)])
    pipeline.land(at("12:50:00"))
    pipeline.run()
    assert pipeline.rows("t", "minute(s), c") == [(0, 2), (30, 1)]


PYTHON = f"""
from pyspark import pipelines as dp
from pyspark.sql import functions as F

@dp.temporary_view
def events():
    source = spark.readStream.schema("{SCHEMA}").json(spark.conf.get("landing") + "/in")
    return source.withColumn("time", F.col("ts")).withWatermark("time", "10 minutes")

def counts(window):
    return spark.readStream.table("events").groupBy(window, "k").count()

SLIDING = F.window("time", "10 minutes", "5 minutes")
dp.table(name="plain")(lambda: counts(SLIDING).select("window.start", "count"))
dp.table(name="named")(lambda: counts(SLIDING.alias("w")).where("count > 1").select("w.start"))
dp.table(name="chained")(
    lambda: counts(F.window("time", "5 minutes"))
    .groupBy(F.window("window", "10 minutes"))
    .agg(F.max("count").alias("most"))
)
"""


def test_dataframes_have_watermarks_too(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(lakehouse, "")
    pipeline.spec = lakehouse.project({"windows.py": PYTHON})
    pipeline.land(at("12:01:00"), at("12:06:00"), at("12:07:00"), at("12:30:00"))
    pipeline.run()
    pipeline.land(at("12:02:00"))
    pipeline.run()
    assert pipeline.rows("plain", "minute(start), count") == [(0, 3), (5, 2), (55, 1)]
    assert pipeline.rows("named", "minute(start)") == [(0,), (5,)]
    assert pipeline.rows("chained", "minute(window.end), most") == [(10, 2)]
    for table in ["plain", "named"]:  # once, not for each of its windows
        assert pipeline.rows(f"rejected_rows('{table}')", "count(*)") == [(1,)]


def test_odd_values_aggregate_as_in_a_batch_query(lakehouse: Lakehouse) -> None:
    nan, huge = "CAST('NaN' AS DOUBLE)", f"CAST('{'9' * 38}' AS DECIMAL(38, 0))"
    rows = [
        f"(0.0D, -9223372036854775808L, {nan}, {huge}, 'a', X'00', array(1, NULL))",
        f"(-0.0D, NULL, -1.5D, {huge}, repeat('long', 9), NULL, NULL)",
        f"({nan}, 9223372036854775807L, CAST('-inf' AS DOUBLE), -{huge}, '', X'', array())",
        "(NULL, NULL, NULL, NULL, NULL, NULL, NULL)",
    ]
    calls = [
        *(f"{name}({column})" for name in ["min", "max"] for column in "nxdsba"),
        *(f"approx_count_distinct({column})" for column in "knxdsba"),
        *["try_sum(n)", "try_sum(d)", "sum(x)", "stddev(x)", "sum(DISTINCT x)", "count(s, n)"],
        *["listagg(s, ',') WITHIN GROUP (ORDER BY s)", "first(b, true)", "bit_and(n)", "max(NULL)"],
        *["max_by(map(1, s), s)", "max(CAST(x AS FLOAT))", "min(CAST(length(s) AS TINYINT))"],
    ]
    query = (
        f"SELECT CAST(struct({', '.join(calls)}) AS STRING) AS v FROM {{}} "
        "GROUP BY struct(k), window(TIMESTAMP_NTZ '2024-01-01 00:00:00', '1 day')"
    )
    lakehouse.sql(
        "CREATE TABLE odd (k DOUBLE, n BIGINT, x DOUBLE, d DECIMAL(38, 0), s STRING, b BINARY, "
        "a ARRAY<INT>)"
    )
    pipeline = Pipeline(lakehouse, target("t", query.format("STREAM odd"), "complete"))
    for part in (rows[::2], rows[1::2]):
        lakehouse.sql(f"INSERT INTO odd VALUES {', '.join(part)}")
        pipeline.run()
    assert pipeline.rows("t") == pipeline.rows(f"({query.format('odd')})")


def test_windows_meet_joins_expectations_and_cdc(lakehouse: Lakehouse) -> None:
    lakehouse.sql("CREATE TABLE names AS SELECT 'p' AS k, 'Pat' AS name")
    query = windowed("'10 minutes', '5 minutes'", keys="name", rest="JOIN names USING (k)")
    query = query.replace("FROM a", "FROM STREAM a")
    pipeline = Pipeline(
        lakehouse,
        f"""{SOURCE}
        CREATE STREAMING TABLE t (CONSTRAINT busy EXPECT (c > 1) ON VIOLATION DROP ROW) AS {query};
        CREATE TEMPORARY VIEW closed AS {query};
        CREATE STREAMING TABLE newest;
        CREATE FLOW f AS AUTO CDC INTO newest FROM STREAM closed KEYS (name) SEQUENCE BY e;
        CREATE MATERIALIZED VIEW total AS SELECT sum(c) AS c FROM t""",
    )
    pipeline.land(at("12:01:00"), at("12:06:00"))
    pipeline.run()
    pipeline.land(at("12:30:00"))
    pipeline.run()
    assert pipeline.rows("t", "minute(s), name, c") == [(0, "Pat", 2)]
    assert pipeline.rows("rejected_rows('t')", "reason") == [("busy",)] * 2
    assert pipeline.rows("newest", "minute(e), c") == [(15, 1)]
    assert pipeline.rows("total") == [(2,)]
