"""The lakehouse's folder, its names and its paths."""

import stat
import subprocess
import sys

import pytest


def test_first_use_by_several_processes_at_once(lakehouse):
    starts = [lakehouse.start("sql", "-e", f"CREATE SCHEMA s{i}") for i in range(6)]
    assert [(start.communicate()[1], start.returncode) for start in starts] == [("", 0)] * 6
    assert stat.S_IMODE(lakehouse.home.stat().st_mode) == 0o700
    assert len(lakehouse.rows("SHOW SCHEMAS")) == 7


def test_one_of_several_creates_a_table(lakehouse):
    starts = [lakehouse.start("sql", "-e", f"CREATE TABLE t AS SELECT {i} id") for i in range(4)]
    errors = [start.communicate()[1] for start in starts]
    assert sum("TABLE_OR_VIEW_ALREADY_EXISTS" in error for error in errors) == 3
    assert lakehouse.read_table("t") == [{"id": errors.index("")}]


def test_a_newer_format_is_refused(lakehouse):
    lakehouse.sql("SELECT 1")
    # In a process of its own: sqlite3 needs a newer libstdc++ than the one that pyarrow loads.
    database = lakehouse.home / "catalog.db"
    subprocess.run(
        [sys.executable, "-m", "sqlite3", database, "PRAGMA user_version=99"], check=True
    )
    assert "UNSUPPORTED_FORMAT_VERSION" in lakehouse.sql_error("SHOW TABLES")


@pytest.mark.parametrize("name", ["..", "a/b", "a b", "a.b", "x" * 256])
def test_a_name_must_suit_a_folder(lakehouse, name):
    for statement in (f"CREATE TABLE `{name}` (a INT)", f"CREATE SCHEMA `{name}`"):
        assert "INVALID_SCHEMA_OR_RELATION_NAME" in lakehouse.sql_error(statement)


def test_cascade_removes_managed_files_only(lakehouse):
    outside = lakehouse.root / "outside"
    lakehouse.sql(f"""
        CREATE CATALOG c; CREATE SCHEMA c.s; CREATE VOLUME c.s.v; CREATE VIEW c.s.w AS SELECT 1 a;
        CREATE TABLE c.s.t AS SELECT 1 a; CREATE TABLE c.s.e LOCATION '{outside}' AS SELECT 2 a""")
    (lakehouse.home / "Volumes/c/s/v/link").symlink_to(outside)
    assert "SCHEMA_NOT_EMPTY" in lakehouse.sql_error("DROP SCHEMA c.s")
    lakehouse.sql("DROP CATALOG c CASCADE")
    assert not list(lakehouse.home.glob("*/c"))
    assert lakehouse.rows(f"SELECT a FROM delta.`{outside}`") == [(2,)]


def test_files_that_the_catalog_does_not_know_are_spared(lakehouse):
    kept = lakehouse.write(lakehouse.table_path("t") / "mine.txt", "keep")
    assert "NON_EMPTY_LOCATION" in lakehouse.sql_error("CREATE TABLE t (a INT)")
    assert kept.exists()


@pytest.mark.parametrize(
    "path",
    [
        "/Volumes/main/default/V/in",
        "dbfs:/Volumes/main/default/v/x/../in/",
        "file:{folder}/in",
        "file://{folder}/in",
        "home/Volumes/main/default/v/in",
        "abfss://box@account/in/*.json",
        "dbfs:/mnt/raw/in",
    ],
)
def test_paths_to_one_folder(lakehouse, path):
    folder = lakehouse.home / "Volumes/main/default/v"
    lakehouse.write(folder / "in/a.json", '{"a": 1}\n')
    assert lakehouse.rows(f"""
        CREATE VOLUME v;
        SET mounts = dbfs:=elsewhere, dbfs:/mnt/raw/={folder}, abfss://box@account={folder};
        SELECT a FROM json.`{path.format(folder=folder)}`""") == [(1,)]


@pytest.mark.parametrize(
    ("path", "error"),
    [
        ("/Volumes/main/default/v/../../../..", "leads out of its volume"),
        ("/Volumes/main/default/../x", "UC_VOLUME_NOT_FOUND"),
        ("/Volumes/main/default", "names no volume"),
        ("dbfs:/mnt/raw", "mounts"),
    ],
)
def test_paths_that_lead_nowhere(lakehouse, path, error):
    assert error in lakehouse.sql_error(f"CREATE VOLUME v; SELECT * FROM delta.`{path}`")
