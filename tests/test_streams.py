"""Structured Streaming through the real client."""

import json
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest
from conftest import Lakehouse, Server, tuples
from faults.harness import killed_at
from pyspark.errors import (
    AnalysisException,
    IllegalArgumentException,
    StreamingQueryException,
)
from pyspark.sql.connect import functions as F
from pyspark.sql.streaming.listener import StreamingQueryListener


def land(folder: Path, *rows: dict[str, Any]) -> None:
    """One more file, newer than the others."""
    folder.mkdir(parents=True, exist_ok=True)
    number = len(list(folder.iterdir()))
    draft = folder / ".draft"
    draft.write_text("".join(json.dumps(row) + "\n" for row in rows))
    os.utime(draft, (1e9 + number, 1e9 + number))
    draft.rename(folder / f"{number}.json")


def numbers(spark: Any, folder: Path, *files: list[int], **options: Any) -> Any:
    folder.mkdir(exist_ok=True)
    for file in files:
        land(folder, *({"n": n} for n in file))
    return spark.readStream.schema("n long").options(**options).json(str(folder))


def now(stream: Any, checkpoint: Path) -> Any:
    writer = stream.writeStream.option("checkpointLocation", str(checkpoint))
    return writer.trigger(availableNow=True)


def finished(query: Any) -> Any:
    assert query.awaitTermination(120)
    return query


def eventually(holds: Callable[[], Any]) -> None:
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_checkpoint_resumes_and_its_removal_starts_afresh(spark: Any, tmp_path: Path) -> None:
    writer = now(numbers(spark, tmp_path / "in", [1, 2]), tmp_path / "cp")
    first = finished(writer.toTable("t"))
    progress = first.lastProgress
    assert (progress["batchId"], progress["numInputRows"]) == (0, 2)
    assert (progress.sink.numOutputRows, progress.sources[0].numInputRows) == (2, 2)
    assert not first.isActive and first.status["message"] == "Stopped" and not first.exception()

    idle = finished(writer.toTable("t"))
    assert (idle.id, idle.lastProgress.numInputRows) == (first.id, 0) and idle.runId != first.runId
    land(tmp_path / "in", {"n": 3})
    assert finished(writer.toTable("t")).lastProgress.batchId == 1
    assert tuples(spark.table("t")) == [(1,), (2,), (3,)]

    (tmp_path / "cp").rename(tmp_path / "gone")
    assert finished(writer.toTable("t")).id != first.id
    assert spark.table("t").count() == 6


def test_auto_loader_evolves_its_table(spark: Any, tmp_path: Path) -> None:
    land(tmp_path / "in", {"a": 1, "day": "x"})
    reader = spark.readStream.format("cloudFiles").option("cloudFiles.format", "json")
    writer = now(reader.load(str(tmp_path / "in")), tmp_path / "cp").partitionBy("day")
    finished(writer.toTable("t"))
    land(tmp_path / "in", {"a": 2, "day": "y", "b": "new"})
    with pytest.raises(StreamingQueryException, match="mergeSchema"):
        writer.toTable("t").awaitTermination()
    finished(writer.option("mergeSchema", True).toTable("t"))
    assert tuples(spark.table("t").select("a", "b")) == [("1", None), ("2", "new")]
    assert spark.sql("DESCRIBE DETAIL t").first().partitionColumns == ["day"]


def test_a_guessed_schema_is_corrected(spark: Any, tmp_path: Path) -> None:
    land(tmp_path / "in", *[{"a": 1, "pad": "x" * 100}] * 60_000, {"a": 1.5, "late": True})
    reader = spark.readStream.format("cloudFiles").options(
        **{"cloudFiles.format": "json", "cloudFiles.inferColumnTypes": True}
    )
    finished(now(reader.load(str(tmp_path / "in")), tmp_path / "cp").clusterBy("a").toTable("t"))
    assert tuples(spark.table("t").agg(F.sum("a"), F.count("late"))) == [(60_001.5, 1)]
    assert spark.sql("DESCRIBE DETAIL t").first().clusteringColumns == ["a"]


