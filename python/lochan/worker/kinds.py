"""How each kind of function is called. Each takes a task's inputs and yields Arrow batches."""

import inspect
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute  # noqa: F401 (casts import it, and so would every worker)
from pyspark.sql import types
from pyspark.sql.udtf import SkipRestOfInputTableException
from pyspark.util import PythonEvalType as Kind

from lochan.worker import frames, values
from lochan.worker.channel import Inputs

BATCH_ROWS = 2048
WRITE_OPTIONS = pa.ipc.IpcWriteOptions()  # without them, each stream looks at the environment
Batches = Iterator[pa.RecordBatch]


def decode(stream: bytes) -> pa.RecordBatch:
    return pa.ipc.open_stream(stream).read_next_batch()


def encode(batch: pa.RecordBatch) -> Iterator[pa.Buffer]:
    for start in range(0, batch.num_rows, BATCH_ROWS):
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, batch.schema, options=WRITE_OPTIONS) as writer:
            writer.write_batch(batch.slice(start, BATCH_ROWS))
        yield sink.getvalue()


def one_column(column: pa.Array) -> pa.RecordBatch:
    return frames.batch_of([column], ["_0"])


def bounds_of(offsets: list[int]) -> frames.Bounds:
    return list(itertools.pairwise(offsets))


def group_bounds(ends: bytes) -> frames.Bounds:
    return bounds_of([0, *memoryview(ends).cast("q")])


def fail_length(wanted: int, given: int) -> ValueError:
    return ValueError(
        "[SCHEMA_MISMATCH_FOR_PANDAS_UDF] Result vector from the function was not the required "
        f"length: expected {wanted}, got {given}."
    )


