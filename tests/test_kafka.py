"""read_kafka, against librdkafka's mock cluster. tests/services has what needs a real broker."""

import json
import random
from collections.abc import Iterator

import pytest
from conftest import Lakehouse
from faults.harness import killed_at
from flows import Continuous, Pipeline
from kafka_client import Message, MockKafka
from kafka_flows import copy_topic, eventually, read_kafka, running, values

SECRET = "hunter2-hunter2"


@pytest.fixture
def kafka() -> Iterator[MockKafka]:
    cluster = MockKafka()
    cluster.create_topic("pay", 3)
    yield cluster
    cluster.close()


def numbered(first: int, last: int) -> list[Message]:
    return [Message(f"{n:06}", partition=n % 3) for n in range(first, last)]


def texts(first: int, last: int) -> list[str]:
    return [f"{n:06}" for n in range(first, last)]


def from_start(kafka: MockKafka, **options: object) -> str:
    return read_kafka(kafka.servers, {"subscribe": "pay", "startingOffsets": "earliest"} | options)


def test_columns_are_sparks(lakehouse: Lakehouse, kafka: MockKafka) -> None:
    long = "a value that is too long to be held inline"
    headers = [("trace", b"1"), ("trace", None)]
    kafka.send("pay", [Message(long, "k", 1, headers, 1_700_000_000_123)])
    kafka.send("pay", [Message(None, None, 2, (), 1000), Message("", "", 2, (), 2000)])
    source = from_start(kafka, includeHeaders="true")
    assert [row[:2] for row in lakehouse.rows(f"DESCRIBE SELECT * FROM {source}")] == [
        ("key", "binary"),
        ("value", "binary"),
        ("topic", "string"),
        ("partition", "int"),
        ("offset", "bigint"),
        ("timestamp", "timestamp"),
        ("timestampType", "int"),
        ("headers", "array<struct<key:string,value:binary>>"),
    ]
    assert lakehouse.rows(f"""
        SELECT string(key), string(value), topic, partition, offset, unix_millis(timestamp),
               timestampType, transform(headers, h -> concat_ws('=', h.key, string(h.value)))
        FROM {source} ORDER BY partition, offset""") == [
        ("k", long, "pay", 1, 0, 1_700_000_000_123, 0, ["trace=1", "trace"]),
        (None, None, "pay", 2, 0, 1000, 0, None),
        ("", "", "pay", 2, 1, 2000, 0, None),
    ]


def test_batch_queries_choose_partitions_and_offsets(
    lakehouse: Lakehouse, kafka: MockKafka
) -> None:
    kafka.create_topic("payback")
    kafka.send("pay", numbered(0, 12))
    kafka.send("payback", ["99"])

    def read(**options: str) -> list[int]:
        source = read_kafka(kafka.servers, options)
        return sorted(n for (n,) in lakehouse.rows(f"SELECT int(string(value)) FROM {source}"))

    assert read(subscribe="pay, payback") == [*range(12), 99]
    assert read(subscribe="pay, pay") == [*range(12)]
    assert read(subscribePattern="pay.+") == [99]
    assert read(subscribePattern="ay") == []
    assert read(assign='{"pay": [1]}') == [1, 4, 7, 10]
    assert read(
        subscribe="pay",
        startingOffsets='{"pay": {"0": 1, "1": -2, "2": 4}}',
        endingOffsets='{"pay": {"0": 3, "1": 1, "2": -1}}',
    ) == [1, 3, 6]


