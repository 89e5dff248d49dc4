"""Each refresh strategy over a table of parcel scans: its first load, and an update by a delivery
that is the same however long the history is. The peer is a DuckDB script that computes the table
afresh, or that reads only the delivery where that is enough."""

import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import duckdb

from even.harness import Bench, Job, Race, case

SIZES = (100_000, 1_000_000)
DELIVERY = 5_000
VECTORS = "TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')"
PEER = "import duckdb, sys; duckdb.execute(sys.argv[1])"

# Ten scans a second. A parcel has about four, close together, and every 50th scan comes twice.
SCANS = """
SELECT id, 'P' || (hash(id // 40, hash(id, {seed}) % 10) % 10000000000) AS parcel,
  (hash(id, {seed}, 1) % 300)::INT AS depot, (hash(id, {seed}, 2) % {couriers})::INT AS courier,
  ['in', 'sorted', 'out', 'delivered', 'lost'][1 + (hash(id, {seed}, 3) % 5)::INT] AS status,
  (hash(id, {seed}, 4) % 30000)::BIGINT AS grams,
  (hash(id, {seed}, 5) % 9000 / 100)::DECIMAL(9, 2) AS fee,
  to_timestamp(1767225600 + id // 10) AS seen
FROM (SELECT range - (range % 50 = 49)::INT AS id FROM range({start}, {end}))"""
COURIERS = "SELECT range::INT AS courier, 'van ' || range % 977 AS van FROM range({couriers})"

VIEW = f"CREATE MATERIALIZED VIEW result {VECTORS} AS "
STREAM = "CREATE STREAMING TABLE result AS "
TIMED = "STREAM scans WATERMARK seen DELAY OF INTERVAL 0 SECONDS"
CDC = f"""CREATE STREAMING TABLE result {VECTORS};
CREATE FLOW follow AS AUTO CDC INTO result FROM STREAM(scans) KEYS (parcel)
APPLY AS DELETE WHEN status = 'lost' SEQUENCE BY id STORED AS SCD TYPE """
LAST_TIME = "(SELECT max(seen) FROM scans)"
RULES = [f"grams <> {n}" for n in range(40)]


@dataclass
class Shape:
    name: str
    source: str
    peer: str = ""  # if not the query of the source
    appends: bool = False  # so the peer's update reads only the delivery
    change: tuple[str, str] | None = None  # in place of a delivery: the statement, and its table
    suffix: str = ".sql"

    @property
    def query(self) -> str:
        return self.peer or self.source.removeprefix(VIEW)


def checked(rules: list[str]) -> str:
    listed = (f"CONSTRAINT r{n} EXPECT ({r}) ON VIOLATION DROP ROW" for n, r in enumerate(rules))
    return f"CREATE STREAMING TABLE result ({', '.join(listed)}) AS SELECT * FROM STREAM scans"


