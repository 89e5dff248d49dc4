"""Start-up, pipelines of many tables, the catalog and its rights, and the commands around them."""

import json
import random
import shutil
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from even.harness import Bench, Race, case

KEYS, ROWS = 10, 100  # of a landing file
DUCKDB = """
import duckdb, sys
db = duckdb.connect(sys.argv[1])
print(*(",".join(map(str, row)) for row in db.execute(sys.stdin.read()).fetchall()), sep="\\n")
"""
# It has no other way to catch up than to make every table again.
DUCKDB_TO_DELTA = """
import deltalake, duckdb, json, sys
db = duckdb.connect()
for name, query in json.load(sys.stdin).items():
    rows = db.execute(query).to_arrow_table()
    deltalake.write_deltalake(f"{sys.argv[1]}/{name}", rows, mode="overwrite")
    db.register(name, rows)
"""


def duckdb(bench: Bench, script: str) -> str:
    """The rows of the last statement, from a process on a database file."""
    return bench.command(sys.executable, "-c", DUCKDB, bench.folder / "peer.db", stdin=script)


def sql(bench: Bench, script: str, *options: str) -> str:
    """The same from lochan."""
    (bench.folder / "script.sql").write_text(script)
    rows = bench.lochan("sql", "--format", "csv", "-f", bench.folder / "script.sql", *options)
    return rows.partition("\n")[2]


def both(bench: Bench, script: str, peers_script: str = "") -> Race:
    return Race(
        partial(sql, bench, script), {"duckdb": partial(duckdb, bench, peers_script or script)}
    )


def quietly(job: Callable[..., object], *arguments: object) -> Callable[[], None]:
    """For a job whose output is not a result to compare."""

    def run() -> None:
        job(*arguments)

    return run


@case("start-up: --version", "calls", 1)
def version(bench: Bench) -> Iterator[Race]:
    peer = quietly(bench.command, sys.executable, "-c", "import duckdb; print(duckdb.__version__)")
    yield Race(quietly(bench.lochan, "--version"), {"duckdb": peer})


@case("start-up: SELECT 1", "calls", 1)
def select_one(bench: Bench) -> Iterator[Race]:
    yield both(bench, "SELECT 1")


@case("start-up: a small table", "rows", 100, 10_000)
def small_table(bench: Bench) -> Iterator[Race]:
    table = f"CREATE TABLE t AS SELECT id * {bench.seed} % 97 AS n FROM range({bench.size}) r(id)"
    sql(bench, table)
    duckdb(bench, table)
    yield both(bench, "SELECT count(*), sum(n) FROM t")


@case("init", "calls", 1)
def init(bench: Bench) -> Iterator[Race]:
    folder = bench.folder / "project"
    yield Race(
        partial(bench.lochan, "init", folder),
        reset=partial(shutil.rmtree, folder, ignore_errors=True),
    )


# Which earlier tables the table of a number reads.
SHAPES: dict[str, Callable[[int], list[int]]] = {
    "chain": lambda table: [table - 1],
    "fan": lambda table: [0],
    "layers": lambda table: [max(table - 10, 0), max(table - 11, 0)],
}


class Graph:
    """A streaming table t0, and views that each sum up their inputs by key."""

    def __init__(self, bench: Bench, shape: str = "layers") -> None:
        self.bench = bench
        self.landing = bench.folder / "landing"
        self.landing.mkdir()
        self.random = random.Random(bench.seed)
        self.land()
        self.views: dict[str, str] = {}
        for table in range(1, bench.size):
            rows = " UNION ALL ".join(f"SELECT k, n FROM t{read}" for read in SHAPES[shape](table))
            self.views[f"t{table}"] = f"SELECT k, max(n) + ${{step}} AS n FROM ({rows}) GROUP BY k"
        source = (
            "CREATE STREAMING TABLE t0 AS SELECT * FROM STREAM"
            f" read_files('{self.landing}', format => 'json', schema => 'k BIGINT, n BIGINT');\n"
        )
        source += "".join(f"CREATE MATERIALIZED VIEW {n} AS {q};\n" for n, q in self.views.items())
        self.spec = bench.pipeline(source)

    def land(self) -> Path:
        file = self.landing / f"{len(list(self.landing.iterdir()))}.json"
        rows = ({"k": row % KEYS, "n": self.random.randrange(10**6)} for row in range(ROWS))
        file.write_text("\n".join(map(json.dumps, rows)))
        return file

    def lochan(self, command: str, step: int = 1) -> None:
        self.bench.lochan(command, "--spec", self.spec, "--conf", f"step={step}")

    def queries(self) -> dict[str, str]:
        views = {name: query.replace("${step}", "1") for name, query in self.views.items()}
        return {"t0": f"FROM read_json('{self.landing}/*.json')"} | views

    def duckdb(self) -> None:
        script = (sys.executable, "-c", DUCKDB_TO_DELTA, self.bench.folder / "peer")
        self.bench.command(*script, stdin=json.dumps(self.queries()))

    def forget(self) -> None:
        for folder in (self.bench.home, self.bench.folder / "peer"):
            shutil.rmtree(folder, ignore_errors=True)

    def race(self, reset: Callable[[], object] = lambda: None) -> Race:
        return Race(partial(self.lochan, "run"), {"duckdb": self.duckdb}, reset)


def dry_run(shape: str, bench: Bench) -> Iterator[Race]:
    graph = Graph(bench, shape)
    # DuckDB binds a view's inputs anew for each use, so tables without rows are its quickest way.
    script = "".join(f"CREATE TEMP TABLE {n} AS {q} LIMIT 0;" for n, q in graph.queries().items())
    yield Race(partial(graph.lochan, "dry-run"), {"duckdb": quietly(duckdb, bench, script)})


