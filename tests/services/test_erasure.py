"""Erasure on the examples, beside running pipelines, and killed along the way."""

import itertools
import json
import os
import random
import shutil
from pathlib import Path

import pytest
from conftest import Lakehouse
from example_systems import start
from flows import Continuous, Pipeline
from remains import holders
from s3_store import Bucket, Minio
from test_erase import ANN, BRONZE, erase, pay


def test_a_customer_leaves_the_cards_example(lakehouse):
    project = start(lakehouse, "cards", rows=3000)
    schema = "fraud_detection.lakehouse"
    ((customer, email),) = lakehouse.rows(f"""SELECT id, email FROM {schema}.customers_current
        WHERE id IN (SELECT customer_id FROM {schema}.fraud_alerts) ORDER BY id LIMIT 1""")
    others = f"SELECT count(*) FROM {schema}.transactions_scored WHERE customer_id != '{customer}'"
    before = lakehouse.rows(others)
    said = erase(lakehouse, f"{schema}.customers_cdc_bronze", f"id={customer}")
    assert "transactions_bronze, in the column customer_id" in said
    said = erase(lakehouse, f"{schema}.transactions_bronze", f"customer_id={customer}")
    assert "raw_data/transactions/" in said and "The value stays" not in said
    assert holders(lakehouse.home, customer, email) == []
    for arguments in [], ["--full-refresh-all"]:
        lakehouse.run("verify", "--spec", project)
        lakehouse.run("run", "--spec", project, *arguments)
        assert holders(lakehouse.home, customer, email) == []
        assert lakehouse.rows(others) == before


def test_a_sender_leaves_the_upi_example(lakehouse):
    project = start(lakehouse, "upi", rows=3000)
    roots = lakehouse.rows("""SELECT DISTINCT target_table_full_name
        FROM system.access.column_lineage
        WHERE source_path IS NOT NULL AND target_column_name = 'sender_upi_id' ORDER BY 1""")
    attacks = next(table for (table,) in roots if table.endswith("planted_attacks"))
    ((sender,),) = lakehouse.rows(f"SELECT min(sender_upi_id) FROM {attacks}")
    for (table,) in roots:
        erase(lakehouse, table, f"sender_upi_id={sender}")
    assert holders(lakehouse.home, sender) == []
    assert "not checked" not in lakehouse.run("verify", "--spec", project).stdout
    lakehouse.run("run", "--spec", project, "--full-refresh-all")
    assert holders(lakehouse.home, sender) == []


def test_operator_state_of_a_running_pipeline(lakehouse):
    pipeline = Pipeline(
        lakehouse,
        BRONZE
        + """
        CREATE STREAMING TABLE hourly AS SELECT who, count(*) AS n
            FROM STREAM(bronze) WATERMARK at DELAY OF INTERVAL 1 MINUTE
            GROUP BY who, window(at, '1 hour');
        CREATE STREAMING TABLE payers AS SELECT DISTINCT who FROM STREAM(bronze);
        CREATE STREAMING TABLE pairs AS SELECT a.who, b.id
            FROM STREAM(bronze) WATERMARK at DELAY OF INTERVAL 1 MINUTE a
            JOIN STREAM(bronze) WATERMARK at DELAY OF INTERVAL 1 MINUTE b
            ON a.city = b.city AND b.id = a.id + 10
            AND b.at BETWEEN a.at AND a.at + INTERVAL 1 HOUR;
        """,
    )
    pipeline.land(pay(1, ANN), pay(2, "bob"))
    pipeline.run()
    assert any(name.endswith(".state") for name in holders(lakehouse.home, ANN))
    with Continuous(lakehouse, pipeline.spec) as running:
        pipeline.land(pay(3, ANN), pay(4, "cy"))
        running.wait_for_rows("SELECT count(*) FROM payers", [(3,)])
        erase(lakehouse)
        pipeline.land(pay(11, "cy"), pay(12, "cy"), pay(13, ANN), pay(30, "bob", minute=200))
        running.wait_for_rows("SELECT * FROM hourly", [("bob", 1), ("cy", 3)])
        running.wait_for_rows("SELECT * FROM pairs", [("bob", 12)])
    assert pipeline.rows("payers") == [("bob",), ("cy",)] and holders(lakehouse.home, ANN) == []


