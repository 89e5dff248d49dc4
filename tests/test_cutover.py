"""`lochan adopt` and `lochan backfill`."""

import json
import os
import random

import pyarrow
import pytest
from deltalake import write_deltalake
from flows import Pipeline, files, kill_points

ST = "CREATE OR REFRESH STREAMING TABLE"
GONE = "EARLIER_INPUT_IS_GONE"


def command(pipeline, *args, status=0):
    done = pipeline.lakehouse.run(*args, "--spec", pipeline.spec, status=status)
    return done.stdout + done.stderr


def through(pipeline):
    """The time of the last delivery, which is within a minute of the first."""
    return ("--files-through", f"2023-11-14 22:13:{20 + pipeline.deliveries}")


def foreign(lakehouse, name, rows):
    write_deltalake(lakehouse.root / name, pyarrow.Table.from_pylist(rows), mode="append")
    return lakehouse.root / name


def test_adoption_by_file_time_and_version_also_after_a_kill(lakehouse):
    pipeline = Pipeline(
        lakehouse,
        f"""
        {ST} bronze LOCATION '${{landing}}/../bronze' AS SELECT * FROM STREAM {files()};
        {ST} silver AS SELECT id FROM STREAM bronze;""",
    )
    for id in (1, 2):
        pipeline.land({"id": id})
        foreign(lakehouse, "bronze", [{"id": id}])
    time = through(pipeline)
    pipeline.land({"id": 3})
    (lakehouse.root / "landing/in/0001.json").unlink()
    silver = ("adopt", "silver", "--from", foreign(lakehouse, "old", [{"id": 1, "note": "kept"}]))
    assert "lochan adopt" in pipeline.fail()
    assert "Adopt it first" in command(pipeline, *silver, status=1)
    assert "--files-through" in command(pipeline, "adopt", "bronze", status=1)
    assert "no stream" in command(pipeline, "adopt", "bronze", *time, "--version", "1", status=1)
    assert "Would adopt 2 rows" in command(pipeline, "adopt", "bronze", *time, "--dry-run")
    command(pipeline, "adopt", "bronze", *time)
    assert "already" in command(pipeline, "adopt", "bronze", *time, status=1)
    assert "DELTA_VERSION_NOT_FOUND" in command(pipeline, *silver, "--version", "9", status=1)
    silver += ("--version", "bronze=0")
    for _ in kill_points(lakehouse, *silver, "--spec", pipeline.spec, step=3):
        command(pipeline, *silver, status=None)
        pipeline.run()
        assert pipeline.rows("silver") == [(1, "kept"), (2, None), (3, None)]
    assert pipeline.rows("bronze", "id") == [(1,), (2,), (3,)]
    assert pipeline.fail("--full-refresh-all").count("were adopted") == 2
    pipeline.run("--full-refresh-all", "--force")
    pipeline.run("--full-refresh-all")


def cdc(table, scd_type):
    return f"""{ST} {table}; CREATE FLOW to_{table} AS AUTO CDC INTO {table}
        FROM STREAM {files("id BIGINT, v STRING, at BIGINT, op STRING")} KEYS (id)
        APPLY AS DELETE WHEN op = 'D' SEQUENCE BY at COLUMNS * EXCEPT (at, op)
        STORED AS SCD TYPE {scd_type};"""


def test_adopted_cdc_tables_end_as_if_they_had_read_everything(lakehouse):
    rng = random.Random(1)
    events = [
        {"id": rng.randrange(12), "v": rng.choice("ab"), "at": at, "op": rng.choice("UUUD")}
        for at in rng.sample(range(1000), 150)
    ]
    whole = cdc("whole1", 1) + cdc("whole2", 2)
    pipeline = Pipeline(lakehouse, whole)
    pipeline.land(*events[:90])
    pipeline.run()
    pipeline.edit(whole + cdc("t1", 1) + cdc("t2", 2))
    for n in (1, 2):
        old = foreign(lakehouse, f"old{n}", lakehouse.sql(f"SELECT * FROM whole{n}"))
        command(pipeline, "adopt", f"t{n}", "--from", old, *through(pipeline))
    for part in ([], events[90:100], events[100:]):
        pipeline.land(*part)
        pipeline.run()
        for n in (1, 2):
            assert pipeline.rows(f"t{n}") == pipeline.rows(f"whole{n}")
    command(pipeline, "verify")


