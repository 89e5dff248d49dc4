"""A bad file in the cards example, whose pipeline is Python."""

import json
import os
import shutil

from bad_files import command_in, contents
from example_systems import start

SCHEMA = "fraud_detection.lakehouse"
TABLES = [
    f"{SCHEMA}.{name}"
    for name in (
        *("transactions_bronze", "transactions_enriched", "transactions_deduped"),
        *("transactions_scored", "fraud_alerts", "customers_current", "customers_history"),
    )
]


def test_cards(lakehouse):
    project = start(lakehouse, "cards", rows=3000, seed=7)
    landing = lakehouse.home / "Volumes/fraud_detection/lakehouse/raw_data"
    gold = project / "transformations/gold.py"
    rule = '@dp.expect_or_fail("plausible", "amount < 900000")\ndef transactions_scored'
    gold.write_text(gold.read_text().replace("def transactions_scored", rule))

    def run(*args, status=0):
        done = lakehouse.run(*args, "--spec", project, status=status)
        return done.stdout + done.stderr

    payments = min((landing / "transactions").iterdir()).read_text().splitlines()
    night = [json.loads(line) | {"transaction_id": f"N{i}"} for i, line in enumerate(payments[:3])]
    night[1]["amount"] = 999999
    bad = landing / "transactions/night_2030-01-01.json"
    bad.write_text("".join(json.dumps(record) + "\n" for record in night))
    error = run("run", status=1)
    assert (
        "/Volumes/fraud_detection/lakehouse/raw_data/transactions/night_2030-01-01.json:2" in error
    )
    lakehouse.run(*command_in(error))
    changes = max((landing / "customers").iterdir(), key=lambda path: path.stat().st_mtime)
    assert "forgets their events" in run("set-aside", changes)
    run("verify")
    mended = contents(lakehouse, TABLES)
    assert lakehouse.rows(f"""SELECT line FROM rejected_rows('{SCHEMA}.transactions_bronze')
        WHERE reason = 'set aside'""") == [(2,)]

    written = bad.stat()
    bad.write_text("".join(json.dumps(record) + "\n" for record in night[::2]))
    os.utime(bad, ns=(written.st_atime_ns, written.st_mtime_ns))
    shutil.move(changes, lakehouse.root)
    copy = shutil.copytree(project, lakehouse.root / "fresh")
    spec = copy / "spark-pipeline.yml"
    spec.write_text(spec.read_text().replace("schema: lakehouse", "schema: fresh"))
    lakehouse.run("run", "--spec", spec)
    fresh = contents(lakehouse, [name.replace(".lakehouse.", ".fresh.") for name in TABLES])
    assert list(mended.values()) == list(fresh.values())
