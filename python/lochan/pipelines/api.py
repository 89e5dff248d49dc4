"""Declares the datasets and flows of a pipeline. It is imported as `pyspark.pipelines` or `dlt`."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

from pyspark.sql import Column
from pyspark.sql.types import StructType

from lochan import session
from lochan.pipelines import registry
from lochan.pipelines.registry import Declaration, Refusal
from lochan.tracebacks import caller

Function = Callable[..., Any]
Decorator = Callable[[Function], Function]
Condition = str | Column
Columns = Sequence[str | Column]

_TEXT = ("name", "comment", "target", "path", "format", "row_filter")
_FLAGS = ("private", "once", "cluster_by_auto", "ignore_null_updates")
_SETTINGS = ("spark_conf", "table_properties", "options")
_CONDITIONS = ("sequence_by", "apply_as_deletes", "apply_as_truncates")
_RULES = {"expect_all": "warn", "expect_all_or_drop": "drop", "expect_all_or_fail": "fail"}
_OLD_NAMES = {"temporary": "private", "flow_name": "name"}

_TABLE = (
    "name comment spark_conf table_properties partition_cols cluster_by cluster_by_auto schema "
    "format path row_filter private temporary"
)
_HISTORY = "track_history_column_list track_history_except_column_list"
_FLOW = "name flow_name comment spark_conf once"


def _expect_type(name: str, value: Any, types: Any, wanted: str) -> Any:
    if not isinstance(value, types):
        raise Refusal(
            "INVALID_ARGUMENT_TYPE", f"`{name}` must be {wanted}, not {type(value).__name__}"
        )
    return value


def _plain(name: str, value: Any) -> Any:
    """An argument as JSON can hold it, Columns aside."""
    if name in _TEXT:
        return _expect_type(name, value, str, "a string")
    if name in _FLAGS:
        return _expect_type(name, value, bool, "True or False")
    if name in _CONDITIONS:
        return _expect_type(name, value, Condition, "a string or a Column")
    if name in _SETTINGS:
        pairs = _expect_type(name, value, Mapping, "a dict").items()
        return {str(k): str(v).lower() if isinstance(v, bool) else str(v) for k, v in pairs}
    if name == "schema":
        _expect_type(name, value, str | StructType, "a string or a StructType")
        return value if isinstance(value, str) else value.json()
    if name == "stored_as_scd_type":
        return str(value)
    columns = [value] if isinstance(value, Condition) else value
    _expect_type(name, columns, list | tuple, "a list")
    return [_expect_type(name, column, Condition, "a list of columns") for column in columns]


def _rules(conditions: Mapping[str, Condition], action: str) -> list[dict[str, Any]]:
    place = caller()
    return [
        {
            "name": _expect_type("name", name, str, "a string"),
            "condition": _expect_type(name, condition, Condition, "a string of SQL"),
            "action": action,
            "place": place,
        }
        for name, condition in _expect_type("expectations", conditions, Mapping, "a dict").items()
    ]


def _declaration(kind: str, call: str, known: str, arguments: dict[str, Any]) -> Declaration:
    declaration: Declaration = {"kind": kind, "place": caller(), "expectations": []}
    for name, value in arguments.items():
        if name not in known.split():
            raise Refusal(
                "UNSUPPORTED_FEATURE",
                f"lochan does not support the argument `{name}` of {call}",
                f"It takes {', '.join(known.split())}.",
            )
        if value is None or value is False:
            continue
        if name in _RULES:
            declaration["expectations"] += _rules(value, _RULES[name])
        else:
            name = _OLD_NAMES.get(name, name)
            declaration[name] = _plain(name, value)
    return declaration


def _marked(function: Function, **marks: Any) -> Function:
    """A copy with attributes, since one function may serve many datasets."""

    @functools.wraps(function)
    def copy(*arguments: Any, **options: Any) -> Any:
        if any("taken" not in rule for rule in vars(copy).get("_rules", ())):
            raise Refusal(
                "EXPECTATION_WITHOUT_DATASET",
                f"the expectations on {copy.__name__} belong to no dataset",
                "Put them next to the decorator of a table or a view.",
            )
        return function(*arguments, **options)

    vars(copy).update(marks)
    return copy


def _attach(declaration: Declaration, rules: list[dict[str, Any]]) -> None:
    if rules and declaration["kind"].endswith(("_flow", "sink")):
        raise Refusal(
            "UNSUPPORTED_FEATURE",
            "lochan does not support expectations on a flow or a sink",
            "Give them to create_streaming_table, as expect_all or expect_all_or_drop.",
        )
    for rule in rules:
        rule["taken"] = True
    declaration["expectations"] += rules


def _decorate(kind: str, call: str, known: str, first: Any, arguments: dict[str, Any]) -> Any:
    """`first` is the function, where the decorator is used bare, or else may be the name."""
    first = arguments.pop("query_function", first)
    if isinstance(first, str):
        first, arguments = None, {"name": first, **arguments}
    template = _declaration(kind, call, known, arguments)

    def declare(function: Function) -> Function:
        if not callable(function):
            raise Refusal("DECORATOR_ARGUMENT_NOT_CALLABLE", f"@{call} must decorate a function")
        declaration: Declaration = template | {"expectations": []}
        declaration.setdefault("name", getattr(function, "__name__", ""))
        _attach(declaration, getattr(function, "_rules", []))
        registry.add(declaration, function)
        return _marked(function, _declaration=declaration)

    return declare if first is None else declare(first)


def table(function: Any = None, /, **arguments: Any) -> Any:
    """A streaming table if the function returns a stream, else a materialized view."""
    return _decorate("table", "table", _TABLE, function, arguments)


def materialized_view(function: Any = None, /, **arguments: Any) -> Any:
    return _decorate("materialized_view", "materialized_view", _TABLE, function, arguments)


def temporary_view(function: Any = None, /, **arguments: Any) -> Any:
    return _decorate("view", "temporary_view", "name comment spark_conf", function, arguments)


def append_flow(target: str, name: str | None = None, **arguments: Any) -> Any:
    arguments |= {"target": target, "name": name}
    return _decorate("append_flow", "append_flow", f"target {_FLOW}", None, arguments)


def update_flow(target: str, name: str | None = None, **arguments: Any) -> Any:
    """A flow into a sink that gives the rows which each batch has changed."""
    arguments |= {"target": target, "name": name}
    return _decorate("update_flow", "update_flow", f"target {_FLOW}", None, arguments)


def foreach_batch_sink(function: Any = None, /, **arguments: Any) -> Any:
    return _decorate("sink", "foreach_batch_sink", "name", function, arguments)


def create_streaming_table(name: str, comment: str | None = None, **arguments: Any) -> None:
    arguments |= {"name": name, "comment": comment}
    known = " ".join([_TABLE, *_RULES])
    registry.add(_declaration("table", "create_streaming_table", known, arguments))


def create_sink(name: str, format: str, options: Mapping[str, str] | None = None) -> None:
    arguments = {"name": name, "format": format, "options": options}
    registry.add(_declaration("sink", "create_sink", " ".join(arguments), arguments))


def create_auto_cdc_flow(
    target: str, source: str, keys: Columns, sequence_by: Condition, **arguments: Any
) -> None:
    _expect_type("source", source, str, "the name of a table or a view")
    arguments |= {
        "target": target,
        "keys": _plain("keys", keys),
        "sequence_by": _plain("sequence_by", sequence_by),
    }
    known = (
        "target keys sequence_by stored_as_scd_type apply_as_deletes apply_as_truncates "
        "column_list except_column_list ignore_null_updates ignore_null_updates_column_list "
        f"ignore_null_updates_except_column_list {_HISTORY} {_FLOW}"
    )
    declaration = _declaration("cdc_flow", "create_auto_cdc_flow", known, arguments)
    registry.add(
        declaration, functools.partial(read if "once" in declaration else read_stream, source)
    )


def create_auto_cdc_from_snapshot_flow(
    target: str,
    source: str | Function | None = None,
    keys: Columns = (),
    stored_as_scd_type: int | str = 1,
    **arguments: Any,
) -> None:
    """`source` is a name, or a function from the last version to the next DataFrame and version."""
    source = arguments.pop("snapshot_and_version", source)
    _expect_type("source", source, (str, Callable), "a name or a function")
    arguments |= {
        "target": target,
        "keys": _plain("keys", keys),
        "stored_as_scd_type": stored_as_scd_type,
    }
    known = f"target keys stored_as_scd_type {_HISTORY} {_FLOW}"
    declaration = _declaration("cdc_flow", "create_auto_cdc_from_snapshot_flow", known, arguments)
    declaration["gives_snapshots"] = callable(source)
    registry.add(
        declaration, functools.partial(read, source) if isinstance(source, str) else source
    )


def _expect(conditions: Mapping[str, Condition], action: str) -> Decorator:
    rules = _rules(conditions, action)

    def decorate(function: Function) -> Function:
        _expect_type("the target of an expectation", function, Callable, "a function")
        declaration = getattr(function, "_declaration", None)
        if declaration is None:
            return _marked(function, _rules=rules + getattr(function, "_rules", []))
        _attach(declaration, rules)
        return function

    return decorate


def expect(name: str, inv: Condition) -> Decorator:
    return _expect({name: inv}, "warn")


def expect_or_drop(name: str, inv: Condition) -> Decorator:
    return _expect({name: inv}, "drop")


def expect_or_fail(name: str, inv: Condition) -> Decorator:
    return _expect({name: inv}, "fail")


def expect_all(expectations: Mapping[str, Condition]) -> Decorator:
    return _expect(expectations, "warn")


def expect_all_or_drop(expectations: Mapping[str, Condition]) -> Decorator:
    return _expect(expectations, "drop")


def expect_all_or_fail(expectations: Mapping[str, Condition]) -> Decorator:
    return _expect(expectations, "fail")


def read(name: str) -> Any:
    return session.current().read.table(name)


def read_stream(name: str) -> Any:
    return session.current().readStream.table(name)


create_table = table
view = create_view = temporary_view
create_target_table = create_streaming_live_table = create_streaming_table
apply_changes = create_auto_cdc_flow
apply_changes_from_snapshot = create_auto_cdc_from_snapshot_flow
readStream = read_stream

__all__ = sorted(
    name
    for name, value in list(globals().items())
    if name[0] != "_" and getattr(value, "__module__", None) == __name__
)


class _UnknownCall(Refusal, AttributeError):
    pass


def __getattr__(name: str) -> NoReturn:
    related = [call for call in __all__ if call[:4] == name[:4]] or __all__
    raise _UnknownCall(
        "UNSUPPORTED_FEATURE",
        f"there is no call `{name}` in pyspark.pipelines or dlt",
        f"There are {', '.join(related)}.",
    )