def test_adopted_cdc_tables_whose_events_are_gone(lakehouse):
    pipeline = Pipeline(lakehouse, cdc("t1", 1) + cdc("t2", 2))
    (lakehouse.root / "landing/in").mkdir(parents=True)
    lakehouse.sql("""
        CREATE TABLE t1 AS SELECT 1L id, 'b' v;
        CREATE TABLE dim (id BIGINT, v STRING, valid_from BIGINT, valid_to BIGINT);
        INSERT INTO dim VALUES (1, 'a', 10, 20), (1, 'b', 20, 99), (2, 'a', 10, 30),
          (3, 'a', 10, 20), (3, 'a', 20, 99);
        CREATE VIEW wrong AS SELECT id, v, valid_from __START_AT, valid_to + 1 __END_AT FROM dim;
        CREATE VIEW right AS SELECT id, v, valid_from __START_AT,
          nullif(valid_to, 99) __END_AT FROM dim""")
    time = through(pipeline)
    assert "lack the column" in command(pipeline, "adopt", "t2", "--from", "dim", *time, status=1)
    assert "overlap" in command(pipeline, "adopt", "t2", "--from", "wrong", *time, status=1)
    command(pipeline, "adopt", "t2", "--from", "right", *time)
    assert "--sequence" in command(pipeline, "adopt", "t1", *time, status=1)
    command(pipeline, "adopt", "t1", *time, "--sequence", "20")
    pipeline.land(
        {"id": 1, "v": "x", "at": 15}, {"id": 2, "v": "x", "at": 25}, {"id": 3, "v": "x", "at": 40}
    )
    pipeline.run()
    assert pipeline.rows("t1 WHERE id = 1") == [(1, "b")]
    assert lakehouse.rows("SELECT * FROM t2 ORDER BY id, __START_AT") == [
        (1, "a", 10, 15), (1, "x", 15, 20), (1, "b", 20, None),
        (2, "a", 10, 25), (2, "x", 25, 30),
        (3, "a", 10, 40), (3, "x", 40, None),
    ]  # fmt: skip


PAYMENTS = files("id INT, at TIMESTAMP, amount INT")


def daily(source):
    return f"""SELECT CAST(window.start AS DATE) AS day, sum(amount) AS total
        FROM STREAM {source} WATERMARK at DELAY OF INTERVAL 1 HOUR GROUP BY window(at, '1 day')"""


def payment(id, day, amount):
    return {"id": id, "at": f"2025-03-{day:02} 12:00:00", "amount": amount}


def totals(pipeline, table="days"):
    return dict(pipeline.rows(table, "day(day), total"))


def test_an_adopted_aggregate_has_its_open_windows(lakehouse):
    pipeline = Pipeline(lakehouse, f"{ST} days AS {daily(PAYMENTS)}")
    pipeline.land(payment(1, 1, 1), payment(2, 2, 2))
    lakehouse.sql("CREATE TABLE days AS SELECT DATE '2025-03-01' day, 1L total")
    command(pipeline, "adopt", "days", *through(pipeline))
    pipeline.land(payment(3, 1, 4), payment(4, 2, 8), payment(5, 4, 16))
    pipeline.run()
    assert pipeline.rows("days", "day(day), total") == [(1, 1), (2, 10)]
    first = ("backfill", "days", "--from", "2025-03-01", "--to", "2025-03-01")
    assert "adopted" in command(pipeline, *first, status=1)
    command(pipeline, "backfill", "days", "--from", "2025-03-02", "--to", "2025-03-09")
    command(pipeline, *first, "--force")
    assert pipeline.rows("days", "day(day), total") == [(1, 5), (2, 10)]


SYSTEM = f"""
    {ST} bronze (CONSTRAINT paid EXPECT (amount > 0) ON VIOLATION DROP ROW)
      AS SELECT id, at, amount, current_timestamp() AS loaded FROM STREAM {PAYMENTS};
    {ST} silver AS SELECT id, at, amount, now() AS seen FROM STREAM bronze;
    {ST} bare AS SELECT amount FROM STREAM silver;
    {ST} days AS {daily("silver")};
    {ST} versions; CREATE FLOW v AS AUTO CDC INTO versions FROM STREAM silver KEYS (id)
      SEQUENCE BY at COLUMNS id, amount STORED AS SCD TYPE 2;
    {ST} latest; CREATE FLOW l AS AUTO CDC INTO latest FROM STREAM silver KEYS (id)
      SEQUENCE BY at COLUMNS id, amount;
    CREATE MATERIALIZED VIEW total AS SELECT sum(amount) AS amount FROM silver;
    CREATE SINK out USING delta OPTIONS (tableName 'sent');
    CREATE FLOW send AS INSERT INTO out BY NAME SELECT * FROM STREAM days;"""


def correct(pipeline, number, *records):
    path = pipeline.lakehouse.root / f"landing/in/{number:04}.json"
    time = path.stat().st_mtime
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    os.utime(path, (time, time))


