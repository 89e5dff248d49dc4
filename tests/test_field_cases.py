"""Situations that trouble the users of other systems, and that no test of one feature covers."""

from pathlib import Path
from typing import Any

import pytest
from conftest import Lakehouse, tuples
from flows import Pipeline, files
from pyspark.errors import AnalysisException, PySparkException, StreamingQueryException
from pyspark.sql.connect.functions import window
from test_streams import finished, land, now


def test_a_notebooks_stream_stops_once_for_a_new_column(spark: Any, tmp_path: Path) -> None:
    def run() -> None:
        reader = spark.readStream.format("cloudFiles").option("cloudFiles.format", "json")
        rows = reader.option("cloudFiles.schemaLocation", str(tmp_path / "schema"))
        writer = now(rows.load(str(tmp_path / "in")), tmp_path / "cp")
        finished(writer.option("mergeSchema", True).toTable("t"))

    land(tmp_path / "in", {"id": 1})
    run()
    land(tmp_path / "in", {"id": 2, "tier": "gold"})
    with pytest.raises(StreamingQueryException, match=r"UNKNOWN_FIELD_EXCEPTION.*`tier`"):
        run()
    assert spark.table("t").count() == 1
    run()
    run()
    assert tuples(spark.table("t").select("id", "tier")) == [("1", None), ("2", "gold")]


def test_an_empty_folder_spoils_no_later_run(lakehouse: Lakehouse) -> None:
    (lakehouse.root / "landing" / "in").mkdir(parents=True)
    pipeline = Pipeline(lakehouse, f"CREATE STREAMING TABLE t AS SELECT * FROM STREAM {files()}")
    assert "landing/in" in pipeline.fail()
    pipeline.land({"id": 1})
    pipeline.run()
    assert pipeline.rows("t", "id") == [(1,)]


def test_header_names_that_need_column_mapping(lakehouse: Lakehouse) -> None:
    load = "CREATE STREAMING TABLE t {} AS SELECT * FROM STREAM read_files('${{landing}}')"
    lakehouse.write("landing/a.csv", "Unit Price,qty(kg)\n2.5,4\n")
    pipeline = Pipeline(lakehouse, load.format(""))
    error = pipeline.fail()
    assert "DELTA_INVALID_CHARACTERS_IN_COLUMN_NAMES" in error
    assert "`Unit Price`, `qty(kg)`" in error
    pipeline.edit(load.format("TBLPROPERTIES ('delta.columnMapping.mode' = 'name')"))
    pipeline.run()
    assert lakehouse.sql("FROM t SELECT *") == [
        {"Unit Price": 2.5, "qty(kg)": 4, "_rescued_data": None}
    ]


def test_ragged_rows_and_doubled_quotes_in_a_dataframe(spark: Any, tmp_path: Path) -> None:
    ragged, quoted = tmp_path / "a.csv", tmp_path / "b.csv"
    ragged.write_text("1,2\n3,4,5,6\n")
    schema = "a INT, b INT, c INT"
    assert tuples(spark.read.csv(str(ragged), schema)) == [(1, 2, None), (3, 4, 5)]
    with pytest.raises(PySparkException, match="MALFORMED_RECORD_IN_PARSING"):
        spark.read.csv(str(ragged), schema, mode="FAILFAST").collect()
    quoted.write_text('7,"a 12"" pan, steel",ok\n')
    for escape in ('"', None):
        assert tuples(spark.read.csv(str(quoted), escape=escape)) == [
            ("7", 'a 12" pan, steel', "ok")
        ]


def test_an_array_over_several_lines_needs_multi_line(spark: Any, tmp_path: Path) -> None:
    (tmp_path / "a.json").write_text('[{"k":5}\n,{"k":6}\n]\n')
    assert tuples(spark.read.json(str(tmp_path), multiLine=True)) == [(5,), (6,)]
    with pytest.raises(AnalysisException, match="multiLine"):
        spark.read.json(str(tmp_path)).collect()


