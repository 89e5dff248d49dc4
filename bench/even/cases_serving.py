"""The SQL endpoint beside PostgreSQL, the web UI's pages, and jobs."""

import itertools
import json
import sqlite3
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from servers import Browser, Connection, connect, make_certificate, postgres, serve

from even.harness import Bench, Race, case

Opener = Callable[[], Connection]
CLIENTS = 16


@contextmanager
def endpoints(bench: Bench, setup: str, tls: bool = False) -> Iterator[tuple[Opener, Opener]]:
    """Ours and PostgreSQL, after the same statements. Their `numbers` has ids from 0 to 7,999."""
    bench.sql(f"CREATE TEMPORARY VIEW numbers AS SELECT id FROM range(8000); {setup}")
    files = make_certificate(bench.folder) if tls else ()
    secure = [f"--tls-{kind}={file}" for kind, file in zip(("cert", "key"), files, strict=False)]
    with serve(bench.home, *secure) as served, postgres(tls) as port:
        with connect(port, "postgres") as db:
            db.execute("CREATE TEMPORARY VIEW numbers AS SELECT generate_series(0, 7999) AS id")
            db.execute(setup)
            db.execute("VACUUM ANALYZE")
        yield served.connect, partial(connect, port, "postgres")


def connections(tls: bool, bench: Bench) -> Iterator[Race]:
    def sign_in(opener: Opener) -> None:
        for _ in range(bench.size):
            with opener() as db:
                db.execute("SELECT 1")

    with endpoints(bench, "SELECT 1", tls) as (ours, theirs):
        yield Race(partial(sign_in, ours), {"PostgreSQL": partial(sign_in, theirs)})


case("endpoint: signing in", "clients", 3, 30)(partial(connections, False))
case("endpoint: signing in with TLS", "clients", 3, 30)(partial(connections, True))


def gold_queries(clients: int, bench: Bench) -> Iterator[Race]:
    gold = f"""CREATE TABLE gold AS SELECT 'M' || id % 2000 AS merchant, id % 7 AS channel,
        (id * 7919 + {bench.seed}) % 100003 AS cents FROM numbers"""
    question = """SELECT merchant, sum(cents) AS total FROM gold WHERE channel = %s
        GROUP BY merchant ORDER BY total DESC, merchant LIMIT 10"""

    def ask(db: Connection) -> list[int]:
        count = bench.size // clients
        answers = (db.execute(question, [i % 7], prepare=True) for i in range(count))
        return [total for answer in answers for _, total in answer]

    with endpoints(bench, gold) as openers, ThreadPoolExecutor(clients) as pool:
        ours, theirs = ([opener() for _ in range(clients)] for opener in openers)
        yield Race(lambda: [*pool.map(ask, ours)], {"PostgreSQL": lambda: [*pool.map(ask, theirs)]})
        for db in ours + theirs:
            db.close()


case("endpoint: a prepared statement", "queries", 16, 160)(partial(gold_queries, 1))
case(f"endpoint: {CLIENTS} clients", "queries", 16, 160)(partial(gold_queries, CLIENTS))


def empty_tables(count: int) -> str:
    columns = ", ".join(f"c{i} {('BIGINT', 'DATE', 'DECIMAL(12, 2)')[i % 3]}" for i in range(10))
    return "".join(f"CREATE TABLE t{i} ({columns});" for i in range(count))


OURS = "IN ('default', 'public')"
# What a BI tool asks as it opens a database and then one table.
BROWSING = (
    f"SELECT table_name FROM information_schema.tables WHERE table_schema {OURS}",
    f"""SELECT column_name, data_type FROM information_schema.columns
        WHERE table_schema {OURS} AND table_name = 't{{0}}'""",
    "SELECT attname FROM pg_attribute WHERE attrelid = 't{0}'::regclass AND attnum > 0",
    f"""SELECT attname, format_type(atttypid, atttypmod) FROM pg_namespace n
        JOIN pg_class c ON c.relnamespace = n.oid JOIN pg_attribute ON attrelid = c.oid
        WHERE nspname {OURS} AND relname LIKE 't{{0}}' AND attnum > 0""",
)


def browsing(step: int, bench: Bench) -> Iterator[Race]:
    """Each run opens the table that is `step` after the last one's."""

    def browse(db: Connection, tables: Iterator[int]) -> object:
        table = next(tables) % bench.size
        return [sorted(db.execute(query.format(table)).fetchall()) for query in BROWSING]

    with endpoints(bench, empty_tables(bench.size)) as (ours, theirs), ours() as a, theirs() as b:
        yield Race(
            partial(browse, a, itertools.count(7, step)),
            {"PostgreSQL": partial(browse, b, itertools.count(7, step))},
        )


case("endpoint: browsing", "tables", 100, 1000)(partial(browsing, 1))
case("endpoint: browsing again", "tables", 100, 1000)(partial(browsing, 0))


@contextmanager
def browsing_project(bench: Bench) -> Iterator[Browser]:
    with (
        serve(bench.home, bench.folder) as served,
        closing((browser := Browser(served)).connection),
    ):
        yield browser


