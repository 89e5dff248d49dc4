"""`lochan erase`, REORG and the retention settings."""

import gzip
import hashlib
import json
import shutil
import time

import pyarrow
import pyarrow.parquet
import pytest
from conftest import read_delta
from flows import Pipeline, files
from remains import holders

ANN = "ann@bank"
PAYMENT = "id INT, who STRING, city STRING, amount INT, at TIMESTAMP"
BRONZE = f"""CREATE STREAMING TABLE bronze
    (CONSTRAINT paid EXPECT (amount > 0) ON VIOLATION DROP ROW)
    AS SELECT * FROM STREAM {files(PAYMENT)};"""


def pay(id, who, amount=1, city="Pune", minute=0):
    at = f"2024-06-01T{minute // 60:02}:{minute % 60:02}:00Z"
    return {"id": id, "who": who, "city": city, "amount": amount, "at": at}


def erase(lakehouse, table="bronze", key=f"who={ANN}", *more):
    done = lakehouse.run("erase", table, "--key", key, "--yes", *more)
    return done.stdout + done.stderr


def test_a_folder_under_several_names_is_erased_once(lakehouse):
    folder = lakehouse.root / "outside"
    lakehouse.write("people.csv", f"who\n{ANN}\nbob\n")
    lakehouse.sql(f"""CREATE TABLE bronze AS SELECT who FROM read_files('people.csv');
        CREATE TABLE a LOCATION '{folder}' AS TABLE bronze; CREATE TABLE b LOCATION '{folder}';
        INSERT INTO b TABLE bronze; INSERT INTO delta.`{folder}` TABLE bronze""")
    erase(lakehouse)
    assert lakehouse.rows("TABLE a") == lakehouse.rows("TABLE b") == [("bob",)] * 3
    assert lakehouse.rows("SELECT * FROM b VERSION AS OF 0") == [("bob",)]
    assert not holders(folder, ANN)


def test_the_person_leaves_every_table_and_stays_out(lakehouse):
    pipeline = Pipeline(
        lakehouse,
        BRONZE
        + """
        CREATE STREAMING TABLE renamed PARTITIONED BY (payer)
            AS SELECT id, who AS payer FROM STREAM(bronze);
        CREATE STREAMING TABLE nested
            AS SELECT id, named_struct('name', upper(who), 'city', city) AS party
            FROM STREAM(bronze);
        CREATE STREAMING TABLE hashed
            AS SELECT sha2('salt' || who, 256) AS code FROM STREAM(bronze);
        CREATE PRIVATE STREAMING TABLE keyless AS SELECT id, amount FROM STREAM(bronze);
        CREATE STREAMING TABLE further AS SELECT id AS payment FROM STREAM(keyless);
        CREATE STREAMING TABLE vague AS SELECT city FROM STREAM(bronze);
        CREATE STREAMING TABLE packed
            AS SELECT to_json(struct(id, who)) AS body FROM STREAM(bronze);
        CREATE STREAMING TABLE history TBLPROPERTIES (delta.enableDeletionVectors = true,
            delta.enableChangeDataFeed = true);
        CREATE FLOW keep AS AUTO CDC INTO history FROM STREAM(bronze) KEYS (who) SEQUENCE BY at
            STORED AS SCD TYPE 2;
        CREATE MATERIALIZED VIEW by_city
            AS SELECT city, sum(amount) AS total FROM bronze GROUP BY 1;
        CREATE MATERIALIZED VIEW by_payer
            AS SELECT who, sum(amount) AS total FROM bronze GROUP BY 1;
        """,
    )
    pipeline.land(pay(1, ANN, 100), pay(2, "bob"), pay(3, ANN, -1), pay(4, "joann@bank", -1))
    pipeline.run()
    pipeline.land(pay(5, ANN, 200, minute=1), pay(6, "bob", minute=1), f'{{"who": "{ANN}", ')
    pipeline.land(pay(7, "cy"))
    pipeline.run()
    code = hashlib.sha256(f"salt{ANN}".encode()).hexdigest()
    secrets = (f'"{ANN}', f"'{ANN}", f"={ANN}", ANN.upper(), code)
    before = holders(lakehouse.home, *secrets)
    past = lakehouse.sql("DESCRIBE HISTORY bronze")

    report = lakehouse.run("erase", "bronze", "--key", f"who={ANN}").stdout
    assert "Nothing was changed" in report and holders(lakehouse.home, *secrets) == before
    said = erase(lakehouse)
    assert holders(lakehouse.home, *secrets) == [] and ANN not in said + report
    assert "0001.json" in said and "0002.json" in said and "0003.json" not in said
    assert "main.default.vague has no column that tells" in said

    def check(ids):
        for table, column in [("bronze", "id"), ("renamed", "id"), ("nested", "id"),
                              ("further", "payment"), ("history", "id")]:  # fmt: skip
            assert sorted(row[column] for row in lakehouse.read_table(table)) == ids, table
        assert pipeline.rows("by_city") == [("Pune", len(ids))]
        assert len(pipeline.rows("hashed")) == len(pipeline.rows("packed")) == len(ids)
        assert "DIFFERS" not in lakehouse.run("verify", "--spec", pipeline.spec).stdout
        assert holders(lakehouse.home, *secrets) == []

    check([2, 6, 7])
    assert lakehouse.sql("DESCRIBE HISTORY bronze")[1:] == past
    assert pipeline.rows("bronze VERSION AS OF 0", "id") == [(2,)]
    assert len(pipeline.rows("rejected_rows('bronze')")) == 1
    assert pipeline.rows("table_changes('history', 1)", "DISTINCT who") == [("bob",), ("cy",)]

    pipeline.land(pay(8, ANN, minute=0), pay(9, "bob", minute=2), pay(10, ANN, -5))
    pipeline.run()
    check([2, 6, 7, 9])
    pipeline.run("--full-refresh-all")
    check([2, 6, 7, 9])
    assert len(pipeline.rows("vague")) == 4

    erase(lakehouse, "bronze", f"who={ANN}", "--lift")
    pipeline.land(pay(11, ANN))
    pipeline.run()
    assert pipeline.rows("by_payer WHERE who LIKE 'ann%'") == [(ANN, 1)]


