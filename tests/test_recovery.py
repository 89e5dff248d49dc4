"""Guarded full refreshes, RESTORE, UNDROP, and moving or deleting pipelines."""

import shutil

import pytest
from flows import Pipeline, files, kill_points

ST = "CREATE OR REFRESH STREAMING TABLE"
BRONZE = f"{ST} bronze AS SELECT * FROM STREAM {files('id INT')};"
CHAIN = f"{BRONZE} {ST} silver AS SELECT id FROM STREAM bronze;"
SINK = """CREATE SINK out USING delta OPTIONS (tableName 'sent');
    CREATE FLOW send AS INSERT INTO out BY NAME SELECT id FROM STREAM bronze;"""
GONE = "EARLIER_INPUT_IS_GONE"


def ids(pipeline, table):
    return sorted(id for (id,) in pipeline.rows(table, "id"))


def loaded(lakehouse, sql, *batches):
    pipeline = Pipeline(lakehouse, sql)
    for id in batches:
        pipeline.land({"id": id})
        pipeline.run()
    return pipeline


def test_a_full_refresh_without_its_files_is_refused_before_any_write(lakehouse):
    pipeline = loaded(lakehouse, CHAIN, 1, 2)
    lakehouse.write("landing/in/0002.json", '{"id": 20}\n')  # a corrected file is not gone
    pipeline.run("--full-refresh-all")
    (lakehouse.root / "landing/in/0001.json").rename(lakehouse.root / "landing/in/_0001.json")
    versions = pipeline.version("bronze"), pipeline.version("silver")
    for way in (["--full-refresh-all"], ["--full-refresh", "bronze", "--continuous"]):
        error = pipeline.fail(*way)
        assert GONE in error and "`bronze`: 1 of the 2 files" in error and "--force" in error
    assert (
        GONE
        in lakehouse.run("dry-run", "--spec", pipeline.spec, "--full-refresh-all", status=1).stderr
    )
    job = """{name: j, tasks: [{task_key: t,
        pipeline_task: {pipeline_id: spark-pipeline.yml, full_refresh: true%s}}]}"""
    refused = lakehouse.run("job", "run", lakehouse.write("project/job.yml", job % ""), status=1)
    assert GONE in refused.stdout + refused.stderr
    assert (pipeline.version("bronze"), pipeline.version("silver")) == versions

    pipeline.run("--full-refresh", "silver")
    lakehouse.run("job", "run", lakehouse.write("project/job.yml", job % ", force: true"))
    pipeline.run("--full-refresh-all")
    assert ids(pipeline, "silver") == [20]
    assert (
        lakehouse.rows("""SELECT count(*) FROM system.access.audit
        WHERE action_name = 'FULL REFRESH' AND try_element_at(request_params, 'force') = 'true'""")
        == [(2,)]
    )


def test_other_input_that_a_full_refresh_would_not_get(lakehouse):
    late = files("id INT")[:-1] + ", includeExistingFiles => false)"
    pipeline = Pipeline(
        lakehouse,
        f"""
        {ST} many AS SELECT * FROM STREAM {files("id INT", "many")};
        {ST} late AS SELECT * FROM STREAM {late};
        {ST} once; CREATE FLOW old AS INSERT ONCE INTO once BY NAME
          SELECT * FROM {files("id INT", "many")};""",
    )
    for id in range(300):
        pipeline.land({"id": id}, folder="many")
    pipeline.land({"id": 0})
    pipeline.run()
    pipeline.land({"id": 1})
    pipeline.run("--full-refresh", "many,once", "--refresh", "late")
    (lakehouse.root / "landing/many/0007.json").unlink()
    error = pipeline.fail("--full-refresh-all")
    assert "`many`: 1 of the 300" in error and "`once`: 1 of the 300" in error
    assert "`late`: its stream" in error
    shutil.rmtree(lakehouse.root / "landing/many")
    assert "300 of the 300" in pipeline.fail("--full-refresh", "many")


