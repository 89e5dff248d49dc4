"""Flows into Delta and Kafka sinks."""

import json
import shutil
from collections.abc import Iterator

import pytest
from conftest import Lakehouse, read_delta
from faults.harness import killed_at
from flows import Pipeline, files
from kafka_client import Message, MockKafka
from kafka_flows import eventually, kafka_sink, read_kafka, running

EVENTS = f"STREAM {files('id INT, card STRING, at TIMESTAMP')}"
TO_TABLE = "CREATE SINK out USING delta OPTIONS (tableName 'archive.payments');"


@pytest.fixture
def kafka() -> Iterator[MockKafka]:
    cluster = MockKafka()
    cluster.create_topic("alerts")
    yield cluster
    cluster.close()


def flow(query: str, sink: str = "out", name: str = "f", mode: str = "APPEND") -> str:
    return f"CREATE FLOW {name} OUTPUT MODE {mode} AS INSERT INTO {sink} BY NAME {query};"


def sent(kafka: MockKafka) -> list[str]:
    return [bytes(message.value).decode() for message in kafka.read("alerts")]


def test_a_delta_sink_takes_each_row_once_and_is_never_cleared(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(
        lakehouse,
        TO_TABLE
        + f"CREATE STREAMING TABLE bronze AS SELECT * FROM {EVENTS};"
        + flow("SELECT id FROM STREAM bronze")
        + flow("SELECT -id AS id FROM STREAM bronze", name="g"),
    )
    pipeline.land({"id": 1})
    assert "out (sink)" in lakehouse.run("dry-run", "--spec", pipeline.spec).stdout
    pipeline.run()
    pipeline.land({"id": 2})
    pipeline.run()
    version = pipeline.version("archive.payments")
    pipeline.run()
    assert pipeline.version("archive.payments") == version
    assert pipeline.rows("archive.payments") == [(-1,), (-2,), (1,), (2,)]
    pipeline.run("--full-refresh-all")
    assert len(lakehouse.read_table("archive.payments")) == 8
    lakehouse.run("verify", "--spec", pipeline.spec)
    written = "details:flow_progress.metrics.num_output_rows"
    assert lakehouse.rows(
        f"SELECT sum(int({written})) FROM event_log('project') WHERE origin.flow_name LIKE '%.f'"
    ) == [(4,)]


def test_a_delta_sink_at_a_path_gains_columns_only_if_told(lakehouse: Lakehouse) -> None:
    def sql(columns: str, options: str = "") -> str:
        sink = f"CREATE SINK out USING delta OPTIONS (path 'out' {options}) PARTITIONED BY (id);"
        return sink + flow(f"SELECT {columns} FROM {EVENTS}")

    pipeline = Pipeline(lakehouse, sql("id, at"))
    pipeline.land({"id": 1, "card": "a"})
    pipeline.run()
    pipeline.land({"id": 2, "card": "b"})
    pipeline.edit(sql("card, id"))
    assert "mergeSchema" in pipeline.fail()
    pipeline.edit(sql("card, id", ", mergeSchema 'true'"))
    pipeline.run()
    rows = read_delta(lakehouse.root / "project" / "out")
    assert sorted((row["id"], row["card"]) for row in rows) == [(1, None), (2, "b")]
    assert (lakehouse.root / "project" / "out" / "id=2").is_dir()


def test_a_kafka_sink_sends_every_column(lakehouse: Lakehouse, kafka: MockKafka) -> None:
    kafka.create_topic("wide", 2)
    pipeline = Pipeline(
        lakehouse,
        f"CREATE SINK out USING kafka OPTIONS (bootstrapServers '{kafka.servers}');"
        + flow(f"""SELECT 'wide' AS topic, card AS key, nullif(string(id), '3') AS value, at,
                          array(named_struct('key', 'n', 'value', binary(card))) AS headers,
                          id % 2 AS partition FROM {EVENTS}"""),
    )
    pipeline.land({"id": 1, "card": "a"}, {"id": 2}, {"id": 3, "card": ""})
    pipeline.run()
    pipeline.run()
    assert kafka.read("wide", 2) == [
        Message(b"2", None, 0, [("n", None)]),
        Message(b"1", b"a", 1, [("n", b"a")]),
        Message(None, b"", 1, [("n", b"")]),
    ]


def test_messages_leave_in_the_order_of_their_rows(lakehouse: Lakehouse, kafka: MockKafka) -> None:
    query = f"SELECT string(id) AS value FROM {EVENTS}"
    pipeline = Pipeline(lakehouse, kafka_sink(kafka.servers, "alerts") + flow(query, "alerts"))
    for first in range(0, 20_000, 2_500):
        pipeline.land(*({"id": n} for n in range(first, first + 2_500)))
    pipeline.run()
    assert sent(kafka) == [str(n) for n in range(20_000)]


def test_an_update_flow_alerts_before_its_window_closes(
    lakehouse: Lakehouse, kafka: MockKafka
) -> None:
    query = f"""SELECT concat(card, count(*)) AS value
                FROM {EVENTS} WATERMARK at DELAY OF INTERVAL 1 MINUTE
                GROUP BY card, window(at, '1 hour') HAVING count(*) >= 2"""
    sql = kafka_sink(kafka.servers, "alerts") + flow(query, "alerts", mode="UPDATE")
    pipeline = Pipeline(lakehouse, sql)
    for card, at in ("a", "10:00"), ("b", "10:01"), ("a", "10:02"), ("a", "10:03"), ("b", "08:00"):
        pipeline.land({"card": card, "at": f"2025-01-01T{at}:00Z"})
        pipeline.run()
    assert sent(kafka) == ["a2", "a3"]
    assert pipeline.rows("rejected_rows('main.default.alerts')", "count(*)") == [(1,)]


def test_a_complete_flow_replaces_its_table(lakehouse: Lakehouse) -> None:
    query = f"SELECT card, count(*) AS n FROM {EVENTS} GROUP BY card"
    pipeline = Pipeline(lakehouse, TO_TABLE + flow(query, mode="COMPLETE"))
    for cards in "ab", "a":
        pipeline.land(*({"card": card} for card in cards))
        pipeline.run()
    assert pipeline.rows("archive.payments") == [("a", 2), ("b", 1)]


@pytest.mark.parametrize("source", ["files", "table", "topic"])
def test_a_failed_batch_is_repeated_as_it_was(
    lakehouse: Lakehouse, kafka: MockKafka, source: str
) -> None:
    kafka.create_topic("in")
    topic = read_kafka(kafka.servers, subscribe="in", startingOffsets="earliest")
    stream = {
        "files": EVENTS,
        "table": "STREAM bronze",
        "topic": f"(SELECT int(string(value)) AS id FROM STREAM {topic})",
    }[source]

    def sql(place: int) -> str:
        value = "to_json(struct(id, unix_micros(current_timestamp()) AS time))"
        return (
            f"CREATE STREAMING TABLE bronze AS SELECT * FROM {EVENTS};"
            + kafka_sink(kafka.servers, "alerts")
            + flow(f"SELECT {value} AS value, {place} AS partition FROM {stream}", "alerts")
        )

    pipeline = Pipeline(lakehouse, sql(-1))
    pipeline.land({"id": 1})
    kafka.send("in", ["1"])
    assert "Unknown partition" in pipeline.fail()
    between = lakehouse.rows("SELECT unix_micros(current_timestamp())")[0][0]
    pipeline.land({"id": 2})
    kafka.send("in", ["2"])
    pipeline.edit(sql(0))
    pipeline.run()
    first, second = map(json.loads, sent(kafka))
    assert (first["id"], second["id"]) == (1, 2)
    assert first["time"] < between < second["time"]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("CREATE SINK out USING csv OPTIONS (path 'x');", "a sink of the format csv"),
        ("CREATE SINK out USING delta;", "exactly one of the options path and tableName"),
        ("CREATE SINK out USING delta OPTIONS (table_name 'x');", "Did you mean tableName?"),
        ("CREATE SINK out (id INT) USING delta;", "a sink takes only"),
        ("CREATE SINK out USING kafka OPTIONS (topic 'x');", "kafka.bootstrap.servers"),
        (TO_TABLE + "CREATE MATERIALIZED VIEW v AS SELECT * FROM out;", "cannot be read"),
        ("CREATE SINK out USING delta OPTIONS (tableName 'owned');", "TABLE_OWNED_BY_PIPELINE"),
    ],
)
def test_wrong_sinks_are_refused(lakehouse: Lakehouse, sql: str, expected: str) -> None:
    owner = lakehouse.project("CREATE MATERIALIZED VIEW owned AS SELECT 1 AS id", "owner")
    lakehouse.run("run", "--spec", owner)
    pipeline = Pipeline(lakehouse, sql + flow(f"SELECT id FROM {EVENTS}"))
    pipeline.land({"id": 1})
    assert expected in pipeline.fail()


