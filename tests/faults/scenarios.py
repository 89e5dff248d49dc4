"""The commands that tests/test_faults.py breaks, each with the lakehouse that it starts from."""

from collections.abc import Callable
from dataclasses import replace

from conftest import Lakehouse
from faults.harness import Scenario
from flows import Pipeline, files

SCENARIOS: dict[str, Callable[[Lakehouse], Scenario]] = {}

VECTORS = "'delta.enableDeletionVectors' = 'true'"
FEED = "'delta.enableChangeDataFeed' = 'true'"
STREAM = f"STREAM {files('id INT, n INT')}"
RAW = f"""CREATE STREAMING TABLE raw (CONSTRAINT keyed EXPECT (id > 0) ON VIOLATION DROP ROW)
          AS SELECT * FROM {STREAM};"""
HISTORY = """CREATE STREAMING TABLE history TBLPROPERTIES (%s);
             CREATE FLOW track AS AUTO CDC INTO history FROM %s KEYS (id)
             APPLY AS DELETE WHEN n = 9 SEQUENCE BY n STORED AS SCD TYPE 2;"""
ONE_THREAD = ("--conf", "lochan.threads=1")  # so that a call has the same number in each run


def scenario(prepare: Callable[[Lakehouse], Scenario]) -> Callable[[Lakehouse], Scenario]:
    return SCENARIOS.setdefault(prepare.__name__, prepare)


def rows(*pairs: tuple[int, int]) -> list[dict[str, int]]:
    return [{"id": id, "n": n} for id, n in pairs]


def update(pipeline: Pipeline, tables: list[str], *args: str) -> Scenario:
    """An update, with its tables' rejected rows and the sums of its flows' counts."""
    rejected = [f"SELECT reason, record FROM rejected_rows('{name}')" for name in tables]
    counts = f"""
        SELECT origin.flow_name, sum(details:flow_progress.metrics.num_output_rows::INT) AS rows,
            sum(details:flow_progress.metrics.num_upserted_rows::INT) AS upserted,
            sum(details:flow_progress.data_quality.dropped_records::INT) AS dropped
        FROM event_log(TABLE({tables[0]})) WHERE details:flow_progress.metrics IS NOT NULL
        GROUP BY ALL"""
    command = ("run", "--spec", pipeline.spec, *ONE_THREAD, *args)
    counted_again = "--full-refresh-all" in args
    return Scenario(command, tables, rejected, [] if counted_again else [counts])


def statement(sql: str, *tables: str, **details) -> Scenario:
    return Scenario(("sql", *ONE_THREAD, "-e", sql), tables, **details)


@scenario
def first_run(lakehouse: Lakehouse) -> Scenario:
    pipeline = Pipeline(lakehouse, RAW)
    pipeline.land(*rows((1, 1), (0, 1)))
    return update(pipeline, ["raw"])


@scenario
def append(lakehouse: Lakehouse) -> Scenario:
    """With a stream over the table, which must never be ahead of it."""
    pipeline = Pipeline(lakehouse, RAW + "CREATE STREAMING TABLE copy AS SELECT * FROM STREAM raw")
    for n in 1, 2:
        pipeline.land(*rows((1, n), (0, n)))
        pipeline.run()
    pipeline.land(*rows((2, 3), (0, 3)), '{"id": 3, "n"')
    return update(pipeline, ["raw", "copy"])


@scenario
def cdc(lakehouse: Lakehouse) -> Scenario:
    pipeline = Pipeline(lakehouse, HISTORY % (VECTORS, STREAM))
    pipeline.land(*rows((1, 2), (2, 2), (3, 2), (4, 9)))
    pipeline.run()
    pipeline.land(*rows((1, 3), (2, 1), (3, 9), (4, 5)))
    return update(pipeline, ["history"])


def view(lakehouse: Lakehouse, query: str, change: str, strategy: str) -> Scenario:
    lakehouse.sql("CREATE TABLE t AS SELECT id, id % 3 AS n FROM range(9)")
    pipeline = Pipeline(lakehouse, f"CREATE MATERIALIZED VIEW v AS {query}")
    pipeline.run()
    lakehouse.sql(change)
    mode = ("--conf", f"lochan.incremental={'never' if strategy == 'recompute' else 'always'}")
    assert strategy in lakehouse.run("dry-run", "--spec", pipeline.spec, *mode).stdout
    refresh = update(pipeline, ["v"], *mode)
    # A view that cannot read a change is recomputed, which writes more rows to the same effect.
    counted = "SELECT count(details:flow_progress.metrics) FROM event_log(TABLE(v))"
    return replace(refresh, records=[counted])


@scenario
def view_by_append(lakehouse: Lakehouse) -> Scenario:
    return view(lakehouse, "SELECT * FROM t WHERE n > 0", "INSERT INTO t VALUES (9, 1)", "append")


@scenario
def view_by_key(lakehouse: Lakehouse) -> Scenario:
    latest = "SELECT * FROM t QUALIFY row_number() OVER (PARTITION BY n ORDER BY id DESC) = 1"
    return view(lakehouse, latest, "DELETE FROM t WHERE id = 8", "replace by key")


@scenario
def view_by_fold(lakehouse: Lakehouse) -> Scenario:
    totals = "SELECT n, sum(id) AS total, max(id) AS most FROM t GROUP BY n"
    return view(lakehouse, totals, "DELETE FROM t WHERE id = 8", "fold")


@scenario
def view_by_recompute(lakehouse: Lakehouse) -> Scenario:
    return view(
        lakehouse, "SELECT sum(id) AS total FROM t", "DELETE FROM t WHERE n = 1", "recompute"
    )


