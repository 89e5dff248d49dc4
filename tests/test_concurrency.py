"""Writers in separate processes: which pass each other, and that no row is lost or doubled."""

import fcntl
import json
import os
import signal
import subprocess
import time
from collections import Counter
from collections.abc import Iterable

import pytest
from conftest import Lakehouse
from faults.harness import EXHAUSTIVE
from flows import Pipeline, files


def together(lakehouse: Lakehouse, scripts: Iterable[str]) -> None:
    finish([lakehouse.start("sql", "-e", script) for script in scripts])


def finish(processes: list[subprocess.Popen[str]]) -> None:
    errors = [process.communicate(timeout=300)[1] for process in processes]
    assert [process.returncode for process in processes] == [0] * len(processes), errors


def merge(key: int, day: int) -> str:
    return f"""MERGE INTO t USING (SELECT {key} AS id) s ON t.day = {day} AND t.id = s.id
               WHEN MATCHED THEN UPDATE SET n = n + 1
               WHEN NOT MATCHED THEN INSERT (id, n, day) VALUES (s.id, 1, {day})"""


@pytest.mark.parametrize("vectors", ["false", "true"])
def test_mixed_writers_lose_and_double_nothing(lakehouse: Lakehouse, vectors: str) -> None:
    rounds = 5
    lakehouse.sql(f"""
        CREATE TABLE t (id INT, n INT, day INT) PARTITIONED BY (day)
        TBLPROPERTIES ('delta.enableDeletionVectors' = '{vectors}');
        INSERT INTO t SELECT id, 0, 1 FROM range({rounds + 1})""")
    statements = [
        lambda i: f"INSERT INTO t VALUES ({100 + i}, 0, 1)",
        lambda i: f"INSERT INTO t VALUES ({200 + i}, 0, 2)",
        lambda i: "UPDATE t SET n = n + 1 WHERE id = 0",
        lambda i: "UPDATE t SET n = n + 1 WHERE id = 0",
        lambda i: merge(50, 1),
        lambda i: merge(50, 1),
        lambda i: f"DELETE FROM t WHERE id = {i + 1}",
        lambda i: "OPTIMIZE t",
    ]
    together(lakehouse, (";".join(map(statement, range(rounds))) for statement in statements))
    inserted = [(first + i, 0) for first in (100, 200) for i in range(rounds)]
    rows = sorted((row["id"], row["n"]) for row in lakehouse.read_table("t"))
    assert rows == [(0, 2 * rounds), (50, 2 * rounds), *inserted]


def test_identity_values_are_unique_among_writers(lakehouse: Lakehouse) -> None:
    lakehouse.sql("CREATE TABLE t (id BIGINT GENERATED ALWAYS AS IDENTITY, n BIGINT)")
    together(lakehouse, ["INSERT INTO t (n) SELECT id FROM range(10);" * 4] * 3)
    assert lakehouse.rows("SELECT count(*), count(DISTINCT id), max(id) FROM t") == [(120,) * 3]


