"""Table writes: partitions, constraints, fitting rows to a schema, and flow state."""

import json
import subprocess
from pathlib import Path

import pytest
from conftest import Lakehouse

STREAM = """
CREATE STREAMING TABLE t (CONSTRAINT positive EXPECT (n > 0) ON VIOLATION DROP ROW)
AS SELECT n FROM STREAM read_files('${landing}', format => 'json')
"""


def data_files(lakehouse: Lakehouse, table: str = "t") -> list[Path]:
    return sorted(lakehouse.table_path(table).rglob("part-*.parquet"))


def test_many_partitions_get_one_file_each_with_few_open(lakehouse: Lakehouse) -> None:
    script = "CREATE TABLE t PARTITIONED BY (p) AS SELECT id, id * 7 % 300 AS p FROM range(30000)"
    subprocess.run(
        ["sh", "-c", 'ulimit -n 100 && exec "$@"', "sh", lakehouse.program, "sql", "-e", script],
        env=lakehouse.env,
        check=True,
    )
    folders = [file.parent.name for file in data_files(lakehouse)]
    assert sorted(folders) == sorted(f"p={p}" for p in range(300))
    rows = {row["id"]: row["p"] for row in lakehouse.read_table("t")}
    assert rows == {i: i * 7 % 300 for i in range(30000)}


def test_partitions_that_outgrow_memory_still_get_one_file_each(lakehouse: Lakehouse) -> None:
    columns = "id, if(id % 9 = 0, NULL, repeat('x', 300)) AS s, array(id) AS a, id * 7 % 50 AS p"
    rows = f"SELECT {columns} FROM range(150000) UNION ALL SELECT -1, 'y', array(), 77"
    assert lakehouse.rows(f"""SET lochan.memory_limit = 64MiB;
        CREATE TABLE t PARTITIONED BY (p) AS {rows};
        SELECT count(*), count_if(id = a[0] AND p = id * 7 % 50), count(s) FROM t
        WHERE id >= 0""") == [(150_000, 150_000, 133_333)]
    assert len(data_files(lakehouse)) == 51


def test_partition_columns_in_any_place(lakehouse: Lakehouse) -> None:
    lakehouse.sql(
        "CREATE TABLE t (city STRING, n INT, ok BOOLEAN) PARTITIONED BY (ok, city);"
        "INSERT INTO t VALUES ('a:b/c', 1, true), (NULL, 2, true), ('a:b/c', 3, NULL),"
        " ('a:b/c', 4, true)"
    )
    assert len(data_files(lakehouse)) == 3
    assert sorted((row["n"], row["city"], row["ok"]) for row in lakehouse.read_table("t")) == [
        (1, "a:b/c", True),
        (2, None, True),
        (3, "a:b/c", None),
        (4, "a:b/c", True),
    ]


def test_a_failed_write_leaves_no_files(lakehouse: Lakehouse) -> None:
    error = lakehouse.sql_error(
        "CREATE TABLE t (n BIGINT NOT NULL);"
        "INSERT INTO t SELECT nullif(id, 599999) FROM range(600000)"
    )
    assert "DELTA_NOT_NULL_CONSTRAINT_VIOLATED" in error
    assert data_files(lakehouse) == []


@pytest.mark.parametrize(
    ("definition", "good", "bad", "message"),
    [
        ("(n INT, s STRUCT<a: INT NOT NULL>)", "0, struct(1)", "0, struct(NULL)", "`s.a`"),
        ("(n INT) TBLPROPERTIES ('delta.constraints.up' = 'n > 0')", "1", "-5", "n = -5"),
        ("(n INT) TBLPROPERTIES ('delta.constraints.up' = 'n > 0')", "1", "NULL", "n = null"),
        ("(a INT, b INT GENERATED ALWAYS AS (a + 1))", "1, 2", "1, 3", "generated column `b`"),
        ("(s VARCHAR(3))", "'abc'", "'abcd'", "varchar(3)"),
        ("(n TINYINT)", "1", "300", "OVERFLOW"),
        ("(n INT)", "1", "'1'", "CANNOT_SAFELY_CAST"),
        ("(n INT)", "1", "1, 2", "TOO_MANY_DATA_COLUMNS"),
    ],
)
def test_a_bad_row_is_refused(
    lakehouse: Lakehouse, definition: str, good: str, bad: str, message: str
) -> None:
    lakehouse.sql(f"CREATE TABLE t {definition}; INSERT INTO t VALUES ({good})")
    assert message in lakehouse.sql_error(f"INSERT INTO t VALUES ({bad})")
    assert lakehouse.rows("SELECT count(*) FROM t") == [(1,)]


def test_an_invariant_of_another_writer_is_enforced(lakehouse: Lakehouse) -> None:
    from deltalake import DeltaTable, Field, Schema

    invariant = json.dumps({"expression": {"expression": "n < 10"}})
    schema = Schema([Field("n", "integer", metadata={"delta.invariants": invariant})])
    DeltaTable.create(lakehouse.root / "theirs", schema)
    table = f"delta.`{lakehouse.root / 'theirs'}`"
    lakehouse.sql(f"INSERT INTO {table} VALUES (9)")
    assert "n < 10" in lakehouse.sql_error(f"INSERT INTO {table} VALUES (10)")