def test_restore_takes_the_flows_back_or_says_how_far_it_can(lakehouse):
    lenient = f"{ST} lenient AS SELECT id FROM STREAM bronze WITH (SKIPCHANGECOMMITS);"
    pipeline = loaded(lakehouse, CHAIN + lenient, 1, 2, 3)
    error = lakehouse.sql_error("RESTORE bronze VERSION AS OF 0")
    assert "TABLE_OWNED_BY_PIPELINE" in error and "as far as version 1" in error

    lakehouse.sql("DELETE FROM bronze WHERE id = 2; RESTORE bronze VERSION AS OF 2")
    pipeline.land({"id": 4})
    pipeline.run()
    assert ids(pipeline, "silver") == ids(pipeline, "lenient") == [1, 2, 3, 4]

    lakehouse.sql("RESTORE bronze VERSION AS OF 4")
    assert ids(pipeline, "bronze") == [1, 2, 3]
    assert pipeline.fail().count("restored to an earlier version") >= 2
    pipeline.run("--full-refresh", "silver,lenient")
    for table in ("bronze", "silver", "lenient"):
        assert ids(pipeline, table) == [1, 2, 3, 4]

    (lakehouse.root / "landing/in/0001.json").unlink()
    before = pipeline.version("bronze")
    pipeline.run("--full-refresh", "bronze", "--force")
    lakehouse.sql(f"RESTORE bronze VERSION AS OF {before}")
    pipeline.land({"id": 5})
    pipeline.run()
    assert ids(pipeline, "bronze") == ids(pipeline, "silver") == [1, 2, 3, 4, 5]


def test_restore_takes_back_windows_and_views(lakehouse):
    pipeline = loaded(
        lakehouse,
        f"""{BRONZE}
        {ST} counts AS SELECT count(*) AS id FROM STREAM bronze
          WATERMARK timestamp_seconds(id) AS at DELAY OF INTERVAL 0 SECONDS
          GROUP BY window(at, '10 seconds');
        CREATE MATERIALIZED VIEW total AS SELECT sum(id) AS id FROM bronze""",
        1,
        2,
        11,
    )
    lakehouse.sql("RESTORE counts VERSION AS OF 1; RESTORE total VERSION AS OF 1")
    assert (ids(pipeline, "counts"), ids(pipeline, "total")) == ([], [3])
    pipeline.run()
    assert (ids(pipeline, "counts"), ids(pipeline, "total")) == ([2], [14])


def test_rows_that_a_restore_brings_back_are_not_new_to_a_stream(lakehouse):
    lakehouse.sql("CREATE TABLE t AS SELECT 1 AS id")
    pipeline = Pipeline(
        lakehouse, f"{ST} copy AS SELECT * FROM STREAM t WITH (ignoreDeletes = true)"
    )
    pipeline.run()
    lakehouse.sql("INSERT INTO t VALUES (2); DELETE FROM t WHERE id = 1")
    pipeline.run()
    lakehouse.sql("RESTORE t VERSION AS OF 1")
    assert "(RESTORE)" in pipeline.fail() and ids(pipeline, "copy") == [1, 2]


def test_undrop_brings_back_rights_policies_and_progress(lakehouse):
    pipeline = loaded(lakehouse, CHAIN, 1, 2)
    lakehouse.sql("""
        CREATE USER ana PASSWORD 'long enough here'; CREATE USER bo PASSWORD 'long enough here';
        CREATE FUNCTION odd(id INT) RETURN id % 2 = 1;
        ALTER TABLE silver SET ROW FILTER odd ON (id);
        GRANT SELECT ON TABLE silver TO ana; GRANT SELECT ON TABLE silver TO bo;
        DROP SCHEMA default CASCADE; DROP USER bo""")
    dropped = {
        row["tableName"]: row for row in lakehouse.sql("SHOW TABLES DROPPED IN main.default")
    }
    assert sorted(dropped) == ["bronze", "silver"]
    assert dropped["bronze"]["tableType"] == "STREAMING_TABLE"
    assert not lakehouse.table_path("bronze").exists()
    for statement in (
        "UNDROP TABLE silver",
        f"UNDROP TABLE WITH ID '{dropped['silver']['tableId']}'",
    ):
        lakehouse.run("sql", "--user", "ana", "-e", statement, status=1)

    lakehouse.sql(f"UNDROP TABLE silver; UNDROP TABLE WITH ID '{dropped['bronze']['tableId']}'")
    pipeline.land({"id": 3})
    pipeline.run()
    assert ids(pipeline, "bronze") == [1, 2, 3] and ids(pipeline, "silver") == [1, 3]
    assert [row["Principal"] for row in lakehouse.sql("SHOW GRANTS ON TABLE silver")] == ["ana"]
    assert lakehouse.sql("SHOW TABLES DROPPED") == []