def test_streams_that_lag_lose_and_double_nothing(lakehouse):
    pipeline = Pipeline(lakehouse, BRONZE)
    other = lakehouse.project(
        """CREATE STREAMING TABLE copy AS SELECT * FROM STREAM(bronze);
        CREATE MATERIALIZED VIEW firsts AS SELECT * FROM bronze
            QUALIFY row_number() OVER (PARTITION BY city ORDER BY id) = 1""",
        "other",
    )
    pipeline.land(pay(1, ANN), pay(2, "bob"))
    pipeline.run()
    lakehouse.run("run", "--spec", other)
    for batch in [pay(3, ANN)], [pay(4, ANN), pay(5, "bob")]:
        pipeline.land(*batch)
        pipeline.run()
    lakehouse.sql("OPTIMIZE bronze")
    assert "main.default.firsts" in erase(lakehouse).split("Computed again without")[1]
    assert holders(lakehouse.home, ANN) == []
    lakehouse.run("verify", "--spec", other)
    lakehouse.run("run", "--spec", other)
    assert pipeline.rows("copy", "id") == [(2,), (5,)] and pipeline.rows("firsts", "id") == [(2,)]


def test_upstream_tables_are_listed_and_feed_nothing_back(lakehouse):
    pipeline = Pipeline(
        lakehouse,
        BRONZE
        + """CREATE STREAMING TABLE silver
            (CONSTRAINT small EXPECT (amount < 9) ON VIOLATION DROP ROW)
            AS SELECT id, trim(who) AS payer, amount FROM STREAM(bronze);""",
    )
    pipeline.land(pay(1, ANN), pay(2, "bob"), pay(3, ANN, 10))
    pipeline.run()
    lakehouse.run("backup", "saved")
    said = erase(lakehouse, "silver", f"payer={ANN}")
    assert "main.default.bronze, in the column who" in said and "saved of 2" in said
    pipeline.run("--full-refresh", "silver")
    assert holders(lakehouse.table_path("silver"), ANN) == []
    assert pipeline.rows("silver", "id") == [(2,)] and len(pipeline.rows("bronze")) == 3


