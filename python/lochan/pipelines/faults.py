"""Exceptions of a user's code, described for src/connect/loader/places.c."""

import re
import site
import sys
import traceback
from typing import Any

from pyspark.errors import PySparkException

from lochan.pipelines.registry import Refusal
from lochan.tracebacks import is_hidden

MOST_FRAMES = 6
MISSING_MODULE_HINT = (
    "Install its package in a virtual environment and activate that, or list it under a bundle's "
    "environment.dependencies. Your own modules are sought beside this file and at the project's "
    "root."
)
SERVER_TEXT = re.compile(
    r"\[(?P<code>[A-Z0-9_.]+)\] (?P<message>.*?)(\n  at (?P<within>.*?))?(\n  hint: (?P<hint>.*))?",
    re.DOTALL,
)


def frames_of(error: BaseException) -> list[dict[str, Any]]:
    """The user's own, from the innermost."""
    libraries = (*site.getsitepackages(), site.getusersitepackages(), sys.base_prefix + "/lib", "<")
    frames = [
        {"file": frame.f_code.co_filename, "line": line}
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not is_hidden(frame.f_code.co_filename)
        and not frame.f_code.co_filename.startswith(libraries)
    ]
    if isinstance(error, SyntaxError) and error.filename and error.filename[0] != "<":
        frames.append({"file": error.filename, "line": error.lineno or 1})
    return frames[::-1][:MOST_FRAMES]


def describe(error: BaseException) -> dict[str, Any]:
    fault: dict[str, Any] = {"frames": frames_of(error)}
    text = error.msg if isinstance(error, SyntaxError) else str(error)
    text = text.encode(errors="backslashreplace").decode()
    if isinstance(error, Refusal):
        return fault | {"code": error.code, "message": text, "hint": error.hint}
    if isinstance(error, PySparkException) and (parts := SERVER_TEXT.fullmatch(text)):
        return fault | parts.groupdict()
    if isinstance(error, ModuleNotFoundError):
        fault["hint"] = MISSING_MODULE_HINT
    return fault | {"message": f"{type(error).__name__}: {text}"}


def is_refusal(error: BaseException) -> bool:
    """Whether it is about a call that lochan lacks, and not about what the code does."""
    code = describe(error).get("code", "")
    return isinstance(error, Refusal) or "SUPPORTED" in code or "NOT_IMPLEMENTED" in code
