"""A few features through every way in that has them, beside DuckDB on the same Parquet files.

A process races a Python script, and a server races a warm connection.
"""

import atexit
import csv
import io
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any

import duckdb
from servers import Browser, serve

from even.harness import Bench, Race, case

MOST_COMPARED = 100
WEB_ROWS = 10_000

FEATURES = {
    "point query": "SELECT id, customer, cents FROM payments WHERE id = 777",
    "aggregate": "SELECT channel, count(*) AS n, sum(cents) AS total FROM payments GROUP BY 1",
    "join": """SELECT city, sum(cents) AS total
        FROM payments JOIN merchants USING (merchant) GROUP BY 1""",
    "window": """SELECT count(*) AS n, sum(running) AS total FROM
        (SELECT sum(cents) OVER (PARTITION BY merchant ORDER BY id) AS running FROM payments)""",
    "large result": "SELECT * FROM payments",
    "write": "CREATE OR REPLACE TABLE refunds AS SELECT * FROM payments WHERE cents % 2 = 0",
}

Way = Callable[[Bench, str], Iterator[Race]]
SESSIONS: list[object] = []  # pyspark can deadlock when one is collected during a query


def make_tables(bench: Bench) -> str:
    """Gives the SQL with which DuckDB reads them."""
    bench.sql(f"""
        CREATE TABLE payments AS SELECT id, 'C' || pmod(draw, 100000) AS customer,
            'M' || pmod(draw, 1999) AS merchant, pmod(draw, 7) AS channel,
            pmod(draw, 1000003) AS cents
        FROM (SELECT id, xxhash64(id, {bench.seed}) AS draw FROM range({bench.size}));
        CREATE TABLE merchants AS SELECT 'M' || id AS merchant, 'city ' || id % 20 AS city
        FROM range(1999)""")
    return "".join(
        f"CREATE VIEW {name} AS SELECT COLUMNS(lambda c: c NOT LIKE '_lochan%') "
        f"FROM '{bench.table(name)}/*.parquet';"
        for name in ("payments", "merchants")
    )


def is_write(sql: str) -> bool:
    return sql.startswith("CREATE")


def query_of(sql: str) -> str:
    return sql[sql.index("SELECT") :]


def duck_write(bench: Bench, sql: str) -> str:
    return f"COPY ({query_of(sql)}) TO '{bench.folder}/written.parquet'"


def digest(rows: Sequence[Sequence[object]]) -> object:
    return len(rows) if len(rows) > MOST_COMPARED else sorted([*map(str, row)] for row in rows)


def arrow_digest(table: Any) -> object:
    rows = table.num_rows
    return rows if rows > MOST_COMPARED else digest([row.values() for row in table.to_pylist()])


def csv_digest(text: str) -> object:
    rows = text.count("\n") - 1
    return rows if rows > MOST_COMPARED else digest([*csv.reader(io.StringIO(text))][1:])


def discarding(job: Callable[[], object]) -> Callable[[], None]:
    def run() -> None:
        job()

    return run


def duck_script(bench: Bench, views: str, code: str) -> Callable[[], str]:
    script = f"import duckdb; db = duckdb.connect(); db.execute({views!r}); {code}"
    return partial(bench.command, sys.executable, "-c", script)


def command_line(bench: Bench, sql: str) -> Iterator[Race]:
    if is_write(sql):
        code = f"db.execute({duck_write(bench, sql)!r})"
    else:
        result = str(bench.folder / "result.csv")
        code = f"db.sql({sql!r}).write_csv({result!r}); print(open({result!r}).read(), end='')"
    theirs = duck_script(bench, make_tables(bench), code)
    yield Race(lambda: csv_digest(bench.sql(sql)), {"DuckDB": lambda: csv_digest(theirs())})


def pipeline(suffix: str, template: str, bench: Bench, sql: str) -> Iterator[Race]:
    theirs = duck_script(bench, make_tables(bench), f"db.execute({duck_write(bench, sql)!r})")
    spec = bench.pipeline(template.format(query_of(sql)), suffix)
    ours = partial(bench.lochan, "run", "--spec", spec, "--full-refresh-all")
    yield Race(discarding(ours), {"DuckDB": discarding(theirs)})


def notebook(bench: Bench, sql: str) -> Iterator[Race]:
    ours, theirs = f"spark.sql({sql!r})", f"db.execute({duck_write(bench, sql)!r})"
    if not is_write(sql):
        ours, theirs = f"print(len({ours}.toPandas()))", f"print(len(db.sql({sql!r}).df()))"
    (path := bench.folder / "notebook.py").write_text(ours)
    script = duck_script(bench, make_tables(bench), theirs)
    yield Race(partial(bench.lochan, "exec", path), {"DuckDB": script})


def warm_peer(bench: Bench, sql: str, read: Callable[[Any], object]) -> dict[str, Any]:
    db = duckdb.connect()
    db.execute(make_tables(bench))
    if is_write(sql):
        return {"DuckDB": discarding(partial(db.execute, duck_write(bench, sql)))}
    return {"DuckDB": lambda: read(db.sql(sql))}


def spark_connect(bench: Bench, sql: str) -> Iterator[Race]:
    from pyspark.sql import SparkSession

    peer = warm_peer(bench, sql, lambda result: arrow_digest(result.to_arrow_table()))
    with serve(bench.home) as served:
        spark: Any = SparkSession.builder.remote(served.spark_url).create()
        SESSIONS.append(spark)
        atexit.unregister(spark.client._cleanup_ml_cache)  # it would wait for the stopped server
        try:
            if is_write(sql):
                yield Race(discarding(partial(spark.sql, sql)), peer)
            else:
                yield Race(lambda: arrow_digest(spark.sql(sql).toArrow()), peer)
        finally:
            spark.stop()


def endpoint(bench: Bench, sql: str) -> Iterator[Race]:
    peer = warm_peer(bench, sql, lambda result: digest(result.fetchall()))
    with serve(bench.home) as served, served.connect() as db:
        yield Race(lambda: digest(db.execute(sql, binary=True).fetchall()), peer)


def web_ui(bench: Bench, sql: str) -> Iterator[Race]:
    peer = warm_peer(bench, sql, lambda result: digest(result.limit(WEB_ROWS).fetchall()))
    with serve(bench.home) as served, closing((browser := Browser(served)).connection):
        yield Race(lambda: digest(browser.rows(sql)), peer)


PYTHON_PIPELINE = """from pyspark import pipelines as dp

@dp.materialized_view
def result():
    return spark.sql({!r})
"""

# With the feature that each lacks. All that a pipeline gives, it writes.
WAYS: dict[str, tuple[Way, str | None]] = {
    "command line": (command_line, None),
    "SQL pipeline": (
        partial(pipeline, ".sql", "CREATE MATERIALIZED VIEW result AS {}"),
        "large result",
    ),
    "Python pipeline": (partial(pipeline, ".py", PYTHON_PIPELINE), "large result"),
    "notebook": (notebook, None),
    "Spark Connect": (spark_connect, None),
    "endpoint": (endpoint, "write"),
    "web UI": (web_ui, None),
}

for way, (prepare, lacks) in WAYS.items():
    for feature, text in FEATURES.items():
        if feature != lacks:
            race: Callable[..., Iterator[Race]] = prepare
            case(f"{way}: {feature}", "rows", 10_000, 1_000_000)(partial(race, sql=text))
