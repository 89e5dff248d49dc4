"""The examples from `init` to their dashboards, against models in plain Python."""

import json
import os
import re
import runpy
import subprocess
from datetime import datetime
from urllib.request import Request, urlopen

import example_models as models
from conftest import ROOT, Server
from example_models import assert_rows
from example_systems import as_params, assert_ledger, assert_maintainable, run_job, start
from kafka_client import MockKafka
from kafka_flows import eventually

UPI_SCHEMAS = ["lambda_upi", "lambda_upi_declared"]


def assert_dashboards_answer(server, count):
    def get(path):
        url = f"http://localhost:{server.web_port}/api/{path}"
        with urlopen(Request(url, headers={"Authorization": f"Bearer {server.token}"})) as reply:
            return json.load(reply)

    dashboards = get("dashboards")["dashboards"]
    assert len(dashboards) == count
    for dashboard in dashboards:
        assert dashboard["panels"], dashboard
        for panel in range(1, dashboard["panels"] + 1):
            assert get(f"dashboard/panel?id={dashboard['id']}&panel={panel}")["rows"]


def psql(server, query, user="owner", password=None):
    address = f"postgresql://{user}@localhost:{server.pg_port}/main"
    env = os.environ | {"PGPASSWORD": password or server.token}
    return subprocess.run(
        [ROOT / ".env-services/bin/psql", "-XAt", address, "-c", query],
        env=env,
        capture_output=True,
        text=True,
        timeout=60,
    )


def test_cards(lakehouse):
    project = start(lakehouse, "cards", rows=3000, seed=7)
    cities = runpy.run_path(str(project / "cities.py"))["CITIES"]
    places = {city.name: (city.latitude, city.longitude) for city in cities}
    expected = models.cards(lakehouse.home / "Volumes/fraud_detection/lakehouse/raw_data", places)
    for signal in ("velocity_flag", "impossible_travel_flag", "unusual_amount_flag"):
        assert any(alert[signal] for alert in expected["fraud_alerts"])
    assert len({row["device_type"] for row in expected["transactions_scored"]}) == 4

    run_job(lakehouse, "cards", rows=3000, seed=7)
    for table, rows in expected.items():
        assert_rows(lakehouse, f"fraud_detection.lakehouse.{table}", rows)
    events = lakehouse.sql("""SELECT details:flow_progress.data_quality.expectations AS rules
        FROM event_log('fraud_detection_pipeline') ORDER BY timestamp""")
    rules = [rule for event in events for rule in json.loads(event["rules"] or "[]")]
    assert [rule["failed_records"] for rule in rules if rule["name"] == "not_late"] == [0, 5]
    assert_maintainable(lakehouse, project)
    with Server(lakehouse, project) as server:
        assert_dashboards_answer(server, 2)


def test_ledger_takes_a_file_of_ones_own_and_answers_psql(lakehouse):
    project = start(lakehouse, "ledger", rows=500, seed=3)
    lakehouse.write(
        "home/Volumes/main/bronze/files/raw_transactions/own.csv",
        "amount,transaction_id,account_id,transaction_date,currency,category,merchant,status,"
        "description\n99999999.99,TXN002,ACC1,2026-05-01,USD,Rent,Castle,completed,\n",
    )
    run_job(lakehouse, "ledger")
    assert_ledger(lakehouse)
    with Server(lakehouse, project) as server:
        assert_dashboards_answer(server, 2)
        query = "SELECT merchant, total_spend FROM gold.gold_merchant_spending ORDER BY 2 DESC"
        assert psql(server, query).stdout.startswith("Castle|99999999.99\n")


def stored_cases(lakehouse, schema):
    rows = lakehouse.rows(f"""SELECT sender_upi_id, unix_seconds(case_start), fraud_score
        FROM {schema}.serving_fraud_cases""")
    return sorted(rows)


def assert_upi(lakehouse):
    volumes = lakehouse.home / "Volumes/main/lambda_upi"
    expected = models.upi(volumes)
    cases = models.upi_cases(expected["batch_fraud_alerts"] + expected["streaming_fraud_alerts"])
    attacks = models.json_records(volumes / "raw_data/attacks")
    assert {attack["planted_score"] for attack in attacks} == {2, 3}
    for attack in attacks:
        first, last = (datetime.fromisoformat(attack[end]) for end in ("started_at", "ended_at"))
        (case,) = (
            case
            for case in cases
            if case["sender"] == attack["sender_upi_id"]
            and case["start"] <= last
            and first < case["end"]
        )
        assert case["score"] == attack["planted_score"]
    for schema in UPI_SCHEMAS:
        for table, rows in expected.items():
            assert_rows(lakehouse, f"{schema}.{table}", rows)
        assert stored_cases(lakehouse, schema) == [
            (case["sender"], case["start"].timestamp(), case["score"]) for case in cases
        ]
        (quality,) = lakehouse.sql(f"SELECT * FROM {schema}.serving_detection_quality")
        assert abs(quality["precision"] - len(attacks) / len(cases)) < 0.001
        assert quality["precision"] < quality["recall"] == 1
    return expected


