"""What only a real broker shows: security, log upkeep, transactions, restarts and load."""

import json
import random
import threading
import time
from collections.abc import Iterator

import pytest
from conftest import Lakehouse
from flows import Pipeline
from kafka_broker import PASSWORD, PLAIN_MODULE, SCRAM_MODULE, STORE_PASSWORD, USER, Broker
from kafka_client import Client, Message
from kafka_flows import copy_topic, eventually, kafka_sink, read_kafka, running, values


@pytest.fixture(scope="module")
def broker(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Broker]:
    with Broker(tmp_path_factory.mktemp("kafka"), secure=True) as started:
        yield started


@pytest.fixture
def kafka(broker: Broker) -> Iterator[Client]:
    client = Client(broker.servers, {"reconnect.backoff.max.ms": "200"})
    yield client
    client.close()


def from_start(kafka: Client, topic: str, **options: str) -> str:
    return read_kafka(kafka.servers, subscribe=topic, startingOffsets="earliest", **options)


def read(lakehouse: Lakehouse, source: str) -> list[str]:
    return sorted(value for (value,) in lakehouse.rows(f"SELECT string(value) FROM {source}"))


def test_sasl_and_tls(lakehouse: Lakehouse, broker: Broker, kafka: Client) -> None:
    kafka.create_topic("guarded")
    kafka.send("guarded", ["in"])
    folder = broker.folder

    def source(protocol: str, *parts: dict[str, object]) -> str:
        options = {f"kafka.{key}": value for part in parts for key, value in part.items()}
        options["kafka.security.protocol"] = protocol
        return read_kafka(broker.address(protocol), options, subscribe="guarded")

    def login(mechanism: str, password: str = PASSWORD) -> dict[str, object]:
        module = PLAIN_MODULE if mechanism == "PLAIN" else f"kafkashaded.{SCRAM_MODULE}"
        entry = f'{module} required username="{USER}" password="{password}";'
        return {"sasl.mechanism": mechanism, "sasl.jaas.config": entry}

    def store(kind: str, file: str, password: str = STORE_PASSWORD) -> dict[str, object]:
        return {f"ssl.{kind}.location": folder / file, f"ssl.{kind}.password": password}

    trusted = store("truststore", "ca.pem")
    inline = {
        "ssl.truststore.certificates": (folder / "ca.pem").read_text().replace("\n", " "),
        "ssl.keystore.certificate.chain": (folder / "client.crt").read_text(),
        "ssl.keystore.key": (folder / "client.key").read_text(),
    }
    for working in (
        source("SASL_PLAINTEXT", login("PLAIN")),
        source("SASL_PLAINTEXT", login("SCRAM-SHA-256")),
        source("SASL_SSL", login("SCRAM-SHA-512"), trusted),
        source("SASL_SSL", login("PLAIN"), store("truststore", "trust.p12")),
        source("SSL", trusted, store("keystore", "client.pem")),
        source("SSL", trusted, store("keystore", "client.p12")),
        source("SSL", inline),
    ):
        assert read(lakehouse, working) == ["in"]
    for failing, expected in (
        (source("SASL_PLAINTEXT", login("PLAIN", "s3cret-typo")), "AUTHENTICATION_FAILED"),
        (source("SASL_SSL", login("SCRAM-SHA-256", "s3cret"), trusted), "AUTHENTICATION_FAILED"),
        (source("SASL_SSL", login("PLAIN")), "certificate verify failed"),
        (source("SSL", trusted, store("keystore", "client.p12", "s3cret")), "keystore.password"),
    ):
        printed = lakehouse.sql_error(f"SELECT * FROM {failing}")
        assert expected in printed and "s3cret" not in printed

    options = ", ".join(
        f"'kafka.{key}' '{value}'" for key, value in (login("PLAIN") | trusted).items()
    )
    Pipeline(
        lakehouse,
        f"""CREATE SINK out USING kafka OPTIONS (topic 'guarded', {options},
              bootstrapServers '{broker.address("SASL_SSL")}', kafka.security.protocol 'SASL_SSL');
            CREATE FLOW f AS INSERT ONCE INTO out BY NAME SELECT 'out' AS value""",
    ).run()
    assert [message.value for message in kafka.read("guarded")] == [b"in", b"out"]