@pytest.mark.parametrize("mapping", ["none", "id"])
def test_a_table_with_a_long_past(lakehouse, mapping):
    lakehouse.sql(f"""CREATE TABLE t (id INT, who STRING, tags ARRAY<STRING>) TBLPROPERTIES (
            delta.enableDeletionVectors = true, delta.enableChangeDataFeed = true,
            delta.checkpointInterval = 3, delta.columnMapping.mode = '{mapping}');
        INSERT INTO t SELECT id, if(id % 7 = 0, '{ANN}', 'p' || id), array('x') FROM range(50);
        DELETE FROM t WHERE who = '{ANN}' AND id < 20;
        UPDATE t SET tags = array('y') WHERE id IN (8, 21, 30);
        DELETE FROM t WHERE id = 40;
        ALTER TABLE t ADD COLUMN note STRING;
        INSERT INTO t VALUES (60, '{ANN}', NULL, 'private');
        CREATE TABLE kept AS SELECT who AS name, id FROM t;
        CREATE TABLE gone AS SELECT * FROM kept; DROP TABLE gone""")
    folder = lakehouse.table_path("t")
    data = max(folder.glob("*.parquet"), key=lambda path: path.stat().st_size)
    shutil.copy(data, folder / "part-stray.snappy.parquet")
    (folder / "part-cut.snappy.parquet").write_bytes(b"PAR1" + ANN.encode())
    lakehouse.write("home/sql_history", f"_HiStOrY_V2_\nSELECT\\040'{ANN}'\n")
    lakehouse.write("home/Jobs/runs/1/1.log", f"|{ANN}|private|\n")

    def versions():
        query = " UNION ALL ".join(
            f"SELECT {v} AS v, id, tags FROM t VERSION AS OF {v} WHERE who != '{ANN}'"
            for v in range(7)
        )
        feed = f"""SELECT id, _change_type, _commit_version FROM table_changes('t', 1)
            WHERE who != '{ANN}'"""
        return sorted(map(repr, lakehouse.rows(query) + lakehouse.rows(feed)))

    before = versions()
    assert "main.default.gone (dropped)" in erase(lakehouse, "t")
    assert holders(lakehouse.home, ANN, "private|", "'private'") == []
    assert versions() == before
    if mapping == "none":
        assert len(read_delta(folder)) == 41
    assert lakehouse.rows("UNDROP TABLE gone; SELECT count(*) FROM gone") == [(41,)]
    assert lakehouse.rows("RESTORE t TO VERSION AS OF 1; SELECT count(*) FROM t") == [(42,)]
    refused = lakehouse.run("sql", "-e", f"INSERT INTO kept VALUES ('{ANN}', 1), ('dee', 2)")
    assert "rows were left out" in refused.stderr
    erase(lakehouse, "t", "who=p8")
    assert lakehouse.rows("SELECT count(*) FROM t VERSION AS OF 4") == [(40,)]


def test_vacuumed_files_leave_nothing_in_a_cleaned_log(lakehouse):
    lakehouse.sql(f"""CREATE TABLE t (who STRING, mail STRING) PARTITIONED BY (who)
            TBLPROPERTIES (delta.checkpointInterval = 2);
        INSERT INTO t VALUES ('{ANN}', 'a@home'), ('bob', 'b@home');
        INSERT INTO t VALUES ('cy', 'c@home');
        DELETE FROM t WHERE who = '{ANN}';
        SET spark.databricks.delta.retentionDurationCheck.enabled = false;
        VACUUM t RETAIN 0 HOURS""")
    for version in 0, 1:
        (lakehouse.table_path("t") / "_delta_log" / f"{version:020}.json").unlink()
    erase(lakehouse, "t")
    assert holders(lakehouse.home, ANN, "ann%40", "a@home") == []
    assert len(lakehouse.read_table("t")) == 2 == len(lakehouse.rows("FROM t VERSION AS OF 2"))


def test_a_small_number_is_matched_only_as_the_key(lakehouse):
    lakehouse.sql("""CREATE TABLE t AS SELECT * FROM VALUES (42, 7), (7, 42), (7, 42) AS v(id, n);
        CREATE TABLE texts AS SELECT CAST(id AS STRING) AS id, struct(id, n) AS both FROM t;
        CREATE TABLE sums AS SELECT id, max(n) AS most, id * 6 AS sixfold FROM t GROUP BY id;
        DELETE FROM t WHERE id = 42""")
    erase(lakehouse, "t", "id=042")
    assert lakehouse.rows("SELECT id FROM texts") == [("7",), ("7",)]
    assert lakehouse.rows("SELECT * FROM sums") == [(7, 42, 42)]
    assert "42" not in repr(lakehouse.sql("DESCRIBE HISTORY t")[1]["operationParameters"])
    for key, error in [("id=x", "CAST_INVALID_INPUT"), ("idd=1", "Try `id`")]:
        assert error in lakehouse.run("erase", "t", "--key", key, status=1).stderr
    assert "NOT_FOUND" in lakehouse.run("erase", "u", "--key", "id=1", status=1).stderr
    lakehouse.run("erase", "t", "--key", "id=", "--yes", status=2)