def test_running_queries_feed_each_other(spark: Any, tmp_path: Path) -> None:
    source = numbers(spark, tmp_path / "in").writeStream.queryName("first")
    first = source.toTable("t", checkpointLocation=str(tmp_path / "cp"))
    sums = (
        spark.readStream.table("t")
        .groupBy((F.col("n") % 2).alias("odd"))
        .agg(F.sum("n").alias("n"))
    )
    second = sums.writeStream.trigger(processingTime="10 milliseconds").start(
        str(tmp_path / "sums"), outputMode="complete", checkpointLocation=str(tmp_path / "cp2")
    )
    for rows, wanted in [([1, 2], [(0, 2), (1, 1)]), ([3], [(0, 2), (1, 4)])]:
        land(tmp_path / "in", *({"n": n} for n in rows))
        first.processAllAvailable()
        second.processAllAvailable()
        assert tuples(spark.read.format("delta").load(str(tmp_path / "sums"))) == wanted
    assert [(p.batchId, p.numInputRows) for p in first.recentProgress][-2:] == [(0, 2), (1, 1)]
    assert second.lastProgress.stateOperators[0].numRowsTotal == 2
    assert [query.id for query in spark.streams.active] == [first.id, second.id]
    assert spark.streams.get(first.id).name == "first" and not spark.streams.get("other")
    assert first.awaitTermination(0.01) is False and not spark.streams.awaitAnyTermination(0.01)

    with pytest.raises(AnalysisException, match="already active on the checkpoint"):
        source.toTable("t", checkpointLocation=str(tmp_path / "cp"))
    with pytest.raises(IllegalArgumentException, match="already active"):
        source.toTable("t", checkpointLocation=str(tmp_path / "cp3"))
    first.stop()
    assert spark.streams.awaitAnyTermination(1) and not first.isActive
    spark.streams.resetTerminated()
    assert not spark.streams.awaitAnyTermination(0.01)


def test_a_session_takes_its_queries_with_it(server: Server, spark: Any, tmp_path: Path) -> None:
    other = server.session()
    stream = numbers(other, tmp_path / "in", [1])
    stream.writeStream.start(format="noop", checkpointLocation=str(tmp_path / "cp"))
    other.stop()
    assert finished(now(numbers(spark, tmp_path / "in"), tmp_path / "cp").start(format="noop"))


def test_windows_late_rows_and_progress(spark: Any, tmp_path: Path) -> None:
    for minute in (1, 30, 31, 2):
        land(tmp_path / "in", {"at": f"2026-01-01T10:{minute:02}:00Z"})
    (tmp_path / "in" / "bad.json").write_text("{oops\n")
    reader = spark.readStream.format("cloudFiles").schema("at timestamp")
    events = reader.options(**{"cloudFiles.format": "json", "cloudFiles.maxFilesPerTrigger": 1})
    counts = (
        events.load(str(tmp_path / "in"))
        .withWatermark("at", "5 minutes")
        .groupBy(F.window("at", "10 minutes"))
        .count()
    )
    query = finished(now(counts, tmp_path / "cp").toTable("t"))
    assert tuples(spark.table("t").select(F.minute("window.start"), "count")) == [(0, 1)]
    progress = query.recentProgress
    assert [p.stateOperators[0].numRowsDroppedByWatermark for p in progress[:4]] == [0, 0, 0, 1]
    assert progress[-1].eventTime["watermark"] == "2026-01-01T10:26:00.000Z"
    reasons = sorted(row.reason for row in spark.sql("FROM rejected_rows('t')").collect())
    assert len(reasons) == 2 and any(reason.startswith("late") for reason in reasons)


def test_memory_in_each_mode(spark: Any, tmp_path: Path) -> None:
    stream = numbers(spark, tmp_path / "in", [1, 1], [1, 2], maxFilesPerTrigger=1)
    counts = stream.groupBy("n").count()
    for frame, mode, trigger, wanted in [
        (stream, "append", "availableNow", [(1,), (1,), (1,), (2,)]),
        (stream.limit(3), "append", "availableNow", [(1,), (1,), (1,)]),
        (stream.limit(1).select(F.lit(0)), "append", "once", [(0,)]),
        (counts, "update", "availableNow", [(1, 2), (1, 3), (2, 1)]),
        (counts, "update", "once", [(1, 3), (2, 1)]),
        (counts.orderBy("n"), "complete", "availableNow", [(1, 3), (2, 1)]),
    ]:
        writer = frame.writeStream.trigger(**{trigger: True})
        finished(writer.start(format="memory", outputMode=mode, queryName="seen"))
        assert tuples(spark.sql("SELECT * FROM seen")) == wanted


