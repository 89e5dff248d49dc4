"""Delta tables beside delta-rs: long logs, many files, writes, upkeep and backups."""

import json
import os
import random
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable

from even.harness import Bench, Job, Race, case

PEER = """
import sys
from deltalake import DeltaTable, QueryBuilder, write_deltalake
path, source = sys.argv[1:]
def table(**options): return DeltaTable(path, **options)
def query(sql, **options):
    return QueryBuilder().register("t", table(**options)).execute(sql)
def show(sql, **options): print(query(sql, **options).read_all().column(0)[0].as_py())
def one_row(): return QueryBuilder().execute("SELECT 2 AS id, 'a' AS shop, 1 AS cents")
def rows():
    import pyarrow.parquet
    return pyarrow.parquet.ParquetFile(source).read()
"""
ONE_ROW = "INSERT INTO {t} VALUES (2, 'a', 1);"


@dataclass
class Task:
    """The same work as SQL, in which {t} is the table, and as a script for delta-rs.
    If the script prints, that must be the last value of the SQL's result."""

    sql: str
    script: str
    reads_files: bool = False


def restorer(table: Path) -> Job:
    """Takes the table back to the commits that it has now."""
    log = table / "_delta_log"
    names = set(os.listdir(log)) if log.exists() else set()
    pointer = log / "_last_checkpoint"
    pointed = pointer.read_bytes() if pointer.exists() else None

    def restore() -> None:
        shutil.rmtree(table / "_lochan" if names else table, ignore_errors=True)
        for name in set(os.listdir(log)) - names if names else ():
            (log / name).unlink()
        if pointed:
            pointer.write_bytes(pointed)

    return restore


def race(bench: Bench, task: Task, reset: Job | None = None) -> Race:
    table, source = bench.folder / "t", bench.folder / "rows.parquet"
    sql = task.sql.format(t=f"delta.`{table}`", rows=f"parquet.`{source}`", size=bench.size)
    script = PEER + task.script.format(size=bench.size)
    bench.sql("SELECT 1")  # makes the lakehouse
    return Race(
        lambda: bench.sql(sql).strip().splitlines()[-1].split(",")[-1],
        {
            "delta-rs": lambda: (
                bench.command(sys.executable, "-c", script, table, source).strip() or None
            )
        },
        reset or restorer(table),
    )


# Tables whose log is written here. Each file has one row, and only the last has the id 1.

FEW_COMMITS = 25  # the next is due no checkpoint, which has a case of its own
COLUMNS = {"id": "long", "shop": "string", "cents": "long"}


compact = partial(json.dumps, separators=(",", ":"))


def link_files(table: Path, model: str, names: list[str]) -> None:
    for number, name in enumerate(names):
        if number % 50_000 == 0:  # file systems limit the links to one file
            original = shutil.copy(table / model, table / name)
        else:
            os.link(original, table / name)


def write_log(bench: Bench, commits: int, with_files: bool, checkpoint: bool) -> Path:
    table, draw = bench.folder / "t", random.Random(bench.seed)
    (table / "_delta_log").mkdir(parents=True)
    now, each = int(time.time() * 1000), bench.size // commits
    names = [f"part-{draw.getrandbits(128):032x}.snappy.parquet" for _ in range(bench.size - 1)]

    def add(name: str, id_: int) -> str:
        """Writes the file, and gives its action with {} for the path."""
        row = {"id": id_, "shop": "Oban", "cents": 5}
        pq.write_table(pa.Table.from_pylist([row]), table / name)
        nulls = dict.fromkeys(row, 0)
        stats = {"numRecords": 1, "minValues": row, "maxValues": row, "nullCount": nulls}
        file = {"path": "{}", "partitionValues": {}, "size": (table / name).stat().st_size}
        file |= {"modificationTime": now, "dataChange": True, "stats": compact(stats)}
        return compact({"add": file})

    usual = add("_model", 0)
    adds = [usual.replace("{}", name, 1) for name in names]
    adds.append(add("last.parquet", 1).replace("{}", "last.parquet", 1))
    link_files(table, "_model", names if with_files else [])
    fields = [{"name": n, "type": t, "nullable": True, "metadata": {}} for n, t in COLUMNS.items()]
    metadata = {
        "id": "00000000-0000-4000-8000-000000000000",
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps({"type": "struct", "fields": fields}),
        "partitionColumns": [],
        "configuration": {"delta.enableChangeDataFeed": "true"},
    }
    first = [{"protocol": {"minReaderVersion": 1, "minWriterVersion": 4}}, {"metaData": metadata}]
    info = {"commitInfo": {"timestamp": now, "operation": "WRITE", "isBlindAppend": True}}
    for version in range(commits):
        lines = [json.dumps(action) for action in [info] + (first if version == 0 else [])]
        lines += adds[version * each : (version + 1) * each]
        (table / "_delta_log" / f"{version:020}.json").write_text("\n".join(lines) + "\n")
        if checkpoint and version == commits - 5:
            DeltaTable(table).create_checkpoint()
    return table