def run_tree(bench: Bench, tables: int) -> Path:
    """A pipeline in which each table feeds two more."""
    spec = bench.pipeline(
        f"CREATE MATERIALIZED VIEW t0 AS SELECT id, id + {bench.seed} AS cents FROM range(100);"
        + "".join(
            f"CREATE MATERIALIZED VIEW t{i} AS SELECT id, cents + 1 AS cents FROM t{i // 2};"
            for i in range(1, tables)
        )
    )
    bench.lochan("run", "--spec", spec)
    return spec


def pipeline_page(browser: Browser) -> None:
    (pipeline,) = browser.get("pipelines")["pipelines"]
    update = browser.get("pipeline", id=pipeline["id"])["update"]
    browser.get("pipeline/events", id=pipeline["id"], update=update["id"])
    browser.send("GET", "/metrics")


# The queries of ui/public/pages/catalog.js, in short.
CATALOG_PAGE = (
    "SELECT table_name, comment, table_owner FROM system.information_schema.tables ORDER BY 1",
    """SELECT column_name, full_data_type FROM system.information_schema.columns
        WHERE table_catalog = 'main' AND table_schema = 'default' AND table_name = 't7'""",
    "SELECT * FROM t7 LIMIT 100",
    "SELECT DISTINCT source_table_full_name, target_table_full_name "
    "FROM system.access.table_lineage",
    "SELECT DISTINCT source_column_name, target_column_name FROM system.access.column_lineage",
)


@case("web: graph, catalog and lineage", "tables", 30, 300)
def many_tables(bench: Bench) -> Iterator[Race]:
    def look() -> None:
        pipeline_page(browser)
        for query in CATALOG_PAGE:
            browser.rows(query)

    run_tree(bench, bench.size)
    with browsing_project(bench) as browser:
        yield Race(look)


def repeat_events(bench: Bench, times: int) -> None:
    """Copies the events of a pipeline's one update, which is quicker than running it again."""
    (file,) = bench.home.glob("*.db")
    with closing(sqlite3.connect(file)) as db, db:
        cursor = db.execute("SELECT * FROM events LIMIT 0")
        names = ", ".join(name for name, *_ in cursor.description if name != "sequence")
        copied = names.replace("update_id", "update_id || ?1")
        (last,) = db.execute("SELECT max(sequence) FROM events").fetchone()
        db.executemany(
            f"INSERT INTO events ({names}) SELECT {copied} FROM events WHERE sequence <= {last}",
            ([i] for i in range(times)),
        )


@case("web: history and metrics", "runs", 300, 3000)
def many_runs(bench: Bench) -> Iterator[Race]:
    run_tree(bench, 5)
    repeat_events(bench, bench.size)
    with browsing_project(bench) as browser:
        yield Race(partial(pipeline_page, browser))


@case("web: a dashboard", "panels", 5, 50)
def dashboard(bench: Bench) -> Iterator[Race]:
    run_tree(bench, 2)
    sql = "SELECT id % 10, sum(cents) FROM t1 GROUP BY 1 ORDER BY 1"
    (folder := bench.folder / "dashboards").mkdir()
    panels = [{"kind": "bar", "sql": sql}] * bench.size
    (folder / "board.yml").write_text(json.dumps({"panels": panels}))

    def draw() -> None:
        (board,) = browser.get("dashboards")["dashboards"]
        for panel in range(bench.size):
            browser.get("dashboard/panel", id=board["id"], panel=panel + 1)

    with browsing_project(bench) as browser:
        yield Race(draw)


def write_job(bench: Bench, tasks: int, work: dict[str, object]) -> Path:
    """A job in which each task comes before two more."""
    listed = [
        {"task_key": f"t{i}", "depends_on": [{"task_key": f"t{i // 2}"}] if i else []} | work
        for i in range(tasks)
    ]
    (path := bench.folder / "job.yml").write_text(json.dumps({"tasks": listed}))
    return path


@case("job: SQL tasks", "tasks", 10, 100)
def sql_tasks(bench: Bench) -> Iterator[Race]:
    """Beside a script that starts a DuckDB for each."""
    sql = f"SELECT sum(id + {bench.seed}) FROM range(1000) AS numbers(id)"
    (bench.folder / "task.sql").write_text(sql)
    job = write_job(bench, bench.size, {"sql_task": {"file": {"path": "./task.sql"}}})
    script = f"""import os, duckdb
for _ in range({bench.size}):
    if not os.fork():
        os._exit(not duckdb.connect().execute({sql!r}).fetchall())
    os.wait()"""

    def ours() -> None:
        bench.lochan("job", "run", job)

    yield Race(ours, {"DuckDB": partial(bench.command, sys.executable, "-c", script)})


@case("web: a job's runs", "runs", 5, 50)
def job_runs(bench: Bench) -> Iterator[Race]:
    job = write_job(bench, 100, {"condition_task": {"op": "EQUAL_TO", "left": "1", "right": "1"}})
    for _ in range(bench.size):
        bench.lochan("job", "run", job)

    def look() -> None:
        (listed,) = browser.get("jobs")["jobs"]
        browser.get("job", id=listed["id"])
        browser.send("GET", "/metrics")

    with browsing_project(bench) as browser:
        yield Race(look)