JOIN = VIEW + "SELECT id, parcel, courier, van, fee FROM scans JOIN couriers USING (courier)"
SHAPES = [
    Shape("append", STREAM + "SELECT * FROM STREAM scans", "FROM scans", appends=True),
    Shape("40 rules", checked(RULES), f"FROM scans WHERE {' AND '.join(RULES)}", appends=True),
    Shape(
        "most rejected",
        checked(["status = 'in'"]),
        "COPY (SELECT 'r0', to_json(scans) FROM scans WHERE status <> 'in') TO 'rejected.parquet';"
        "FROM scans WHERE status = 'in'",
        appends=True,
    ),
    Shape(
        "row-wise view", VIEW + "SELECT id, lower(parcel) p, fee * 2 f FROM scans WHERE grams > 9"
    ),
    Shape("few groups", VIEW + "SELECT depot, count(*) n, sum(fee) f FROM scans GROUP BY depot"),
    Shape("many groups", VIEW + "SELECT parcel, count(*) n, sum(fee) f FROM scans GROUP BY parcel"),
    Shape(
        "extremes",
        VIEW + "SELECT courier, min(grams) least, max(grams) most FROM scans GROUP BY courier",
        change=("DELETE FROM scans WHERE id // 1000 = {turn}", "scans"),
    ),
    Shape(
        "distinct counts",
        VIEW + "SELECT depot, count(DISTINCT parcel) n FROM scans GROUP BY depot",
    ),
    Shape("join", JOIN),
    Shape(
        "join, other side",
        JOIN,
        change=("UPDATE couriers SET van = 'new' WHERE courier // 50 = {turn}", "couriers"),
    ),
    Shape(
        "running sum",
        VIEW + "SELECT id, parcel, sum(fee) OVER (PARTITION BY parcel ORDER BY id) f FROM scans",
    ),
    Shape(
        "latest row",
        VIEW + "SELECT * FROM scans "
        "QUALIFY row_number() OVER (PARTITION BY parcel ORDER BY id DESC) = 1",
    ),
    Shape("union", VIEW + "SELECT parcel FROM scans UNION SELECT van FROM couriers"),
    Shape(
        "SCD 1",
        CDC + "1",
        "FROM scans QUALIFY row_number() OVER (PARTITION BY parcel ORDER BY id DESC) = 1 "
        "AND status <> 'lost'",
    ),
    Shape(
        "SCD 2",
        CDC + "2",
        "SELECT *, id, lead(id) OVER (PARTITION BY parcel ORDER BY id) "
        "FROM (SELECT DISTINCT * FROM scans) QUALIFY status <> 'lost'",
    ),
    Shape(
        "snapshot CDC",
        "from pyspark import pipelines as dp\n"
        "dp.create_streaming_table('result', "
        "table_properties={'delta.enableDeletionVectors': 'true'})\n"
        "dp.create_auto_cdc_from_snapshot_flow(target='result', source='couriers', "
        "keys=['courier'], stored_as_scd_type=1)",
        "FROM couriers",
        change=("UPDATE couriers SET van = 'new' WHERE courier // 50 = {turn}", "couriers"),
        suffix=".py",
    ),
    Shape(
        "windows",
        STREAM + f"SELECT window.start, depot, sum(fee) f FROM {TIMED} "
        "GROUP BY window(seen, '1 minute'), depot",
        "SELECT time_bucket(INTERVAL 1 MINUTE, seen) t, depot, sum(fee) FROM scans "
        f"GROUP BY ALL HAVING t + INTERVAL 1 MINUTE <= {LAST_TIME}",
    ),
    Shape(
        "sessions",
        STREAM + f"SELECT parcel, session_window.start, count(*) n FROM {TIMED} "
        "GROUP BY parcel, session_window(seen, '1 minute')",
        "SELECT parcel, min(seen), count(*) FROM (SELECT *, count_if(gap) OVER w AS session FROM "
        "(SELECT *, seen - lag(seen) OVER w > INTERVAL 1 MINUTE AS gap FROM scans WINDOW w AS "
        "(PARTITION BY parcel ORDER BY seen)) WINDOW w AS (PARTITION BY parcel ORDER BY seen)) "
        "GROUP BY parcel, coalesce(session, 0) "
        f"HAVING max(seen) + INTERVAL 1 MINUTE <= {LAST_TIME}",
    ),
    Shape(
        "stream distinct",
        STREAM + "SELECT DISTINCT * FROM STREAM scans",
        "SELECT DISTINCT * FROM scans",
    ),
    Shape(
        "stream join",
        STREAM + f"SELECT a.id, b.id AS later FROM {TIMED} a JOIN {TIMED} b ON a.parcel = b.parcel "
        "AND b.seen BETWEEN a.seen AND a.seen + INTERVAL 1 MINUTE AND a.id < b.id",
        "SELECT a.id, b.id FROM scans a JOIN scans b ON a.parcel = b.parcel "
        "AND b.seen BETWEEN a.seen AND a.seen + INTERVAL 1 MINUTE AND a.id < b.id",
    ),
]


class Depot:
    """The input, as Delta tables for lochan and as Parquet files for the peer, and a pipeline."""

    def __init__(self, bench: Bench, shape: Shape) -> None:
        self.bench, self.shape = bench, shape
        self.spec = bench.pipeline(shape.source, shape.suffix)
        self.couriers = bench.size // 10
        self.read = "scans-*"
        self.save("couriers-0", COURIERS.format(couriers=self.couriers))
        self.save_scans(0, 0, bench.size)
        for table in ("scans", "couriers"):
            bench.sql(f"CREATE TABLE {table} {VECTORS} AS SELECT * FROM {self.file(table + '-0')}")

    def file(self, name: str) -> str:
        return f"parquet.`{self.bench.folder}/{name}.parquet`"

    def save(self, name: str, query: str) -> None:
        duckdb.execute(f"COPY ({query}) TO '{self.bench.folder}/{name}.parquet'")

    def save_scans(self, turn: int, start: int, end: int) -> None:
        query = SCANS.format(seed=self.bench.seed, couriers=self.couriers, start=start, end=end)
        self.save(f"scans-{turn}", query)

    def deliver(self, turn: int) -> None:
        if self.shape.change:
            statement, table = self.shape.change
            statement = statement.format(turn=turn)
            self.bench.sql(statement.replace("//", "DIV"))
            path = f"{self.bench.folder}/{table}-0.parquet"
            duckdb.connect().execute(
                f"CREATE TABLE {table} AS FROM '{path}'; {statement}; COPY {table} TO '{path}'"
            )
            return
        start = self.bench.size + (turn - 1) * DELIVERY
        self.save_scans(turn, start, start + DELIVERY)
        self.bench.sql(f"INSERT INTO scans SELECT * FROM {self.file(f'scans-{turn}')}")
        if self.shape.appends:
            self.read = f"scans-{turn}"

    def run(self) -> None:
        self.bench.lochan("run", "--spec", self.spec)

    def script(self, statements: str) -> None:
        folder = self.bench.folder
        views = (
            f"CREATE VIEW scans AS FROM '{folder}/{self.read}.parquet';"
            f"CREATE VIEW couriers AS FROM '{folder}/couriers-0.parquet';"
        )
        self.bench.command(sys.executable, "-c", PEER, views + statements)

    def compute(self) -> None:
        first, _, query = self.shape.query.rpartition(";")
        statements = f"{first}; COPY ({query}) TO 'result.parquet'"
        self.script(statements.replace("TO '", f"TO '{self.bench.folder}/"))

    def check(self) -> None:
        """Outside the race, since reading the result takes as long as a small update does."""
        self.read = "scans-*"
        self.compute()
        ours = int(self.bench.sql("SELECT count(*) FROM result").split()[-1])
        theirs = duckdb.read_parquet(f"{self.bench.folder}/result.parquet").shape[0]
        if ours != theirs:
            raise RuntimeError(f"{self.shape.name}: {ours} rows, and DuckDB has {theirs}")