POINT = Task(
    "SELECT sum(cents) FROM {t} WHERE id = 1", "show('SELECT sum(cents) FROM t WHERE id = 1')"
)
ANY_LOG = {
    "point query": POINT,
    "INSERT": Task(ONE_ROW, "write_deltalake(table(), one_row(), mode='append')"),
    "DELETE": Task(
        "DELETE FROM {t} WHERE id = 1", "print(table().delete('id = 1')['num_deleted_rows'])"
    ),
    "DESCRIBE DETAIL": Task(
        "SELECT numFiles FROM (DESCRIBE DETAIL {t})", "print(len(table().file_uris()))"
    ),
    "checkpoint": Task(
        "ALTER TABLE {t} SET TBLPROPERTIES (delta.checkpointInterval = 1); SELECT 1",
        "t = table(); t.alter.set_table_properties({{'delta.checkpointInterval': '1'}})",
    ),
}
LONG_LOG = {
    "DESCRIBE HISTORY": Task(
        "SELECT count(*) FROM (DESCRIBE HISTORY {t})", "print(len(list(table().history())))"
    ),
    "time travel": Task(
        "SELECT count(*) FROM {t} VERSION AS OF 900 WHERE id = 1",
        "show('SELECT count(*) FROM t WHERE id = 1', version=900)",
    ),
    "change feed": Task(
        "SELECT sum(cents) FROM table_changes('{t}', 0)",
        "import pyarrow as pa, pyarrow.compute as pc\n"
        "print(pc.sum(pa.table(table().load_cdf(starting_version=0))['cents']))",
        True,
    ),
}
EVERY_FILE = {
    "count": Task("SELECT count(*) FROM {t}", "show('SELECT count(*) FROM t')", True),
    "OPTIMIZE": Task("OPTIMIZE {t}; SELECT 1", "table().optimize.compact()", True),
    "RESTORE": Task("RESTORE {t} TO VERSION AS OF 0", "table().restore(0)", True),
}


def on_log(task: Task, commits: int | None, checkpoint: bool, bench: Bench) -> Iterator[Race]:
    write_log(bench, commits or bench.size, task.reads_files, checkpoint)
    yield race(bench, task)


for name, task in (ANY_LOG | LONG_LOG).items():
    case(f"long log: {name}", "commits", 1000, 10_000)(partial(on_log, task, None, True))