def test_records_that_were_set_aside(lakehouse):
    pipeline = Pipeline(lakehouse, BRONZE + "CREATE STREAMING TABLE copy AS FROM STREAM(bronze)")
    pipeline.land(pay(1, ANN), pay(2, "bob"), pay(3, ANN, -1), pay(4, "cy", -1))
    pipeline.land(pay(5, ANN), pay(6, "dee"))
    pipeline.land(pay(7, ANN), pay(8, "eve"))
    pipeline.run()

    def set_aside(name, *more):
        lakehouse.run("set-aside", f"landing/in/{name}.json", "--spec", pipeline.spec, *more)

    set_aside("0002")
    erase(lakehouse)
    set_aside("0003")
    set_aside("0001", "--line", "2")
    pipeline.edit(
        BRONZE.replace("> 0", "< 9") + "CREATE STREAMING TABLE copy AS FROM STREAM(bronze)"
    )
    lakehouse.run("replay", "bronze", "--spec", pipeline.spec)
    pipeline.run()
    assert pipeline.rows("copy", "id") == [(4,)] and holders(lakehouse.home, ANN) == []


def test_a_running_pipeline_in_a_bucket(lakehouse):
    with Minio(lakehouse.root / "minio") as minio:
        bucket = Bucket(minio, lakehouse)
        spec = lakehouse.project(
            BRONZE
            + """CREATE STREAMING TABLE t TBLPROPERTIES (delta.enableDeletionVectors = true);
            CREATE FLOW f AS AUTO CDC INTO t FROM STREAM(bronze) KEYS (who) SEQUENCE BY at
            STORED AS SCD TYPE 2""",
            conf={"landing": f"{bucket}/landing"},
            storage=f"{bucket}/lake",
        )

        def land(name, *records):
            bucket.put(f"landing/in/{name}.json", "\n".join(map(json.dumps, records)))

        land("a", pay(1, ANN), pay(2, "bob", minute=5), pay(3, ANN, -1))
        with Continuous(lakehouse, spec) as running:
            running.wait_for_rows("SELECT id FROM t", [(1,), (2,)])
            assert "landing/in/a.json" in erase(lakehouse)
            land("b", pay(4, ANN, minute=1), pay(5, "bob", minute=1))
            running.wait_for_rows("SELECT id FROM t", [(2,), (5,)])
        assert len(bucket.rows("lake/Tables/main/default/bronze")) == 2
        for key in bucket.keys("lake"):
            lakehouse.write(f"fetched/{key}", bucket.get(key))
    assert holders(lakehouse.root / "fetched", ANN) == [] == holders(lakehouse.home, ANN)


TWINS = {
    "copy": "STREAMING TABLE copy PARTITIONED BY (city) AS FROM STREAM(bronze)",
    "keyless": "STREAMING TABLE keyless AS SELECT id, array(amount) AS a FROM STREAM(copy)",
    "history": """STREAMING TABLE history TBLPROPERTIES (delta.enableDeletionVectors = true,
        delta.enableChangeDataFeed = true); CREATE FLOW h AS AUTO CDC INTO history FROM STREAM(copy)
        KEYS (who) APPLY AS DELETE WHEN amount = 5 SEQUENCE BY at STORED AS SCD TYPE 2""",
    "latest": """STREAMING TABLE latest; CREATE FLOW l AS AUTO CDC INTO latest FROM STREAM(bronze)
        KEYS (city) SEQUENCE BY at STORED AS SCD TYPE 2""",
    "firsts": """MATERIALIZED VIEW firsts TBLPROPERTIES (delta.enableDeletionVectors = true) AS
        SELECT * FROM copy QUALIFY row_number() OVER (PARTITION BY amount ORDER BY id) = 1""",
    "totals": """MATERIALIZED VIEW totals AS SELECT city, sum(amount) AS total, max(who) AS top
        FROM history GROUP BY city""",
}