def test_a_flow_outlasts_appends_and_compactions(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(
        lakehouse,
        f"""CREATE STREAMING TABLE t; CREATE FLOW f AS AUTO CDC INTO t
            FROM STREAM {files("id INT, n INT")} KEYS (id) SEQUENCE BY n""",
    )
    pipeline.land({"id": 0, "n": 0})
    pipeline.run()
    others = "".join(f"INSERT INTO t VALUES ({-i}, 0); OPTIMIZE t;" for i in range(1, 13))
    writer = lakehouse.start("sql", "-e", others)
    for n in range(1, 5):
        pipeline.land({"id": 0, "n": n}, {"id": n, "n": n})
        pipeline.run()
    finish([writer])
    expected = [(i, max(i, 0) if i else 4) for i in range(-12, 5)]
    assert lakehouse.rows("SELECT id, n FROM t ORDER BY id") == expected


def lose_to(lakehouse: Lakehouse, winner: str, loser: str) -> list[str]:
    """Runs `loser` from the version before `winner`'s. Returns the conflicts that it met.

    The winner's commit is put aside. A lease on the commit before it holds the loser, which has
    listed the log by the time that it opens that file, until the winner's commit is back.
    """
    lakehouse.sql(winner)
    before, won = sorted((lakehouse.table_path("t") / "_delta_log").glob("*.json"))[-2:]
    aside = won.rename(lakehouse.root / "won.json")
    with before.open("r+") as held:
        try:
            fcntl.fcntl(held, fcntl.F_SETSIG, signal.SIGURG)  # which is ignored, unlike SIGIO
            fcntl.fcntl(held, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        except OSError:
            pytest.skip("this file system has no leases")
        lakehouse.env["G_MESSAGES_DEBUG"] = "all"
        process = lakehouse.start("sql", "-e", loser)
        del lakehouse.env["G_MESSAGES_DEBUG"]
        while fcntl.fcntl(held, fcntl.F_GETLEASE) == fcntl.F_WRLCK and process.poll() is None:
            time.sleep(0.005)
        aside.rename(won)
    output = "".join(process.communicate(timeout=300))
    assert process.returncode == 0, output
    return [part.split("]")[0] for part in output.split("trying again after [")[1:]]


INSERT = "INSERT INTO t VALUES (9, 0, 1)"


@pytest.mark.parametrize(
    ("winner", "loser", "conflict", "total"),
    [
        (INSERT, INSERT, None, (5, 0)),
        (merge(1, 1), merge(3, 2), None, (3, 2)),
        (INSERT, "UPDATE t SET n = 1", None, (4, 3)),
        (INSERT, "OPTIMIZE t", None, (4, 0)),
        ("OPTIMIZE t", INSERT, None, (4, 0)),
        ("OPTIMIZE t", merge(1, 1), "DELTA_CONCURRENT_DELETE_DELETE", (3, 1)),
        (merge(1, 1), "OPTIMIZE t", "DELTA_CONCURRENT_DELETE_DELETE", (3, 1)),
        (merge(7, 1), merge(7, 1), "DELTA_CONCURRENT_APPEND", (4, 2)),
        (
            "DELETE FROM t WHERE day = 2",
            "INSERT INTO t SELECT * FROM t",
            "DELTA_CONCURRENT_DELETE_READ",
            (4, 0),
        ),
        (INSERT, "ALTER TABLE t ALTER n SET NOT NULL", "DELTA_CONCURRENT_APPEND", (4, 0)),
        ("ALTER TABLE t ALTER n SET NOT NULL", INSERT, "DELTA_METADATA_CHANGED", (4, 0)),
        ("ALTER TABLE t ADD CONSTRAINT c CHECK (n = 0)", INSERT, "DELTA_PROTOCOL_CHANGED", (4, 0)),
    ],
)
def test_conflict_rules(
    lakehouse: Lakehouse, winner: str, loser: str, conflict: str | None, total: tuple[int, int]
) -> None:
    lakehouse.sql("""
        CREATE TABLE t (id INT, n INT, day INT) PARTITIONED BY (day);
        INSERT INTO t VALUES (1, 0, 1), (3, 0, 2); INSERT INTO t VALUES (2, 0, 1)""")
    assert lose_to(lakehouse, winner, loser) == ([conflict] if conflict else [])
    assert lakehouse.rows("SELECT count(*), sum(n) FROM t") == [total]
    last = sorted((lakehouse.table_path("t") / "_delta_log").glob("*.json"))[-1]
    info = json.loads(last.read_text().splitlines()[0])["commitInfo"]
    assert conflict or info["readVersion"] == 2


def test_renaming_waits_for_a_commit(lakehouse: Lakehouse) -> None:
    """A commit and a rename exclude each other by a lock on the table's folder."""
    lakehouse.sql("CREATE TABLE t (n INT)")
    folder = os.open(lakehouse.table_path("t"), os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    writer = lakehouse.start("sql", "-e", "INSERT INTO t VALUES (1)")
    renamer = lakehouse.start("sql", "-e", "ALTER TABLE t RENAME TO u")
    while not list(lakehouse.table_path("t").glob("*.parquet")):
        assert writer.poll() is None
    assert (writer.poll(), renamer.poll()) == (None, None)
    os.close(folder)
    writer.communicate(), renamer.communicate()
    assert renamer.returncode == 0
    assert lakehouse.rows("SELECT * FROM u") == ([] if writer.returncode else [(1,)])


@pytest.mark.parametrize("vectors", ["false", "true"] if EXHAUSTIVE else ["true"])
def test_eight_writers_and_a_reader_see_only_whole_commits(
    lakehouse: Lakehouse, vectors: str
) -> None:
    """Each commit moves money between two rows, so every version of the table sums to nothing."""
    rounds = 20 if EXHAUSTIVE else 2
    pipeline = Pipeline(
        lakehouse,
        f"""CREATE STREAMING TABLE t TBLPROPERTIES ('delta.enableDeletionVectors' = '{vectors}')
            AS SELECT * FROM STREAM {files("id INT, n INT")}""",
    )
    pipeline.land({"id": 1, "n": 0}, {"id": -1, "n": 0})
    pipeline.run()
    transfer = """MERGE INTO t USING (VALUES (1), (-1)) s(id) ON t.id = s.id
                  WHEN MATCHED THEN UPDATE SET n = n + s.id;"""
    inserts = (f"INSERT INTO t VALUES ({id}, 1), ({-id}, -1);" for id in (2, 3, 4))
    scripts = [*inserts, *[transfer] * 3, "OPTIMIZE t;"]
    reader = "SELECT assert_true(sum(n) = 0 AND count_if(id = 1) = 1) FROM t;" * 3
    others = [lakehouse.start("sql", "-e", script * rounds) for script in (*scripts, reader)]
    for _ in range(rounds):
        pipeline.land({"id": 5, "n": 1}, {"id": -5, "n": -1})
        pipeline.run()
    finish(others)
    totals = Counter[int]()
    for row in lakehouse.read_table("t"):
        totals[row["id"]] += row["n"]
    assert totals == {id: id // abs(id) * rounds * (3 if abs(id) == 1 else 1) for id in totals}
    assert len(totals) == 10
