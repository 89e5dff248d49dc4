"""Tracebacks that show a user's own code and libraries, and nothing of lochan or of pyspark."""

import functools
import inspect
import os
import re
import sys
from collections.abc import Iterator
from traceback import TracebackException
from types import FrameType
from typing import Any

# In a line of source that creates or alters a user.
PASSWORD = re.compile(r"(?i)(\bpassword\s+\\?['\"]).*")


@functools.lru_cache(4096)
def is_hidden(file: str) -> bool:
    homes = [getattr(sys.modules.get(name), "__file__", None) for name in ("pyspark", "grpc")]
    folders = [os.path.dirname(home) for home in homes if home]
    folders.append(os.path.dirname(os.path.dirname(__file__)))
    return (
        file.startswith(("<frozen importlib", "<frozen runpy"))
        or file.startswith(tuple(folder + os.sep for folder in folders))
        or os.path.basename(file) == "runpy.py"
    )


def user_frames() -> Iterator[FrameType]:
    """From the innermost."""
    frame = inspect.currentframe()
    while frame:
        if not is_hidden(frame.f_code.co_filename):
            yield frame
        frame = frame.f_back


def caller() -> dict[str, Any]:
    places = ({"file": f.f_code.co_filename, "line": f.f_lineno} for f in user_frames())
    return next(places, {"file": "", "line": 0})


def user_traceback(error: BaseException) -> str:
    whole = TracebackException.from_exception(error)
    pending: list[TracebackException | None] = [whole]
    while pending:
        if not (part := pending.pop()):
            continue
        part.stack[:] = [frame for frame in part.stack if not is_hidden(frame.filename)]
        pending += [part.__cause__, part.__context__, *(getattr(part, "exceptions", None) or ())]
    return PASSWORD.sub(r"\1...", "".join(whole.format()))
