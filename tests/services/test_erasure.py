"""Erasure on the examples, and killed at every point."""

import itertools
import shutil
from pathlib import Path

from conftest import Lakehouse
from example_systems import start
from flows import Pipeline
from remains import holders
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
    for point in itertools.count(1):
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