def test_an_append_only_table_keeps_its_rows(lakehouse: Lakehouse) -> None:
    lakehouse.sql("CREATE TABLE t TBLPROPERTIES ('delta.appendOnly' = 'true') AS SELECT 1 AS n")
    assert "APPEND_ONLY" in lakehouse.sql_error("INSERT OVERWRITE t VALUES (2)")
    assert lakehouse.rows("INSERT INTO t VALUES (3); SELECT n FROM t ORDER BY n") == [(1,), (3,)]


def test_missing_columns_are_generated_defaulted_or_null(lakehouse: Lakehouse) -> None:
    assert lakehouse.rows(
        "CREATE TABLE t (a INT, twice BIGINT GENERATED ALWAYS AS (a * 2),"
        " c STRING DEFAULT 'x', d INT);"
        "INSERT INTO t (a) VALUES (21); SELECT * FROM t"
    ) == [(21, 42, "x", None)]


def test_nested_fields_are_matched_by_name(lakehouse: Lakehouse) -> None:
    pair = "STRUCT<a: BIGINT, b: STRING, c: INT>"
    given = "named_struct('B', 'x', 'a', 1)"
    stored = {"a": 1, "b": "x", "c": None}
    assert lakehouse.sql(
        f"CREATE TABLE t (s {pair}, l ARRAY<{pair}>, m MAP<STRING, {pair}>);"
        f"INSERT INTO t BY NAME SELECT map('k', {given}) AS m,"
        f" array({given}, NULL) AS l, {given} AS s;"
        "SELECT * FROM t"
    ) == [{"s": stored, "l": [stored, None], "m": {"k": stored}}]
    error = lakehouse.sql_error("INSERT INTO t BY NAME SELECT named_struct('z', 1) AS s")
    assert "EXTRA_STRUCT_FIELDS" in error


def test_replacing_keys_rewrites_only_their_files(lakehouse: Lakehouse) -> None:
    spec = lakehouse.project("""
        CREATE STREAMING TABLE t PARTITIONED BY (p);
        CREATE FLOW f AS AUTO CDC INTO t FROM STREAM read_files('${landing}', format => 'json')
        KEYS (k) SEQUENCE BY s COLUMNS k, p, s""")
    events = [{"k": k, "p": k % 3, "s": 1} for k in range(9)]
    lakehouse.write("landing/1.json", "\n".join(map(json.dumps, events)))
    lakehouse.run("run", "--spec", spec)
    lakehouse.write("landing/2.json", '{"k": 3, "p": 1, "s": 2}')
    lakehouse.run("run", "--spec", spec)

    events[3] = {"k": 3, "p": 1, "s": 2}
    assert sorted(lakehouse.read_table("t"), key=lambda row: row["k"]) == events
    log = max((lakehouse.table_path("t") / "_delta_log").glob("*.json")).read_text()
    removes = [
        action["remove"] for action in map(json.loads, log.splitlines()) if "remove" in action
    ]
    assert [remove["path"].split("/")[0] for remove in removes] == ["p=0"]


def run_with(lakehouse: Lakehouse, spec: Path, n: int, *args: str) -> Path:
    """Delivers a good row and a bad one, runs, and returns the flow's folder."""
    lakehouse.write(f"landing/{n}.json", f'{{"n": {n}}}\n{{"n": {-n}}}\n')
    lakehouse.run("run", "--spec", spec, *args)
    (folder,) = (lakehouse.table_path("t") / "_lochan").iterdir()
    return folder


def states(folder: Path) -> list[int]:
    return sorted(int(file.name) for file in folder.iterdir() if file.name.isdigit())


def test_old_states_and_orphans_are_cleaned(lakehouse: Lakehouse) -> None:
    spec = lakehouse.project(STREAM)
    folder = run_with(lakehouse, spec, 1)
    orphans = [folder / str(2 << 20), folder / "2-killed.parquet"]
    for orphan in orphans:
        orphan.touch()
    for n in (2, 3, 4):
        run_with(lakehouse, spec, n)
    assert [version >> 20 for version in states(folder)] == [3, 4]
    assert not any(orphan.exists() for orphan in orphans)
    assert lakehouse.rows("SELECT count(*) FROM rejected_rows('t')") == [(4,)]

    run_with(lakehouse, spec, 5, "--full-refresh-all")
    assert states(folder)[-1] >> 20 == 5


@pytest.mark.parametrize(
    ("text", "code"), [('{"format": 3}', "FLOW_STATE_TOO_NEW"), ('{"form', "FLOW_STATE_DAMAGED")]
)
def test_an_unreadable_state_is_refused(lakehouse: Lakehouse, text: str, code: str) -> None:
    spec = lakehouse.project(STREAM)
    folder = run_with(lakehouse, spec, 1)
    (folder / str(states(folder)[0])).write_text(text)
    assert code in lakehouse.run("run", "--spec", spec, status=1).stderr
    refresh = ["--full-refresh-all"]
    if code == "FLOW_STATE_TOO_NEW":  # only the newer lochan can tell if its inputs are gone
        assert code in lakehouse.run("run", "--spec", spec, *refresh, status=1).stderr
        refresh.append("--force")
    run_with(lakehouse, spec, 2, *refresh)
    assert lakehouse.rows("SELECT n FROM t ORDER BY n") == [(1,), (2,)]
