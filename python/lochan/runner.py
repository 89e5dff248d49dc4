"""Runs a notebook's cells: `runner PATH PARAMETERS [REPORT]`.

PARAMETERS is a JSON object. REPORT is a descriptor that takes the notebook's exit value, or its
traceback, in place of the standard streams.
"""

# ruff: noqa: E402
from lochan import startup

startup.import_client()

import ast
import json
import linecache
import os
import re
import shlex
import signal
import subprocess
import sys
import time
import types
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pyspark.sql.connect.dataframe import DataFrame

from lochan import calls, display, paths, runtime, session, task
from lochan.dbutils import NotebookExit
from lochan.tracebacks import user_traceback

Cell = dict[str, Any]

VOLUME = re.compile(r"(?<![\w./])/Volumes(/[\w-]+){3}")
FILE_OPTIONS = {"-r", "-R", "-rf", "--recurse=true", "-f", "--overwrite=true"}


def placed(cell: Cell) -> str:
    """The text on the lines that it has in its file."""
    return "\n" * int(cell["line"] - 1) + str(cell["text"])


def call_from(origin: str, line: int, action: Callable[[], None]) -> None:
    """Calls with a frame on that line of the user's file, for the sake of tracebacks."""
    code = compile("\n" * (line - 1) + "action()", origin, "exec")
    if hasattr(code, "co_positions"):
        # Python marks the failing columns of a line, unless they are all of it.
        width = len(linecache.getline(origin, line).rstrip()) - len("action()")
        code = compile("\n" * (line - 1) + f"action({' ' * width})", origin, "exec")
    exec(code, {"action": action})


def like(default: object, value: object) -> object:
    """A parameter from the command line, in the type of the variable that it replaces."""
    if isinstance(value, str) and isinstance(default, bool):
        if value.lower() not in ("true", "false"):
            raise ValueError(f"{value!r} is neither true nor false")
        return value.lower() == "true"
    if isinstance(value, str) and isinstance(default, (int, float)):
        return float(value) if isinstance(default, float) or "." in value else int(value)
    return value


def local_volume(found: re.Match[str]) -> str:
    """A volume's folder, if it means the same to a shell inside and outside quotes."""
    with suppress(paths.PathError):
        if shlex.quote(folder := paths.locate(found[0])) == folder:
            return folder
    return found[0]


