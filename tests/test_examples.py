"""`init --example`, and the quickest example. The others are in services/test_whole_examples.py."""

import pytest
from conftest import ROOT
from example_systems import assert_ledger, assert_maintainable, start


@pytest.mark.parametrize("name", ["cards", "upi", "ledger"])
def test_init_copies_an_example(lakehouse, name):
    assert "lochan job run job.yml" in lakehouse.run("init", "a b", "--example", name).stdout
    project = lakehouse.root / "a b"
    files = {path.relative_to(project) for path in project.rglob("*.*")}
    assert {"README.md", "job.yml", "spark-pipeline.yml", "tests", "dashboards"} <= {
        file.parts[0] for file in files
    }
    for file in files:
        assert (project / file).read_bytes() == (ROOT / "examples" / name / file).read_bytes()
    assert "already exists" in lakehouse.run("init", "a b", "--example", name, status=1).stderr


@pytest.mark.parametrize("name", ["", "card", "cards/tests", "../templates"])
def test_an_unknown_example_is_refused(lakehouse, name):
    error = lakehouse.run("init", "p", "--example", name, status=2).stderr
    assert "cards, upi or ledger" in error and not (lakehouse.root / "p").exists()


def test_ledger(lakehouse):
    project = start(lakehouse, "ledger", rows=2000)
    assert_ledger(lakehouse)
    assert_maintainable(lakehouse, project)
    assert lakehouse.rows("""SELECT transaction_id FROM gold.look_alike_payments
        WHERE group_id = 'TXN001' ORDER BY 1""") == [("TXN001",), ("TXN002",)]
    (merge, *_) = lakehouse.sql("DESCRIBE HISTORY silver.silver_transactions")
    assert merge["operation"] == "MERGE"
    assert 0 < int(merge["operationMetrics"]["numTargetRowsUpdated"]) < 300

    lakehouse.sql("UPDATE gold.gold_merchant_spending SET total_spend = total_spend - 0.01")
    error = lakehouse.run("exec", project / "Reconcile.sql", status=1).stderr
    assert "gold_merchant_spending does not reconcile" in error and "0.08 USD" in error