def test_namesakes_and_the_end_of_a_dropped_table(lakehouse):
    lakehouse.sql(f"""
        CREATE TABLE t AS SELECT 1 AS id; DROP TABLE t;
        CREATE TABLE t AS SELECT 2 AS id; DROP TABLE t;
        CREATE TABLE e LOCATION '{lakehouse.root}/e' AS SELECT 3 AS id;
        DROP TABLE e; UNDROP TABLE e;
        UNDROP TABLE t""")
    assert lakehouse.rows("SELECT * FROM t UNION ALL SELECT * FROM e ORDER BY 1") == [(2,), (3,)]
    assert "TABLE_OR_VIEW_ALREADY_EXISTS" in lakehouse.sql_error("UNDROP TABLE t")
    assert lakehouse.rows("DROP TABLE t PURGE; UNDROP TABLE t; SELECT * FROM t") == [(1,)]
    brief = (
        "SET lochan.undrop.retention = 1 microsecond; DROP TABLE t; DROP TABLE e; UNDROP TABLE t"
    )
    assert "TABLE_OR_VIEW_NOT_FOUND" in lakehouse.sql_error(brief)
    assert not list(lakehouse.home.rglob("*.parquet")) and list(
        (lakehouse.root / "e").glob("*.parquet")
    )


@pytest.mark.parametrize("statement", ["DROP TABLE t", "UNDROP TABLE t"])
def test_a_kill_loses_no_dropped_table(lakehouse, statement):
    lakehouse.sql(
        "CREATE TABLE t AS SELECT 1 AS id" + "; DROP TABLE t" * statement.startswith("UN")
    )
    for _ in kill_points(lakehouse, "sql", "-e", statement):
        done = lakehouse.run(
            "sql",
            "--keep-going",
            "--format",
            "csv",
            status=None,
            stdin="""
            CREATE TABLE t (id INT); ALTER TABLE t RENAME TO u; UNDROP TABLE t;
            CREATE TABLE IF NOT EXISTS t (id INT); SELECT * FROM t UNION ALL SELECT * FROM u""",
        )
        assert done.stdout == "id\n1\n", done.stderr


PRIVATE = f"""{BRONZE} {SINK}
    CREATE PRIVATE STREAMING TABLE hidden AS SELECT id FROM STREAM bronze;
    {ST} silver AS SELECT id FROM STREAM hidden;"""


def test_a_table_and_a_whole_project_move_with_their_progress(lakehouse):
    pipeline = loaded(lakehouse, PRIVATE, 1)
    (lakehouse.root / "project").rename(lakehouse.root / "moved")
    pipeline.spec = lakehouse.root / "moved/spark-pipeline.yml"
    assert "lochan move-pipeline" in pipeline.fail()
    move = ("move-pipeline", "project", "--spec", pipeline.spec)
    assert "private table main.default.hidden" in lakehouse.run(*move, "--dry-run").stdout
    pipeline.land({"id": 2})
    for _ in kill_points(lakehouse, *move):
        lakehouse.run(*move, status=None)
        pipeline.run()
        assert ids(pipeline, "silver") == ids(pipeline, "sent") == [1, 2]

    pipeline.spec = lakehouse.project(BRONZE, name="intake", conf={"landing": "../landing"})
    lakehouse.sql(pipeline.fail().split("`lochan sql`: ")[1].splitlines()[0])
    pipeline.land({"id": 3})
    pipeline.run()
    assert ids(pipeline, "bronze") == [1, 2, 3]


def test_deleting_a_pipeline_also_after_a_kill(lakehouse):
    pipeline = loaded(lakehouse, PRIVATE, 1)
    assert "Add --yes" in lakehouse.run("delete-pipeline", "--spec", pipeline.spec).stdout
    assert "PIPELINE_NOT_FOUND" in lakehouse.run("delete-pipeline", "other", status=1).stderr
    for _ in kill_points(lakehouse, "delete-pipeline", "project", "--yes", step=3):
        lakehouse.run("delete-pipeline", "project", "--yes", status=None)
        assert [row["tableName"] for row in lakehouse.sql("SHOW TABLES")] == ["sent"]
        assert not list((lakehouse.home / "Pipelines").iterdir())

    lakehouse.sql("UNDROP TABLE bronze")
    pipeline.edit(BRONZE)
    pipeline.run()
    lakehouse.run("delete-pipeline", "project", "--yes", "--keep-tables")
    assert "lochan adopt" in pipeline.fail()
    lakehouse.run("adopt", "bronze", "--spec", pipeline.spec)
    pipeline.land({"id": 2})
    pipeline.run()
    assert ids(pipeline, "bronze") == [1, 2]