@pytest.mark.parametrize("form", ["parquet", "json", "csv"])
def test_folders_of_files(spark: Any, tmp_path: Path, form: str) -> None:
    stream = numbers(spark, tmp_path / "in", [1, 2], [3], maxFilesPerTrigger=1)
    writer = now(stream.withColumn("odd", F.col("n") % 2), tmp_path / "out" / "_cp")
    for _ in range(2):
        finished(writer.partitionBy("odd").start(str(tmp_path / "out"), form))
    written = spark.read.schema("n long, odd int").load(str(tmp_path / "out"), form)
    assert tuples(written) == [(1, 1), (2, 0), (3, 1)]


def test_delta_streams_keep_to_their_limit(spark: Any, tmp_path: Path) -> None:
    for _ in range(3):
        spark.range(2).write.saveAsTable("t", mode="append")
    writer = now(spark.readStream.option("maxFilesPerTrigger", 1).table("t"), tmp_path / "cp")
    query = finished(writer.start(format="noop"))
    assert [p.numInputRows for p in query.recentProgress] == [2, 2, 2]
    spark.sql("DELETE FROM t WHERE id = 0")
    query = writer.start(format="noop")
    with pytest.raises(StreamingQueryException, match="skipChangeCommits"):
        query.processAllAvailable()
    assert "STREAM_FAILED" in str(query.exception())


def test_rate_sources(spark: Any, tmp_path: Path) -> None:
    options = {"rowsPerBatch": 2, "startTimestamp": 5000, "advanceMillisPerBatch": 60_000}
    stream = spark.readStream.load(format="rate-micro-batch", **options)
    for _ in range(2):
        finished(now(stream, tmp_path / "cp").toTable("t"))
    rows = spark.table("t").select("value", F.unix_seconds("timestamp"))
    assert tuples(rows) == [(0, 5), (1, 5), (2, 65), (3, 65)]

    stream = spark.readStream.load(format="rate", rowsPerSecond=4)
    query = stream.writeStream.trigger(continuous="1 second").start(None, "memory", queryName="r")
    eventually(lambda: spark.table("r").count())
    query.stop()
    counted = tuples(spark.table("r").select("value", F.unix_millis("timestamp")))
    assert counted == [(n, counted[0][1] + 250 * n) for n in range(len(counted))]


def test_refusals(spark: Any, tmp_path: Path) -> None:
    stream = numbers(spark, tmp_path / "in", [1])
    counts = stream.groupBy("n").count()
    (tmp_path / "sparks" / "offsets").mkdir(parents=True)
    out = {"path": str(tmp_path / "out"), "checkpointLocation": str(tmp_path / "cp")}
    for frame, options, message in [
        (counts, {"format": "console"}, "STREAMING_OUTPUT_MODE"),
        (stream, {"format": "console", "outputMode": "complete"}, "STREAMING_OUTPUT_MODE"),
        (counts, {"outputMode": "update", **out}, "DELTA_UNSUPPORTED_OUTPUT_MODE"),
        (counts, {"outputMode": "complete", "format": "json", **out}, "UNSUPPORTED_DATASOURCE"),
        (stream.orderBy("n"), out, "ORDER BY on a stream"),
        (stream, {"path": out["path"]}, "checkpointLocation must be specified"),
        (stream, out | {"checkpointLocation": str(tmp_path / "sparks")}, "written by Spark"),
        (stream, {"format": "memory"}, "queryName"),
        (stream, {"format": "avro"}, "avro"),
        (spark.range(1), out, "WRITE_STREAM_NOT_ALLOWED"),
    ]:
        with pytest.raises(AnalysisException, match=message):
            frame.writeStream.start(**options)
    assert not spark.streams.active and not (tmp_path / "out").exists()


def test_listeners(spark: Any, tmp_path: Path) -> None:
    heard: list[Any] = []

    class Listener(StreamingQueryListener):
        def onQueryStarted(self, event: Any) -> None:
            heard.append(event.name)

        def onQueryProgress(self, event: Any) -> None:
            heard.append(event.progress.numInputRows)

        def onQueryTerminated(self, event: Any) -> None:
            heard.append(event.exception)

    spark.streams.addListener(listener := Listener())
    stream = numbers(spark, tmp_path / "in", [1, 2])
    finished(now(stream, tmp_path / "cp").start(format="noop", queryName="q"))
    eventually(lambda: len(heard) == 3)
    spark.streams.removeListener(listener)
    assert set(heard) == {"q", 2, None}


