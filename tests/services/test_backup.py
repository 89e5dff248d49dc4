"""`lochan backup` and `lochan restore`."""

import shutil
import stat
import threading

from conftest import Lakehouse
from flows import Continuous, Pipeline, kill_points

ST = "CREATE OR REFRESH STREAMING TABLE"
CHAIN = f"""
    {ST} bronze AS SELECT * FROM STREAM
      read_files('/Volumes/main/default/v', format => 'json', schema => 'id INT');
    CREATE PRIVATE STREAMING TABLE hidden AS SELECT DISTINCT id FROM STREAM bronze;
    {ST} silver LOCATION '${{landing}}/../silver' AS SELECT id FROM STREAM hidden;
    {ST} latest; CREATE FLOW f AS AUTO CDC INTO latest FROM STREAM silver KEYS (id) SEQUENCE BY id;
    CREATE SINK out USING delta OPTIONS (tableName 'sent');
    CREATE FLOW send AS INSERT INTO out BY NAME SELECT id FROM STREAM silver;"""
TABLES = ("bronze", "silver", "latest", "sent")


def land(lakehouse, id):
    volume = lakehouse.home / "Volumes/main/default/v"
    (volume / f".{id}").write_text(f'{{"id": {id}}}\n')
    (volume / f".{id}").rename(volume / f"{id}.json")


def ids(lakehouse, tables=TABLES):
    """Those that all the tables have alike."""
    lists = ", ".join(
        f"(SELECT array_sort(collect_list(id)) FROM {name}) c{at}" for at, name in enumerate(tables)
    )
    ((first, *others),) = lakehouse.rows(f"SELECT {lists}")
    assert all(other == first for other in others), (first, others)
    return first


def started(lakehouse):
    lakehouse.sql("CREATE VOLUME v")
    pipeline = Pipeline(lakehouse, CHAIN)
    land(lakehouse, 0)
    pipeline.run()
    return pipeline


def tree(*folders):
    return {path: path.stat().st_mtime_ns for folder in folders for path in folder.rglob("*")}


def test_backups_during_a_run_carry_on_elsewhere(lakehouse):
    pipeline = started(lakehouse)
    stop = threading.Event()

    def feed():
        for id in range(1, 500):
            land(lakehouse, id)
            if stop.wait(0.01):
                break

    with Continuous(lakehouse, pipeline.spec) as run:
        feeder = threading.Thread(target=feed)
        feeder.start()
        try:
            run.wait_for_rows("SELECT count(*) > 2 FROM sent", [(True,)])
            for number in range(3):
                lakehouse.run("backup", f"backup{number}")
        finally:
            stop.set()
            feeder.join()
    before = tree(lakehouse.home, lakehouse.root / "silver")
    for number in range(3):
        backup, new = lakehouse.root / f"backup{number}", Lakehouse(lakehouse.root / f"new{number}")
        new.root.mkdir()
        shutil.copytree(backup, new.root / "copy", copy_function=shutil.copy)  # without the times
        new.run("restore", "copy")
        assert {stat.S_IMODE(each.stat().st_mode) for each in (backup, new.home)} == {0o700}
        land(new, 1000)
        assert "has changed" not in new.run("run", "--spec", pipeline.spec).stderr
        landed = (new.home / "Volumes/main/default/v").glob("*.json")
        assert ids(new) == sorted(int(path.stem) for path in landed)
    assert tree(lakehouse.home, lakehouse.root / "silver") == before


