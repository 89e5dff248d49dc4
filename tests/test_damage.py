"""Each file of a table is cut short, has a bit flipped, is partly zeroed or is gone.

What needs the file must then give the right answer, or fail and say which file and what to do.
"""

import random
import re
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest
from conftest import Lakehouse
from faults.disk import Disk
from faults.harness import EXHAUSTIVE, some, versions
from faults.scenarios import HISTORY, RAW, STREAM, VECTORS, rows, stateful
from flows import Pipeline


def damages(whole: bytes, flips: int) -> Iterator[bytes | None]:
    chance = random.Random(len(whole))
    yield from (None, b"", whole[: len(whole) // 2], whole[:-1])
    yield whole[: whole.rfind(b"\n", 0, -1) + 1]
    at = chance.randrange(len(whole))
    yield whole[:at] + bytes(min(64, len(whole) - at)) + whole[at + 64 :]
    for at in chance.sample(range(len(whole)), min(flips, len(whole))):
        yield whole[:at] + bytes([whole[at] ^ 1 << chance.randrange(8)]) + whole[at + 1 :]


def damage(path: Path, content: bytes | None) -> None:
    if content is None:
        path.unlink()
    else:
        path.write_bytes(content)


def assert_explains(errors: str, path: Path) -> None:
    assert re.search(r"\[[A-Z_.]+\] ", errors) and path.name in errors, errors
    assert re.search("hint: .*(backup|full.refresh)", errors), errors


def sweep(lakehouse: Lakehouse, table: str, attempt: Callable[[], Any], flips: int = 3) -> int:
    """`attempt` gives its result, or the errors as a string. Returns how often it failed."""
    start = Disk(lakehouse.home)
    folder = lakehouse.table_path(table)
    newest = folder / f"_delta_log/{max(versions(folder)):020}.json"
    cases = [
        (path, content)
        for path in sorted(folder.rglob("*"), key=lambda each: each.stat().st_mtime_ns)
        if path.is_file()
        for content in damages(path.read_bytes(), flips)
        if (path, content) != (newest, None)  # nothing shows that it was ever made
    ]
    expected, failures = attempt(), 0
    assert not isinstance(expected, str), expected
    for path, content in some(cases, 6):
        start.restore()
        damage(path, content)
        if isinstance(found := attempt(), str):
            assert_explains(found, path)
            failures += 1
        else:
            assert found == expected, (path, content)
    return failures


def ask(lakehouse: Lakehouse, script: str) -> list[str] | str:
    done = lakehouse.run("sql", "--format", "csv", "-e", script, status=None)
    assert done.returncode in (0, 1), done.stderr
    return done.stderr if done.returncode else sorted(done.stdout.splitlines())


def updated(pipeline: Pipeline, query: str) -> Callable[[], list[str] | str]:
    def attempt() -> list[str] | str:
        done = pipeline.lakehouse.run("run", "--spec", pipeline.spec, status=None)
        assert done.returncode in (0, 1), done.stderr
        return done.stderr if done.returncode else ask(pipeline.lakehouse, query)

    return attempt


def test_a_damaged_table_is_never_misread(lakehouse: Lakehouse) -> None:
    lakehouse.sql(f"""
        CREATE TABLE t TBLPROPERTIES ({VECTORS}, 'delta.checkpointInterval' = '2')
        AS SELECT id, id * 1.01 AS amount, array(string(id % 7)) AS tags FROM range(300);
        DELETE FROM t WHERE id % 50 = 1; INSERT INTO t VALUES (300, 1, NULL);
        INSERT INTO t VALUES (301, 2, NULL)""")
    failures = sweep(lakehouse, "t", lambda: ask(lakehouse, "SELECT * FROM t WHERE id > 0"), 12)
    assert failures > 30 or not EXHAUSTIVE


def test_damage_does_not_spread_through_a_pipeline(lakehouse: Lakehouse) -> None:
    """With rejected rows, and more loaded files than the state itself lists."""
    pipeline = Pipeline(lakehouse, RAW + "CREATE STREAMING TABLE copy AS SELECT * FROM STREAM raw")
    for n in range(260):
        pipeline.land(*rows((n, n)))
    pipeline.run("--refresh", "raw")
    assert any(lakehouse.table_path("raw").rglob("*.marks"))
    pipeline.land(*rows((0, 1), (1, 1)))
    query = "SELECT id, n FROM copy UNION ALL SELECT line, length(record) FROM rejected_rows('raw')"
    assert sweep(lakehouse, "raw", updated(pipeline, query)) or not EXHAUSTIVE


def test_damaged_cdc_memory_is_never_misread(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(lakehouse, HISTORY % (VECTORS, STREAM))
    pipeline.land(*rows((1, 2), (2, 2), (2, 9), (4, 9)))
    pipeline.run()
    pipeline.land(*rows((1, 3), (2, 5), (4, 5)))
    assert sweep(lakehouse, "history", updated(pipeline, "TABLE history")) or not EXHAUSTIVE


def test_damaged_partial_sums_are_never_misread(lakehouse: Lakehouse) -> None:
    lakehouse.sql("CREATE TABLE t AS SELECT id, id % 9 AS n FROM range(99)")
    pipeline = Pipeline(lakehouse, "")
    pipeline.spec = lakehouse.project(
        "CREATE MATERIALIZED VIEW v AS SELECT n, sum(id) AS total FROM t GROUP BY n",
        conf={"lochan.incremental": "always"},
    )
    pipeline.run()
    lakehouse.sql("INSERT INTO t VALUES (100, 1)")
    assert sweep(lakehouse, "v", updated(pipeline, "TABLE v")) or not EXHAUSTIVE


def test_damaged_operator_state_is_never_misread(lakehouse: Lakehouse) -> None:
    pipeline = stateful(
        lakehouse, "CREATE STREAMING TABLE t AS SELECT DISTINCT * FROM STREAM timed"
    )
    assert sweep(lakehouse, "t", updated(pipeline, "TABLE t")) or not EXHAUSTIVE


@pytest.mark.parametrize(
    "script",
    [
        "SELECT sum(amount) FROM t",
        "SELECT count(*) FROM t WHERE amount > 5",
        "SELECT amount FROM t",
        "SELECT -amount FROM t LIMIT 1",
        "SELECT count(*) FROM (SELECT id, amount FROM t UNION SELECT 1, 1)",
        "SELECT sum(x) FROM (SELECT id AS y, amount AS x FROM t UNION ALL SELECT 1, 1)",
        "SELECT count(*) FROM range(3) r WHERE EXISTS (SELECT 1 FROM t WHERE amount = r.id)",
        "SELECT max(n) FROM (SELECT rank() OVER (ORDER BY amount) AS n FROM t)",
        "CREATE TABLE copied AS TABLE t",
        "CREATE TABLE changed AS SELECT amount + 1 AS more FROM t",
    ],
)
def test_whatever_reads_a_changed_amount_fails(changed_amount: Lakehouse, script: str) -> None:
    (path,) = changed_amount.table_path("t").glob("*.parquet")
    assert_explains(changed_amount.sql_error(script), path)


def test_the_other_columns_of_a_damaged_file_can_be_read(changed_amount: Lakehouse) -> None:
    assert changed_amount.rows("SELECT max(id) FROM (SELECT * FROM t)") == [(39999,)]


@pytest.fixture(scope="module")
def changed_amount(tmp_path_factory: pytest.TempPathFactory) -> Lakehouse:
    lakehouse = Lakehouse(tmp_path_factory.mktemp("changed"))
    lakehouse.sql("CREATE TABLE t AS SELECT id, xxhash64(id) AS amount FROM range(40000)")
    (path,) = lakehouse.table_path("t").glob("*.parquet")
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    return lakehouse


def test_a_damaged_key_index_is_built_again(lakehouse: Lakehouse) -> None:
    lakehouse.sql("CREATE TABLE events AS SELECT id, 1 AS n FROM range(70000)")
    pipeline = Pipeline(
        lakehouse,
        f"""CREATE STREAMING TABLE t TBLPROPERTIES ({VECTORS});
            CREATE FLOW f AS AUTO CDC INTO t FROM STREAM events KEYS (id) SEQUENCE BY n""",
    )
    pipeline.run()
    for n in range(2, 6):
        lakehouse.sql(f"INSERT INTO events SELECT id * 37 + {n}, {n} FROM range(1000)")
        pipeline.run()
        assert pipeline.rows("t", f"count(*), count_if(n = {n})") == [(70000, 1000)]
        for index in (indexes := list(lakehouse.table_path("t").glob("_lochan/_index/*"))):
            whole = index.read_bytes()
            start = (0, len(whole) // 3, len(whole) - 40000)[n % 3]  # buckets, tags and rows
            index.write_bytes(whole[:start] + bytes(40000) + whole[start + 40000 :])
    assert indexes


def test_a_damaged_checkpoint_is_passed_over_and_replaced(lakehouse: Lakehouse) -> None:
    lakehouse.sql(
        "CREATE TABLE t TBLPROPERTIES ('delta.checkpointInterval' = '3') AS SELECT 0 AS id;"
        "DELETE FROM t; INSERT INTO t VALUES (1); INSERT INTO t VALUES (2)"
    )
    log = lakehouse.table_path("t") / "_delta_log"
    (checkpoint,) = log.glob("*.parquet")
    checkpoint.write_bytes(checkpoint.read_bytes()[:-20])
    start = Disk(lakehouse.home)
    assert checkpoint.name in lakehouse.run("sql", "-e", "INSERT INTO t VALUES (3)").stderr
    assert not lakehouse.run("sql", "-e", "TABLE t").stderr
    assert sorted(row["id"] for row in lakehouse.read_table("t")) == [1, 2, 3]
    start.restore()
    (log / f"{0:020}.json").unlink()
    assert_explains(lakehouse.sql_error("TABLE t"), checkpoint)


@pytest.mark.parametrize("kind", ["*.parquet", "_lochan/*/*[0-9]", "_lochan/*/*.parquet"])
def test_a_full_refresh_rebuilds_a_damaged_table(lakehouse: Lakehouse, kind: str) -> None:
    pipeline = Pipeline(lakehouse, RAW + HISTORY % (VECTORS, "STREAM raw"))
    pipeline.land(*rows((1, 2), (0, 2), (2, 9)))
    pipeline.run()
    for path in (lakehouse.home / "Tables").glob(f"main/default/*/{kind}"):
        path.write_text("damaged")
    pipeline.run("--full-refresh-all")
    assert pipeline.rows("history, rejected_rows('raw')", "id, n") == [(1, 2)]


def test_a_damaged_catalog_is_named(lakehouse: Lakehouse) -> None:
    lakehouse.sql("CREATE TABLE t (id INT)")
    (lakehouse.home / "catalog.db-wal").unlink(missing_ok=True)
    shutil.copyfile(__file__, lakehouse.home / "catalog.db")
    assert_explains(lakehouse.sql_error("TABLE t"), lakehouse.home / "catalog.db")
