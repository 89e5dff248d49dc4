"""The time from an event's leaving its producer to its alert's arrival from a Kafka topic.

It starts a real broker (`make services`), feeds it payments at a steady rate, and runs a continuous
pipeline that alerts when a card spends too much in a window. Every thousandth payment does so.
"""

import argparse
import contextlib
import ctypes
import json
import multiprocessing
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from timing import LOCHAN, ROOT, environment, resident_mib

sys.path.append(str(ROOT / "tests"))
from kafka_broker import Broker  # noqa: E402
from kafka_client import EARLIEST, Client  # noqa: E402

PARTITIONS, TICKS_A_SECOND = 2, 500
PAYMENT = b'{"id":%d,"card":"card-%d","amount":%d.25,"merchant":"m-%d","sent":%d}'
EVENTS = """
CREATE TEMPORARY VIEW events AS SELECT event.*, timestamp_micros(event.sent) AS paid_at FROM (
  SELECT from_json(CAST(value AS STRING),
                   'id BIGINT, card STRING, amount DOUBLE, merchant STRING, sent BIGINT') AS event
  FROM STREAM read_kafka(bootstrapServers => '${servers}', subscribe => 'payments',
                         startingOffsets => 'earliest'));
"""
ALERTS = """
CREATE SINK alerts USING kafka OPTIONS (bootstrapServers '${servers}', topic 'alerts');

CREATE FLOW spending OUTPUT MODE UPDATE AS INSERT INTO alerts BY NAME
SELECT card AS key, string(max(sent)) AS value
FROM STREAM events WATERMARK paid_at DELAY OF INTERVAL 5 SECONDS
GROUP BY card, window(paid_at, '10 seconds') HAVING sum(amount) > 100000;
"""


def payment(number: int, sent: int) -> bytes:
    is_fraud = number % 1000 == 0
    card, amount = (-number, 200_000) if is_fraud else (number * 7919 % 20_000, number % 500)
    return PAYMENT % (number, card, amount, number % 300, sent)


def feed(servers: str, rate: int, seconds: float) -> None:
    client, size, start = Client(servers), rate // TICKS_A_SECOND, time.monotonic()
    for tick in range(int(seconds * TICKS_A_SECOND)):
        time.sleep(max(0, start + tick / TICKS_A_SECOND - time.monotonic()))
        now = time.time_ns() // 1000
        values = [payment(number, now) for number in range(tick * size, (tick + 1) * size)]
        client.send_bulk("payments", tick % PARTITIONS, values)
    client.flush()
    client.close()


@contextlib.contextmanager
def broker_with_topics(folder: Path) -> Iterator[Client]:
    with Broker(folder / "kafka", quick_start=False) as broker:
        client = Client(broker.servers)
        client.create_topic("payments", PARTITIONS)
        client.create_topic("alerts")
        yield client
        client.close()


def start_pipeline(
    folder: Path, servers: str, sql: str, mode: str = "--continuous"
) -> subprocess.Popen[bytes]:
    (folder / "alerts.sql").write_text(sql)
    libraries = [{"glob": {"include": "alerts.sql"}}]
    spec = {"name": "alerts", "libraries": libraries, "configuration": {"servers": servers}}
    (folder / "spark-pipeline.yml").write_text(json.dumps(spec))
    command = [LOCHAN, "run", mode]
    env = environment(folder / "home")
    with (folder / "run.log").open("wb") as log:
        return subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log)


def measure(
    client: Client, process: int, rate: int, seconds: int, warm_up: int
) -> tuple[list[float], list[float]]:
    """The delay of each alert in milliseconds, and the resident memory at each."""
    total = warm_up + seconds
    feeder = multiprocessing.get_context("spawn").Process(
        target=feed, args=(client.servers, rate, total)
    )
    start = time.time()
    delays: list[float] = []
    memory: list[float] = []

    def see(pointer: Any) -> bool:
        if pointer and not pointer.contents.err:
            sent = int(ctypes.string_at(pointer.contents.payload, pointer.contents.len)) / 1e6
            if sent > start + warm_up:
                delays.append((time.time() - sent) * 1000)
                memory.append(resident_mib(process))
        return bool(pointer) or feeder.is_alive()

    feeder.start()
    client.follow("alerts", 1, EARLIEST, see, socket_nagle_disable="true")
    return delays, memory


def report(name: str, delays: list[float]) -> float:
    median, p99 = statistics.median(delays), statistics.quantiles(delays, n=100)[98]
    print(f"{name}: {len(delays)} alerts, median {median:.1f} ms, p99 {p99:.1f} ms,", end=" ")
    print(f"most {max(delays):.1f} ms", flush=True)
    return p99


def time_lochan(folder: Path, rate: int, seconds: int) -> float:
    with (
        broker_with_topics(folder) as client,
        start_pipeline(folder, client.servers, EVENTS + ALERTS) as pipeline,
    ):
        try:
            delays, memory = measure(client, pipeline.pid, rate, seconds, warm_up=20)
        finally:
            pipeline.terminate()
    if len(delays) < 0.9 * seconds * rate / 1000:
        sys.exit(f"only {len(delays)} alerts came\n{(folder / 'run.log').read_text()}")
    size = len(memory) // 4
    peaks = (f"{max(memory[start : start + size]):.0f}" for start in range(0, 4 * size, size))
    print(f"lochan's peak memory in each quarter: {', '.join(peaks)} MiB")
    return report("lochan", delays)


def time_spark(folder: Path, python: str, rate: int, seconds: int) -> float:
    with broker_with_topics(folder) as client:
        command = [python, str(ROOT / "bench/peers/spark_kafka.py"), client.servers, "checkpoint"]
        pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
        with subprocess.Popen(command, cwd=folder, stdin=pipe, stdout=pipe, stderr=nowhere) as peer:
            if b"ready\n" not in (peer.stdout or ()):
                sys.exit("Spark did not start")
            return report("Spark", measure(client, peer.pid, rate, seconds, warm_up=40)[0])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=int, default=50_000, help="events a second")
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--goal", type=float, default=50, help="for p99, in milliseconds")
    parser.add_argument("--spark", metavar="PYTHON", help="the interpreter of `make spark-peer`")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as theirs:
        p99 = time_lochan(Path(ours), given.rate, given.seconds)
        if given.spark:
            time_spark(Path(theirs), given.spark, given.rate, min(given.seconds, 60))
    return int(p99 > given.goal)


if __name__ == "__main__":
    sys.exit(main())