def test_more_messages_than_a_batch_holds(lakehouse: Lakehouse, kafka: MockKafka) -> None:
    for partition in range(3):
        kafka.send_bulk("pay", partition, [b"%d" % n for n in range(partition, 150_000, 3)])
    kafka.flush()
    assert lakehouse.rows(f"""
        WITH m AS (SELECT bigint(string(value)) AS n FROM {from_start(kafka)})
        SELECT count(*), count(DISTINCT a.n), sum(b.n) FROM m a JOIN m b ON a.n = b.n""") == [
        (150_000, 150_000, sum(range(150_000)))
    ]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"subscribe": "pay", "assign": '{"pay": [0]}'}, "exactly one of the options"),
        ({"subscribe": "pay", "startingOffset": "earliest"}, "Did you mean startingOffsets?"),
        ({"subscribe": "pay", "startingOffsets": "latest"}, "cannot be latest in a batch"),
        ({"subscribe": "pay", "startingOffsets": '{"pay": 1}'}, "INVALID_OPTION_VALUE"),
        ({"subscribe": "pay", "startingOffsets": '{"pay": {"0": 0}}'}, "pay-0, pay-1, pay-2"),
        ({"subscribe": "pay", "failOnDataLoss": "no"}, "must be true or false"),
        ({"subscribe": "pay", "kafka.auto.offset.reset": "none"}, "with startingOffsets"),
        ({"subscribe": "pay", "kafka.interceptor.classes": "x"}, "kafka.interceptor.classes"),
        ({"subscribe": "pay", "kafka.security.protocol": "SASL_PLAINTEXT"}, "GSSAPI"),
        ({"subscribe": "pay", "kafka.isolation.level": "dirty"}, "isolation.level"),
        ({"subscribePattern": "("}, "a regular expression"),
        ({"assign": '{"pay": [3]}'}, "no partition 3 of the topic pay"),
        ({"assign": '{"pay": [0]}', "endingOffsets": '{"pay": {"0": 5}}'}, "KAFKA_DATA_LOSS"),
    ],
)
def test_wrong_options_are_named(
    lakehouse: Lakehouse, kafka: MockKafka, options: dict[str, str], expected: str
) -> None:
    assert expected in lakehouse.sql_error(f"SELECT * FROM {read_kafka(kafka.servers, options)}")


def test_a_stream_reads_each_message_once(lakehouse: Lakehouse, kafka: MockKafka) -> None:
    pipeline = Pipeline(lakehouse, copy_topic(from_start(kafka)))
    kafka.send("pay", numbered(0, 10))
    pipeline.run()
    version = pipeline.version("t")
    pipeline.run()
    assert pipeline.version("t") == version
    kafka.create_topic("refunds")
    kafka.send("refunds", texts(10, 12))
    kafka.send("pay", numbered(12, 20))
    pipeline.edit(copy_topic(from_start(kafka, subscribe="refunds", startingOffsets="latest")))
    pipeline.run()
    assert values(pipeline) == texts(0, 12)
    pipeline.edit(copy_topic(from_start(kafka, subscribe="pay,refunds")))
    pipeline.run()
    assert values(pipeline) == texts(0, 20)
    pipeline.run("--full-refresh-all")
    assert values(pipeline) == texts(0, 20)


def test_latest_is_fixed_at_the_first_start(lakehouse: Lakehouse, kafka: MockKafka) -> None:
    kafka.send("pay", numbered(0, 5))
    pipeline = Pipeline(lakehouse, copy_topic(read_kafka(kafka.servers, subscribe="pay")))
    pipeline.run()
    kafka.send("pay", numbered(5, 9))
    pipeline.run()
    assert values(pipeline) == texts(5, 9)


def test_a_limit_makes_several_batches(lakehouse: Lakehouse, kafka: MockKafka) -> None:
    kafka.send("pay", numbered(0, 30))
    pipeline = Pipeline(lakehouse, copy_topic(from_start(kafka, maxOffsetsPerTrigger=9)))
    pipeline.run()
    assert values(pipeline) == texts(0, 30)
    assert pipeline.version("t") == 3


def test_views_and_aggregates_of_a_topic(lakehouse: Lakehouse, kafka: MockKafka) -> None:
    counts = "SELECT partition, count(*) AS n FROM {} GROUP BY partition"
    pipeline = Pipeline(
        lakehouse,
        f"""CREATE MATERIALIZED VIEW v AS {counts.format(from_start(kafka))};
            CREATE STREAMING TABLE s AS {counts.format("STREAM " + from_start(kafka))};""",
    )
    for first in (0, 6):
        kafka.send("pay", numbered(first, first + 6))
        pipeline.run()
    assert pipeline.rows("v") == pipeline.rows("s") == [(0, 4), (1, 4), (2, 4)]


