"""The Python process of a pipeline. src/connect/loader/ starts it and tells it what to call."""

# ruff: noqa: E402
from lochan import startup

startup.import_client()

import __future__

import ast
import builtins
import functools
import linecache
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from pyspark import cloudpickle
from pyspark.errors import PySparkException
from pyspark.sql.connect.client import SparkConnectClient
from pyspark.sql.connect.dataframe import DataFrame

from lochan import calls, runtime, session, streams
from lochan.pipelines import api, faults, registry, versions
from lochan.pipelines.registry import Refusal

Task = dict[str, Any]

FUTURE_ANNOTATIONS = __future__.annotations.compiler_flag
PROJECT_PATH = os.environ["LOCHAN_PROJECT_PATH"].splitlines()
_overridden: list[tuple[dict[str, str], dict[str, str | None]]] = []


def ask(**arguments: Any) -> Task | None:
    sys.stdout.flush()
    sys.stderr.flush()
    task: Task | None = calls.call(session.current(), "pipeline.task", **arguments)
    return task


def run_file(path: str, cells: list[dict[str, Any]]) -> None:
    """Goes on after a statement that is refused, so that all such are reported at once."""
    module = ModuleType(f"pipeline_{os.path.splitext(os.path.basename(path))[0]}")
    module.__file__ = path
    sys.modules[module.__name__] = module
    cloudpickle.register_pickle_by_value(module)  # type: ignore[no-untyped-call]
    if any(cell["in_notebook"] for cell in cells):
        module.__name__ = "__main__"
    refused = False
    for cell in cells:
        file, text = cell["file"], cell["text"]
        if not os.path.exists(file):
            linecache.cache[file] = (len(text), None, text.splitlines(True), file)
        flags = 0
        for statement in ast.parse(text, file).body:
            code = compile(ast.Module([statement], []), file, "exec", flags, dont_inherit=True)
            flags |= code.co_flags & FUTURE_ANNOTATIONS
            try:
                exec(code, vars(module))
            except Exception as error:
                if faults.is_refusal(error):
                    registry.declarations.append({"fault": faults.describe(error)})
                    refused = True
                elif not (refused and isinstance(error, NameError)):
                    raise


def prefer(folder: str) -> None:
    """Makes a name mean this folder's module, if another folder of the project has one too."""
    for name in os.listdir(folder):
        name = name.removesuffix(".py")
        home = os.path.dirname(getattr(sys.modules.get(name), "__file__", None) or "")
        if home != folder and home in PROJECT_PATH:
            del sys.modules[name]
    known = [at for at, path in enumerate(sys.path) if path in PROJECT_PATH]
    if known and sys.path[known[0]] != folder:
        sys.path.insert(known[0], folder)


def import_files() -> None:
    for path, cells in calls.call(session.current(), "pipeline.sources").items():
        prefer(os.path.dirname(path))
        try:
            run_file(path, cells)
        except BaseException as error:
            registry.declarations.append({"fault": faults.describe(error)})
    registry.is_open = False


def set_all(conf: dict[str, str] | dict[str, str | None]) -> None:
    for key, value in conf.items():
        if value is None:
            session.current().conf.unset(key)
        else:
            session.current().conf.set(key, value)


@contextmanager
def settings(conf: dict[str, str]) -> Iterator[None]:
    """One function's spark_conf, in place of that of a function that is waiting for it."""
    outer, outer_before = _overridden[-1] if _overridden else ({}, {})
    set_all(outer_before)
    before = {key: session.current().conf.get(key, None) for key in conf}
    _overridden.append((conf, before))
    try:
        yield
    finally:
        _overridden.pop()
        set_all(before)
        set_all(outer)


def result_of(task: Task) -> dict[str, Any]:
    function = registry.functions[task["function"]]
    name = getattr(function, "__name__", "the function")
    set_all(task["conf"])
    result: dict[str, Any] = {}
    if "batch" in task:
        streams.call_with_batch(session.current(), function, task["batch"])
        return result
    if task["function"] in registry.snapshot_functions:
        snapshot = function(versions.decode(task["after"]))
        if snapshot is None:
            return result
        if not isinstance(snapshot, tuple | list) or len(snapshot) != 2:
            raise Refusal(
                "INVALID_QUERY_FUNCTION_RESULT",
                f"{name} must return a DataFrame and its version, or None",
            )
        frame, result["version"] = snapshot[0], versions.encode(snapshot[1])
    else:
        frame = function()
    if not isinstance(frame, DataFrame):
        kind = f"{type(frame).__module__.partition('.')[0]}.{type(frame).__name__}"
        raise Refusal(
            "INVALID_QUERY_FUNCTION_RESULT",
            f"{name} must return a Spark DataFrame, not {kind.removeprefix('builtins.')}",
            "Does it lack a `return`?" if frame is None else None,
        )
    return result | {"frame": calls.encode(session.current(), frame)}


def run_task(task: Task, within: bool = False) -> Task | None:
    """Calls the function, hands over what it gives, and returns the next task."""
    with settings(task["conf"]):
        try:
            result = result_of(task)
        except BaseException as error:
            result = {"fault": faults.describe(error)}
        result["function"] = task["function"]
        if not within and not task["conf"]:
            return ask(result=result)
        ask(result=result, within=True)
    return None if within else ask()


def with_inputs(request: Callable[..., Any]) -> Callable[..., Any]:
    """Makes a request that needs another dataset's columns first run that dataset's function."""

    @functools.wraps(request)
    def patient(*arguments: Any, **options: Any) -> Any:
        while True:
            try:
                return request(*arguments, **options)
            except PySparkException as error:
                if "[PIPELINE_INPUT_AWAITED]" not in str(error):
                    raise
            if task := ask(within=True):
                run_task(task, within=True)

    return patient


def install() -> None:
    vars(builtins).update(runtime.install())
    for name in ("dlt", "pyspark.pipelines", "pyspark.pipelines.api"):
        sys.modules[name] = api
    vars(sys.modules["pyspark"])["pipelines"] = api
    for method in ("_analyze", "_execute", "_execute_and_fetch"):
        setattr(SparkConnectClient, method, with_inputs(getattr(SparkConnectClient, method)))


def main() -> None:
    install()
    import_files()
    task = ask(declarations=registry.declarations)
    while task:
        task = run_task(task)
    os._exit(0)


if __name__ == "__main__":
    main()
