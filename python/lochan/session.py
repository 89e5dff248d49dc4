"""The connection to lochan, which is also what `SparkSession.builder` gives to a user's code."""

import os
import warnings
from types import SimpleNamespace
from typing import Any, NoReturn

import pyspark
import pyspark.find_spark_home
import pyspark.sql
import pyspark.sql.utils
from pyspark.errors import PySparkAttributeError
from pyspark.sql.connect.session import SparkSession

from lochan import shortcuts

# They say where and how a cluster starts.
STARTUP_SETTINGS = {
    "spark.master",
    "spark.remote",
    "spark.api.mode",
    "spark.sql.catalogImplementation",
}

_open_session = SparkSession.Builder.getOrCreate


def current() -> SparkSession:
    """The session on $SPARK_REMOTE. After `stop()`, a new one."""
    session = SparkSession.getActiveSession() or SparkSession._get_default_session()
    return session or _open_session(
        SparkSession.Builder().channelBuilder(shortcuts.Channels(os.environ["SPARK_REMOTE"]))
    )


def _get_or_create(builder: Any) -> SparkSession:
    session = current()
    for key, value in builder._options.items():
        if key not in STARTUP_SETTINGS and value is not None:
            session.conf.set(key, value)
    return session


def _do_nothing(blocking: bool = False) -> None:
    pass


class SparkContext:
    """Takes the calls that only label or log, and refuses the rest by name."""

    _active_spark_context = _gateway = _jvm = None
    appName = applicationId = "lochan"
    master = "local[*]"
    version = pyspark.__version__
    defaultParallelism = os.cpu_count()

    def __init__(self, *arguments: Any, **options: Any) -> None:
        pass

    @classmethod
    def getOrCreate(cls, conf: Any = None) -> "SparkContext":
        return cls()

    def broadcast(self, value: Any) -> Any:
        """The value travels with each function that uses it."""
        return SimpleNamespace(value=value, unpersist=_do_nothing, destroy=_do_nothing)

    def setLogLevel(self, *arguments: Any, **options: Any) -> None:
        pass

    setJobDescription = setJobGroup = setLocalProperty = stop = setLogLevel

    def __getattr__(self, name: str) -> NoReturn:
        raise PySparkAttributeError(
            f"[UNSUPPORTED_FEATURE] sparkContext.{name} is not supported: lochan has no JVM and "
            "no RDDs. Use DataFrames, as on Databricks serverless compute."
        )


def connect() -> SparkSession:
    """Makes every builder give the one session, and returns it."""
    os.environ["SPARK_CONNECT_MODE_ENABLED"] = "1"
    builders: list[Any] = [pyspark.sql.SparkSession.Builder, SparkSession.Builder]
    for builder in builders:
        builder.getOrCreate = _get_or_create
        builder.enableHiveSupport = lambda self: self
        builder._validate_startup_urls = lambda self: None
    SparkSession.sparkContext = SparkContext()  # type: ignore[attr-defined]
    # pyspark can deadlock when it collects a stopped session while another makes a call.
    SparkSession.__del__ = lambda self: None  # type: ignore[method-assign]
    vars(pyspark).setdefault("SparkContext", SparkContext)
    # pyspark.testing ends the process if it finds no Spark, though it needs none.
    for module in pyspark.find_spark_home, pyspark.sql.utils:
        vars(module)["_find_spark_home"] = lambda: pyspark.__path__[0]
    warnings.filterwarnings("ignore", "WARN WindowExpression: No Partition Defined")
    shortcuts.install()
    return current()