def stateful(lakehouse: Lakehouse, table: str) -> Pipeline:
    pipeline = Pipeline(
        lakehouse,
        f"""CREATE TEMPORARY VIEW timed AS SELECT * FROM (SELECT id, timestamp(n * 60) AS ts
            FROM {STREAM}) WATERMARK ts DELAY OF INTERVAL 10 MINUTES; {table}""",
    )
    pipeline.land(*rows((1, 1), (1, 11), (2, 20)))
    pipeline.run()
    pipeline.land(*rows((1, 2), (1, 11), (2, 20), (2, 31)))
    return pipeline


@scenario
def windows(lakehouse: Lakehouse) -> Scenario:
    counts = "SELECT window.start, id, count(*) AS n FROM STREAM timed "
    counts += "GROUP BY window(ts, '10 minutes'), id"
    return update(stateful(lakehouse, f"CREATE STREAMING TABLE t AS {counts}"), ["t"])


@scenario
def deduplication(lakehouse: Lakehouse) -> Scenario:
    firsts = "CREATE STREAMING TABLE t AS SELECT DISTINCT id, ts FROM STREAM timed"
    return update(stateful(lakehouse, firsts), ["t"])


@scenario
def sink(lakehouse: Lakehouse) -> Scenario:
    pipeline = Pipeline(
        lakehouse,
        f"""CREATE SINK out USING delta OPTIONS (tableName 'archive');
            CREATE FLOW f AS INSERT INTO out BY NAME SELECT * FROM {STREAM}""",
    )
    pipeline.land(*rows((1, 1)))
    pipeline.run()
    pipeline.land(*rows((2, 2)))
    return Scenario(("run", "--spec", pipeline.spec, *ONE_THREAD), ["archive"])


@scenario
def full_refresh(lakehouse: Lakehouse) -> Scenario:
    pipeline = Pipeline(lakehouse, RAW + HISTORY % (FEED, "STREAM raw"))
    pipeline.land(*rows((1, 2), (0, 2)))
    pipeline.run()
    pipeline.land(*rows((1, 1), (0, 1)))
    return update(pipeline, ["raw", "history"], "--full-refresh-all")


@scenario
def compaction(lakehouse: Lakehouse) -> Scenario:
    """The update merges the table's files, and those of its rejected rows."""
    pipeline = Pipeline(lakehouse, RAW)
    for n in range(16):
        pipeline.land(*rows((1, n), (0, n)))
    pipeline.edit(RAW.replace("format =>", "maxFilesPerTrigger => 1, format =>"))
    pipeline.run("--conf", "spark.databricks.delta.autoCompact.enabled=false")
    pipeline.land(*rows((2, 16), (0, 16)))
    return update(pipeline, ["raw"])


@scenario
def merge(lakehouse: Lakehouse) -> Scenario:
    """One file gets a deletion vector, and the change data feed is written."""
    properties = f"TBLPROPERTIES ({VECTORS}, {FEED})"
    lakehouse.sql(f"CREATE TABLE t {properties} AS SELECT id, 0 AS n FROM range(9)")
    sql = """MERGE INTO t USING (SELECT id, 1 AS n FROM range(7, 11)) s ON t.id = s.id
             WHEN MATCHED THEN UPDATE SET n = t.n + 1 WHEN NOT MATCHED THEN INSERT *"""
    feed = "SELECT id, n, _change_type FROM table_changes('t', 1)"
    return statement(sql, "t", results=[feed], repeatable=False)


def partitioned(lakehouse: Lakehouse, inserts: int, properties: str = FEED) -> None:
    lakehouse.sql(
        f"CREATE TABLE t (id INT, p INT) PARTITIONED BY (p) TBLPROPERTIES ({properties});"
        + "".join(f"INSERT INTO t VALUES ({id}, {id % 2});" for id in range(inserts))
    )


@scenario
def checkpoint(lakehouse: Lakehouse) -> Scenario:
    """An update that rewrites files, from one checkpoint to the next. The log is then cleaned."""
    partitioned(
        lakehouse,
        3,
        "'delta.checkpointInterval' = '2', 'delta.logRetentionDuration' = 'interval 0 days'",
    )
    return statement("UPDATE t SET id = id + 10, p = p + 1", "t", repeatable=False)


@scenario
def optimize(lakehouse: Lakehouse) -> Scenario:
    partitioned(lakehouse, 4)
    return statement(
        "OPTIMIZE t", "t", results=["SELECT count(DISTINCT _metadata.file_name) FROM t"]
    )


@scenario
def vacuum(lakehouse: Lakehouse) -> Scenario:
    """Past a checkpoint, so that the last commit is found by asking for it."""
    partitioned(lakehouse, 4, "'delta.checkpointInterval' = '4'")
    lakehouse.sql("OPTIMIZE t")
    unchecked = "SET spark.databricks.delta.retentionDurationCheck.enabled = false"
    return statement(
        f"{unchecked}; VACUUM t RETAIN 0 HOURS",
        "t",
        inspect=lambda: len(list(lakehouse.table_path("t").glob("p=*/*.parquet"))),
    )


@scenario
def create_and_drop(lakehouse: Lakehouse) -> Scenario:
    lakehouse.sql("CREATE TABLE old AS SELECT 1 AS id")
    sql = "CREATE TABLE IF NOT EXISTS t AS SELECT 2 AS id; DROP TABLE IF EXISTS old"
    return statement(sql, "t", results=["SELECT table_name FROM information_schema.tables"])


@scenario
def copy_into(lakehouse: Lakehouse) -> Scenario:
    load = f"COPY INTO t FROM '{lakehouse.root}/in' FILEFORMAT = JSON"
    lakehouse.write("in/1.json", '{"n": 1}\n')
    lakehouse.sql(f"CREATE TABLE t (n INT); {load}")
    lakehouse.write("in/2.json", '{"n": 2}\n')
    return statement(load, "t")