def test_rescued_data_and_landing_files(lakehouse):
    source = "read_files('${landing}/in', format => 'json', schema => 'id INT, who STRING', "
    source += "rescuedDataColumn => '_rescued_data')"
    pipeline = Pipeline(lakehouse, f"CREATE STREAMING TABLE bronze AS FROM STREAM {source}")
    records = [{"id": 1, "payer": ANN}, {"id": 2, "who": "bob", "friend": ANN}]
    pipeline.land(*records)
    pipeline.run()
    packed = lakehouse.write(
        "landing/in/late.json.gz", gzip.compress(json.dumps(records[0]).encode())
    )
    columns = lakehouse.root / "landing/in/columns.parquet"
    pyarrow.parquet.write_table(pyarrow.table({"who": [ANN]}), columns)
    said = erase(lakehouse)
    assert packed.name in said and columns.name in said
    columns.unlink()
    for arguments in [], ["--full-refresh-all"]:
        pipeline.run(*arguments)
        assert pipeline.rows("bronze", "id") == [(2,)] and holders(lakehouse.home, ANN) == []


def test_reorg_purges_deleted_rows_and_dropped_columns(lakehouse):
    lakehouse.sql("""CREATE TABLE t PARTITIONED BY (p) TBLPROPERTIES (
            delta.enableDeletionVectors = true, delta.columnMapping.mode = 'name')
            AS SELECT id, id % 3 AS p, 'secret' AS s, array(struct(id)) AS a FROM range(30);
        DELETE FROM t WHERE id < 2""")

    def purged(where=""):
        (result,) = lakehouse.sql(f"REORG TABLE t {where} APPLY (PURGE)")
        return result["metrics"]["numFilesRemoved"]

    assert [purged("WHERE p = 0"), purged(), purged()] == [1, 1, 0]
    lakehouse.sql("ALTER TABLE t DROP COLUMN s")
    assert [purged(), purged()] == [3, 0]
    assert lakehouse.rows("""SET spark.databricks.delta.retentionDurationCheck.enabled = false;
        VACUUM t RETAIN 0 HOURS; SELECT count(*) FROM t""") == [(28,)]
    assert all("_delta_log" in name for name in holders(lakehouse.table_path("t"), "secret"))
    assert lakehouse.sql("DESCRIBE HISTORY t")[0]["operation"] == "REORG"
    assert "partition columns" in lakehouse.sql_error("REORG TABLE t WHERE id = 1 APPLY (PURGE)")


def test_rejected_rows_expire(lakehouse):
    pipeline = Pipeline(lakehouse, BRONZE)
    pipeline.land(pay(1, ANN, -1), pay(2, "bob"))
    pipeline.run("--conf", "lochan.rejected_rows.retention=1 day")
    assert len(pipeline.rows("rejected_rows('bronze')")) == 1
    time.sleep(0.01)
    pipeline.run("--conf", "lochan.rejected_rows.retention=1 millisecond")
    assert pipeline.rows("rejected_rows('bronze')") == [] == holders(lakehouse.home, ANN)
    assert "cannot read lochan" in pipeline.fail("--conf", "lochan.rejected_rows.retention=soon")


@pytest.mark.parametrize("scd", [1, 2])
def test_cdc_memory_expires(lakehouse, scd):
    pipeline = Pipeline(
        lakehouse,
        f"""CREATE STREAMING TABLE t TBLPROPERTIES ('lochan.auto_cdc.retention' = '1 hour');
        CREATE FLOW f AS AUTO CDC INTO t FROM STREAM {files(PAYMENT)} KEYS (who)
        APPLY AS DELETE WHEN amount = 0 SEQUENCE BY at COLUMNS who, city
        STORED AS SCD TYPE {scd}""",
    )
    same = [pay(1, "bob", minute=minute) for minute in range(10)]
    pipeline.land(*same, pay(1, "bob", city="Agra", minute=20), pay(1, ANN, 0, minute=5))
    pipeline.run()
    pipeline.land(pay(1, "cy", minute=200))
    pipeline.run()
    pipeline.land(pay(1, ANN, minute=1), pay(1, "bob", city="Goa", minute=170))
    pipeline.land(pay(1, "bob", city="Kochi", minute=150))
    pipeline.run()
    cities = ["Goa"] if scd == 1 else ["Agra", "Goa", "Kochi", "Pune"]
    assert [city for (city,) in pipeline.rows("t WHERE who != 'cy'", "city")] == cities
    ((reason,),) = pipeline.rows("rejected_rows('t')", "reason")
    assert "horizon was 2024-06-01T02:20:00" in reason
    assert "matches" in lakehouse.run("verify", "--spec", pipeline.spec).stdout
    memory = (lakehouse.table_path("t") / "_lochan/_auto_cdc").glob("*.parquet")
    assert scd == 2 or not any(ANN in repr(pyarrow.parquet.read_table(f)) for f in memory)
