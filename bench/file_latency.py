"""The time from a file's landing to the commit of its alert, in a continuous pipeline.

The query is that of peers/spark_latency.py: a sliding window in update mode, into a Delta sink.
With --files and no --pause it also shows whether batches get slower or memory grows.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import LOCHAN, ROOT, environment, resident_mib

WARM_UP = 10
PIPELINE = """
CREATE SINK alerts USING delta OPTIONS (path 'alerts');

CREATE FLOW velocity OUTPUT MODE UPDATE AS INSERT INTO alerts BY NAME
SELECT window, sender, count(*) AS n, max(amount) AS top
FROM STREAM read_files('in', format => 'json',
                       schema => 'sender STRING, amount DOUBLE, at TIMESTAMP')
  WATERMARK at DELAY OF INTERVAL 10 MINUTES
GROUP BY window(at, '5 minutes', '1 minute'), sender HAVING n > 3 AND top > 49000;
"""


def start_pipeline(folder: Path) -> subprocess.Popen[bytes]:
    (folder / "in").mkdir()
    (folder / "pipeline.sql").write_text(PIPELINE)
    spec = {"name": "file_latency", "libraries": [{"glob": {"include": "pipeline.sql"}}]}
    (folder / "spark-pipeline.yml").write_text(json.dumps(spec))
    env = environment(folder / "home")
    command = [LOCHAN, "run", "--continuous"]
    return subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.DEVNULL)


def await_alert(folder: Path, sender: str, version: int, process: subprocess.Popen[bytes]) -> int:
    """Reads commits from that version on, and returns the one after the sender's alert."""
    while process.poll() is None:
        commit = folder / f"alerts/_delta_log/{version:020}.json"
        if not commit.exists():
            time.sleep(0.0002)
            continue
        version += 1
        if sender in (text := commit.read_text()) and "STREAMING UPDATE" in text:
            return version
    sys.exit("the pipeline has ended")


def measure(folder: Path, files: int, pause: float) -> tuple[list[float], list[float]]:
    process, version, delays, memory = start_pipeline(folder), 0, [], []
    try:
        for number in range(files):
            at = time.strftime("%FT%TZ", time.gmtime(1_717_236_000 + number))
            event = {"sender": f"s{number:07}", "amount": 50000, "at": at}
            (folder / "next").write_text(f"{json.dumps(event)}\n" * 4)
            start = time.perf_counter()
            (folder / "next").rename(folder / f"in/{number}.json")
            version = await_alert(folder, f"s{number:07}", version, process)
            delays.append((time.perf_counter() - start) * 1000)
            memory.append(resident_mib(process.pid))
            time.sleep(pause)
    finally:
        process.terminate()
        process.wait()
    return delays[WARM_UP:], memory[WARM_UP:]


def spark_median(python: str) -> float:
    peer = [python, str(ROOT / "bench/peers/spark_latency.py")]
    said = subprocess.run(peer, check=True, stdout=subprocess.PIPE, text=True).stdout
    return float(re.findall(r"median (\d+) ms", said)[0])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=210)
    parser.add_argument("--pause", type=float, default=0.1, help="between files, in seconds")
    parser.add_argument(
        "--spark", metavar="PYTHON", help="an interpreter that has pyspark and Java"
    )
    parser.add_argument("--spark-median", type=float, default=505, help="without --spark, in ms")
    parser.add_argument("--goal", type=float, default=20, help="times quicker than Spark")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        delays, memory = measure(Path(folder), given.files, given.pause)
    median, p99 = statistics.median(delays), statistics.quantiles(delays, n=100)[-1]
    print(f"median {median:.1f} ms, p99 {p99:.1f} ms of {len(delays)} after warm-up")
    size = len(delays) // 4
    for quarter in range(4):
        part = slice(quarter * size, (quarter + 1) * size)
        usual, most = statistics.median(delays[part]), max(memory[part])
        print(f"  quarter {quarter + 1}: median {usual:.1f} ms, memory {most:.0f} MiB")
    spark = spark_median(given.spark) if given.spark else given.spark_median
    source = "measured now" if given.spark else "as recorded"
    print(f"Spark: median {spark:.0f} ms ({source}), {spark / median:.0f} times as long")
    return int(spark / median < given.goal)


if __name__ == "__main__":
    sys.exit(main())
