"""Spares pyspark's client the work that it need not do when lochan is its server."""

import copy
import functools
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import repeat
from operator import attrgetter
from types import SimpleNamespace
from typing import Any

import grpc
from pyspark import errors
from pyspark.serializers import CPickleSerializer
from pyspark.sql.connect import proto
from pyspark.sql.connect.client import DefaultChannelBuilder, SparkConnectClient
from pyspark.sql.connect.client.reattach import ExecutePlanResponseReattachableIterator as Execution
from pyspark.sql.connect.dataframe import DataFrame
from pyspark.sql.connect.plan import SetOperation, WithColumns
from pyspark.sql.conversion import ArrowTableToRowsConversion
from pyspark.sql.types import Row, StructType

from lochan.startup import without_collection
from lochan.tracebacks import caller

# Building a DataFrame's message takes a level for each step, of which lochan takes 2,000.
RECURSION_LIMIT = 4000
SLICE_ROWS = 4096

_copy_schema = vars(DataFrame)["schema"].fget
# The steps that loops repeat, and where each one's message has its input.
_RUN_INPUTS: dict[Any, Callable[[proto.Relation], proto.Relation]] = {
    WithColumns: attrgetter("with_columns.input"),
    SetOperation: attrgetter("set_op.left_input"),
}
_build_step: dict[Any, Callable[..., proto.Relation]] = {kind: kind.plan for kind in _RUN_INPUTS}
_ask_binary_as_bytes = DataFrame._get_binary_as_bytes
_begin, _release = Execution.__init__, Execution._release_all
_fetch_tables = SparkConnectClient.to_table_as_iterator
_convert: Callable[..., list[Any]] = ArrowTableToRowsConversion.convert
_PICKLER: Any = CPickleSerializer()
_NO_INPUT = SimpleNamespace(plan=lambda client: proto.Relation())


class Channels(DefaultChannelBuilder):
    """On this machine the token goes as a header. As a credential it costs a thread a call."""

    def _is_local(self) -> bool:
        return self.host == "localhost" and not self.use_ssl and self.token is not None

    def toChannel(self) -> grpc.Channel:
        if not self._is_local():
            return super().toChannel()
        self.setChannelOption("grpc.enable_http_proxy", 0)
        return self._insecure_channel(self.endpoint)

    def metadata(self) -> Iterable[tuple[str, str]]:
        token = [("authorization", f"Bearer {self.token}")] if self._is_local() else []
        return [*super().metadata(), *token]


def _as_built(step: Any, message: Any) -> Any:
    built = copy.copy(step)
    built.plan = lambda client: message
    return built


def _build_run(step: Any, client: Any) -> proto.Relation:
    """Builds a run of steps from the top. pyspark copies all that is below at each step."""
    if step._references:
        return _build_step[type(step)](step, client)
    top = below = proto.Relation()
    while type(step) in _RUN_INPUTS and not step._references and "plan" not in vars(step):
        alone = copy.copy(step)
        alone._child = _NO_INPUT
        below.CopyFrom(_build_step[type(step)](alone, client))
        below, step = _RUN_INPUTS[type(step)](below), step._child
    below.CopyFrom(step.plan(client))
    return top


def _on_last_built(step: Any) -> Any:
    """The plan, standing on the message of the last step below it whose schema was asked for."""
    if step._child is None:
        return step
    if message := vars(step).pop("_message", None):
        return _as_built(step, message)
    above = copy.copy(step)
    above._child = _on_last_built(step._child)
    return above


def _schema(frame: DataFrame) -> Any:
    """Code such as `df = df.withColumn("b", df.a)` asks after every step, and pyspark would build
    the messages of all steps each time. Actions still do, since they pickle functions anew."""
    step: Any = frame._plan
    if frame._cached_schema is None:
        client = frame._session.client
        message = _on_last_built(step).plan(client)
        frame._cached_schema = client.schema(_as_built(step, message).to_proto(client))
        if step._child is not None:
            step._message = message
    return frame._cached_schema


def _schema_copy(frame: DataFrame) -> Any:
    """pyspark pickles every schema that it gets, though only this needs the pickle."""
    schema = frame._schema
    if frame._cached_schema_serialized is None:
        with suppress(Exception):  # it is then copied in a slower way
            frame._cached_schema_serialized = _PICKLER.dumps(schema)
    return _copy_schema(frame)


def _rows(table: Any, schema: Any, *, return_as_tuples: bool = False, **options: Any) -> list[Any]:
    """Makes Rows without the three Python calls that pyspark spends on each."""
    with without_collection():
        values = _convert(table, schema, return_as_tuples=True, **options)
        if return_as_tuples:
            return values
        rows = list(map(tuple.__new__, repeat(Row), values))
        names = schema.fieldNames()
        for row in rows:
            row.__dict__["__fields__"] = names
        return rows


def _in_slices(client: Any, *arguments: Any) -> Iterator[Any]:
    """For toLocalIterator, whose Rows then reuse the memory of those before them."""
    for part in _fetch_tables(client, *arguments):
        if isinstance(part, StructType) or len(part) <= SLICE_ROWS:
            yield part
        else:
            yield from (part[at : at + SLICE_ROWS] for at in range(0, len(part), SLICE_ROWS))


class _BinaryAsBytes:
    """The setting, which pyspark would ask for with every result, asked for if a value needs it."""

    def __init__(self, frame: DataFrame) -> None:
        self._ask = functools.cache(functools.partial(_ask_binary_as_bytes, frame))

    def __bool__(self) -> bool:
        return self._ask()


def _begin_execution(execution: Any, request: Any, stub: Any, *rest: Any, **options: Any) -> None:
    with suppress(IndexError):
        ended = vars(stub).setdefault("ended", []).pop()
        request.request_options.add(extension={"type_url": "lochan/release", "value": ended})
    _begin(execution, request, stub, *rest, **options)


def _release_execution(execution: Any) -> None:
    """One that is complete is released by the next request, which saves a call and a thread."""
    if execution._current is not None and execution._current.HasField("result_complete"):
        execution._result_complete = True
        execution._stub.ended.append(execution._operation_id.encode())
    else:
        _release(execution)


def install() -> None:
    amendments = [
        (DataFrame, "_schema", property(_schema)),
        (DataFrame, "schema", property(_schema_copy, doc=DataFrame.schema.__doc__)),
        (DataFrame, "_get_binary_as_bytes", lambda frame: _BinaryAsBytes(frame)),
        *((kind, "plan", _build_run) for kind in _RUN_INPUTS),
        (ArrowTableToRowsConversion, "convert", staticmethod(_rows)),
        (SparkConnectClient, "to_table_as_iterator", _in_slices),
        (Execution, "__init__", _begin_execution),
        (Execution, "_release_all", _release_execution),
        # lochan keeps no response that could be released.
        (Execution, "_release_until", lambda *_: None),
    ]
    for owner, name, member in amendments:
        setattr(owner, name, member)
    if "IPython" not in sys.modules:  # pyspark's own tries to import it for every Column
        vars(errors.utils)["_capture_call_site"] = lambda _: "{file}:{line}".format(**caller())
    if sys.version_info >= (3, 12):  # noqa: UP036 (before that, it also guards the C stack)
        sys.setrecursionlimit(max(sys.getrecursionlimit(), RECURSION_LIMIT))
