"""Time a trivial query's round trip and toPandas of a million rows, beside Spark Connect.

usage: connect.py [SPARK_PYTHON]

SPARK_PYTHON is an interpreter with the full pyspark, which needs Java; without it only lochan is
timed. One client, this interpreter's, talks to both servers.
"""

import os
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from pyspark.sql import SparkSession
from timing import LOCHAN, environment

TOKEN = os.urandom(12).hex()
PAYMENTS = """SELECT id, concat('C', id % 100000) AS customer, hash(id) / 100 AS amount,
    timestamp_seconds(1700000000 + id) AS at, id % 7 = 0 AS flagged FROM range(1000000)"""
SPARK_SERVER = """
import sys
from pyspark.sql import SparkSession
SparkSession.builder.master("local[*]").config(map={
    "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
    "spark.connect.grpc.binding.address": "127.0.0.1",
    "spark.connect.grpc.binding.port": sys.argv[1],
    "spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.memory": "4g", "spark.ui.enabled": "false", "spark.sql.session.timeZone": "UTC",
}).getOrCreate()
print("ready", flush=True)
sys.stdin.read()
"""


def seconds(action: Callable[[], object], runs: int) -> float:
    """The median of the later half of the runs, so that a JVM has warmed up."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times[runs // 2 :])


def measure(name: str, port: int, folder: Path) -> tuple[float, float]:
    spark = SparkSession.builder.remote(f"sc://localhost:{port}/;token={TOKEN}").create()
    trip = seconds(lambda: spark.sql("SELECT 1").collect(), 200)
    spark.sql(PAYMENTS).write.mode("ignore").parquet(str(folder / "payments"))
    frame = spark.read.parquet(str(folder / "payments"))
    assert len(frame.toPandas()) == 1_000_000
    fetch = seconds(frame.toPandas, 16)
    print(f"{name:7} round trip {trip * 1000:5.1f} ms   toPandas {fetch * 1000:5.0f} ms")
    spark.stop()
    return trip, fetch


def measure_lochan(folder: Path) -> tuple[float, float]:
    env = environment(folder / "home") | {"LOCHAN_TOKEN": TOKEN}
    command = [LOCHAN, "serve", "--port=0", "--pg-port=0", "--connect-port=0"]
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as server:
        try:
            found = (re.search(r"sc://localhost:(\d+)", line) for line in server.stderr or ())
            return measure("lochan", int(next(filter(None, found))[1]), folder)
        finally:
            server.terminate()


def measure_spark(python: str, folder: Path) -> tuple[float, float]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    env = os.environ | {"SPARK_CONNECT_AUTHENTICATE_TOKEN": TOKEN, "SPARK_LOCAL_IP": "127.0.0.1"}
    env = {key: value for key, value in env.items() if not key.startswith("SPARK_CONNECT_MODE")}
    pipe = subprocess.PIPE
    command = [python, "-c", SPARK_SERVER, str(port)]
    with subprocess.Popen(
        command, env=env, cwd=folder, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
    ) as server:
        if b"ready\n" not in (server.stdout or ()):
            sys.exit("Spark did not start")
        return measure("Spark", port, folder)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        trip, fetch = measure_lochan(Path(folder))
        ratio = measure_spark(sys.argv[1], Path(folder))[1] / fetch if sys.argv[1:] else None
    print(f"toPandas is {ratio:.1f}x Spark's (goal 3x)" if ratio else "Spark was not timed")
    sys.exit(trip >= 0.010 or (ratio is not None and ratio < 3))


if __name__ == "__main__":
    main()
