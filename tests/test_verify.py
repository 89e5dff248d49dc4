"""`lochan verify` catches changed tables, and nothing else."""

from pathlib import Path

import pytest
from conftest import Lakehouse
from deltalake import DeltaTable, write_deltalake
from flows import Pipeline, files


def verify(pipeline: Pipeline, *args: str, status: int = 0) -> str:
    return pipeline.lakehouse.run("verify", "--spec", pipeline.spec, *args, status=status).stdout


def stored(pipeline: Pipeline, name: str) -> DeltaTable:
    return DeltaTable(str(pipeline.lakehouse.table_path(name)))


def built(lakehouse: Lakehouse, sql: str) -> Pipeline:
    lakehouse.sql(
        "CREATE TABLE t AS SELECT id, id % 3 AS k, CAST(id AS DOUBLE) / 7 AS d FROM range(100)"
    )
    pipeline = Pipeline(lakehouse, sql)
    pipeline.run()
    return pipeline


def tree(folder: Path) -> dict[Path, int]:
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def test_changed_rows_are_shown_from_both_sides(lakehouse: Lakehouse) -> None:
    pipeline = built(
        lakehouse,
        """CREATE MATERIALIZED VIEW totals AS SELECT k, sum(id) AS total FROM t GROUP BY k;
        CREATE MATERIALIZED VIEW kept (CONSTRAINT small EXPECT (id < 10) ON VIOLATION DROP ROW)
        AS SELECT id FROM t""",
    )
    before = tree(lakehouse.home / "Tables")
    assert "totals: matches, 3 rows\nkept: matches, 10 rows\n\n2 tables match" in verify(pipeline)
    assert tree(lakehouse.home / "Tables") == before

    stored(pipeline, "totals").update({"total": "5"}, predicate="k = 1")
    assert (
        "totals: DIFFERS, 3 rows stored and 3 recomputed\n"
        '  1 row only in the table:\n    {"k":1,"total":5}\n'
        '  1 row missing from the table:\n    {"k":1,"total":1617}\n'
    ) in verify(pipeline, status=1)
    pipeline.run("--full-refresh", "totals")
    assert "2 tables match" in verify(pipeline)


def test_rows_are_compared_as_multisets(lakehouse: Lakehouse) -> None:
    pipeline = built(lakehouse, "CREATE MATERIALIZED VIEW v AS SELECT k FROM t")
    table = stored(pipeline, "v")
    write_deltalake(table, table.to_pyarrow_table(filters=[("k", "=", 2)])[:2], mode="append")
    table.delete("k = 0")
    report = verify(pipeline, status=1)
    assert "2 rows only in the table" in report and "34 rows missing from the table" in report


@pytest.mark.parametrize(
    ("change", "status"),
    [("d * (1 + 1e-11)", 0), ("d + 1e-10", 0), ("d * (1 + 1e-7)", 1), ("NULL", 1)],
)
def test_doubles_have_a_tolerance(lakehouse: Lakehouse, change: str, status: int) -> None:
    pipeline = built(
        lakehouse,
        """CREATE MATERIALIZED VIEW v AS SELECT CAST(k AS DOUBLE) AS d, d AS e,
        double('NaN') AS nan FROM t""",
    )
    stored(pipeline, "v").update({"d": change}, predicate="e < 7")
    assert ("DIFFERS" in verify(pipeline, status=status)) == bool(status)


def test_nested_values(lakehouse: Lakehouse) -> None:
    import pyarrow

    pipeline = built(
        lakehouse,
        """CREATE MATERIALIZED VIEW v AS SELECT map('a', d, 'b', 2D) AS m,
        named_struct('list', array(id, 1)) AS s FROM t WHERE id = 7""",
    )
    schema = stored(pipeline, "v").to_pyarrow_table().schema
    for entries, elements, status in [
        ([("b", 2.0), ("a", 1 + 1e-12)], [7, 1], 0),
        ([("a", 2.0), ("b", 1.0)], [7, 1], 1),
        ([("a", 1.0), ("b", 2.0)], [1, 7], 1),
    ]:
        rows = pyarrow.Table.from_pylist([{"m": entries, "s": {"list": elements}}], schema)
        write_deltalake(stored(pipeline, "v"), rows, mode="overwrite")
        assert ("DIFFERS" in verify(pipeline, status=status)) == bool(status)


def test_newer_input_is_pending(lakehouse: Lakehouse) -> None:
    pipeline = built(lakehouse, "CREATE MATERIALIZED VIEW v AS SELECT * FROM t")
    lakehouse.sql("DELETE FROM t WHERE k = 0; INSERT INTO t VALUES (200, 1, 2)")
    assert "v: matches, 100 rows\n  pending: " in verify(pipeline)
    stored(pipeline, "v").delete("id = 3")
    assert "1 row missing from the table" in verify(pipeline, status=1)

    lakehouse.sql("DROP TABLE t; CREATE TABLE t AS SELECT 1 AS id")
    assert "v: not checked" in verify(pipeline)


def test_what_cannot_be_checked_is_named(lakehouse: Lakehouse) -> None:
    sql = """
        CREATE MATERIALIZED VIEW stamped AS SELECT id, current_timestamp() AS at FROM t;
        CREATE MATERIALIZED VIEW recent AS SELECT id FROM t WHERE id < year(current_date());
        CREATE MATERIALIZED VIEW noisy AS SELECT id, rand() AS r FROM t;
        CREATE MATERIALIZED VIEW blank PARTITIONED BY (p) AS SELECT id, '' AS p FROM t;
        CREATE MATERIALIZED VIEW edited AS SELECT id FROM t WHERE id < 5"""
    pipeline = built(lakehouse, sql)
    pipeline.edit(sql + "0; CREATE MATERIALIZED VIEW unbuilt AS SELECT 1 AS one")
    report = verify(pipeline)
    for lines in [
        "stamped: matches, 100 rows\n  set aside, as they come from the clock: at\n",
        "recent: not checked\n  it depends on the clock\n",
        "noisy: not checked\n  it calls a random function\n",
        "blank: matches",
        "edited: not checked\n  its definition has changed",
        "unbuilt: not checked\n  it has not been built yet\n",
        "2 tables match, 4 not checked",
    ]:
        assert lines in report


@pytest.mark.parametrize("scd", [1, 2])
def test_auto_cdc_targets(lakehouse: Lakehouse, scd: int) -> None:
    pipeline = Pipeline(
        lakehouse,
        f"""CREATE STREAMING TABLE events AS SELECT * FROM STREAM {files("id INT, v INT, seq INT")};
        CREATE STREAMING TABLE latest;
        CREATE FLOW changes AS AUTO CDC INTO latest FROM STREAM(events) KEYS (id)
        APPLY AS DELETE WHEN v IS NULL SEQUENCE BY seq STORED AS SCD TYPE {scd};
        CREATE STREAMING TABLE tally AS SELECT id, count(*) AS n FROM STREAM(events) GROUP BY id""",
    )
    pipeline.land({"id": 1, "v": 1, "seq": 2}, {"id": 2, "v": 2, "seq": 1})
    pipeline.run()
    pipeline.land({"id": 1, "v": 0, "seq": 1}, {"id": 2, "seq": 5})
    pipeline.run()
    pipeline.land({"id": 3, "v": 3, "seq": 1})
    pipeline.run("--refresh", "events")
    report = verify(pipeline)
    assert "2 tables match." in report and report.count("pending: ") == 2
    stored(pipeline, "latest").update({"v": "9"}, predicate="v = 1")
    assert "latest: DIFFERS" in verify(pipeline, status=1)
