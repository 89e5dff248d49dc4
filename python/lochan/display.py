"""`display`: tables on the standard output, and figures and HTML as files."""

import itertools
import os
import sys
import uuid
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

from pyspark.errors import AnalysisException
from pyspark.sql.connect.dataframe import DataFrame

MOST_ROWS = 1000

_stem = "notebook"


def _new_file(extension: str) -> str:
    """A name that no earlier output has, also of a notebook that runs beside this one."""
    folder = os.path.abspath(os.environ.get("LOCHAN_OUTPUT", "output"))
    os.makedirs(folder, exist_ok=True)
    for number in itertools.count(1):
        path = os.path.join(folder, f"{_stem}-{number}.{extension}")
        try:
            with open(path, "x"):
                break
        except FileExistsError:
            continue
    print(f"Saved {path}")
    return path


def _jupyter() -> Any:
    """IPython's display module, if this runs in a Jupyter kernel."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return sys.modules["IPython"].display if hasattr(shell, "kernel") else None


def _save_figure(figure: Any) -> None:
    figure.savefig(_new_file("png"), bbox_inches="tight")
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close(figure)


def show_figures(*arguments: Any, **options: Any) -> None:
    """Saves and closes the figures that are open."""
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        for figure in map(pyplot.figure, pyplot.get_fignums()):
            if figure.get_children()[1:]:
                _save_figure(figure)
            pyplot.close(figure)


def _as_table(value: Any) -> Any:
    """A list of rows, such as `dbutils.fs.ls` or `collect` gives, as a pandas table."""
    if not isinstance(value, list) or not value or not isinstance(value[0], tuple):
        return value
    import pandas

    names = getattr(value[0], "__fields__", None) or getattr(value[0], "_fields", None)
    return pandas.DataFrame(map(tuple, value), columns=names, dtype=object)


def _figure_of(value: Any) -> Any:
    return next(
        (it for it in (getattr(value, "figure", None), value) if hasattr(it, "savefig")), None
    )


def _display_stream(stream: DataFrame) -> None:
    """Shows what the stream gives for the input that is there now."""
    name = f"display_{uuid.uuid4().hex}"
    writer = stream.writeStream.format("memory").queryName(name).trigger(availableNow=True)
    try:
        query = writer.outputMode("complete").start()
    except AnalysisException:
        query = writer.outputMode("append").start()
    query.awaitTermination()
    _display(stream.sparkSession.table(name))
    stream.sparkSession.catalog.dropTempView(name)


def display(value: Any = None, *arguments: Any, **options: Any) -> None:
    try:
        return _display(_as_table(value))
    except AnalysisException as error:
        if error.getCondition() != "UNSUPPORTED_STREAMING_QUERY":
            raise
    _display_stream(value)


def _display(value: Any) -> None:
    pandas = sys.modules.get("pandas")
    if jupyter := _jupyter():
        jupyter.display(
            value.limit(MOST_ROWS).toPandas() if isinstance(value, DataFrame) else value
        )
    elif isinstance(value, DataFrame):
        value.show(MOST_ROWS, truncate=False)
    elif pandas and isinstance(value, (pandas.DataFrame, pandas.Series)):
        print(value.to_string(max_rows=MOST_ROWS))
    elif value is None or value is sys.modules.get("matplotlib.pyplot"):
        show_figures()
    elif figure := _figure_of(value):
        _save_figure(figure)
    else:
        print(value)


def display_html(html: str) -> None:
    if jupyter := _jupyter():
        jupyter.display(jupyter.HTML(html))
    else:
        with open(_new_file("html"), "w", encoding="utf-8") as file:
            file.write(html)


class _AfterImport:
    """A finder that amends a module as it is imported, so that we need not import it."""

    def __init__(self, name: str, amend: Callable[[Any], None]) -> None:
        self._name, self._amend = name, amend

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path) if name == self._name else None
        if not spec:
            return None
        load = spec.loader.exec_module

        def load_and_amend(module: Any) -> None:
            load(module)
            self._amend(module)

        spec.loader.exec_module = load_and_amend
        return spec  # type: ignore[no-any-return]


def _amend_pyplot(pyplot: Any) -> None:
    pyplot.show = show_figures
    pyplot.Figure.show = lambda figure, warn=True: _save_figure(figure)


def save_figures_of(notebook: str) -> None:
    """From now on, showing a figure saves it under the notebook's name."""
    global _stem
    _stem = os.path.splitext(os.path.basename(notebook))[0]
    os.environ["MPLBACKEND"] = "agg"
    sys.meta_path.insert(0, _AfterImport("matplotlib.pyplot", _amend_pyplot))