def test_a_late_update_leaves_a_deleted_key_deleted(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(
        lakehouse,
        f"""CREATE STREAMING TABLE t;
        CREATE FLOW f AS AUTO CDC INTO t FROM STREAM {files("id INT, v STRING, seq INT")}
        KEYS (id) APPLY AS DELETE WHEN v = 'gone' SEQUENCE BY seq""",
    )
    first = [{"id": 9, "v": "red", "seq": 100}, {"id": 9, "v": "gone", "seq": 300}]
    for delivery in (first, [{"id": 9, "v": "blue", "seq": 200}], first):
        pipeline.land(*delivery)
        pipeline.run()
        assert pipeline.rows("t") == []


def test_null_breaks_a_rule_and_its_negation(lakehouse: Lakehouse) -> None:
    guarded = "qty IS NOT NULL AND qty > 0"
    rules = {"clean": guarded, "held": f"NOT ({guarded})", "up": "qty > 0", "down": "NOT (qty > 0)"}
    pipeline = Pipeline(
        lakehouse,
        "".join(
            f"""CREATE STREAMING TABLE {name} (CONSTRAINT r EXPECT ({rule}) ON VIOLATION DROP ROW)
            AS SELECT * FROM STREAM {files("qty INT")};"""
            for name, rule in rules.items()
        ),
    )
    pipeline.land({"qty": 3}, {"qty": -1}, {"qty": None})
    pipeline.run()
    assert [pipeline.rows(name) for name in rules] == [[(3,)], [(-1,), (None,)], [(3,)], [(-1,)]]
    assert [len(pipeline.rows(f"rejected_rows('{name}')")) for name in rules] == [2, 1, 2, 2]


def test_optimize_and_a_delete_in_a_streams_source(lakehouse: Lakehouse) -> None:
    load = "CREATE STREAMING TABLE t AS SELECT * FROM STREAM(source) {}"
    lakehouse.sql("CREATE TABLE source AS SELECT 1 AS id; INSERT INTO source VALUES (2)")
    pipeline = Pipeline(lakehouse, load.format(""))
    pipeline.run()
    lakehouse.sql("OPTIMIZE source")
    pipeline.run()
    lakehouse.sql("DELETE FROM source WHERE id = 1; INSERT INTO source VALUES (3)")
    assert "version 3" in pipeline.fail()
    pipeline.edit(load.format("WITH (SKIPCHANGECOMMITS)"))
    pipeline.run()
    assert pipeline.rows("t") == [(1,), (2,), (3,)]


def timed_rows(spark: Any, folder: Path) -> Any:
    return spark.readStream.schema("id STRING, at TIMESTAMP").json(str(folder))


@pytest.mark.parametrize("columns", [["id"], ["id", "at"]])
def test_a_late_row_is_late_whatever_is_selected(
    spark: Any, tmp_path: Path, columns: list[str]
) -> None:
    for key, time in [("p", "09:00"), ("q", "09:01"), ("r", "08:00")]:
        land(tmp_path / "in", {"id": key, "at": f"2024-06-01 {time}"})
        rows = timed_rows(spark, tmp_path / "in").withWatermark("at", "5 minutes")
        finished(now(rows.dropDuplicates(["id"]).select(columns), tmp_path / "cp").toTable("t"))
    assert tuples(spark.table("t").select("id")) == [("p",), ("q",)]


def test_a_windowed_count_is_appended_once_it_is_final(spark: Any, tmp_path: Path) -> None:
    def run(rows: Any) -> list[tuple[Any, ...]]:
        counts = rows.groupBy(window("at", "10 minutes")).count()
        finished(now(counts, tmp_path / "cp").toTable("t"))
        return tuples(spark.table("t").selectExpr("date_format(window.start, 'HH:mm')", "count"))

    land(tmp_path / "in", {"at": "2024-06-01 09:01"}, {"at": "2024-06-01 09:04"})
    rows = timed_rows(spark, tmp_path / "in")
    with pytest.raises(AnalysisException, match="WATERMARK"):
        run(rows)
    assert run(rows.withWatermark("at", "5 minutes")) == []
    land(tmp_path / "in", {"at": "2024-06-01 09:30"})
    assert run(rows.withWatermark("at", "5 minutes")) == [("09:00", 2)]