def test_rows_that_kafka_cannot_take_fail_the_check(lakehouse: Lakehouse, kafka: MockKafka) -> None:
    for columns, expected in ("id", "need a column `value`"), ("id AS value", "STRING or BINARY"):
        query = f"SELECT {columns} FROM {EVENTS}"
        pipeline = Pipeline(lakehouse, kafka_sink(kafka.servers, "alerts") + flow(query, "alerts"))
        pipeline.land({"id": 1})
        assert expected in lakehouse.run("dry-run", "--spec", pipeline.spec, status=1).stderr


def test_a_journal_that_is_behind_its_table_is_refused(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(lakehouse, TO_TABLE + flow(f"SELECT id FROM {EVENTS}"))
    journals, backup = lakehouse.home / "Pipelines", lakehouse.root / "backup"
    pipeline.land({"id": 0})
    pipeline.run()
    shutil.copytree(journals, backup)
    pipeline.land({"id": 1})
    pipeline.run()
    shutil.rmtree(journals)
    shutil.copytree(backup, journals)
    assert "FLOW_STATE_DAMAGED" in pipeline.fail()
    for path in journals.rglob("journal.*"):
        path.write_text("garbage")
    assert "is damaged" in pipeline.fail()
    pipeline.run("--full-refresh-all")
    assert pipeline.rows("archive.payments") == [(0,), (0,), (1,), (1,)]


def test_a_continuous_run_alerts_from_topic_to_topic(
    lakehouse: Lakehouse, kafka: MockKafka
) -> None:
    kafka.create_topic("in")
    topic = read_kafka(kafka.servers, subscribe="in", startingOffsets="earliest")
    query = f"SELECT value FROM STREAM {topic} WHERE int(string(value)) % 2 = 0"
    pipeline = Pipeline(lakehouse, kafka_sink(kafka.servers, "alerts") + flow(query, "alerts"))
    with running(pipeline) as process:
        for n in range(0, 6, 2):
            kafka.send("in", [str(n), str(n + 1)])
            eventually(lambda n=n: str(n) in sent(kafka), process)
    pipeline.run()
    assert sent(kafka) == ["0", "2", "4"]


def test_a_kill_at_any_point_keeps_each_sinks_promise(
    lakehouse: Lakehouse, kafka: MockKafka
) -> None:
    counts = f"SELECT card, count(*) AS n FROM {EVENTS} GROUP BY card"
    pipeline = Pipeline(
        lakehouse,
        TO_TABLE
        + flow(f"SELECT id FROM {EVENTS}")
        + "CREATE SINK counts USING delta OPTIONS (tableName 'totals');"
        + flow(counts, "counts", "g", "UPDATE")
        + kafka_sink(kafka.servers, "alerts")
        + flow(f"SELECT to_json(struct(id, now() AS time)) AS value FROM {EVENTS}", "alerts", "h"),
    )
    points = [*range(1, 60, 2), *range(1, 36)]
    for n, point in enumerate(points):
        pipeline.land({"id": n, "card": "a"})
        killed_at(lakehouse, point, "run", "--spec", pipeline.spec)
    pipeline.run()
    assert sorted(pipeline.rows("archive.payments")) == [(n,) for n in range(len(points))]
    assert pipeline.rows("totals", "max(n), count(*) - count(DISTINCT n)") == [(len(points), 0)]
    assert sorted(json.loads(text)["id"] for text in set(sent(kafka))) == list(range(len(points)))


def test_python_declares_sinks_and_keeps_secrets(lakehouse: Lakehouse, kafka: MockKafka) -> None:
    kafka.create_topic("in")
    kafka.send("in", ["a", "b", "a"])
    source = f"""
from pyspark import pipelines as dp

client = {{"kafka.bootstrap.servers": "{kafka.servers}", "kafka.ssl.key.password": "hunter" + "2"}}
dp.create_sink("alerts", "kafka", client | {{"topic": "alerts"}})

@dp.update_flow(target="alerts")
def repeated():
    reader = spark.readStream.format("kafka").options(**client).option("subscribe", "in")
    events = reader.option("startingOffsets", "earliest").load()
    return events.groupBy("value").count().where("count > 1")
"""
    lakehouse.run("run", "--spec", lakehouse.project({"alerts.py": source}))
    assert sent(kafka) == ["a"]
    for path in lakehouse.home.rglob("*"):
        assert not path.is_file() or b"hunter2" not in path.read_bytes(), path