def test_a_remote_clients_functions_run_in_a_worker(spark: Any, tmp_path: Path) -> None:
    spark.sql("CREATE TABLE t (n LONG, batch LONG)")
    broken, log = tmp_path / "broken", tmp_path / "log"

    def merge(batch: Any, batch_id: int) -> None:
        if batch_id and broken.exists():
            os._exit(3)
        batch.createOrReplaceTempView("news")
        spark.sql(f"""MERGE INTO t USING news ON t.n = news.n
            WHEN MATCHED THEN UPDATE SET batch = {batch_id}
            WHEN NOT MATCHED THEN INSERT (n, batch) VALUES (n, {batch_id})""")

    def note(row: Any) -> None:
        with log.open("a") as file:
            file.write(str(row.n))

    stream = numbers(spark, tmp_path / "in", [1, 2], [2, 3], maxFilesPerTrigger=1)
    writer = now(stream, tmp_path / "cp").foreachBatch(merge)
    broken.touch()
    with pytest.raises(StreamingQueryException, match="PYTHON_PROCESS_DIED"):
        writer.start().awaitTermination()
    broken.unlink()
    finished(writer.start())
    assert tuples(spark.table("t")) == [(1, 0), (2, 1), (3, 1)]
    finished(now(stream, tmp_path / "cp2").foreach(note).start())
    assert log.read_text() == "1223"


LAYERS = """
from datetime import datetime, timedelta
import json
from delta.tables import DeltaTable
from pyspark.sql import functions as F

spark.sql("CREATE VOLUME IF NOT EXISTS files")
root = "/Volumes/main/default/files"
dbutils.fs.mkdirs(f"{root}/in")
for part in range(3):
    with open(f"{root}/in/{part}.json", "w") as file:
        for n in range(4):
            at = datetime(2026, 1, 1, 10) + timedelta(minutes=20 * part, seconds=n)
            row = {"sender": f"u{part}", "at": at.isoformat(), "device": f"d{n % (part + 1)}"}
            print(json.dumps(row), file=file)

(spark.readStream.format("cloudFiles").option("cloudFiles.format", "json")
    .option("cloudFiles.schemaLocation", f"{root}/schema").load(f"{root}/in")
    .withColumn("file", F.col("_metadata.file_name"))
    .writeStream.option("checkpointLocation", f"{root}/bronze").option("mergeSchema", "true")
    .trigger(availableNow=True).table("bronze").awaitTermination())

spark.sql("CREATE TABLE IF NOT EXISTS senders (sender STRING, windows LONG)")
senders, seen = DeltaTable.forName(spark, "senders"), []

def alert(batch, batch_id):
    seen.append(batch)
    print("batch", batch_id)
    if batch.rdd.isEmpty():
        return
    (batch.where("devices > 1").write.option("txnAppId", "alerts").option("txnVersion", batch_id)
        .saveAsTable("alerts", mode="append"))
    batch.groupBy("sender").agg(F.count("*").alias("windows")).createOrReplaceTempView("news")
    news = batch._jdf.sparkSession().sql("SELECT * FROM news")
    (senders.alias("t").merge(news.alias("s"), "t.sender = s.sender")
        .whenMatchedUpdateAll().whenNotMatchedInsertAll().execute())

events = spark.readStream.schema("sender string, at timestamp, device string")
(events.option("maxFilesPerTrigger", 1).json(f"{root}/in").withWatermark("at", "10 minutes")
    .groupBy(F.window("at", "5 minutes", "1 minute"), "sender")
    .agg(F.approx_count_distinct("device").alias("devices"))
    .writeStream.outputMode("update").option("checkpointLocation", f"{root}/speed")
    .foreachBatch(alert).trigger(availableNow=True).start().awaitTermination())
print([batch.count() for batch in seen])
(spark.readStream.table("bronze").select("sender").writeStream.trigger(once=True)
    .start(f"{root}/copy", "json", checkpointLocation=f"{root}/copied"))
"""


def check_layers(lakehouse: Lakehouse) -> None:
    assert lakehouse.rows("""SELECT (SELECT count(*) FROM bronze) AS a,
        (SELECT count(*) FROM json.`/Volumes/main/default/files/copy`) AS b,
        (SELECT sum(windows) FROM senders) AS c, count(*), sum(devices) FROM alerts""") == [
        (12, 12, 15, 10, 25)
    ]


def test_batch_and_speed_layers(lakehouse: Lakehouse) -> None:
    output = lakehouse.run("exec", lakehouse.write("layers.py", LAYERS)).stdout
    assert output.splitlines() == ["batch 0", "batch 1", "batch 2", "[5, 5, 5]"]
    check_layers(lakehouse)