class Task:
    def __init__(self, order: dict[str, Any], code: Any, inputs: Inputs) -> None:
        self.order, self.inputs, self.kind = order, inputs, order["eval_type"]
        if "schema" in order:
            code = code, types._parse_datatype_json_string(order["schema"])
        self.function, self.result = code
        self.keywords = [name for name in order["keywords"].split(",") if name]
        library = frames.Arrow if self.kind in ON_ARROW else frames.Pandas
        self.library = library(self.result, order["zone"])

    def positional(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Takes the named arguments, which are the last, by position too."""
        if not (count := len(self.keywords)):
            return function
        return lambda *given: function(
            *given[:-count], **dict(zip(self.keywords, given[-count:], strict=True))
        )

    def batches(self) -> Batches:
        return (decode(parts[0]) for parts in self.inputs)


def rows_of(batch: pa.RecordBatch) -> Iterator[tuple[Any, ...]]:
    if not batch.num_columns:
        return iter([()] * batch.num_rows)
    return zip(*map(values.to_values, batch.columns), strict=True)


def row_by_row(task: Task) -> Batches:
    function = task.positional(task.function)
    column = values.from_values(task.result, task.kind == Kind.SQL_ARROW_BATCHED_UDF)
    for batch in task.batches():
        yield one_column(column([function(*row) for row in rows_of(batch)]))


def vectorized(task: Task) -> Batches:
    for batch in task.batches():
        result = task.positional(task.function)(*map(task.library.argument, batch.columns))
        column = task.library.column(result)
        if len(column) != len(batch):
            raise fail_length(len(batch), len(column))
        yield one_column(column)


def iterated(task: Task) -> Batches:
    """lochan needs a batch's values before it has the next batch. So a function that reads ahead
    finds its input ended, and is called again for the rest."""
    owed = 0

    def arguments() -> Iterator[Any]:
        nonlocal owed
        while not owed and (parts := next(task.inputs, None)):
            batch = decode(parts[0])
            owed = len(batch)
            columns = tuple(map(task.library.argument, batch.columns))
            yield columns[0] if len(columns) == 1 else columns

    given = 0
    for result in task.function(arguments()):
        column = task.library.column(result)
        given, owed = given + len(column), owed - len(column)
        if owed < 0:
            break
        yield one_column(column)
    if owed or not given:
        raise ValueError(
            "[RESULT_LENGTH_MISMATCH_FOR_SCALAR_ITER_PANDAS_UDF] The function must give a value "
            f"for each row of its input, but gave {'more' if owed < 0 else 'fewer'}."
        )


def aggregated(task: Task) -> Batches:
    function = task.positional(task.function)
    for batch in task.batches():
        groups = batch.column(0)
        bounds = bounds_of(groups.offsets.to_pylist())
        columns = [task.library.arguments(column, bounds) for column in groups.values.flatten()]
        results = [function(*group) for group in zip(*columns, strict=True)]
        yield one_column(task.library.scalars(results))


def mapped(task: Task) -> Batches:
    results = task.function(map(task.library.batch, task.batches()))
    if not hasattr(results, "__iter__") or isinstance(results, (pd.DataFrame, pa.RecordBatch)):
        frames.require(results, Iterator)
    return task.library.tables(results, grouped=False)


def group_results(task: Task, parts: list[bytes]) -> Iterator[Any]:
    library = task.library
    tables = [
        library.groups(decode(rows), group_bounds(ends))
        for ends, rows in zip(parts[1::2], parts[2::2], strict=True)
    ]
    takes_key = len(inspect.getfullargspec(task.function).args) > len(tables)
    takes_pieces = task.kind in IN_PIECES
    for group in zip(
        *([library.keys(decode(parts[0]))] if takes_key else []), *tables, strict=True
    ):
        if takes_pieces:
            yield from task.function(*group[:-1], library.pieces(group[-1]))
        else:
            yield task.function(*group)


def grouped(task: Task) -> Batches:
    for parts in task.inputs:
        batches = list(task.library.tables(group_results(task, parts), grouped=True))
        if batches:
            yield from pa.Table.from_batches(batches).combine_chunks().to_batches()


def yielded_rows(task: Task, results: Any) -> Iterator[Any]:
    for row in results or ():
        if row is None:
            row = (None,) * len(task.result)
        if not isinstance(row, (tuple, list)):
            raise TypeError(f"[UDTF_INVALID_OUTPUT_ROW_TYPE] {row!r} is not a tuple, list or Row")
        if len(row) != len(task.result):
            raise ValueError(
                f"[UDTF_RETURN_SCHEMA_MISMATCH] {len(task.result)} columns are required, "
                f"but a row has {len(row)}"
            )
        yield row


def as_table_argument(column: pa.Array) -> Any:
    return pa.RecordBatch.from_struct_array(column) if pa.types.is_struct(column.type) else column


def class_results(task: Task, instance: Any, batches: Batches) -> Iterator[Any]:
    """What each call of `eval` returns, and then `terminate`."""
    evaluate = task.positional(instance.eval)
    try:
        for batch in batches:
            whole = [[*map(as_table_argument, batch.columns)]] if task.kind in ON_ARROW else None
            for arguments in whole or rows_of(batch):
                yield from evaluate(*arguments) or ()
    except SkipRestOfInputTableException:
        pass
    if hasattr(instance, "terminate"):
        yield from instance.terminate() or ()


def table_rows(task: Task, instance: Any, batches: Batches) -> Batches:
    results = class_results(task, instance, batches)
    if task.kind in ON_ARROW:
        yield from task.library.tables(results, grouped=False)
        return
    column = values.from_values(task.result, task.kind == Kind.SQL_ARROW_TABLE_UDF)
    rows = yielded_rows(task, results)
    while some := list(itertools.islice(rows, BATCH_ROWS)):
        yield pa.RecordBatch.from_struct_array(column(some))


def lateral_rows(task: Task, instance: Any, batches: Batches) -> Batches:
    """An array of rows for each row of arguments."""
    if hasattr(instance, "terminate") or task.kind in ON_ARROW:
        raise NotImplementedError(
            "[UNSUPPORTED_FEATURE] A lateral join with a table function that has `terminate` or "
            "takes Arrow arrays is not supported. Pass the rows as a TABLE argument."
        )
    evaluate = task.positional(instance.eval)
    column = values.from_values(types.ArrayType(task.result), task.kind == Kind.SQL_ARROW_TABLE_UDF)
    for batch in batches:
        yield one_column(column([list(yielded_rows(task, evaluate(*r))) for r in rows_of(batch)]))


def partitions(task: Task) -> Iterator[Batches]:
    """Each group of a table with PARTITION BY, or else all rows as one."""
    for parts in task.inputs:
        if len(parts) == 1:
            yield itertools.chain([decode(parts[0])], task.batches())
            return
        rows = decode(parts[2])
        yield from (iter([rows[start:end]]) for start, end in group_bounds(parts[1]))


def tabulated(task: Task) -> Batches:
    for batches in partitions(task):
        instance = task.function()
        try:
            yield from (lateral_rows if task.order["lateral"] else table_rows)(
                task, instance, batches
            )
        finally:
            if hasattr(instance, "cleanup"):
                instance.cleanup()


ON_VALUES_OR_PANDAS: dict[int, Callable[[Task], Batches]] = {
    Kind.SQL_BATCHED_UDF: row_by_row,
    Kind.SQL_ARROW_BATCHED_UDF: row_by_row,
    Kind.SQL_SCALAR_PANDAS_UDF: vectorized,
    Kind.SQL_SCALAR_PANDAS_ITER_UDF: iterated,
    Kind.SQL_GROUPED_AGG_PANDAS_UDF: aggregated,
    Kind.SQL_MAP_PANDAS_ITER_UDF: mapped,
    Kind.SQL_GROUPED_MAP_PANDAS_UDF: grouped,
    Kind.SQL_GROUPED_MAP_PANDAS_ITER_UDF: grouped,
    Kind.SQL_COGROUPED_MAP_PANDAS_UDF: grouped,
    Kind.SQL_TABLE_UDF: tabulated,
    Kind.SQL_ARROW_TABLE_UDF: tabulated,
}
ON_ARROW: dict[int, Callable[[Task], Batches]] = {
    Kind.SQL_SCALAR_ARROW_UDF: vectorized,
    Kind.SQL_SCALAR_ARROW_ITER_UDF: iterated,
    Kind.SQL_GROUPED_AGG_ARROW_UDF: aggregated,
    Kind.SQL_MAP_ARROW_ITER_UDF: mapped,
    Kind.SQL_GROUPED_MAP_ARROW_UDF: grouped,
    Kind.SQL_GROUPED_MAP_ARROW_ITER_UDF: grouped,
    Kind.SQL_COGROUPED_MAP_ARROW_UDF: grouped,
    Kind.SQL_ARROW_UDTF: tabulated,
}
IN_PIECES = {Kind.SQL_GROUPED_MAP_PANDAS_ITER_UDF, Kind.SQL_GROUPED_MAP_ARROW_ITER_UDF}


def run(order: dict[str, Any], code: Any, inputs: Inputs) -> Iterator[pa.Buffer]:
    """The result as Arrow streams that lochan can take one at a time."""
    task = Task(order, code, inputs)
    for batch in (ON_ARROW.get(task.kind) or ON_VALUES_OR_PANDAS[task.kind])(task):
        yield from encode(batch)
