"""AUTO CDC from snapshots, against a model in Python."""

import json
import random
import time

from conftest import Lakehouse
from faults.harness import killed_at

FROM_FUNCTION = """
import json, os
import dlt

def next_snapshot(last):
    folder = spark.conf.get("landing")
    later = [v for v in sorted(map(int, os.listdir(folder))) if last is None or v > last]
    if later:
        return spark.read.schema("id INT, a STRING, b INT").json(f"{folder}/{later[0]}"), later[0]

for name, options in {
    "current": {"stored_as_scd_type": 1},
    "history": {"stored_as_scd_type": "2"},
    "tracked": {"stored_as_scd_type": 2, "track_history_except_column_list": ["b"]},
}.items():
    dlt.create_streaming_table(name)
    dlt.apply_changes_from_snapshot(target=name, source=next_snapshot, keys=["id"], **options)
"""


def random_snapshots(seed, count):
    draw = random.Random(seed)
    return {
        version * 10: {
            key: (draw.choice(["x", "x", "y", None]), draw.choice([1, 1, 2]))
            for key in range(30)
            if draw.random() < 0.8 and version != 4
        }
        for version in range(1, count + 1)
    }


def land(lakehouse, snapshots):
    for version, rows in snapshots.items():
        lines = [json.dumps({"id": key, "a": a, "b": b}) + "\n" for key, (a, b) in rows.items()]
        lakehouse.write(f"landing/{version}", "".join(lines))


def versions_of(snapshots, tracked):
    closed, current = [], {}
    for version, rows in snapshots.items():
        for key, (values, start) in list(current.items()):
            if key not in rows or rows[key][:tracked] != values[:tracked]:
                closed.append((key, *values, start, version))
                del current[key]
        for key, values in rows.items():
            current[key] = (values, current.get(key, (None, version))[1])
    return closed + [(key, *values, start, None) for key, (values, start) in current.items()]


def check(lakehouse, snapshots):
    expected = {
        "current": [(key, *values) for key, values in snapshots[max(snapshots)].items()],
        "history": versions_of(snapshots, 2),
        "tracked": versions_of(snapshots, 1),
    }
    for table, rows in expected.items():
        assert sorted(lakehouse.rows(f"FROM {table}"), key=repr) == sorted(rows, key=repr), table


def test_snapshots_from_a_function(lakehouse):
    spec = lakehouse.project({"p.py": FROM_FUNCTION})
    (lakehouse.root / "landing").mkdir()
    lakehouse.run("run", "--spec", spec)
    assert lakehouse.sql("SHOW TABLES") == []
    for count in (3, 7):
        land(lakehouse, random_snapshots(1, count))
        lakehouse.run("run", "--spec", spec)
        check(lakehouse, random_snapshots(1, count))
    before = sorted(lakehouse.home.rglob("_delta_log/*.json"))
    lakehouse.run("run", "--spec", spec)
    assert sorted(lakehouse.home.rglob("_delta_log/*.json")) == before
    assert "3 tables match" in lakehouse.run("verify", "--spec", spec).stdout
    (lakehouse.root / "landing/10").unlink()
    lakehouse.run("run", "--spec", spec, "--full-refresh-all")
    check(lakehouse, {v: rows for v, rows in random_snapshots(1, 7).items() if v > 10})


def test_a_continuous_run_asks_for_snapshots_again(lakehouse):
    spec = lakehouse.project({"p.py": FROM_FUNCTION})
    (lakehouse.root / "landing").mkdir()
    snapshots = random_snapshots(4, 1)
    with lakehouse.start("run", "--continuous", "--spec", spec) as run:
        try:
            run.stderr.readline()
            land(Lakehouse(lakehouse.root / "staged"), snapshots)
            (lakehouse.root / "staged/landing/10").rename(lakehouse.root / "landing/10")
            while len(lakehouse.sql("SHOW TABLES")) < 3 and run.poll() is None:
                time.sleep(0.1)
        finally:
            run.terminate()
        assert run.wait() == 0, run.stderr.read()
    check(lakehouse, snapshots)


def test_kills_lose_and_repeat_no_snapshot(lakehouse):
    spec = lakehouse.project({"p.py": FROM_FUNCTION})
    snapshots = random_snapshots(2, 6)
    land(lakehouse, snapshots)
    for step in (7, 19, 26, 33):
        assert killed_at(lakehouse, step, "run", "--spec", spec)
    lakehouse.run("run", "--spec", spec)
    check(lakehouse, snapshots)


def test_a_killed_python_keeps_the_snapshots_before(lakehouse):
    fatal = FROM_FUNCTION.replace("    if later:", "    if last == 20: os.abort()\n    if later:")
    land(lakehouse, random_snapshots(3, 3))
    failed = lakehouse.run("run", "--spec", lakehouse.project({"p.py": fatal}), status=1)
    assert "PYTHON_PROCESS_DIED" in failed.stderr
    lakehouse.run("run", "--spec", lakehouse.project({"p.py": FROM_FUNCTION}))
    check(lakehouse, random_snapshots(3, 3))


def test_dates_for_versions_and_old_ones_skipped(lakehouse):
    source = """
from datetime import date
from pyspark import pipelines as dp
days = iter([2, 1, 3])

def source(last):
    assert last is None or type(last) is date
    if day := next(days, None):
        return spark.range(1).selectExpr("id", f"{day} AS day"), date(2025, 1, day)

dp.create_streaming_table("t")
dp.create_auto_cdc_from_snapshot_flow("t", source, ["id"], stored_as_scd_type=2)

@dp.table
def after(): return spark.table("t").select(*spark.table("t").columns[1:])
"""
    lakehouse.run("run", "--spec", lakehouse.project({"p.py": source}))
    assert lakehouse.rows("FROM after ORDER BY 1") == [
        (2, "2025-01-02", "2025-01-03"),
        (3, "2025-01-03", None),
    ]


def test_a_named_source_is_one_snapshot_in_each_update(lakehouse):
    source = """
from pyspark import pipelines as dp
dp.temporary_view(name="latest")(lambda: spark.table("accounts"))
dp.create_streaming_table("t")
dp.create_auto_cdc_from_snapshot_flow(target="t", source="latest", keys=["id"],
                                      stored_as_scd_type=2)
"""
    spec = lakehouse.project({"p.py": source})
    lakehouse.sql("CREATE TABLE accounts AS FROM VALUES (1, 'a'), (2, 'b'), (3, 'c') t(id, v)")
    lakehouse.run("run", "--spec", spec)
    lakehouse.sql("DELETE FROM accounts WHERE id = 1; UPDATE accounts SET v = 'z' WHERE id = 2")
    for _ in range(2):
        lakehouse.run("run", "--spec", spec)
        assert len(lakehouse.sql("DESCRIBE HISTORY t")) == 2
    rows = lakehouse.rows("SELECT id, v, __END_AT > __START_AT FROM t ORDER BY 1, __START_AT")
    assert rows == [(1, "a", True), (2, "b", True), (2, "z", None), (3, "c", None)]
    lakehouse.sql("INSERT INTO accounts VALUES (3, 'again')")
    assert "DUPLICATE_KEY_VIOLATION" in lakehouse.run("run", "--spec", spec, status=1).stderr