@pytest.mark.parametrize("kills", [False, True], ids=["whole", "killed"])
def test_a_backfill_reaches_every_table_and_no_sink(lakehouse, kills):
    pipeline = Pipeline(lakehouse, SYSTEM)
    pipeline.land(payment(1, 1, 1), payment(1, 2, 2), payment(2, 3, 4), payment(3, 4, 8))
    pipeline.run()
    pipeline.land(payment(4, 1, 16), payment(4, 2, 32))  # both too late for their windows
    pipeline.run()
    assert totals(pipeline) == {1: 1, 2: 2, 3: 4}
    correct(
        pipeline, 1, payment(1, 1, 999), payment(2, 3, 64), payment(3, 4, 128), payment(5, 3, -1)
    )
    pipeline.land(payment(6, 4, 256), payment(7, 6, 512))  # which waits for a run
    backfill = ("backfill", "bronze", "--from", "2025-03-02", "--to", "2025-03-04")
    assert "4 rows would be replaced by 3" in command(pipeline, *backfill, "--dry-run")
    for point in kill_points(
        lakehouse, *backfill, "--spec", pipeline.spec, step=47 if kills else 10**6
    ):
        if point:
            command(pipeline, *backfill)
        assert totals(pipeline) == {1: 1, 2: 32, 3: 64}
        pipeline.run()
        assert totals(pipeline) == {1: 1, 2: 32, 3: 64, 4: 384}
        assert pipeline.rows("sent", "day(day), total") == [(1, 1), (2, 2), (3, 4), (4, 384)]
    amounts = [1, 16, 32, 64, 128, 256, 512]
    for table in ("bronze", "silver", "bare", "versions"):
        assert sorted(amount for (amount,) in pipeline.rows(table, "amount")) == amounts
    assert pipeline.rows("latest") == [(1, 1), (2, 64), (3, 128), (4, 32), (6, 256), (7, 512)]
    assert pipeline.rows("total") == [(sum(amounts),)]
    command(pipeline, "verify")


def test_backfilled_rows_can_be_set_aside(lakehouse):
    pipeline = Pipeline(lakehouse, SYSTEM)
    pipeline.land(payment(1, 1, 1), payment(2, 2, 2), payment(3, 2, 4))
    pipeline.land(payment(4, 2, 8), payment(5, 3, 16))
    pipeline.run()
    day = ("backfill", "bronze", "--from", "2025-03-02", "--to", "2025-03-02")
    command(pipeline, *day)
    for bad in (["0001.json", "--line", "1"], ["0001.json", "--line", "3"], ["0002.json"]):
        command(pipeline, "set-aside", lakehouse.root / "landing/in" / bad[0], *bad[1:])
    (lakehouse.root / "landing/in/0002.json").unlink()
    for then in (["run"], day, ["run", "--full-refresh-all"]):
        command(pipeline, *then)
        for table in ("bronze", "silver", "bare", "versions", "latest"):
            assert pipeline.rows(table, "amount") == [(2,)]


def test_backfills_of_windows_events_and_several_flows(lakehouse):
    def sql(factor):
        return f"""
        {ST} days AS {daily(PAYMENTS)};
        {ST} both; CREATE FLOW a AS INSERT INTO both BY NAME
          SELECT at, amount * {factor} amount FROM STREAM {PAYMENTS};
        CREATE FLOW b AS INSERT ONCE INTO both BY NAME SELECT TIMESTAMP '2025-03-01' at, 0 amount;
        {ST} latest; CREATE FLOW l AS AUTO CDC INTO latest
          FROM (SELECT id, at, amount * {factor} amount FROM STREAM {PAYMENTS})
          KEYS (id) SEQUENCE BY at;"""

    pipeline = Pipeline(lakehouse, sql(1))
    reader = lakehouse.project(f"{ST} copy AS SELECT * FROM STREAM both", name="reader")
    pipeline.land(payment(1, 1, 1), payment(2, 2, 2), payment(3, 3, 4))
    pipeline.run()
    lakehouse.run("run", "--spec", reader)
    pipeline.land(payment(4, 1, 8), payment(5, 2, 16))
    pipeline.run()
    pipeline.edit(sql(100))
    day = ("--from", "2025-03-01", "--to", "2025-03-01")
    for table in ("days", "both", "latest", "days"):
        command(pipeline, "backfill", table, *day)
    pipeline.land(payment(6, 1, 32))  # still late
    pipeline.run()
    assert totals(pipeline) == {1: 9, 2: 2}
    lakehouse.run("run", "--spec", reader)
    amounts = [2, 4, 16, 100, 800, 3200]
    for table in ("both", "copy", "latest"):
        assert sorted(amount for (amount,) in pipeline.rows(table, "amount") if amount) == amounts
    assert pipeline.rows("copy WHERE amount = 0", "count(*)") == [(1,)]

    (lakehouse.root / "landing/in/0001.json").unlink()
    assert GONE in command(pipeline, "backfill", "days", *day, status=1)
    assert "UNRESOLVED" in command(pipeline, "backfill", "days", *day, "--column", "x", status=1)
    command(pipeline, "backfill", "days", "--from", "2025-03-02", "--to", "2025-03-01", status=2)
    assert totals(pipeline) == {1: 9, 2: 2}