def test_times_choose_offsets(lakehouse: Lakehouse, kafka: Client) -> None:
    kafka.create_topic("timed", 2, retention_ms="-1")
    kafka.send(
        "timed", [Message(str(n), partition=n // 4, timestamp=n * 1000) for n in range(1, 7)]
    )

    def source(**options: object) -> str:
        return read_kafka(kafka.servers, options, subscribe="timed")

    assert read(lakehouse, source(startingTimestamp=1500, endingTimestamp=5000)) == ["2", "3", "4"]
    by_partition = json.dumps({"timed": {"0": 3000, "1": 6000}})
    assert read(lakehouse, source(startingOffsetsByTimestamp=by_partition)) == ["3", "6"]
    late = source(startingTimestamp=5000)
    assert "timed-0 has no message" in lakehouse.sql_error(f"SELECT * FROM {late}")
    late = source(startingTimestamp=5000, startingOffsetsByTimestampStrategy="latest")
    assert read(lakehouse, late) == ["5", "6"]


def test_transactions(lakehouse: Lakehouse, kafka: Client) -> None:
    kafka.create_topic("ledger")
    committed = from_start(kafka, "ledger", **{"kafka.isolation.level": "read_committed"})
    pipeline = Pipeline(
        lakehouse, copy_topic(committed) + copy_topic(from_start(kafka, "ledger"), "every")
    )
    producer = Client(kafka.servers, {"transactional.id": "ledger"})
    producer.transaction("init_transactions")
    for value, end in ("a", "commit"), ("b", "abort"), ("c", None):
        producer.transaction("begin_transaction")
        producer.send("ledger", [value])
        if end:
            producer.transaction(f"{end}_transaction")
    pipeline.run()
    assert (values(pipeline), values(pipeline, "every")) == (["a"], ["a", "b", "c"])
    with running(pipeline) as process:
        producer.transaction("commit_transaction")
        eventually(lambda: values(pipeline) == ["a", "c"], process)
    producer.close()


def test_a_compacted_topic_has_lost_nothing(lakehouse: Lakehouse, kafka: Client) -> None:
    eager = {"segment_ms": "50", "min_cleanable_dirty_ratio": "0"}
    kafka.create_topic("cards", cleanup_policy="compact", **eager)
    pipeline = Pipeline(lakehouse, copy_topic(from_start(kafka, "cards")))
    pipeline.run()
    kafka.send("cards", [Message(f"{n:03}", str(n % 2)) for n in range(100)])
    deadline = time.monotonic() + 60
    while any(message.value == b"000" for message in kafka.read("cards")):
        assert time.monotonic() < deadline
        time.sleep(0.2)
        kafka.send("cards", [Message("roll", "roll")])
    pipeline.run()
    assert [value for value in values(pipeline) if value != "roll"] == ["098", "099"]


def test_deleted_records_and_topics(lakehouse: Lakehouse, kafka: Client) -> None:
    assert "has no topic brief" in lakehouse.sql_error(
        f"SELECT * FROM {from_start(kafka, 'brief')}"
    )
    kafka.create_topic("brief")
    strict = copy_topic(from_start(kafka, "brief"))
    lenient = copy_topic(from_start(kafka, "brief", failOnDataLoss="false"))
    pipeline = Pipeline(lakehouse, strict)
    pipeline.run()
    kafka.send("brief", ["0", "1", "2"])
    kafka.delete_records("brief", 0, 2)
    assert "offsets 0 to 1 of brief-0 are gone" in pipeline.fail()
    pipeline.edit(lenient)
    pipeline.run()
    assert values(pipeline) == ["2"]
    pipeline.run("--full-refresh-all", "--force")
    pipeline.run("--full-refresh-all")
    kafka.delete_records("brief", 0, 3)
    assert "offsets 2 to 2 of brief-0 are gone" in pipeline.fail("--full-refresh-all")
    kafka.delete_topic("brief")
    pipeline.edit(strict)
    assert "KAFKA_DATA_LOSS.PARTITIONS_DELETED" in pipeline.fail()
    kafka.create_topic("brief")
    assert "KAFKA_DATA_LOSS.PARTITION_OFFSET_CHANGED" in pipeline.fail()


def relay(kafka: Client, topic: str) -> str:
    """Copies a topic to the table t, and each hundredth message to the topic <topic>-out."""
    kafka.create_topic(f"{topic}-out")
    return (
        copy_topic(from_start(kafka, topic))
        + kafka_sink(kafka.servers, f"{topic}-out")
        + """CREATE FLOW f AS INSERT INTO alerts BY NAME
             SELECT value FROM STREAM t WHERE value LIKE '%00';"""
    )


def test_new_partitions_and_a_restart(lakehouse: Lakehouse, broker: Broker, kafka: Client) -> None:
    kafka.create_topic("pay")
    pipeline = Pipeline(lakehouse, relay(kafka, "pay"))
    kafka.send("pay", ["100"])
    pipeline.run()
    with running(pipeline) as process:
        kafka.send("pay", ["200"])
        eventually(lambda: len(values(pipeline)) == 2, process)
        kafka.grow_topic("pay", 2)
        kafka.send("pay", [Message("300", partition=1)])
        eventually(lambda: len(kafka.read("pay-out")) == 3, process)
        broker.kill()
        broker.start()
        kafka.send("pay", [Message("400", partition=0)])
        eventually(lambda: len(kafka.read("pay-out")) == 4, process)
    assert values(pipeline) == ["100", "200", "300", "400"]


def test_random_kills_under_load(lakehouse: Lakehouse, kafka: Client) -> None:
    kafka.create_topic("load", 4)
    pipeline = Pipeline(
        lakehouse,
        relay(kafka, "load")
        + "CREATE SINK copy USING delta OPTIONS (tableName 'copied');"
        + f"""CREATE FLOW g AS INSERT INTO copy BY NAME
              SELECT string(value) AS value FROM STREAM {from_start(kafka, "load")};""",
    )
    stop, count = threading.Event(), 0

    def feed() -> None:
        nonlocal count
        while not stop.wait(0.01):
            kafka.send_bulk(
                "load", count // 500 % 4, [b"%09d" % n for n in range(count, count + 500)]
            )
            count += 500

    feeder, chance = threading.Thread(target=feed), random.Random(5)
    feeder.start()
    try:
        for _ in range(12):
            with running(pipeline) as process:
                time.sleep(chance.uniform(0.1, 1.5))
                process.kill()
    finally:
        stop.set()
        feeder.join()
    kafka.flush()
    pipeline.run()
    for table in "t", "copied":
        assert pipeline.rows(table, "count(*), count(DISTINCT value)") == [(count, count)]
    assert len({message.value for message in kafka.read("load-out")}) == count // 100