def test_paths_into_the_old_lakehouse_and_a_moved_project(lakehouse):
    lakehouse.sql(
        "CREATE VOLUME v; CREATE VOLUME w;"
        "CREATE TABLE delta.`/Volumes/main/default/w/t` AS SELECT 0 AS id"
    )
    lakehouse.sql("CREATE TABLE gone AS SELECT 7 AS id; DROP TABLE gone")
    spec = lakehouse.project(
        f"""
        {ST} a AS SELECT * FROM STREAM
          read_files('${{landing}}', format => 'json', schema => 'id INT');
        CREATE PRIVATE STREAMING TABLE hidden AS
          SELECT * FROM STREAM delta.`/Volumes/main/default/w/t`;
        {ST} b AS SELECT * FROM STREAM hidden""",
        conf={"landing": str(lakehouse.home / "Volumes/main/default/v")},
    )
    land(lakehouse, 0)
    lakehouse.run("run", "--spec", spec)
    lakehouse.run("backup", "backup")
    shutil.rmtree(lakehouse.home)
    new = Lakehouse(lakehouse.root / "new")
    new.root.mkdir()
    spec.parent.rename(new.root / "project")
    lakehouse.run("restore", "backup", new.home, "--move", "project=new/project")
    for id, conf in ((1, []), (2, ["--conf", f"landing={new.home}/Volumes/main/default/v"])):
        land(new, id)
        new.sql(f"INSERT INTO delta.`/Volumes/main/default/w/t` VALUES ({id})")
        new.run("run", "--spec", "project", *conf)
    assert ids(new, ("a", "b")) == [0, 1, 2] and not lakehouse.home.exists()
    assert new.rows("UNDROP TABLE gone; SELECT * FROM gone") == [(7,)]


def test_refusals(lakehouse):
    started(lakehouse)

    def error(*args):
        return lakehouse.run(*args, status=1).stderr

    assert "Would back up" in lakehouse.run("backup", "b", "--dry-run").stdout
    assert (
        "BACKUP_NOT_FOUND" in error("restore", "b", "new") and not (lakehouse.root / "b").exists()
    )
    assert "inside the lakehouse" in error("backup", "home/b")
    assert f"with {lakehouse.root}/silver" in lakehouse.run("backup", "b").stdout
    assert "not empty" in error("backup", "b") and "not empty" in error("restore", "b")
    assert "not empty" in error("restore", "b", "new", "--move", "silver=project")
    data = next((lakehouse.root / "b/lakehouse/Tables").rglob("*.parquet"))
    data.write_bytes(data.read_bytes()[:-1] + b"?")
    assert (
        "BACKUP_DAMAGED" in error("restore", "b", "new") and not (lakehouse.root / "new").exists()
    )


def test_a_killed_backup_or_restore_is_done_again(lakehouse):
    lakehouse.sql("CREATE TABLE t LOCATION 't' AS SELECT 1 AS id")
    backup, new = lakehouse.root / "b", Lakehouse(lakehouse.root / "new")
    new.root.mkdir()
    restore = ("restore", backup, new.home, "--move", "t=t2")

    def check(*cleared):
        assert new.rows("SELECT * FROM t") == [(1,)]
        for folder in (new.home, lakehouse.root / "t2", *cleared):
            shutil.rmtree(folder)

    for _ in kill_points(lakehouse, "backup", backup, step=2):
        if lakehouse.run(*restore, status=None).returncode:
            lakehouse.run("backup", backup)
            lakehouse.run(*restore)
        check(backup)
    lakehouse.run("backup", backup)
    for _ in kill_points(lakehouse, *restore, step=2):
        if not new.home.exists():
            lakehouse.run(*restore)
        check()


def test_a_checkpoint_outside_the_lakehouse_is_restored_with_its_table(lakehouse):
    notebook = lakehouse.write(
        "stream.py",
        f"""
rows = spark.readStream.schema("id INT").json("{lakehouse.root}/landing/in")
write = rows.writeStream.option("checkpointLocation", "{lakehouse.root}/checkpoint")
write.trigger(availableNow=True).toTable("t").awaitTermination()""",
    )
    landing, new = Pipeline(lakehouse, ""), Lakehouse(lakehouse.root / "new")
    new.root.mkdir()
    landing.land({"id": 1}, "{broken")
    lakehouse.run("exec", notebook)
    lakehouse.run("backup", "backup")
    landing.land({"id": 2})
    lakehouse.run("exec", notebook)
    new.run("restore", lakehouse.root / "backup")
    new.run("exec", notebook)
    assert ids(new, ["t"]) == ids(lakehouse, ["t"]) == [1, 2]
    (pointer,) = (new.table_path("t") / "_lochan/_queries").iterdir()
    assert pointer.read_text().startswith(f"{new.home}/External/")
