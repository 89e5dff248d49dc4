"""`dbutils`: widgets, other notebooks and the run's context, with files and secrets."""

import getpass
import json
import os
import subprocess
import sys
import tempfile
from types import SimpleNamespace
from typing import Any, NoReturn

from lochan import calls, environment, session, task
from lochan.fs import Files
from lochan.secrets import Secrets


class Utilities:
    """Refuses by name what a group of utilities lacks."""

    _label = "dbutils"

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"[UNSUPPORTED_FEATURE] {self._label}.{name} is not supported")


class InputWidgetNotDefined(LookupError):
    pass


class Widgets:
    def __init__(self) -> None:
        self.given: dict[str, str] = {}  # by the caller; they outlast `remove`
        self.defaults: dict[str, str] = {}

    def text(self, name: str, defaultValue: str = "", label: str | None = None) -> None:
        self.defaults.setdefault(name, str(defaultValue))

    def combobox(
        self, name: str, defaultValue: str, choices: list[str], label: str | None = None
    ) -> None:
        self.text(name, defaultValue)

    def dropdown(
        self, name: str, defaultValue: str, choices: list[str], label: str | None = None
    ) -> None:
        if defaultValue not in choices:
            raise ValueError(f"the default {defaultValue!r} of {name} is not among its choices")
        self.text(name, defaultValue)

    multiselect = dropdown

    def getAll(self) -> dict[str, str]:
        return self.defaults | self.given

    def get(self, name: str) -> str:
        if name not in self.getAll():
            raise InputWidgetNotDefined(
                f"No input widget named {name} is defined. Pass --param {name}=VALUE."
            )
        return self.getAll()[name]

    def getArgument(self, name: str, defaultValue: str | None = None) -> str:
        return self.get(name) if defaultValue is None else self.getAll().get(name, defaultValue)

    def remove(self, name: str) -> None:
        self.defaults.pop(name, None)

    def removeAll(self) -> None:
        self.defaults.clear()


class NotebookExit(BaseException):
    """Ends a notebook with a value. No `except Exception` stops it."""


class NotebookFailed(Exception):
    pass


class Option:
    """Scala's Option, as the context hands it out."""

    def __init__(self, value: str | None) -> None:
        self._value = value

    def get(self) -> str:
        if self._value is None:
            raise LookupError("None.get: this run is not on Databricks, and has no such value")
        return self._value

    def getOrElse(self, default: Any) -> Any:
        return default if self._value is None else self._value

    def isDefined(self) -> bool:
        return self._value is not None

    def isEmpty(self) -> bool:
        return self._value is None

    nonEmpty = isDefined
    value = toString = get


class Context:
    """What `entry_point.getDbutils().notebook().getContext()` gives. Most of it is empty."""

    def __init__(self, path: str) -> None:
        self._values = {"notebookPath": os.path.splitext(path)[0], "userName": getpass.getuser()}
        self._values |= task.tags()
        self._tags = {"user": self._values["userName"]} | task.tags()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return lambda: Option(self._values.get(name))

    def tags(self) -> SimpleNamespace:
        return SimpleNamespace(
            get=lambda key: Option(self._tags.get(key)),
            apply=self._tags.__getitem__,
            contains=self._tags.__contains__,
        )

    def toJson(self) -> str:
        place = {"notebook_path": self._values["notebookPath"]}
        return json.dumps(
            {"tags": self._tags, "extraContext": place, "attributes": self._tags | place}
        )

    safeToJson = toJson


class Notebook(Utilities):
    _label = "dbutils.notebook"

    def __init__(self, widgets: Widgets) -> None:
        self.path = os.path.abspath("notebook")
        self.entry_point = SimpleNamespace(
            getDbutils=lambda: SimpleNamespace(notebook=lambda: self),
            getCurrentBindings=widgets.getAll,
        )

    def getContext(self) -> Context:
        return Context(self.path)

    def exit(self, value: object = "") -> NoReturn:
        raise NotebookExit(str(value))

    def run(
        self, path: str, timeout_seconds: float = 0, arguments: dict[str, Any] | None = None
    ) -> str | None:
        """In a process and a session of its own, on the same server."""
        found = calls.call(session.current(), "notebook.read", path=path, beside=self.path)
        program = environment.prepare(found["dependencies"])
        sys.stdout.flush()
        with tempfile.TemporaryFile("w+") as report:
            command = environment.command(program, "lochan.runner", found["path"])
            command += [json.dumps(arguments or {}, default=str), str(report.fileno())]
            try:
                done = subprocess.run(
                    command, pass_fds=[report.fileno()], timeout=timeout_seconds or None
                )
            except subprocess.TimeoutExpired:
                raise NotebookFailed(f"{path} timed out after {timeout_seconds} s") from None
            report.seek(0)
            outcome = report.read()
        if done.returncode:
            raise NotebookFailed(f"{path} failed\n{outcome or f'with status {done.returncode}'}")
        return outcome or None


class Library(Utilities):
    _label = "dbutils.library"

    def restartPython(self) -> None:
        """Packages are installed before the first cell, so there is nothing to pick up."""


class DBUtils(Utilities):
    def __init__(self) -> None:
        self.fs = Files()
        self.secrets = Secrets()
        self.widgets = Widgets()
        self.notebook = Notebook(self.widgets)
        self.entry_point = self.notebook.entry_point
        self.library = Library()
        self.jobs = SimpleNamespace(taskValues=task.TaskValues())
