"""What a pipeline's files have declared so far. src/connect/loader/declare.c reads it."""

from collections.abc import Callable
from typing import Any

from lochan.tracebacks import user_frames

Declaration = dict[str, Any]

declarations: list[Declaration] = []
functions: list[Callable[..., Any]] = []
snapshot_functions: set[int] = set()
is_open = True
_first_globals: dict[str, dict[str, Any]] = {}


class Refusal(Exception):
    """A use of `dp` or `dlt` that lochan does not take."""

    def __init__(self, code: str, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.code, self.hint = code, hint


def is_second_run() -> bool:
    """Whether the running file has run before, as one does that is a source and is imported too."""
    for frame in user_frames():
        if frame.f_code.co_name == "<module>":
            file = frame.f_globals.get("__file__", frame.f_code.co_filename)
            return _first_globals.setdefault(file, frame.f_globals) is not frame.f_globals
    return False


def add(declaration: Declaration, function: Callable[..., Any] | None = None) -> None:
    if not is_open:
        raise Refusal(
            "GRAPH_ELEMENT_DEFINED_OUTSIDE_OF_DECLARATIVE_PIPELINE",
            "nothing can be declared inside the function of a dataset",
        )
    if is_second_run():
        return
    if function:
        declaration["function"] = len(functions)
        if declaration.get("gives_snapshots"):
            snapshot_functions.add(len(functions))
        functions.append(function)
    declarations.append(declaration)