def restorer(bench: Bench) -> Job:
    """A job that puts the lakehouse back as it is now."""
    saved = shutil.copytree(bench.home, bench.folder / "saved")

    def restore() -> None:
        shutil.rmtree(bench.home)
        shutil.copytree(saved, bench.home)

    return restore


def refresh(shape: Shape, deliveries: int, bench: Bench) -> Iterator[Race]:
    depot = Depot(bench, shape)
    for turn in range(1, deliveries + 1):
        depot.run()
        depot.deliver(turn)
    yield Race(depot.run, {"DuckDB": depot.compute}, restorer(bench))
    if bench.size == SIZES[0]:
        depot.run()
        depot.check()


for shape in SHAPES:
    if shape.name != "join, other side":
        case(f"load: {shape.name}", "rows", *SIZES)(partial(refresh, shape, 0))
    case(f"update: {shape.name}", "earlier", *SIZES)(partial(refresh, shape, 2))
    if shape.name in ("latest row", "SCD 2"):  # which builds the key indexes
        case(f"first update: {shape.name}", "earlier", *SIZES)(partial(refresh, shape, 1))


@case("verify", "rows", *SIZES)
def verify(bench: Bench) -> Iterator[Race]:
    depot = Depot(bench, Shape("verify", JOIN))
    depot.run()
    depot.compute()
    stored, query = f"FROM '{bench.folder}/result.parquet'", depot.shape.query
    differences = f"({stored} EXCEPT ALL {query}) UNION ALL ({query} EXCEPT ALL {stored})"
    yield Race(
        lambda: bench.lochan("verify", "--spec", depot.spec) and None,
        {"DuckDB": lambda: depot.script(differences)},
    )


@case("set-aside", "earlier", *SIZES)
def set_aside(bench: Bench) -> Iterator[Race]:
    """One small file is withdrawn from three tables. The peer builds them without it."""
    folder, gold = bench.folder, "SELECT depot, sum(fee) f FROM silver GROUP BY depot"
    (folder / "landing").mkdir()
    for name, start, end in (("good", DELIVERY, bench.size), ("bad", 0, DELIVERY)):
        rows = SCANS.format(seed=bench.seed, couriers=1000, start=start, end=end)
        duckdb.execute(f"COPY ({rows}) TO '{folder}/landing/{name}.json'")
    spec = bench.pipeline(
        "CREATE STREAMING TABLE bronze AS SELECT * "
        f"FROM STREAM read_files('{folder}/landing', format => 'json');"
        "CREATE STREAMING TABLE silver AS SELECT * FROM STREAM bronze WHERE grams > 9;"
        f"CREATE MATERIALIZED VIEW gold AS {gold}"
    )
    bench.lochan("run", "--spec", spec)
    queries = {
        "bronze": f"FROM '{folder}/landing/good.json'",
        "silver": "FROM bronze WHERE grams > 9",
        "gold": gold,
    }
    script = "".join(
        f"COPY ({query}) TO '{folder}/{name}.parquet';"
        f"CREATE VIEW {name} AS FROM '{folder}/{name}.parquet';"
        for name, query in queries.items()
    )
    yield Race(
        lambda: bench.lochan("set-aside", folder / "landing/bad.json", "--spec", spec) and None,
        {"DuckDB": lambda: bench.command(sys.executable, "-c", PEER, script) and None},
        restorer(bench),
    )


@case("replay", "files", 300, 3_000)
def replay(bench: Bench) -> Iterator[Race]:
    """Each file has one rejected row."""
    landing = bench.folder / "landing"
    landing.mkdir()
    for number in range(bench.size):
        (landing / f"{number}.json").write_text(f'{{"grams": {bench.seed}}}\n{{"grams": -1}}\n')
    rule = "(CONSTRAINT weighed EXPECT (grams >= 0) ON VIOLATION DROP ROW)"
    table = (
        f"CREATE STREAMING TABLE bronze {rule} AS "
        f"SELECT * FROM STREAM read_files('{landing}', format => 'json')"
    )
    bench.lochan("run", "--spec", bench.pipeline(table))
    spec = bench.pipeline(table.replace(rule, ""))
    yield Race(lambda: bench.lochan("replay", "bronze", "--spec", spec), reset=restorer(bench))
