"""Imports pyspark's client in half of its usual time: without pandas, until that is used."""

import functools
import gc
import importlib
import os
import sys
from types import ModuleType
from typing import Any


@functools.cache
def _pandas() -> ModuleType:
    from pyspark.sql.pandas.utils import require_minimum_pandas_version

    require_minimum_pandas_version()
    return sys.modules["pandas"]


class _LatePandas(ModuleType):
    """What the client's modules have for pandas. No other code ever sees it."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(_pandas(), name)


def _late_test(name: str) -> Any:
    return lambda dtype: getattr(_pandas().api.types, name)(dtype)


def _import_without_pandas() -> None:
    import pyarrow  # noqa: F401 (it must not meet the stand-in)
    from pyspark.sql.connect import utils

    pandas, tests = _LatePandas("pandas"), ModuleType("pandas.api.types")
    vars(pandas).update(DataFrame=object, __version__="999")  # for annotations and checks
    for name in ("is_datetime64_dtype", "is_timedelta64_dtype"):
        setattr(tests, name, _late_test(name))
    vars(utils)["require_minimum_pandas_version"] = lambda: None
    sys.modules.update({"pandas": pandas, tests.__name__: tests})
    try:
        importlib.import_module("pyspark.sql.connect.session")
    finally:
        del sys.modules["pandas"], sys.modules[tests.__name__]
        del vars(pandas)["DataFrame"], vars(pandas)["__version__"]


def import_client() -> None:
    """Call before anything imports it."""
    gc.disable()  # imports make no garbage, and much to look through
    if "pandas" not in sys.modules:
        _import_without_pandas()
    gc.freeze()
    gc.enable()


def add_import_folder(folder: str) -> None:
    """Puts a notebook's folder on the import path, where it must not hide what pandas needs."""
    names = {name.removesuffix(".py") for name in os.listdir(folder)}
    if names & {"pandas", *sys.stdlib_module_names}:
        _pandas()
    if folder not in sys.path:
        sys.path.insert(1, folder)