class Runner:
    """Has a method for each kind of cell."""

    def __init__(self, names: dict[str, Any]) -> None:
        self.names = names
        self.dbutils = names["dbutils"]
        self.widgets = self.dbutils.widgets
        self.is_script = False

    def run(self, notebook: dict[str, Any], variables: dict[str, Any]) -> None:
        self.widgets.defaults = notebook["widgets"] | self.widgets.defaults
        for cell in notebook["cells"]:
            origin = cell["origin"]
            if origin != notebook["path"]:
                lines = placed(cell).splitlines(keepends=True)
                linecache.cache[origin] = (0, None, lines, origin)
            self.is_script = notebook["is_plain"]
            if cell["kind"] in ("python", "sql"):
                getattr(self, cell["kind"])(cell)
            else:
                call_from(origin, cell["line"], types.MethodType(getattr(self, cell["kind"]), cell))
            if cell["has_parameters"]:
                self.names |= {key: like(self.names.get(key), variables[key]) for key in variables}
            if not self.is_script:
                display.show_figures()

    def python(self, cell: Cell) -> None:
        origin = cell["origin"]
        tree: Any = compile(placed(cell), origin, "exec", ast.PyCF_ONLY_AST)
        echoes = not self.is_script and not cell["text"].rstrip().endswith(";")
        last = tree.body.pop() if echoes and tree.body and type(tree.body[-1]) is ast.Expr else None
        exec(compile(tree, origin, "exec"), self.names)
        if last:
            value = eval(compile(ast.Expression(last.value), origin, "eval"), self.names)
            sample = value[0] if isinstance(value, list) and value else value
            is_drawing = type(sample).__module__.startswith(("matplotlib", "seaborn"))
            if not is_drawing and not isinstance(value, (type(None), bool, DataFrame)):
                print(repr(value))

    def statement(self, text: str) -> None:
        if "_sqldf" in text and "_sqldf" in self.names:
            self.names["_sqldf"].createOrReplaceTempView("_sqldf")
        rows = session.current().sql(text, args=self.widgets.getAll())
        if rows.columns:
            display.display(rows)
            self.names["_sqldf"] = rows

    def sql(self, cell: Cell) -> None:
        found: dict[str, Any] = {"at": 0}
        while "at" in found:
            found = calls.call(
                session.current(),
                "notebook.statement",
                origin=cell["origin"],
                text=placed(cell),
                at=found["at"],
                **vars(self.widgets),
            )
            self.widgets.defaults = found["defaults"]
            if "text" in found:
                run = types.MethodType(self.statement, found["text"])
                call_from(cell["origin"], found["line"], run)
        paths.follow_settings()

    def include(self, cell: Cell) -> None:
        outer = self.widgets.given
        self.widgets.given = outer | cell["widgets"]
        # As on Databricks, an exit ends only the notebook that it is in.
        with suppress(NotebookExit):
            self.run(cell["included"], cell["variables"] or {})
        self.widgets.given = outer

    def files(self, cell: Cell) -> None:
        name, *words = shlex.split(cell["text"])
        arguments: list[Any] = [word for word in words if word not in FILE_OPTIONS]
        if name == "head":
            arguments[1:] = map(int, arguments[1:])
        elif len(arguments) < len(words):
            arguments.append(True)
        display.display(getattr(self.dbutils.fs, name)(*arguments))

    def shell(self, cell: Cell) -> None:
        script = VOLUME.sub(local_volume, cell["text"])
        strict = script.split()[:1] == ["-e"]
        command = ["bash", "-ec", script.lstrip()[2:]] if strict else ["bash", "-c", script]
        sys.stdout.flush()
        if status := subprocess.run(command).returncode:
            if strict:
                raise subprocess.CalledProcessError(status, "%sh")
            print(f"note: the shell ended with status {status}", file=sys.stderr)

    def escape(self, cell: Cell) -> None:
        def value(found: re.Match[str]) -> str:
            return str(self.names.get(found[1] or found[2], found[0]))

        self.shell({"text": re.sub(r"(?<!\$)\{(\w+)\}|\$(\w+)", value, cell["text"])})


def take_interrupts() -> None:
    """Ctrl-C comes both from the terminal and from lochan, and counts once."""
    last = -1.0

    def interrupt(number: int, frame: object) -> None:
        nonlocal last
        previous, last = last, time.monotonic()
        if last - previous > 0.25:
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)


def run_notebook(path: str, parameters: dict[str, Any]) -> str | None:
    """Returns its exit value."""
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    names = vars(module)
    names |= runtime.install() | {"__file__": path}
    notebook = calls.call(session.current(), "notebook.read", path=path, beside=path)
    runner = Runner(names)
    runner.dbutils.notebook.path = path
    runner.widgets.given = {key: str(value) for key, value in parameters.items()}
    sys.argv = [path, *task.current().get("arguments", [])]
    folder = os.path.dirname(path)
    startup.add_import_folder(folder)
    if not notebook["is_plain"] and folder != os.getcwd():
        os.chdir(folder)
        session.current().conf.set("lochan.baseFolder", folder)
    display.save_figures_of(path)
    succeeded = False
    try:
        runner.run(notebook, parameters)
        succeeded = True
    except NotebookExit as ending:
        succeeded = True
        return str(ending)
    except SystemExit as ending:
        succeeded = not ending.code
        raise
    finally:
        if not runner.is_script:
            display.show_figures()
        calls.call(session.current(), "streams.finish", wait=succeeded)
    return None


def main(path: str, parameters: str, report: str = "") -> int:
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    take_interrupts()
    try:
        outcome, failed = run_notebook(path, json.loads(parameters)), False
    except (Exception, KeyboardInterrupt) as error:
        outcome, failed = user_traceback(error).rstrip(), True
    if report:
        with open(int(report), "w") as file:
            file.write(outcome or "")
    elif outcome:
        print(outcome, file=sys.stderr if failed else sys.stdout)
    return failed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