@pytest.mark.parametrize("seed", range(int(os.environ.get("LOCHAN_ERASE_SEEDS", 1))))
def test_tables_end_as_if_the_people_had_never_come(tmp_path: Path, seed: int):
    chance = random.Random(seed)
    sql = BRONZE + "".join(f"CREATE {table};" for table in TWINS.values())
    real, twin = (Pipeline(Lakehouse(tmp_path / name), sql) for name in ("real", "twin"))
    erased, ids = [ANN, "zed@bank"], itertools.count()
    for step in range(8):
        batch = [
            pay(next(ids), chance.choice([*erased, "bob", "cy", "dee"]), chance.randint(0, 5),
                chance.choice(["Pune", "Goa"]), chance.randrange(60))
            for _ in range(chance.choice([1, 12]))
        ]  # fmt: skip
        real.land(*batch)
        twin.land(*[each for each in batch if each["who"] not in erased] or [pay(0, "bob", 0)])
        some = ",".join(["bronze", *chance.sample(sorted(TWINS), 3)])
        real.run("--conf", "lochan.incremental=always", *(["--refresh", some] if step else []))
        if chance.random() < 0.3:
            real.lakehouse.sql(f"OPTIMIZE {chance.choice(['bronze', 'copy', 'history'])}")
        if step in (3, 5):
            person = erased[step == 5]
            erase(real.lakehouse, "bronze", f"who={person}")
            assert holders(real.lakehouse.home, person) == []
            real.lakehouse.run("verify", "--spec", real.spec)
    real.run()
    twin.run()
    for table in TWINS:
        found, wanted = (
            sorted(map(repr, each.lakehouse.read_table(table))) for each in (real, twin)
        )
        assert found == wanted, table
    assert holders(real.lakehouse.home, *erased) == []


def test_a_killed_erasure_is_finished_by_the_next(tmp_path: Path):
    first = Lakehouse(tmp_path)
    pipeline = Pipeline(
        first,
        BRONZE
        + """CREATE STREAMING TABLE keyless AS SELECT id FROM STREAM(bronze);
        CREATE STREAMING TABLE latest TBLPROPERTIES (delta.enableDeletionVectors = true);
        CREATE FLOW f AS AUTO CDC INTO latest FROM STREAM(bronze) KEYS (who) SEQUENCE BY at;
        CREATE MATERIALIZED VIEW total AS SELECT sum(amount) AS total FROM bronze;""",
    )
    pipeline.land(pay(1, ANN, 50), pay(2, "bob"), pay(3, "cy"), pay(4, "dee"), pay(5, ANN, -1))
    pipeline.run()
    pipeline.land(pay(6, "bob", minute=1))
    pipeline.run()
    pipeline.land(pay(7, ANN), pay(8, "eve"))
    pipeline.run("--refresh", "bronze")
    saved = shutil.copytree(first.home, tmp_path / "saved")
    for point in itertools.count(1, 3):
        shutil.rmtree(first.home)
        shutil.copytree(saved, first.home)
        killed = Lakehouse(tmp_path)
        killed.env["LOCHAN_KILL_AT"] = str(point)
        done = killed.run("erase", "bronze", "--key", f"who={ANN}", "--yes", status=None)
        if point % 2:
            pipeline.run()
        erase(first)
        assert holders(first.home, ANN) == [], point
        pipeline.run()
        assert first.rows("""SELECT (SELECT sort_array(collect_list(id)) FROM keyless) AS a,
            (SELECT sort_array(collect_list(id)) FROM latest) AS b, (FROM total) AS c,
            (SELECT sort_array(collect_list(id)) FROM latest VERSION AS OF 1) AS d""") == [
            ([2, 3, 4, 6, 8], [3, 4, 6, 8], 5, [3, 4, 6])
        ], point
        if done.returncode == 0:
            break
    assert point > 30
