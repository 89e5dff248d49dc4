"""Imports pyspark's client without the libraries that it may never use, which is much faster.

While it is imported, it finds stand-ins for them. Afterwards only the client has those, and any
other code that imports a library gets the real one.
"""

import functools
import gc
import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import PathFinder
from types import ModuleType
from typing import Any

NUMPY_CLASSES = "ndarray generic bool_ str_ int8 int16 int32 int64 float32 float64"
# Each module, with the classes and functions that the client names before it has a need of them.
LATE = {
    "pandas": "DataFrame",
    "pandas.api.types": "is_datetime64_dtype is_timedelta64_dtype",
    "pyarrow": "Table RecordBatch Schema",
    "numpy": NUMPY_CLASSES,
    "asyncio": "",
    "grpc.aio": "",
    "grpc_status._async": "",
    "urllib.request": "url2pathname",
    "pyspark.testing": "",
    "pyspark.testing.utils": "",
}
if PathFinder.find_spec("IPython"):  # which must not be imported among stand-ins
    LATE["IPython.utils.terminal"] = "get_terminal_size"


@contextmanager
def without_collection() -> Iterator[None]:
    """For work that makes no garbage, and much to look through."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _withdraw_stand_ins() -> None:
    for name in LATE:
        if isinstance(sys.modules.get(name), _LateModule):
            del sys.modules[name]


@functools.cache
def _real(name: str) -> ModuleType:
    from pyspark.sql.pandas import utils

    _withdraw_stand_ins()  # another release of a library may use one as it is imported
    with without_collection():
        if name in ("pandas", "pyarrow"):
            getattr(utils, f"require_minimum_{name}_version")()
        return importlib.import_module(name)


class _LateMember(type):
    """Nothing is an instance of a class whose module has not been imported."""

    def __instancecheck__(cls, value: object) -> bool:
        return cls.__module__ in sys.modules and isinstance(value, cls._member())

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(cls._member(), name)

    def __call__(cls, *arguments: Any, **options: Any) -> Any:
        return cls._member()(*arguments, **options)

    def _member(cls) -> Any:
        return getattr(_real(cls.__module__), cls.__name__)


@functools.cache
def _late_member(module: str, name: str) -> type:
    return _LateMember(name, (), {"__module__": module})


class _LateModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        module = self.__name__
        if name.startswith("__"):
            raise AttributeError(name)
        if sys.modules.get(module, self) is self and name in LATE[module].split():
            return _late_member(module, name)
        return getattr(_real(module), name)


def _keep_reachable(package: ModuleType, child: str) -> None:
    """`import urllib` is enough for `urllib.request` wherever the client has been imported."""

    def member(name: str) -> ModuleType:
        if name != child:
            raise AttributeError(f"module {package.__name__!r} has no attribute {name!r}")
        return importlib.import_module(f"{package.__name__}.{child}")

    vars(package).pop(child, None)
    vars(package).setdefault("__getattr__", member)


def _import_with_stand_ins() -> None:
    from pyspark.sql.connect import utils

    late = {name: _LateModule(name) for name in LATE if name not in sys.modules}
    for name in ("pandas", "pyarrow"):
        vars(utils)[f"require_minimum_{name}_version"] = lambda: None
    if testing := late.get("pyspark.testing.utils"):
        vars(testing)["should_test_connect"] = True
    sys.modules.update(late)
    try:
        importlib.import_module("pyspark.sql.connect.session")
    finally:
        _withdraw_stand_ins()
    for name in late:
        package, _, child = name.rpartition(".")
        if package in sys.modules and name not in sys.modules:
            _keep_reachable(sys.modules[package], child)


def import_client() -> None:
    """Call before anything imports it."""
    with without_collection():
        _import_with_stand_ins()
        gc.freeze()


def add_import_folder(folder: str) -> None:
    """Puts a notebook's folder on the import path, where it must not hide what those need."""
    names = {name.removesuffix(".py") for name in os.listdir(folder)}
    if names & {*LATE, *sys.stdlib_module_names}:
        for name in LATE:
            _real(name)
    if folder not in sys.path:
        sys.path.insert(1, folder)