def first_run(shape: str, bench: Bench) -> Iterator[Race]:
    graph = Graph(bench, shape)
    yield graph.race(graph.forget)


for name in SHAPES:
    scale = 3 if name == "layers" else 1
    case(f"pipeline, {name}: dry-run", "tables", 30, 1000 * scale)(partial(dry_run, name))
    case(f"pipeline, {name}: first run", "tables", 10 * scale, 100 * scale)(
        partial(first_run, name)
    )


def built(bench: Bench) -> Graph:
    graph = Graph(bench)
    graph.lochan("run")
    return graph


@case("pipeline: nothing new", "tables", 10, 100)
def nothing_new(bench: Bench) -> Iterator[Race]:
    yield built(bench).race()


@case("pipeline: one new file", "tables", 10, 100)
def one_new_file(bench: Bench) -> Iterator[Race]:
    graph = built(bench)
    yield graph.race(graph.land)


@case("pipeline: diff", "tables", 10, 100)
def diff(bench: Bench) -> Iterator[Race]:
    yield Race(partial(built(bench).lochan, "diff", 2))


@case("pipeline: test", "tests", 3, 30)
def unit_tests(bench: Bench) -> Iterator[Race]:
    spec = bench.pipeline("CREATE MATERIALIZED VIEW totals AS SELECT sum(n) AS n FROM payments;")
    tests = [
        {
            "name": f"pays {n}",
            "tables": {"payments": [{"n": n}, {"n": bench.seed}]},
            "expect": {"totals": [{"n": n + bench.seed}]},
        }
        for n in range(bench.size)
    ]
    (bench.folder / "tests").mkdir()
    (bench.folder / "tests/totals.yml").write_text(json.dumps({"tests": tests}))
    yield Race(partial(bench.lochan, "test", "--spec", spec))


LINEAGE = "SELECT count(*) FROM system.access.column_lineage"


@case("lineage of a pipeline", "tables", 10, 100)
def pipeline_lineage(bench: Bench) -> Iterator[Race]:
    built(bench)
    yield Race(partial(sql, bench, LINEAGE))


@case("lineage of a wide table", "columns", 100, 1000)
def wide_lineage(bench: Bench) -> Iterator[Race]:
    columns = range(bench.size)
    sql(bench, "CREATE TABLE wide AS SELECT " + ", ".join(f"{n} AS c{n}" for n in columns))
    sums = ", ".join(f"c{n} + c{(n + bench.seed) % bench.size} AS s{n}" for n in columns)
    script = f"CREATE VIEW sums AS SELECT {sums} FROM wide; {LINEAGE}"
    yield Race(partial(sql, bench, script), reset=partial(sql, bench, "DROP VIEW IF EXISTS sums"))


@case("event log", "runs", 5, 50)
def event_log(bench: Bench) -> Iterator[Race]:
    graph = built(Bench(bench.folder, 30, bench.seed))
    for _ in range(bench.size):
        graph.lochan("run")
    query = "SELECT details:flow_progress.status, count(*) FROM event_log('even') GROUP BY 1"
    yield Race(partial(sql, bench, query))


def listing(script: str, peers_script: str, user: str, bench: Bench) -> Iterator[Race]:
    names = [f"v{bench.seed}_{n}" for n in range(bench.size)]
    views = "".join(f"CREATE VIEW {name} AS SELECT 1 AS a, 'x' AS b;" for name in names)
    grants = "".join(f"GRANT SELECT ON VIEW {name} TO ann;" for name in names if user == "ann")
    sql(bench, f"{views} {READER} {grants}")
    duckdb(bench, f"BEGIN; {views} COMMIT")
    yield Race(
        quietly(sql, bench, script, "--user", user),
        {"duckdb": quietly(duckdb, bench, peers_script)},
    )


READER = "CREATE USER ann; GRANT USE CATALOG, USE SCHEMA ON CATALOG main TO ann;"
TABLES = "SELECT table_name FROM information_schema.tables"
COLUMNS = "SELECT table_name, column_name, data_type FROM information_schema.columns"
for name, script, peers_script, user in [
    ("SHOW TABLES", "SHOW TABLES", "SHOW TABLES", "owner"),
    ("tables", TABLES, TABLES, "owner"),
    ("columns", COLUMNS, COLUMNS, "owner"),
    ("tables by grants", TABLES, TABLES, "ann"),
]:
    case(f"catalog: {name}", "views", 200, 2000)(partial(listing, script, peers_script, user))


@case("row filter and mask", "rows", 100_000, 5_000_000)
def policies(bench: Bench) -> Iterator[Race]:
    table = (
        f"CREATE TABLE cards AS SELECT (id * {bench.seed + 1}) % 7 AS region,"
        f" CAST(4000000000000000 + id AS STRING) AS pan FROM range({bench.size}) r(id);"
    )
    duckdb(bench, table)
    sql(
        bench,
        f"""{table} {READER} GRANT SELECT ON TABLE cards TO ann;
        CREATE FUNCTION near(region BIGINT) RETURN region < 3 OR is_account_group_member('audit');
        CREATE FUNCTION last4(pan STRING) RETURN if(is_member('audit'), pan, right(pan, 4));
        ALTER TABLE cards SET ROW FILTER near ON (region);
        ALTER TABLE cards ALTER COLUMN pan SET MASK last4""",
    )
    query = "SELECT count(*), count(DISTINCT pan) FROM "
    peers_query = query + "(SELECT right(pan, 4) AS pan FROM cards WHERE region < 3)"
    yield Race(
        partial(sql, bench, query + "cards", "--user", "ann"),
        {"duckdb": partial(duckdb, bench, peers_query)},
    )
