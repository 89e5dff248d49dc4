"""Recovery, cutover and backfills on the cards and upi examples, against the examples' models."""

import json
import runpy
import shutil
from datetime import UTC, datetime

import example_models as models
import polars
import pytest
from conftest import Lakehouse
from deltalake import write_deltalake
from example_models import assert_rows
from example_systems import start
from flows import wait_for

SCHEMA = "fraud_detection.lakehouse"
RAW = "Volumes/fraud_detection/lakehouse/raw_data"
STREAMS = {
    "transactions_bronze": True,  # whether it reads files
    "customers_cdc_bronze": True,
    "transactions_enriched": False,
    "customers_cdc_clean": False,
    "customers_current": False,
    "customers_history": False,
}


def deliver(lakehouse, project, delivery):
    lakehouse.run(
        "exec", project / "data_generator.py", "--param=rows=1500", f"--param=delivery={delivery}"
    )


def assert_cards(lakehouse, project):
    places = {
        city.name: (city.latitude, city.longitude)
        for city in runpy.run_path(str(project / "cities.py"))["CITIES"]
    }
    for table, rows in models.cards(lakehouse.home / RAW, places).items():
        assert_rows(lakehouse, f"{SCHEMA}.{table}", rows)


def another(lakehouse, name):
    (lakehouse.root / name).mkdir()
    return Lakehouse(lakehouse.root / name)


@pytest.fixture(scope="module")
def first_load(tmp_path_factory):
    """The cards project, and a backup from after its first delivery was loaded."""
    lakehouse = Lakehouse(tmp_path_factory.mktemp("cards"))
    lakehouse.run("init", "cards", "--example", "cards")
    project = lakehouse.root / "cards"
    deliver(lakehouse, project, "first")
    lakehouse.run("run", "--spec", project)
    lakehouse.run("backup", "backup")
    return project


@pytest.fixture
def cards(lakehouse, first_load):
    lakehouse.run("restore", first_load.parent / "backup")
    return first_load


def test_no_command_loses_cards(lakehouse, cards):
    file = min((lakehouse.home / RAW / "transactions").glob("*.json"))
    file.rename(lakehouse.root / "archived.json")
    refusal = lakehouse.run("run", "--spec", cards, "--full-refresh-all", status=1).stderr
    assert "`transactions_bronze`: 1 of the 14 files" in refusal
    (lakehouse.root / "archived.json").rename(file)

    deliver(lakehouse, cards, "later")
    lakehouse.run("run", "--spec", cards)
    lakehouse.sql(f"""USE {SCHEMA}; RESTORE customers_history VERSION AS OF 0;
        DROP TABLE transactions_bronze; UNDROP TABLE transactions_bronze""")
    lakehouse.run("delete-pipeline", "--spec", cards, "--yes")
    dropped = lakehouse.sql(f"SHOW TABLES DROPPED IN {SCHEMA}")
    lakehouse.sql(";".join(f"UNDROP TABLE WITH ID '{table['tableId']}'" for table in dropped))
    moved = shutil.copytree(cards, lakehouse.root / "moved")
    lakehouse.sql(
        ";".join(
            f"ALTER TABLE {SCHEMA}.{table['tableName']} SET PIPELINE '{moved}'" for table in dropped
        )
    )
    lakehouse.run("run", "--spec", moved)
    assert_cards(lakehouse, moved)


def test_cards_backed_up_during_a_run(lakehouse, cards):
    deliver(lakehouse, cards, "later")
    run = lakehouse.start("run", "--spec", cards)
    commit = lakehouse.table_path(f"{SCHEMA}.transactions_bronze") / f"_delta_log/{1:020}.json"
    wait_for(commit.exists)
    lakehouse.run("backup", "during")
    assert run.communicate() and run.returncode == 0
    shutil.rmtree(lakehouse.home)
    new = another(lakehouse, "new")
    new.run("restore", lakehouse.root / "during")
    new.run("run", "--spec", cards)
    assert_cards(new, cards)


def test_cards_go_on_from_tables_of_delta_rs(lakehouse, cards):
    now = datetime.now(UTC).isoformat()
    for table in STREAMS:
        stored = lakehouse.table_path(f"{SCHEMA}.{table}")
        write_deltalake(lakehouse.root / "old" / table, polars.read_delta(str(stored)).to_arrow())
    lakehouse.run("delete-pipeline", "--spec", cards, "--yes")
    deliver(lakehouse, cards, "later")  # with a new column, and stale changes of customers
    lakehouse.run("run", "--spec", cards, "--refresh", "merchants_bronze")
    for table, reads_files in STREAMS.items():
        start_at = ["--files-through", now] * reads_files
        lakehouse.run("adopt", table, "--spec", cards, "--from", f"old/{table}", *start_at)
    lakehouse.run("run", "--spec", cards)
    assert_cards(lakehouse, cards)
    lakehouse.run("verify", "--spec", cards)


def test_a_corrected_day_of_cards(lakehouse, cards):
    deliver(lakehouse, cards, "later")
    lakehouse.run("run", "--spec", cards)
    file = sorted((lakehouse.home / RAW / "transactions").glob("*.json"))[3]
    payments = [json.loads(line) for line in file.read_text().splitlines()]
    file.write_text("".join(json.dumps(each | {"amount": 12.5}) + "\n" for each in payments[5:]))
    days = ("--from", file.stem, "--to", file.stem)
    backfill = ("backfill", "transactions_bronze", "--spec", cards, *days)
    assert "timestamp, delivered_on" in lakehouse.run(*backfill, status=1).stderr
    lakehouse.run(*backfill, "--column", "delivered_on")
    assert_cards(lakehouse, cards)


def test_upi_alerts_of_late_payments_and_checkpoints_in_a_backup(lakehouse):
    project = start(lakehouse, "upi", rows=2000, minutes=40)
    lakehouse.run("backup", "backup")
    shutil.rmtree(lakehouse.home)
    new = another(lakehouse, "new")
    new.run("restore", lakehouse.root / "backup")

    feed = new.home / "Volumes/main/lambda_upi/streaming_input"
    first = json.loads((feed / "000000.json").read_text().splitlines()[0])
    attack = [
        first | {"transaction_id": f"late{n}", "sender_upi_id": "late@bank", "amount": 99000}
        for n in range(5)
    ]
    (feed / "late.json").write_text("".join(json.dumps(each) + "\n" for each in attack))
    new.run("run", "--spec", project)
    day = first["txn_timestamp"][:10]
    days = ("--column", "window_start", "--from", "2000-01-01", "--to", day)
    alerts = (
        "SELECT * FROM lambda_upi%s.streaming_fraud_alerts ORDER BY window_start, sender_upi_id"
    )
    assert "late@bank" not in str(new.sql(alerts % "_declared"))
    new.run("backfill", "streaming_fraud_alerts", "--spec", project, *days)

    new.run("exec", project / "04_stream_producer.py", "--param=minutes=70")
    new.run("exec", project / "05_stream_consumer.py")
    new.run("run", "--spec", project)
    declared = new.sql(alerts % "_declared")
    others = [alert for alert in declared if alert["sender_upi_id"] != "late@bank"]
    assert len(declared) == len(others) + 5 and others
    assert others == new.sql(alerts % "")[: len(others)]  # the notebook has open windows too
    assert not lakehouse.home.exists()