def test_layers_survive_kills(lakehouse: Lakehouse) -> None:
    """Each run gets a little further than the one before."""
    script = lakehouse.write("layers.py", LAYERS.replace("for part in range(3)", "for part in ()"))
    lakehouse.run("exec", lakehouse.write("land.py", LAYERS.partition("(spark.readStream")[0]))
    for kills, at in enumerate(range(9, 200, 3)):
        if not killed_at(lakehouse, at, "exec", script):
            assert kills > 2
            break
    check_layers(lakehouse)


NOTEBOOK = """
import time
from pyspark.errors import StreamingQueryException
spark.range(3).write.saveAsTable("t")
stream = spark.readStream.table("t")
display(stream.groupBy().count())
stream.writeStream.trigger(once=True).start(format="console", numRows=1).awaitTermination()

def sum_by_view(batch, batch_id):
    batch.createOrReplaceTempView("news")
    time.sleep(0.1)
    sums.append(batch.sparkSession.sql("SELECT sum(id) FROM news").first()[0])

sums = []
writers = [stream.selectExpr(f"id * {n} AS id").writeStream for n in (1, 10)]
for query in [w.foreachBatch(sum_by_view).trigger(once=True).start() for w in writers]:
    query.awaitTermination()
stream.writeStream.foreach(lambda row: sums.append(row.id)).start().processAllAvailable()
print(sorted(sums))

def fail(batch, batch_id):
    raise ValueError("no good")

try:
    stream.writeStream.foreachBatch(fail).trigger(realTime="1 minute").start().awaitTermination()
except StreamingQueryException as error:
    print("caught", "FOREACH_BATCH_USER_FUNCTION_ERROR" in str(error))
stream.writeStream.trigger(processingTime="1 hour").toTable("u", checkpointLocation="cp")
spark.range(2).write.insertInto("t")
stream.writeStream.queryName("unseen").foreachBatch(fail).trigger(availableNow=True).start()
"""


def test_a_notebooks_queries_and_its_end(lakehouse: Lakehouse) -> None:
    done = lakehouse.run("exec", lakehouse.write("streams.py", NOTEBOOK), status=1)
    assert "|count|\n+-----+\n|3    |" in done.stdout
    assert "Batch: 0\n" in done.stdout and "|  0|\n+---+\nonly showing top 1 row" in done.stdout
    assert done.stdout.endswith("[0, 1, 2, 3, 30]\ncaught True\n")
    assert "Query unseen" in done.stderr and 'raise ValueError("no good")' in done.stderr
    assert lakehouse.rows("SELECT count(*) FROM u") == [(5,)]


PIPELINE = """
from pyspark import pipelines as dp
from pyspark.sql import functions as F
import os

@dp.table
def ticks():
    return spark.readStream.format("rate-micro-batch").option("rowsPerBatch", 3).load()

@dp.foreach_batch_sink(name="totals")
def keep(batch, batch_id):
    if os.path.exists("broken"):
        raise ValueError("no good")
    spark.sql("CREATE TABLE IF NOT EXISTS latest (odd LONG, count LONG, batch INT)")
    batch.withColumn("batch", F.lit(batch_id)).createOrReplaceTempView("news")
    batch.sparkSession.sql('''MERGE INTO latest t USING news s ON t.odd = s.odd
        WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *''')

@dp.update_flow(target="totals")
def counts():
    return spark.readStream.table("ticks").groupBy((F.col("value") % 2).alias("odd")).count()
"""


def test_a_pipelines_foreach_batch_sink(lakehouse: Lakehouse) -> None:
    spec = lakehouse.project(
        {"sinks.py": PIPELINE}, conf={"pipelines.trigger.interval": "1 second"}
    )
    latest = "SELECT * FROM latest ORDER BY odd"
    lakehouse.run("run", "--spec", spec)
    assert lakehouse.rows(latest) == [(0, 2, 0), (1, 1, 0)]
    broken = lakehouse.write("broken", "")
    errors = lakehouse.run("run", "--spec", spec, status=1).stderr
    assert "no good" in errors and "sinks.py:13" in errors
    broken.unlink()
    running = lakehouse.start("run", "--continuous", "--spec", spec)
    try:
        eventually(lambda: lakehouse.rows(latest)[0][2] >= 3)
    finally:
        running.terminate()
    assert running.communicate(timeout=60) and running.returncode == 0
    assert sum(row[1] for row in lakehouse.rows(latest)) % 3 == 0