def assert_masked(server):
    """Others see no sender or device, and yet the same cases."""
    lakehouse = server.lakehouse
    lakehouse.sql("CREATE USER ana PASSWORD 'analyst-1'; GRANT USE CATALOG ON CATALOG main TO ana")
    for schema in UPI_SCHEMAS:
        lakehouse.sql(f"GRANT USE SCHEMA, SELECT ON SCHEMA main.{schema} TO ana")
        for table in ("bronze_transactions", "silver_transactions", "silver_dim_sender"):
            query = f"SELECT max(sender_upi_id), max(device_id) FROM {schema}.{table}"
            seen = psql(server, query, "ana", "analyst-1")
            assert re.fullmatch(r"\*\*\*\w{12}\|\*\*\*\w{12}\n", seen.stdout), seen.stderr
        query = f"SELECT count(*), max(sender_upi_id) FROM {schema}.serving_fraud_cases"
        seen = psql(server, query, "ana", "analyst-1").stdout
        assert seen.startswith(f"{len(stored_cases(lakehouse, schema))}|***")
    assert psql(server, "SELECT * FROM lambda_upi_private.mask_key", "ana", "analyst-1").returncode
    lakehouse.sql("CREATE GROUP fraud_investigators; ALTER GROUP fraud_investigators ADD USER ana")
    assert "|user" in psql(server, query, "ana", "analyst-1").stdout


def assert_backtest(lakehouse, project, expected):
    volumes = lakehouse.home / "Volumes/main/lambda_upi"
    feeds = {
        "batch_fraud_alerts": expected["silver_transactions"],
        "streaming_fraud_alerts": models.upi_payments(
            models.json_records(volumes / "streaming_input")
        ),
    }
    report = lakehouse.run("diff", "--spec", project, "--conf", "amount_threshold=70000").stdout
    for table, payments in feeds.items():
        lost = len(expected[table]) - len(models.upi_alerts(payments, 70_000))
        assert lost and re.search(rf"{table}: .*\n  0 rows added, {lost} removed", report), report


def test_upi(lakehouse):
    project = start(lakehouse, "upi", rows=4000, minutes=60)
    assert len(list(lakehouse.root.rglob("06_serving_analysis-*.png"))) == 4
    # Half of a day's payments come again, with nine that are weeks late, some from another phone.
    landing = lakehouse.home / "Volumes/main/lambda_upi/raw_data/transactions"
    header, *lines = min(landing.iterdir()).read_text().splitlines()
    late = [f"late{n},2026-01-02 0{n}:00:00+00:00,{lines[n].split(',', 2)[2]}" for n in range(9)]
    late[::2] = [line.replace("dev-", "old-") for line in late[::2]]
    (landing / "again.csv").write_text("\n".join([header, *lines[::2], *late]))

    run_job(lakehouse, "upi", rows=4000, minutes=120)
    expected = assert_upi(lakehouse)
    assert len(expected["silver_transactions"]) == 4009
    history = lakehouse.sql("DESCRIBE HISTORY lambda_upi.silver_transactions")
    assert "sender_upi_id" in history[0]["operationParameters"]["zOrderBy"]
    assert_backtest(lakehouse, project, expected)
    assert_maintainable(lakehouse, project)
    with Server(lakehouse, project) as server:
        assert_dashboards_answer(server, 4)
        assert_masked(server)


def test_upi_through_kafka_with_a_kill_in_mid_attack(lakehouse):
    lakehouse.run("init", "upi", "--example", "upi")
    volumes = lakehouse.home / "Volumes/main/lambda_upi"
    kafka = MockKafka()
    kafka.create_topic("upi_payments", 3)
    over_kafka = as_params({"kafka_servers": kafka.servers})
    lakehouse.run("exec", "upi/00_master_pipeline.py", "--param", "rows=100")
    lakehouse.run("exec", "upi/04_stream_producer.py", "--param", "minutes=60")
    payments = models.upi_payments(models.json_records(volumes / "streaming_input"))
    alerts = models.upi_alerts(payments)
    attacks = models.json_records(volumes / "raw_data/attacks")
    cut = max(  # the last minute of an attack that began in an earlier one
        datetime.fromisoformat(attack["ended_at"]).minute
        for attack in attacks
        if attack["file"].startswith("live") and attack["started_at"][:16] < attack["ended_at"][:16]
    )

    table = "lambda_upi.streaming_fraud_alerts"
    consumer = lakehouse.start(
        "exec", "upi/05_stream_consumer.py", "--param", "continuous=true", *over_kafka
    )
    try:
        lakehouse.run("exec", "upi/04_stream_producer.py", f"--param=minutes={cut}", *over_kafka)
        query = ["sql", "--format=json", "-e", f"SELECT * FROM {table}"]
        eventually(lambda: bool(lakehouse.run(*query, status=None).stdout), consumer)
        consumer.kill()
        consumer.communicate()
        # As if the producer had died before it noted its last minutes.
        (volumes / "checkpoints/sent_to_kafka").write_text(str(cut - 3))
        lakehouse.run("exec", "upi/04_stream_producer.py", "--param=minutes=60", *over_kafka)
        lakehouse.run("exec", "upi/05_stream_consumer.py", *over_kafka)
        lakehouse.run("run", "--spec", "upi", "--conf", f"kafka_servers={kafka.servers}")
    finally:
        consumer.kill()
        kafka.close()
    assert_rows(lakehouse, table, alerts)
    assert_rows(lakehouse, "lambda_upi_declared.streaming_fraud_alerts", alerts)


def test_the_demo_says_how_to_open_its_dashboards(lakehouse):
    env = os.environ | {"LOCHAN": str(lakehouse.program), "DEMO_FOLDER": str(lakehouse.root)}
    demo = subprocess.run(
        [ROOT / "tools/demo.sh", "ledger"], env=env, capture_output=True, text=True, timeout=300
    )
    assert demo.returncode == 0, demo.stderr
    assert "total_spend" in demo.stdout and f"serve {lakehouse.root}/project" in demo.stdout
