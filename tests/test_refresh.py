"""Streaming tables, materialized views and what edits, changes and crashes do to them."""

import shutil
from typing import Any

import pytest
from conftest import Lakehouse
from deltalake import DeltaTable
from flows import Pipeline, files

RAW = f"CREATE STREAMING TABLE raw AS SELECT * FROM STREAM {files('id INT')};"
COPY = "CREATE STREAMING TABLE copy AS SELECT * FROM STREAM source {};"


def ids(*values: int) -> list[tuple[Any, ...]]:
    return [(value,) for value in values]


def test_files_load_once_and_an_idle_run_commits_nothing(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(
        lakehouse,
        RAW + "CREATE STREAMING TABLE next AS SELECT id + 1 AS id FROM STREAM raw;"
        "CREATE MATERIALIZED VIEW total AS SELECT sum(id) AS n, now() AS at FROM next;",
    )
    for delivery in (1, 2):
        pipeline.land({"id": delivery})
        pipeline.run()
    pipeline.run()
    assert pipeline.rows("next") == ids(2, 3)
    assert [row["n"] for row in lakehouse.read_table("total")] == [5]
    assert [pipeline.version(table) for table in ("raw", "next", "total")] == [1, 1, 1]


def test_a_new_column_is_added_downstream_in_the_same_run(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(
        lakehouse,
        f"CREATE STREAMING TABLE source AS SELECT * FROM STREAM {files()};" + COPY.format(""),
    )
    pipeline.land({"id": 1})
    pipeline.run()
    pipeline.land({"id": 2, "tier": "gold"})
    pipeline.run()
    assert pipeline.rows("copy", "id, tier") == [(1, None), (2, "gold")]
    assert len(lakehouse.read_table("copy")) == 2


def test_a_column_that_the_sample_lacks_is_found(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(
        lakehouse,
        f"CREATE STREAMING TABLE t (CONSTRAINT odd EXPECT (id % 2 = 1) ON VIOLATION DROP ROW) "
        f"AS SELECT id, rare FROM STREAM {files()};"
        f"CREATE MATERIALIZED VIEW v (CONSTRAINT low EXPECT (id > 0) ON VIOLATION DROP ROW) "
        f"AS SELECT * FROM {files()};",
    )
    plain = ['{"id":1,"padding":"' + "x" * 100 + '"}'] * 30_000
    pipeline.land({"id": 0}, *plain, {"id": 3, "rare": 7}, *plain)
    pipeline.run()
    pipeline.run()
    for table in "tv":
        assert pipeline.rows(table, "count(*), sum(rare)") == [(60_001, 7)]
        assert pipeline.rows(f"rejected_rows('{table}')", "count(*)") == [(1,)]
        assert pipeline.version(table) == 0


def test_an_empty_folder(lakehouse: Lakehouse) -> None:
    (lakehouse.root / "landing/in").mkdir(parents=True)
    pipeline = Pipeline(lakehouse, f"CREATE STREAMING TABLE raw AS SELECT id FROM STREAM {files()}")
    assert "landing/in" in pipeline.fail()
    pipeline.edit(RAW)
    pipeline.run()
    assert lakehouse.read_table("raw") == []
    pipeline.land({"id": 1})
    pipeline.run()
    assert pipeline.rows("raw") == ids(1)


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        ("", None),
        ("ignoreDeletes", None),
        ("skipChangeCommits", [1, 2, 3]),
        ("ignoreChanges", [1, 2, 2, 3]),
    ],
)
def test_a_change_in_a_source(
    lakehouse: Lakehouse, option: str, expected: list[int] | None
) -> None:
    lakehouse.sql("CREATE TABLE source AS SELECT * FROM VALUES (1), (2) AS t(id)")
    pipeline = Pipeline(lakehouse, COPY.format(f"WITH ('{option}' = 'true')" if option else ""))
    pipeline.run()
    DeltaTable(lakehouse.table_path("source")).delete("id = 1")
    lakehouse.sql("INSERT INTO source VALUES (3)")
    if expected is None:
        assert "version 1" in pipeline.fail()
        pipeline.run("--full-refresh", "copy")
    pipeline.run()
    assert pipeline.rows("copy") == ids(*(expected or [2, 3]))


def test_compaction_and_whole_file_deletes_in_a_source(lakehouse: Lakehouse) -> None:
    lakehouse.sql("CREATE TABLE source AS SELECT 1 AS id; INSERT INTO source VALUES (2)")
    pipeline = Pipeline(lakehouse, COPY.format(""))
    pipeline.run()
    DeltaTable(lakehouse.table_path("source")).optimize.compact()
    pipeline.run()
    assert pipeline.version("copy") == 0
    DeltaTable(lakehouse.table_path("source")).delete()
    lakehouse.sql("INSERT INTO source VALUES (3)")
    assert "DELTA_SOURCE_IGNORE_DELETE" in pipeline.fail()
    pipeline.edit(COPY.format("WITH ('ignoreDeletes' = 'true')"))
    pipeline.run()
    assert pipeline.rows("copy") == ids(1, 2, 3)


def test_a_stream_may_start_at_a_version(lakehouse: Lakehouse) -> None:
    lakehouse.sql("CREATE TABLE source AS SELECT 1 AS id; INSERT INTO source VALUES (2)")
    pipeline = Pipeline(lakehouse, COPY.format("WITH ('startingVersion' = '1')"))
    pipeline.run()
    assert pipeline.rows("copy") == ids(2)


def test_a_rebuilt_source_needs_a_full_refresh(lakehouse: Lakehouse) -> None:
    lakehouse.sql("CREATE TABLE source AS SELECT 1 AS id")
    pipeline = Pipeline(lakehouse, COPY.format("") + RAW)
    pipeline.land({"id": 1})
    pipeline.run()
    lakehouse.sql("DROP TABLE source; CREATE TABLE source AS SELECT 2 AS id")
    pipeline.land({"id": 2})
    assert "--full-refresh main.default.copy" in pipeline.fail()
    assert pipeline.rows("raw") == ids(1, 2)
    pipeline.run("--full-refresh", "copy")
    assert pipeline.rows("copy") == ids(2)


def test_a_full_refresh_of_a_source_is_never_skipped(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(
        lakehouse, RAW.replace("raw", "source") + COPY.format("WITH (SKIPCHANGECOMMITS)")
    )
    pipeline.land({"id": 1})
    pipeline.run()
    pipeline.run("--full-refresh", "source")
    assert "fully refreshed" in pipeline.fail()


def test_a_static_side_is_read_at_its_newest(lakehouse: Lakehouse) -> None:
    lakehouse.sql("CREATE TABLE names AS SELECT 1 AS id, 'one' AS name")
    pipeline = Pipeline(
        lakehouse,
        RAW + "CREATE STREAMING TABLE t AS SELECT * FROM STREAM(raw) LEFT JOIN names USING (id)",
    )
    pipeline.land({"id": 1}, {"id": 2})
    pipeline.run()
    lakehouse.sql("INSERT INTO names VALUES (2, 'two')")
    pipeline.land({"id": 2})
    pipeline.run()
    assert pipeline.rows("t") == [(1, "one"), (2, "two"), (2, None)]


def test_sources_that_repeat_or_come_and_go(lakehouse: Lakehouse) -> None:
    def table(*sources: str) -> str:
        union = " UNION ALL ".join(f"SELECT id FROM STREAM {source}" for source in sources)
        return f"{RAW} CREATE STREAMING TABLE t AS {union}"

    other = files("id INT", "other")
    pipeline = Pipeline(lakehouse, table("raw", "raw"))
    pipeline.land({"id": 1})
    pipeline.land({"id": 5}, folder="other")
    pipeline.run()
    pipeline.edit(table(other, other))
    assert "old logic" in pipeline.run()
    assert "old logic" not in pipeline.run()
    pipeline.land({"id": 2})
    pipeline.edit(table("raw", files("id INT, more INT", "other/")))
    pipeline.run()
    assert pipeline.rows("t") == ids(1, 1, 2, 5, 5)


def test_an_edited_glob_loads_nothing_twice(lakehouse: Lakehouse) -> None:
    def table(*globs: str) -> str:
        selects = (f"SELECT id FROM STREAM {files('id INT', f'in/{glob}')}" for glob in globs)
        return "CREATE STREAMING TABLE t AS " + " UNION ALL ".join(selects)

    pipeline = Pipeline(lakehouse, table("*1.json"))
    for delivery in (1, 2, 3):
        pipeline.land({"id": delivery})
    pipeline.run()
    pipeline.edit(table("*2.json", "*1.json"))
    pipeline.run()
    pipeline.edit(table("*2.json", "*[13].json"))
    pipeline.run()
    assert pipeline.rows("t") == ids(1, 2, 3)


def test_once_and_full_refresh_with_several_flows(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(
        lakehouse,
        "CREATE STREAMING TABLE t;"
        f"CREATE FLOW live AS INSERT INTO t BY NAME SELECT * FROM STREAM {files('id INT')};"
        "CREATE FLOW past AS INSERT INTO ONCE t BY NAME "
        f"SELECT * FROM {files('tag STRING, id INT', 'old')}",
    )
    pipeline.land({"id": 1})
    pipeline.land({"id": 2, "tag": "a"}, folder="old")
    pipeline.run()
    shutil.rmtree(lakehouse.root / "landing/old")
    pipeline.run()
    assert pipeline.rows("t", "id, tag") == [(1, None), (2, "a")]
    pipeline.land({"id": 3, "tag": "b"}, folder="old")
    pipeline.run("--full-refresh-all", "--force")
    assert pipeline.rows("t", "id, tag") == [(1, None), (3, "b")]
    assert pipeline.version("t") == 3


def test_a_streaming_aggregate_is_recomputed(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(
        lakehouse,
        RAW + "CREATE STREAMING TABLE a AS SELECT id, count(*) AS n FROM STREAM raw GROUP BY id;"
        f"CREATE STREAMING TABLE b AS SELECT id, count(*) AS n FROM STREAM {files()} GROUP BY id",
    )
    for _ in range(2):
        pipeline.land({"id": 1})
        pipeline.run()
    pipeline.run()
    assert pipeline.rows("a") == pipeline.rows("b") == [(1, 2)]
    assert pipeline.version("a") == pipeline.version("b") == 1


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("SELECT * FROM raw", "BATCH_RELATION_FOR_STREAMING_TABLE"),
        ("SELECT * FROM STREAM raw LIMIT 1", "LIMIT"),
        ("SELECT * FROM STREAM raw QUALIFY row_number() OVER (ORDER BY id) = 1", "window function"),
        ("SELECT * FROM STREAM(raw) a ANTI JOIN STREAM(raw) b USING (id)", "two streams"),
        ("SELECT * FROM raw a LEFT JOIN STREAM(raw) b USING (id)", "outer join"),
        ("SELECT * FROM STREAM(raw) a FULL JOIN raw b USING (id)", "FULL JOIN"),
        ("SELECT * FROM STREAM raw UNION ALL SELECT 1", "a batch query"),
        ("SELECT * FROM raw WHERE id IN (SELECT id FROM STREAM raw)", "subquery"),
        (
            f"SELECT count(*) AS n FROM STREAM {files('at TIMESTAMP')} "
            "WATERMARK at DELAY OF INTERVAL 1 MINUTE",
            "WATERMARK",
        ),
    ],
)
def test_shapes_that_cannot_append_are_refused(
    lakehouse: Lakehouse, query: str, words: str
) -> None:
    pipeline = Pipeline(lakehouse, f"{RAW} CREATE STREAMING TABLE t AS {query}")
    pipeline.land({"id": 1})
    assert words in pipeline.fail()
    assert pipeline.version("raw") == -1


def test_a_view_cannot_read_a_stream(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(lakehouse, RAW + "CREATE MATERIALIZED VIEW v AS SELECT * FROM STREAM raw")
    pipeline.land({"id": 1})
    assert "STREAMING_RELATION_FOR_MATERIALIZED_VIEW" in pipeline.fail()


def test_which_views_are_skipped(lakehouse: Lakehouse) -> None:
    stamped = "(SELECT *, current_timestamp() AS at FROM raw)"
    views = {
        "audit": f"SELECT * FROM {stamped} WHERE id > 0",
        "landed": f"SELECT * FROM {files()}",
        "recent": f"SELECT id FROM {stamped} WHERE at > TIMESTAMP '2020-01-01'",
        "aged": "SELECT year(current_date()) - id AS age FROM raw",
        "random": "SELECT rand() AS r",
        "indirect": "SELECT * FROM helper",
    }
    sql = RAW + "".join(f"CREATE MATERIALIZED VIEW {n} AS {q};" for n, q in views.items())
    sql = sql.replace("audit", "audit (CONSTRAINT c EXPECT (id > 0) ON VIOLATION DROP ROW)")
    pipeline = Pipeline(lakehouse, sql + "CREATE TEMPORARY VIEW helper AS SELECT 1 AS a")
    pipeline.land({"id": 1})
    pipeline.run()
    pipeline.edit(sql + "CREATE TEMPORARY VIEW helper AS SELECT 'x' AS b")
    pipeline.run()
    assert [name for name in views if pipeline.version(name) == 0] == ["audit", "landed"]
    assert lakehouse.read_table("indirect") == [{"b": "x"}]
    pipeline.land({"id": 2})
    pipeline.run()
    assert pipeline.rows("landed", "id") == pipeline.rows("audit", "id") == ids(1, 2)


def test_a_changed_comment_is_committed_without_rows(lakehouse: Lakehouse) -> None:
    sql = (
        "CREATE MATERIALIZED VIEW v {0} AS SELECT 1 AS id;"
        f"CREATE STREAMING TABLE t {{0}} AS SELECT * FROM STREAM {files('id INT')}".replace(
            "{landing}", "{{landing}}"
        )
    )
    pipeline = Pipeline(lakehouse, sql.format(""))
    pipeline.land({"id": 1})
    pipeline.run()
    pipeline.edit(sql.format("COMMENT 'new' TBLPROPERTIES ('quality' = 'gold')"))
    pipeline.run()
    pipeline.run()
    for name in "vt":
        table = DeltaTable(lakehouse.table_path(name))
        assert table.metadata().description == "new"
        assert table.metadata().configuration["quality"] == "gold"
        assert table.version() == 1
        assert table.file_uris() == DeltaTable(lakehouse.table_path(name), version=0).file_uris()


def test_edits_that_need_a_full_refresh(lakehouse: Lakehouse) -> None:
    source = f"FROM STREAM {files('id INT')}"
    pipeline = Pipeline(lakehouse, f"CREATE STREAMING TABLE t AS SELECT id, 1 AS a {source}")
    pipeline.land({"id": 1})
    pipeline.run()
    for edited in (
        f"STREAMING TABLE t AS SELECT id * 1.5 AS id {source}",
        f"STREAMING TABLE t (id STRING) AS SELECT id {source}",
        f"STREAMING TABLE t PARTITIONED BY (a) AS SELECT id, 1 AS a {source}",
        f"STREAMING TABLE t AS SELECT max(id) AS id {source}",
    ):
        pipeline.edit(f"CREATE {edited}")
        assert "--full-refresh" in pipeline.fail()
    assert pipeline.version("t") == 0


def test_a_declared_schema_is_enforced(lakehouse: Lakehouse) -> None:
    table = "CREATE STREAMING TABLE t (id BIGINT NOT NULL, note STRING) AS SELECT * FROM STREAM "
    pipeline = Pipeline(lakehouse, table + files("id INT, extra INT"))
    pipeline.land({"id": 1})
    assert "extra" in pipeline.fail()
    pipeline.edit(table + files("id INT"))
    pipeline.run()
    pipeline.land({})
    assert "NOT_NULL" in pipeline.fail()
    assert lakehouse.read_table("t") == [{"id": 1, "note": None}]
