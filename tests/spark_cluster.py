"""A standalone Spark cluster on loopback: a master, workers, and a Connect server with Delta."""

import contextlib
import os
import signal
import socket
import subprocess
import time
from pathlib import Path

from conftest import ROOT, real_spark_environment

SPARK = ROOT / ".env-spark"
HOST = "127.0.0.1"
# For queries so small that compiling them well would only take longer.
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=256m"
FOR_SMALL_QUERIES = {
    "spark.driver.extraJavaOptions": QUICK_START,
    "spark.executor.extraJavaOptions": QUICK_START,
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.locality.wait": "0",
}


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


class Cluster:
    """Runs until the end of a `with` block. `address` is for `--engine`."""

    def __init__(
        self, folder: Path, settings: dict[str, str], workers: int = 2, mib: int = 768
    ) -> None:
        self.folder, self.settings, self.worker_count, self.mib = folder, settings, workers, mib
        self.home = next(SPARK.glob("lib/python3.*/site-packages/pyspark"))
        self.master_port, self.port = free_port(), free_port()
        self.master = f"spark://{HOST}:{self.master_port}"
        self.address = f"sc://{HOST}:{self.port}"
        self.processes: list[subprocess.Popen[bytes]] = []
        self.workers: list[subprocess.Popen[bytes]] = []

    def start(self, program: str, *arguments: str) -> subprocess.Popen[bytes]:
        is_daemon = program == "spark-class"  # the Connect server takes these settings too
        daemon_options = f"{QUICK_START} -Dspark.master.rest.enabled=false"
        environment = real_spark_environment() | {
            "SPARK_HOME": str(self.home),
            "SPARK_SCALA_VERSION": "2.13",
            "SPARK_LOCAL_DIRS": str(self.folder),
            "SPARK_DAEMON_MEMORY": "256m" if is_daemon else "1g",
            "SPARK_DAEMON_JAVA_OPTS": daemon_options if is_daemon else "",
        }
        with (self.folder / f"{len(self.processes)}.log").open("w") as log:
            process = subprocess.Popen(
                [self.home / "bin" / program, *arguments],
                env=environment,
                cwd=self.folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.processes.append(process)
        return process

    def wait_for(self, process: subprocess.Popen[bytes], port: int) -> None:
        deadline = time.monotonic() + 300
        while True:
            with contextlib.suppress(OSError), socket.create_connection((HOST, port)):
                return
            if process.poll() is not None or time.monotonic() > deadline:
                log = self.folder / f"{self.processes.index(process)}.log"
                raise RuntimeError(log.read_text()[-4000:])
            time.sleep(0.2)

    def start_daemon(self, name: str, *arguments: str) -> subprocess.Popen[bytes]:
        place = ["--host", HOST, "--webui-port", "0"]
        return self.start("spark-class", f"org.apache.spark.deploy.{name}", *place, *arguments)

    def add_worker(self) -> None:
        work = str(self.folder / f"worker{len(self.processes)}")
        size = ["--cores", "1", "--memory", f"{self.mib}m", "--work-dir", work]
        self.workers.append(self.start_daemon("worker.Worker", *size, self.master))

    def kill_worker(self) -> None:
        """With its executor, as if its machine had lost power."""
        os.killpg(self.workers.pop(0).pid, signal.SIGKILL)

    def start_server(self) -> subprocess.Popen[bytes]:
        # Spark has its own versions of what else Delta's jars depend on.
        jars = [str(jar) for name in ("delta", "unity") for jar in SPARK.glob(f"*-jars/{name}*")]
        settings = self.settings | {
            "spark.master": self.master,
            "spark.ui.enabled": "false",
            "spark.log.level": "WARN",
            "spark.driver.host": HOST,
            "spark.driver.bindAddress": HOST,
            "spark.executor.memory": f"{self.mib}m",
            "spark.driver.extraClassPath": ":".join(jars),
            "spark.executor.extraClassPath": ":".join(jars),
            "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
            "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
            "spark.connect.grpc.binding.address": HOST,
            "spark.connect.grpc.binding.port": str(self.port),
        }
        given = [word for pair in settings.items() for word in ("--conf", "=".join(pair))]
        main = "org.apache.spark.sql.connect.service.SparkConnectServer"
        return self.start("spark-submit", *given, "--class", main, "spark-internal")

    def __enter__(self) -> "Cluster":
        try:
            master = self.start_daemon("master.Master", "--port", str(self.master_port))
            self.wait_for(master, self.master_port)
            for _ in range(self.worker_count):
                self.add_worker()
            self.wait_for(self.start_server(), self.port)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.processes:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