case("long log, no checkpoint: point query", "commits", 1000, 10_000)(
    partial(on_log, POINT, None, False)
)
for name, task in (ANY_LOG | EVERY_FILE).items():
    most = 10_000 if task.reads_files else 100_000
    case(f"many files: {name}", "files", most // 10, most)(partial(on_log, task, FEW_COMMITS, True))
case("many files, no checkpoint: point query", "files", 10_000, 100_000)(
    partial(on_log, POINT, FEW_COMMITS, False)
)


@case("VACUUM", "files", 1000, 10_000)
def vacuum(bench: Bench) -> Iterator[Race]:
    table = write_log(bench, FEW_COMMITS, True, True)
    strays = [f"stray-{number}.parquet" for number in range(bench.size)]
    restore = restorer(table)

    def reset() -> None:
        restore()
        if not (table / strays[0]).exists():
            link_files(table, "_model", strays)

    task = Task(
        "SET spark.databricks.delta.retentionDurationCheck.enabled = false;"
        "VACUUM {t} RETAIN 0 HOURS",
        "table().vacuum(0, dry_run=False, enforce_retention_duration=False, full=True)",
    )
    yield race(bench, task, reset)


# Tables of real rows, which start as a Parquet file.


def payments(size: int) -> str:
    return f"""SELECT id, concat('shop ', pmod(hash(id, :seed), 5000)) AS shop,
        pmod(hash(id, 1, :seed), 100000) AS cents, pmod(hash(id, 2, :seed), 100) AS day,
        md5(CAST(id AS STRING)) AS reference FROM range({size})"""


def wide(size: int) -> str:
    return f"SELECT {', '.join(f'id + :seed + {n} AS c{n}' for n in range(size))} FROM range(1000)"


CREATE = Task("CREATE TABLE {t} AS SELECT * FROM {rows}; SELECT 1", "write_deltalake(path, rows())")
APPEND = Task(
    "INSERT INTO {t} SELECT * FROM {rows}", "write_deltalake(table(), rows(), mode='append')"
)
NEW_TABLE = {
    "CREATE TABLE AS": CREATE,
    "partitioned write": Task(
        "CREATE TABLE {t} PARTITIONED BY (day) AS SELECT * FROM {rows}; SELECT 1",
        "write_deltalake(path, rows(), partition_by=['day'])",
    ),
}
OLD_TABLE = {
    "INSERT of a query": APPEND,
    "UPDATE": Task(
        "UPDATE {t} SET cents = cents + 1 WHERE day = 7",
        "print(table().update({{'cents': 'cents + 1'}}, predicate='day = 7')['num_updated_rows'])",
    ),
    "DELETE": Task(
        "DELETE FROM {t} WHERE day = 7", "print(table().delete('day = 7')['num_deleted_rows'])"
    ),
    "OPTIMIZE ZORDER": Task(
        "OPTIMIZE {t} ZORDER BY (shop, cents); SELECT 1",
        "table().optimize.z_order(['shop', 'cents'])",
    ),
    "ALTER TABLE ADD CONSTRAINT": Task(
        "ALTER TABLE {t} ADD CONSTRAINT paid CHECK (cents >= 0); SELECT 1",
        "table().alter.add_constraint({{'paid': 'cents >= 0'}})",
    ),
}
WIDE_TABLE = {
    "INSERT of a query": APPEND,
    "UPDATE": Task(
        "UPDATE {t} SET c1 = 0", "print(table().update({{'c1': '0'}})['num_updated_rows'])"
    ),
    "ALTER TABLE ADD COLUMN": Task(
        "ALTER TABLE {t} ADD COLUMN note STRING; SELECT 1",
        "from deltalake import Field; table().alter.add_columns(Field('note', 'string'))",
    ),
}


def on_rows(task: Task, query: Callable[[int], str], exists: bool, bench: Bench) -> Iterator[Race]:
    made = bench.folder / ("t" if exists else "made")
    bench.sql(
        f"CREATE TABLE delta.`{made}` AS {query(bench.size)}".replace(":seed", str(bench.seed))
    )
    rows = pq.read_table(list(made.glob("*.parquet"))).drop_columns("_lochan_arrival")
    pq.write_table(rows, bench.folder / "rows.parquet", row_group_size=100_000)
    yield race(bench, task)


for name, task in (NEW_TABLE | OLD_TABLE).items():
    case(name, "rows", 50_000, 500_000)(partial(on_rows, task, payments, name in OLD_TABLE))
for name, task in WIDE_TABLE.items():
    case(f"wide table: {name}", "columns", 200, 2000)(partial(on_rows, task, wide, True))


@case("script of small INSERTs", "INSERTs", 100, 1000)
def small_inserts(bench: Bench) -> Iterator[Race]:
    task = Task(
        "CREATE TABLE {t} (id BIGINT, shop STRING, cents BIGINT);" + ONE_ROW * bench.size,
        "write_deltalake(path, one_row()); t = table()\n"
        "for _ in range({size} - 1): write_deltalake(t, one_row(), mode='append')",
    )
    yield race(bench, task)


@case("backup and restore", "files", 500, 5000)
def backup(bench: Bench) -> Iterator[Race]:
    bench.sql("CREATE VOLUME landing")
    volume, draw = bench.home / "Volumes/main/default/landing", random.Random(bench.seed)
    volume.mkdir(parents=True, exist_ok=True)
    for number in range(bench.size):
        (volume / f"{number}.bin").write_bytes(draw.randbytes(10_000))
    kept, restored = bench.folder / "backup", bench.folder / "restored"

    def ours() -> None:
        bench.lochan("backup", kept)
        bench.lochan("restore", kept, restored)

    def reset() -> None:
        shutil.rmtree(kept, ignore_errors=True)
        shutil.rmtree(restored, ignore_errors=True)

    yield Race(ours, reset=reset)
