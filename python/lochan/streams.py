"""Runs foreachBatch and foreach. src/connect/stream/batch_function.h is the other end."""

import functools
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

from pyspark.errors import PySparkException
from pyspark.sql.connect.dataframe import DataFrame
from pyspark.sql.connect.plan import CachedRemoteRelation
from pyspark.sql.connect.session import SparkSession
from pyspark.sql.connect.streaming.readwriter import DataStreamWriter
from pyspark.sql.streaming.readwriter import DataStreamWriter as ClassicWriter
from pyspark.taskcontext import TaskContext

from lochan import calls
from lochan.tracebacks import user_traceback

BatchFunction = Callable[[Any, int], Any]


class Batch(DataFrame):
    """Also has the two things that functions written for classic Spark ask of the JVM."""

    @property
    def _jdf(self) -> Any:
        return SimpleNamespace(sparkSession=lambda: self.sparkSession)

    @property
    def rdd(self) -> Any:
        return SimpleNamespace(isEmpty=self.isEmpty)


def call_with_batch(spark: SparkSession, function: BatchFunction, batch: dict[str, Any]) -> None:
    frame = DataFrame(CachedRemoteRelation(batch["relation"], spark), spark)
    frame.__class__ = Batch
    function(frame, batch["batch_id"])


def for_rows(take_rows: Callable[..., Any]) -> BatchFunction:
    """`take_rows` is what pyspark makes of the argument of foreach."""

    def function(frame: DataFrame, batch_id: int) -> None:
        TaskContext._getOrCreate()._localProperties = {"streaming.sql.batchId": str(batch_id)}
        list(take_rows(0, frame.toLocalIterator()))

    return function


def follow(spark: SparkSession, run: str, function: BatchFunction, by_row: bool) -> None:
    """Calls the function with each batch of a query, until that or the session ends."""
    SparkSession._set_default_and_active_session(spark)
    with suppress(PySparkException):
        for batch in filter(None, calls.answers(spark, "batches.follow", run=run)):
            fault = None
            try:
                call_with_batch(spark, function, batch)
            except BaseException as error:
                fault = user_traceback(error).rstrip().encode(errors="replace").decode()
            sys.stdout.flush()
            calls.call(spark, "batches.done", run=run, fault=fault, by_row=by_row)


def _keep_here(writer: Any, function: BatchFunction, by_row: bool = False) -> Any:
    writer._write_proto.foreach_batch.python_function.SetInParent()
    writer._function = function, by_row
    return writer


def _foreach(writer: Any, f: Any) -> Any:
    return _keep_here(writer, for_rows(ClassicWriter._construct_foreach_function(f)), True)


def install() -> None:
    """Runs the functions in this process, as classic Spark does, and adds what Databricks has."""
    start, trigger = DataStreamWriter._start_internal, DataStreamWriter.trigger

    @functools.wraps(start)
    def start_and_follow(writer: Any, *arguments: Any, **options: Any) -> Any:
        query = start(writer, *arguments, **options)
        if hasattr(writer, "_function"):
            following = (writer._session, query.runId, *writer._function)
            threading.Thread(target=follow, args=following, daemon=True).start()
        return query

    @functools.wraps(trigger)
    def any_trigger(writer: Any, **options: Any) -> Any:
        return trigger(
            writer, **{key.replace("realTime", "continuous"): options[key] for key in options}
        )

    amendments = {
        "_start_internal": start_and_follow,
        "trigger": any_trigger,
        "foreachBatch": lambda writer, func: _keep_here(writer, func),
        "foreach": _foreach,
        "table": DataStreamWriter.toTable,
    }
    for name, method in amendments.items():
        setattr(DataStreamWriter, name, method)