def test_an_undecodable_message_is_kept_and_stops_nothing(
    lakehouse: Lakehouse, kafka: MockKafka
) -> None:
    sent = [b'{"id": 1}', b'{"id": ', b"\xff\xfe", b'{"id": ', None, b'{"id": 2}']
    kafka.send("pay", [Message(value, partition=0) for value in sent])
    pipeline = Pipeline(
        lakehouse,
        f"""CREATE STREAMING TABLE t AS SELECT offset, event.* FROM (
              SELECT offset, from_json(CAST(value AS STRING), 'id INT') AS event
              FROM STREAM {from_start(kafka)})""",
    )
    pipeline.run()
    assert pipeline.rows("t") == [(0, 1), (1, None), (2, None), (3, None), (4, None), (5, 2)]
    assert pipeline.rows("rejected_rows('t')", "file, record") == [
        ("kafka:pay-0@1", '{"id": '),
        ("kafka:pay-0@2", "\ufffd\ufffd"),
        ("kafka:pay-0@3", '{"id": '),
    ]


def test_lost_offsets_fail_unless_that_is_allowed(lakehouse: Lakehouse, kafka: MockKafka) -> None:
    pipeline = Pipeline(lakehouse, copy_topic(from_start(kafka)))
    pipeline.run()
    for _ in range(8):  # more than the mock keeps
        kafka.send("pay", [Message("x" * 900_000, partition=0)])
    assert "KAFKA_DATA_LOSS" in pipeline.fail()
    pipeline.edit(copy_topic(from_start(kafka, failOnDataLoss="false")))
    assert "may have been lost: offsets 0 to" in pipeline.run()
    assert pipeline.rows("t", "max(offset)") == [(7,)]
    assert "may have been lost" not in pipeline.run()


def test_a_dry_run_needs_no_broker_and_a_run_names_it(
    lakehouse: Lakehouse, kafka: MockKafka
) -> None:
    kafka.set_up(False)
    source = from_start(kafka, **{"kafka.default.api.timeout.ms": 300})
    pipeline = Pipeline(lakehouse, copy_topic(source))
    assert "The pipeline is valid" in lakehouse.run("dry-run", "--spec", pipeline.spec).stdout
    printed = pipeline.fail()
    assert "KAFKA_UNREACHABLE" in printed and kafka.servers in printed


def test_secrets_are_never_shown_or_stored(lakehouse: Lakehouse, kafka: MockKafka) -> None:
    secrets = {
        "kafka.sasl.jaas.config": f'PlainLoginModule required username="u" password="{SECRET}";',
        "kafka.ssl.key.password": SECRET,
    }
    pipeline = Pipeline(lakehouse, copy_topic(from_start(kafka, **secrets)))
    printed = pipeline.run()
    for wrong in ({"kafka.sasl.mechanism": "PLAIN", "nonsense": 1}, {"kafka.fetch.min.bytes": "x"}):
        pipeline.edit(copy_topic(read_kafka(kafka.servers, secrets | wrong, subscribe="pay")))
        printed += pipeline.fail()
    printed += lakehouse.sql_error(f"SELECT read_kafka, `kafka.ssl.key.password` => '{SECRET}'")
    assert "hunter2" not in printed
    for path in lakehouse.home.rglob("*"):
        assert not path.is_file() or b"hunter2" not in path.read_bytes(), path


def test_a_continuous_run_follows_new_topics_and_an_outage(
    lakehouse: Lakehouse, kafka: MockKafka
) -> None:
    source = read_kafka(kafka.servers, subscribePattern="pay.*", startingOffsets="earliest")
    pipeline = Pipeline(lakehouse, copy_topic(source))
    kafka.send("pay", numbered(0, 5))
    pipeline.run()
    with running(pipeline) as process:
        kafka.send("pay", numbered(5, 10))
        eventually(lambda: values(pipeline) == texts(0, 10), process)
        kafka.set_up(False)
        kafka.set_up(True)
        kafka.send("pay", numbered(10, 15))
        eventually(lambda: values(pipeline) == texts(0, 15), process)
        kafka.create_topic("payback")
        kafka.send("payback", texts(15, 20))
        eventually(lambda: values(pipeline) == texts(0, 20), process)


def test_a_kill_at_any_point_loses_and_doubles_nothing(
    lakehouse: Lakehouse, kafka: MockKafka
) -> None:
    pipeline = Pipeline(lakehouse, copy_topic(from_start(kafka, maxOffsetsPerTrigger=6)))
    chance, sent = random.Random(1), 0
    for point in range(1, 25):
        count = chance.randrange(1, 9)
        kafka.send("pay", numbered(sent, sent + count))
        sent += count
        killed_at(lakehouse, point, "run", "--spec", pipeline.spec)
    pipeline.run()
    assert values(pipeline) == texts(0, sent)


def test_pyspark_reads_and_writes_in_batch(spark, kafka: MockKafka) -> None:
    servers = {"kafka.bootstrap.servers": kafka.servers}
    rows = spark.sql("SELECT string(id) AS key, to_json(struct(id)) AS value FROM range(5)")
    rows.write.format("kafka").options(**servers).option("topic", "pay").save()
    read = spark.read.format("kafka").options(**servers).option("subscribe", "pay").load()
    assert sorted(json.loads(row.value)["id"] for row in read.collect()) == [0, 1, 2, 3, 4]


def test_a_streaming_query_copies_a_topic(spark, kafka: MockKafka, tmp_path) -> None:
    kafka.create_topic("copy", 1)
    servers = {"kafka.bootstrap.servers": kafka.servers}
    reader = spark.readStream.format("kafka").options(**servers, startingOffsets="earliest")
    writer = reader.load(subscribe="pay").select("value").writeStream.format("kafka")
    query = writer.start(**servers, topic="copy", checkpointLocation=str(tmp_path))
    rows = spark.sql("SELECT string(id) AS value FROM range(5)")
    rows.write.format("kafka").options(**servers).save(topic="pay")
    query.processAllAvailable()
    assert sum(progress.numInputRows for progress in query.recentProgress) == 5
    assert sum(json.loads(query.lastProgress.json)["sources"][0]["endOffset"]["pay"].values()) == 5
    query.stop()
    assert spark.read.format("kafka").options(**servers).load(subscribe="copy").count() == 5


def test_a_stop_does_not_wait_for_a_dead_broker(lakehouse: Lakehouse, kafka: MockKafka) -> None:
    kafka.set_up(False)
    source = from_start(kafka, **{"kafka.default.api.timeout.ms": 600_000})
    with Continuous(lakehouse, lakehouse.project(copy_topic(source))) as run:
        run.wait_for_output("Waiting for it")
        assert run.stop() == 0


def test_adoption_backfill_and_a_guarded_full_refresh(
    lakehouse: Lakehouse, kafka: MockKafka
) -> None:
    kafka.send("pay", numbered(0, 9))
    source = read_kafka(kafka.servers, subscribe="pay")  # which starts at the latest offsets
    lakehouse.sql(f"CREATE TABLE t AS SELECT string(value) AS value FROM {source} WHERE offset < 2")
    sql = f"CREATE STREAMING TABLE t AS SELECT string(value) %s AS value FROM STREAM {source}"
    pipeline = Pipeline(lakehouse, sql % "")

    def adopt(status: int, **offsets: int) -> str:
        stated = json.dumps({"pay": {name[1]: offset for name, offset in offsets.items()}})
        return lakehouse.run(
            "adopt", "t", "--spec", pipeline.spec, "--offsets", stated, status=status
        ).stderr

    assert "must list just the partitions" in adopt(1, p0=2)
    assert "ends at 3" in adopt(1, p0=2, p1=2, p2=9)
    adopt(0, p0=2, p1=2, p2=2)
    pipeline.run()
    assert values(pipeline) == texts(0, 9)
    assert "offsets 0 to 2 of pay-1 are gone" in pipeline.fail("--full-refresh-all")

    kafka.send("pay", numbered(9, 12))
    pipeline.edit(sql % "|| '!'")
    lakehouse.run(
        "backfill",
        "t",
        "--spec",
        pipeline.spec,
        "--column",
        "value",
        "--from",
        "000007",
        "--to",
        "9",
    )
    assert values(pipeline) == [*texts(0, 7), "000007!", "000008!"]
